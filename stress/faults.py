"""A fault at the n-th write, fsync or rename in the store, counted across a process and those that it forks."""

import errno
import io
import os
import signal
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KILL = "kill"
_ERRORS = {"full": errno.ENOSPC, "read-only": errno.EROFS}  # These last from that operation on.
KINDS = (KILL, *_ERRORS)


@dataclass(frozen=True)
class Fault:
    kind: str
    number: int
    counter: Path  # Gains a byte for each operation.

    def is_due(self) -> bool:
        """Count one operation."""
        descriptor = os.open(self.counter, os.O_WRONLY | os.O_APPEND)
        try:
            os.write(descriptor, b".")
            return os.lseek(descriptor, 0, os.SEEK_CUR) >= self.number
        finally:
            os.close(descriptor)

    def strike(self) -> None:
        if self.kind == KILL:
            os.killpg(0, signal.SIGKILL)  # As the booter does: the bot and its children.
        raise OSError(_ERRORS[self.kind], os.strerror(_ERRORS[self.kind]))


def _in_store(path: Any) -> bool:
    return isinstance(path, str | Path) and Path(path).is_relative_to(os.environ["TANKPPO_HOME"])


def _failing(operation: Callable[..., Any], path_of: Callable[..., Any], fault: Fault) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        if _in_store(path_of(*arguments)) and fault.is_due():
            fault.strike()
        return operation(*arguments, **options)

    return call


def install(fault: Fault) -> None:
    """For good. The process must lead a group of its own."""
    real_open = io.open

    class FaultyFile(io.FileIO):
        def write(self, data: Any) -> int:
            if fault.is_due():
                super().write(bytes(data)[: len(data) // 2])
                fault.strike()
            return super().write(data)

    def faulty_open(path: Any, mode: str = "r", buffering: int = -1, *text: Any, **options: Any) -> Any:
        if "r" in mode or not _in_store(path):
            return real_open(path, mode, buffering, *text, **options)
        file = io.BufferedWriter(FaultyFile(path, mode.replace("b", "").replace("t", "")))
        return file if "b" in mode else io.TextIOWrapper(file, *text, **options)

    io.open = faulty_open  # What `Path.open` calls.
    os.fsync = _failing(os.fsync, lambda descriptor: Path(f"/proc/self/fd/{descriptor}").readlink(), fault)
    os.replace = _failing(os.replace, lambda source, target: target, fault)
