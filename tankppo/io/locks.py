"""Locks between processes. The system releases one when its holder dies, so none is ever left stale."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from tankppo.errors import UserError
from tankppo.io.files import WriteError


class BusyError(UserError):
    """Another process holds the lock."""


@contextlib.contextmanager
def locked(path: Path, wait_seconds: float, when_busy: str) -> Iterator[None]:
    lock = FileLock(path, thread_local=False)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=wait_seconds)
    except Timeout as error:
        raise BusyError(when_busy) from error
    except OSError as error:
        raise WriteError(f"cannot write in {path.parent}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()
