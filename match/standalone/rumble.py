"""The rules of the official Rumble for an entry's folder."""

from collections.abc import Mapping

from tankppo.errors import UserError

LICENSES = ("MIT", "Apache-2.0", "BSD-3-Clause", "GPL-3.0-or-later")
API = "robocode-tank-royale==1.3.1"
"""The release that the Rumble's clients run."""
GAME_TYPES = ("1v1", "melee", "twinduel", "classic")

# In any letter case, anywhere in the source.
REFUSED = (
    *("subprocess", "os.system", "socket", "ctypes", "eval(", "processbuilder", "runtime.exec", "child_process"),
    *("dllimport", "system.diagnostics.process"),
)
DOUBTED = ("open(", "path(", "exec", "compile", "importlib", "__import__")
MAX_FILE_BYTES = 512_000
MAX_TOTAL_BYTES = 2_000_000


def screen(files: Mapping[str, str]) -> list[str]:
    """Refuse what the Rumble would, and return its reasons for sending the entry to a moderator."""
    doubts = []
    for path, text in files.items():
        source = text.lower() if path.endswith(".py") else ""
        for word in REFUSED:
            if word in source:
                raise UserError(f"the Rumble refuses any source that holds {word!r}, as {path} would; rename it")
        doubts += [f"{path} holds {word!r}" for word in DOUBTED if word in source]
        if len(text.encode()) > MAX_FILE_BYTES:
            doubts.append(f"{path} is over {MAX_FILE_BYTES:,} bytes")
    if sum(len(text.encode()) for text in files.values()) > MAX_TOTAL_BYTES:
        doubts.append(f"it is over {MAX_TOTAL_BYTES:,} bytes in all")
    return doubts
