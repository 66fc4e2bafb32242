"""Finding the official server's jar: the user's own, else the release, which is downloaded once."""

import hashlib
import http.client
import logging
import os
import re
import urllib.request
import zipfile
import zlib
from pathlib import Path

from tankppo.errors import UserError
from tankppo.game.protocol import OLDEST_SERVER, SERVER_VERSION, version_numbers
from tankppo.io.files import cache_folder, exists, read_limited, user_path, write_atomically

log = logging.getLogger(__name__)

MAX_JAR_BYTES = 2**27
_BROKEN = (1, 3, 0)
_SILENCE_SECONDS = 30.0
_MAX_MANIFEST_BYTES = 2**16
_ALTERNATIVE = "set TANKROYALE_JAR to the jar of the Tank Royale GUI, server or runner"

RUNNER_URL = "https://github.com/robocode-dev/tank-royale/releases/download/v1.4.0/robocode-tankroyale-runner-1.4.0.jar"
"""Like the GUI's jar, the runner's holds the server's and the booter's."""
RUNNER_SHA256 = "02f6d1d8e9346a4aeae1b91e7abb278c98ac1f1d30c605f867758566f5f327cf"


def cached_runner() -> Path:
    return cache_folder() / "official" / RUNNER_URL.rpartition("/")[2]


def official_jar(part: str = "server") -> Path:
    """The jar of the `server` or the `booter`: from TANKROYALE_JAR, else from the cache, else from the release."""
    given = os.environ.get("TANKROYALE_JAR", "").strip().strip('"')  # cmd.exe keeps the quotes of `set NAME="..."`.
    source = user_path(given).absolute() if given else _release_jar()
    try:
        jar = _embedded(source, part) or source
        problem = _problem(_manifest(jar), part)
    except OSError as error:
        problem = error.strerror or str(error)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        problem = f"it is damaged, or is no jar ({error})"
    if problem:
        raise UserError(f"cannot use {source}{' (TANKROYALE_JAR)' if given else ''} as the official {part}: {problem}")
    return jar


def _release_jar() -> Path:
    path = cached_runner()
    if not exists(path):
        log.info("Downloading the official server %s, once, from %s", SERVER_VERSION, RUNNER_URL)
        write_atomically(path, _download())
    elif problem := _mismatch(read_limited(path, MAX_JAR_BYTES, "jar")):
        raise UserError(f"{path} is not the official release: {problem}. Delete it, or {_ALTERNATIVE}")
    return path


def _download() -> bytes:
    try:
        with urllib.request.urlopen(RUNNER_URL, timeout=_SILENCE_SECONDS) as response:
            data: bytes = b"" if (response.length or 0) > MAX_JAR_BYTES else response.read(MAX_JAR_BYTES + 1)
            unread = response.length or 0
    except (OSError, http.client.HTTPException) as error:
        raise _cannot_download(str(error)) from error
    if len(data) + unread > MAX_JAR_BYTES:
        raise _cannot_download(f"it is over the limit of {MAX_JAR_BYTES // 2**20} MiB")
    if problem := "it was cut off" if unread else _mismatch(data):
        raise _cannot_download(problem)
    return data


def _cannot_download(cause: str) -> UserError:
    return UserError(
        f"cannot download the official server: {cause}\n"
        f"Fetch {RUNNER_URL}\nand save it as {cached_runner()}\nor {_ALTERNATIVE}."
    )


def _mismatch(data: bytes) -> str | None:
    digest = hashlib.sha256(data).hexdigest()
    return None if digest == RUNNER_SHA256 else f"its SHA-256 checksum is {digest}, not {RUNNER_SHA256}"


def _embedded(jar: Path, part: str) -> Path | None:
    """The jar of `part` inside `jar`, unpacked into the cache."""
    name = f"robocode-tankroyale-{part}.jar"
    with zipfile.ZipFile(jar) as archive:
        if name not in archive.namelist():
            return None
        entry = archive.getinfo(name)
        if entry.file_size > MAX_JAR_BYTES:
            raise UserError(f"the {part} inside {jar} is over the limit of {MAX_JAR_BYTES // 2**20} MiB")
        path = cache_folder() / "official" / f"{part}-{entry.CRC:08x}.jar"
        if not exists(path) or path.stat().st_size != entry.file_size:
            write_atomically(path, archive.read(entry))
        return path


def _manifest(jar: Path) -> dict[str, str]:
    with zipfile.ZipFile(jar) as archive:
        if "META-INF/MANIFEST.MF" not in archive.namelist():
            return {}
        with archive.open("META-INF/MANIFEST.MF") as file:
            text = file.read(_MAX_MANIFEST_BYTES).decode(errors="replace")
    return dict(re.findall(r"^([\w-]+): (\S+)", text, re.MULTILINE))


def _problem(manifest: dict[str, str], part: str) -> str | None:
    """Another of the official programs would start, and then never answer. Java explains any other wrong jar."""
    program = re.match(r"dev\.robocode\.tankroyale\.(\w+)", manifest.get("Main-Class", ""))
    if program and program[1] != part:
        return f"it is the {program[1]}'s jar, and holds no {part}"
    version = manifest.get("Implementation-Version", "")
    if part == "server" and version_numbers(version) == _BROKEN:
        return "the server of release 1.3.0 does not start; use 1.3.1 or newer"
    if program and () < version_numbers(version) < OLDEST_SERVER:
        return f"it is version {version}, and tankppo needs {OLDEST_SERVER[0]}.{OLDEST_SERVER[1]} or newer"
    return None
