"""The interpreters that a Python bot may be run with."""

import contextlib
import importlib.util
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from tankppo.io.files import WriteError, cache_folder, exists, write_atomically


@dataclass(frozen=True)
class Python:
    executable: str
    search_path: str  # On which a script's `python` is this one.


def pythons_for(folder: Path) -> list[Python]:
    """The user's first, as under the booter. Then the bot's own environment, and ours if it has the official API."""
    path = os.environ.get("PATH", os.defpath)
    users = shutil.which("python", path=path) or shutil.which("python3", path=path)
    found = {Path(users).absolute().parent: Python(str(Path(users).absolute()), path)} if users else {}
    programs = "Scripts" if sys.platform == "win32" else "bin"
    others = [shutil.which("python", path=folder / name / programs) for name in (".venv", "venv")]
    if not users or importlib.util.find_spec("robocode_tank_royale"):
        others.append(sys.executable)
    for other in filter(None, others):
        found.setdefault(Path(other).parent, Python(other, f"{Path(other).parent}{os.pathsep}{path}"))
    return list(found.values())


def with_plain_python(search_path: str) -> str:
    """Many scripts call `python`, and many systems have only `python3`."""
    if sys.platform == "win32" or shutil.which("python", path=search_path):
        return search_path
    alias = cache_folder() / "aliases" / "python"
    with contextlib.suppress(WriteError):
        if not exists(alias):
            write_atomically(alias, b'#!/bin/sh\nexec python3 "$@"\n', mode=0o755)
    return f"{search_path}{os.pathsep}{alias.parent}"
