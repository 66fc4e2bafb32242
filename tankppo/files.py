"""Where files live, and how they are read and written safely."""

import contextlib
import os
import tempfile
from pathlib import Path

import platformdirs

from tankppo.errors import UserError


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


def write_atomically(path: Path, data: bytes) -> None:
    """Write, fsync, rename: a reader, or a kill at any moment, finds the old file or the new one."""
    temporary = None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
        with os.fdopen(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        Path(temporary).replace(path)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error
    finally:
        if temporary:
            with contextlib.suppress(OSError):
                Path(temporary).unlink()
