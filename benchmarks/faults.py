"""A fault at the n-th write, fsync or rename in the store, counted across every process that inherits the plan.

Run as a script this is the `tankppo` command with the faults in place; its learner process gets them too.
"""

import errno
import io
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

PLAN = "TANKPPO_FAULT"  # KIND NUMBER COUNTER_FILE
KILL = "kill"
_ERRORS = {"full": errno.ENOSPC, "read-only": errno.EROFS}  # These last from that operation on.
KINDS = (KILL, *_ERRORS)


def _is_due() -> bool:
    """Count one operation."""
    _, number, counter = os.environ[PLAN].split(" ", 2)
    descriptor = os.open(counter, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    try:
        os.write(descriptor, b".")
        return os.lseek(descriptor, 0, os.SEEK_CUR) >= int(number)
    finally:
        os.close(descriptor)


def _strike() -> None:
    kind = os.environ[PLAN].split()[0]
    if kind == KILL:
        os.killpg(0, signal.SIGKILL)  # As the booter does: the bot and its children.
    raise OSError(_ERRORS[kind], os.strerror(_ERRORS[kind]))


class _FaultyFile(io.FileIO):
    def write(self, data: Any) -> int:
        if _is_due():
            super().write(bytes(data)[: len(data) // 2])
            _strike()
        return super().write(data)


def _in_store(path: Any) -> bool:
    return isinstance(path, str | Path) and Path(path).is_relative_to(os.environ["TANKPPO_HOME"])


def _failing_first(operation: Callable[..., Any], path_of: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        if _in_store(path_of(*arguments)) and _is_due():
            _strike()
        return operation(*arguments, **options)

    return call


def install() -> None:
    real_open = io.open

    def faulty_open(path: Any, mode: str = "r", buffering: int = -1, *text: Any, **options: Any) -> Any:
        if "r" in mode or not _in_store(path):
            return real_open(path, mode, buffering, *text, **options)
        file = io.BufferedWriter(_FaultyFile(path, mode.replace("b", "").replace("t", "")))
        return file if "b" in mode else io.TextIOWrapper(file, *text, **options)

    io.open = faulty_open  # What `Path.open` calls.
    os.fsync = _failing_first(os.fsync, lambda descriptor: Path(f"/proc/self/fd/{descriptor}").readlink())
    os.replace = _failing_first(os.replace, lambda source, target: target)


if __name__ in ("__main__", "__mp_main__"):
    install()
if __name__ == "__main__":
    from tankppo.cli.main import main

    sys.exit(main())
