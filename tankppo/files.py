"""Where files live, and how they are read and written safely."""

import codecs
import contextlib
import gzip
import os
import secrets
import zlib
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from tankppo.errors import UserError

MAX_LINE_BYTES = 2**24
MAX_LINES_BYTES = 2**29
_GZIP_MAGIC = b"\x1f\x8b"


class CutOffError(UserError):
    """A gzipped file that ends early. The lines before the cut were sound."""


def data_folder() -> Path:
    """The home of learned weights and runs."""
    return Path(os.environ.get("TANKPPO_HOME") or platformdirs.user_data_dir("tankppo")).expanduser().absolute()


def cache_folder() -> Path:
    """The home of what can be made again: compiled kernels and the official server."""
    return Path(os.environ.get("TANKPPO_CACHE") or platformdirs.user_cache_dir("tankppo")).expanduser().absolute()


def read_limited(path: Path, limit_bytes: int, kind: str) -> bytes:
    """Read a whole file, refusing one over the limit without reading the rest. `kind` names it in errors."""
    try:
        with path.open("rb") as file:
            data = file.read(limit_bytes + 1)
    except OSError as error:
        raise UserError(f"cannot read the {kind} {path}: {error.strerror}") from error
    if len(data) > limit_bytes:
        raise UserError(f"{path} is too large: the limit for a {kind} is {limit_bytes // 2**20} MiB")
    return data


def read_text(path: Path, limit_bytes: int, kind: str) -> str:
    """As `read_limited`, for UTF-8 text with or without a byte-order mark."""
    try:
        return read_limited(path, limit_bytes, kind).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def read_lines(path: Path, kind: str) -> Iterator[bytes]:
    """The non-empty lines of a JSON Lines file, gzipped or not, within the limits above."""
    total = 0
    try:
        with path.open("rb") as raw, gzip.open(raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw as file:
            while line := file.readline(MAX_LINE_BYTES + 1):
                total += len(line)
                if len(line) > MAX_LINE_BYTES or total > MAX_LINES_BYTES:
                    limits = f"{MAX_LINE_BYTES // 2**20} MiB a line and {MAX_LINES_BYTES // 2**20} MiB unpacked"
                    raise UserError(f"{path} is too large: the limits for a {kind} are {limits}")
                if line := line.removeprefix(codecs.BOM_UTF8).strip():
                    yield line
    except EOFError as error:
        raise CutOffError(f"the {kind} {path} is cut off: it ends before its gzip stream does") from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"the {kind} {path} is damaged: {error}") from error
    except OSError as error:
        raise UserError(f"cannot read the {kind} {path}: {error.strerror}") from error


def write_atomically(path: Path, data: bytes) -> None:
    """Write, fsync, rename: a reader, or a kill at any moment, finds the old file or the new one."""
    temporary = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
