"""Where files live, and how they are read and written safely."""

import codecs
import contextlib
import gzip
import io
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
MAX_EXPANSION = 200  # A real replay unpacks to about ten times its size, and a gzip bomb to a thousand times.
MIN_BYTES_A_LINE = 8
_GZIP_MAGIC = b"\x1f\x8b"
_READ_BYTES = 2**24
_ABANDONED_SECONDS = 3600.0
_WRITING_SECONDS = 10.0
_REPLACE_WAITS = (0.01, 0.05, 0.2, 0.5, 1.0)


class CutOffError(UserError):
    """A gzipped file that ends early, or is damaged from some point on."""


class ReadError(UserError):
    """A file could not be read, which says nothing against what it holds."""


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


def exists(path: Path, expected: bool = False) -> bool:
    """Unlike `Path.exists`, this is False and no error inside a folder that may not be entered.

    On Windows a file can be missing for a moment while it is replaced. That is waited out, if a writer is seen at
    work or the caller has `expected` the file.
    """
    for seconds in _REPLACE_WAITS:
        if os.path.exists(path):  # noqa: PTH110
            return True
        if not (expected or (sys.platform == "win32" and _is_being_written(path))):
            break
        time.sleep(seconds)
    return os.path.exists(path)  # noqa: PTH110


def _is_being_written(path: Path) -> bool:
    with contextlib.suppress(OSError, ValueError):
        temporaries = path.parent.glob(f"{_temporary_prefix(path)}*.tmp")
        return any(time.time() - modified(each) < _WRITING_SECONDS for each in temporaries)
    return False


def _temporary_prefix(path: Path) -> str:
    return f".{zlib.crc32(os.fsencode(path.name)):08x}"


def modified(path: Path) -> float:
    """When it was last written, or 0 if another process has just removed it."""
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0


def _open(path: Path) -> io.BufferedReader:
    """Windows, and a folder that it shares, refuse a file or miss it while it is being replaced."""
    for seconds in _REPLACE_WAITS:
        try:
            return path.open("rb")
        except (PermissionError, FileNotFoundError):
            if not exists(path):
                raise
        time.sleep(seconds)
    return path.open("rb")


def read_limited(path: Path, limit_bytes: int, kind: str) -> bytes:
    """Read a whole file, refusing one over the limit without reading the rest. `kind` names it in errors."""
    parts, total = [], 0
    try:
        with _open(path) as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe.
            # In parts, since a single read would first claim memory for the whole limit.
            while max(size, total) <= limit_bytes and (part := file.read(size + 1 if size else _READ_BYTES)):
                parts.append(part)
                total += len(part)
    except OSError as error:
        raise ReadError(f"cannot read the {kind} {path}: {error.strerror}") from error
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


def read_lines(path: Path, kind: str, *, any_length: bool = False) -> Iterator[bytes]:
    """The non-empty lines of a JSON Lines file, gzipped or not, within the limits above.

    With `any_length`, for a caller that keeps no lines in memory, the limits grow with what has been read from disk.
    """
    total = count = stored = 0
    try:
        with _open(path) as raw, gzip.open(raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw as file:
            while line := file.readline(MAX_LINE_BYTES + 1):
                total, count = total + len(line), count + 1
                if _is_too_much(total, count, stored) and any_length and raw.seekable():
                    stored = raw.tell()
                if len(line) > MAX_LINE_BYTES or _is_too_much(total, count, stored):
                    raise _too_large(path, kind, any_length)
                if line := line.removeprefix(codecs.BOM_UTF8).strip():
                    yield line
    except EOFError as error:
        raise CutOffError(f"the {kind} {path} is cut off: it ends before its gzip stream does") from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise CutOffError(f"the {kind} {path} is damaged: {error}") from error
    except OSError as error:
        raise ReadError(f"cannot read the {kind} {path}: {error.strerror}") from error


def _is_too_much(unpacked: int, lines: int, stored: int) -> bool:
    return unpacked > MAX_LINES_BYTES + stored * MAX_EXPANSION or lines > MAX_LINES + stored // MIN_BYTES_A_LINE


def _too_large(path: Path, kind: str, any_length: bool) -> UserError:
    limits = f"{MAX_LINE_BYTES // 2**20} MiB a line, {MAX_LINES_BYTES // 2**20} MiB unpacked and {MAX_LINES:,} lines"
    if any_length:
        limits += f", plus {MAX_EXPANSION} times the file's size and a line for every {MIN_BYTES_A_LINE} bytes of it"
    return UserError(f"{path} is too large: the limits for a {kind} are {limits}")


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Write, fsync, rename: a reader, or a kill at any moment, finds the old file or the new one."""
    temporary = path.with_name(f"{_temporary_prefix(path)}{secrets.token_hex(4)}.tmp")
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
