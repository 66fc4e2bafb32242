"""Where files live, and how they are read and written safely."""

import codecs
import contextlib
import gzip
import json
import os
import secrets
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs

from tankppo.errors import UserError

MAX_LINE_BYTES = 2**24
MAX_LINES_BYTES = 2**29
MAX_LINES = 2_000_000
_GZIP_MAGIC = b"\x1f\x8b"
_READ_BYTES = 2**24
_ABANDONED_SECONDS = 3600.0
_REPLACE_WAITS = (0.01, 0.05, 0.2, 0.5, 1.0)


class CutOffError(UserError):
    """A gzipped file that ends early. The lines before the cut were sound."""


class WriteError(UserError):
    """A file could not be written, and is as it was."""


def data_folder() -> Path:
    """The home of learned weights and runs."""
    return _folder(os.environ.get("TANKPPO_HOME"), platformdirs.user_data_dir)


def cache_folder() -> Path:
    """The home of what can be made again: compiled kernels and the official server."""
    return _folder(os.environ.get("TANKPPO_CACHE"), platformdirs.user_cache_dir)


def state_folder() -> Path:
    """The home of what belongs to this user on this machine, and never travels with a store."""
    return _folder(None, platformdirs.user_state_dir)


def _folder(chosen: str | None, standard: Callable[[str], str]) -> Path:
    try:
        return Path(chosen or standard("tankppo")).expanduser().absolute()
    except RuntimeError:  # An account with no home, as in some containers, gets a folder that cannot be made.
        return Path(os.devnull, "no home folder")


def user_path(text: str | Path) -> Path:
    """A path as typed. `~` is the home folder, and a `~name` that is nobody's is an ordinary name."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def exists(path: Path) -> bool:
    """Unlike `Path.exists`, this is False and no error inside a folder that may not be entered."""
    return os.path.exists(path)  # noqa: PTH110


def modified(path: Path) -> float:
    """When it was last written, or 0 if another process has just removed it."""
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0


def read_limited(path: Path, limit_bytes: int, kind: str) -> bytes:
    """Read a whole file, refusing one over the limit without reading the rest. `kind` names it in errors."""
    parts, total = [], 0
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe.
            # In parts, since a single read would first claim memory for the whole limit.
            while max(size, total) <= limit_bytes and (part := file.read(size + 1 if size else _READ_BYTES)):
                parts.append(part)
                total += len(part)
    except OSError as error:
        raise UserError(f"cannot read the {kind} {path}: {error.strerror}") from error
    if max(size, total) > limit_bytes:
        raise UserError(f"{path} is too large: the limit for a {kind} is {limit_bytes // 2**20} MiB")
    return b"".join(parts)


def read_text(path: Path, limit_bytes: int, kind: str) -> str:
    """As `read_limited`, for text in UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    data = read_limited(path, limit_bytes, kind)
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 or UTF-16 text; save it as UTF-8") from error


def read_lines(path: Path, kind: str) -> Iterator[bytes]:
    """The non-empty lines of a JSON Lines file, gzipped or not, within the limits above."""
    total = count = 0
    try:
        with path.open("rb") as raw, gzip.open(raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw as file:
            while line := file.readline(MAX_LINE_BYTES + 1):
                total, count = total + len(line), count + 1
                if len(line) > MAX_LINE_BYTES or total > MAX_LINES_BYTES or count > MAX_LINES:
                    raise too_many_lines(path, kind)
                if line := line.removeprefix(codecs.BOM_UTF8).strip():
                    yield line
    except EOFError as error:
        raise CutOffError(f"the {kind} {path} is cut off: it ends before its gzip stream does") from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"the {kind} {path} is damaged: {error}") from error
    except OSError as error:
        raise UserError(f"cannot read the {kind} {path}: {error.strerror}") from error


def too_many_lines(path: Path, kind: str) -> UserError:
    limits = f"{MAX_LINE_BYTES // 2**20} MiB a line, {MAX_LINES_BYTES // 2**20} MiB unpacked and {MAX_LINES:,} lines"
    return UserError(f"{path} is too large: the limits for a {kind} are {limits}")


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Write, fsync, rename: a reader, or a kill at any moment, finds the old file or the new one."""
    temporary = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(path.parent)
        temporary.touch(mode, exist_ok=False)
        with temporary.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        _replace(temporary, path)
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
    _sync_folder(path.parent)


def _remove_abandoned(folder: Path) -> None:
    """A writer that was killed leaves its temporary file. A recent one may be a living writer's."""
    with contextlib.suppress(OSError):
        for path in folder.glob(f".{'[0-9a-f]' * 16}.tmp"):
            if time.time() - modified(path) > _ABANDONED_SECONDS:
                path.unlink(missing_ok=True)


def _replace(source: Path, target: Path) -> None:
    """Windows refuses while a reader or a virus scanner has the target open, which is soon over."""
    for seconds in _REPLACE_WAITS if sys.platform == "win32" else ():
        with contextlib.suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(seconds)
    source.replace(target)


def _sync_folder(folder: Path) -> None:
    """So that the rename outlasts a power cut. Windows and some file systems cannot do this."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
