"""Child processes that are always cleaned up, and whose last words can be shown."""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from pathlib import Path

from tankppo.errors import UserError, printable
from tankppo.match import warden
from tankppo.match.warden import GRACE_SECONDS, stop_tree

_KEPT_BYTES = 4000


class Child(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.exited = asyncio.Event()
        self._head = self._tail = b""

    def pipe_data_received(self, fd: int, data: bytes | bytearray) -> None:
        self._head = (self._head + data)[:_KEPT_BYTES]
        self._tail = (self._tail + data)[-_KEPT_BYTES:]

    def process_exited(self) -> None:
        self.exited.set()

    def first_words(self) -> str:
        """Where a compiler names the cause of all its later errors."""
        return self._head.decode(errors="replace")

    def last_words(self) -> str:
        """The end of its error output, indented and safe to print."""
        lines = self._tail.decode(errors="replace").strip().splitlines()[-15:]
        return "\n".join(f"    {printable(line.expandtabs(4))}" for line in lines)


@contextlib.asynccontextmanager
async def child_process(
    command: Sequence[str],
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    stdin: int = subprocess.DEVNULL,
) -> AsyncIterator[Child]:
    """Run `command` until the block ends, or this process is killed; then end it and everything that it started."""
    try:
        transport, child = await asyncio.get_running_loop().subprocess_exec(
            Child, *command, cwd=folder, env=environment, stdin=stdin, stdout=subprocess.DEVNULL, start_new_session=True
        )
    except OSError as error:
        raise UserError(f"cannot run {command[0]}: {error.strerror}") from error
    with contextlib.ExitStack() as watching:
        try:
            watching.enter_context(_warden_of(transport.get_pid()))
            yield child
        finally:
            try:
                stop_tree(transport.get_pid(), force=False)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(child.exited.wait(), GRACE_SECONDS)
            finally:
                stop_tree(transport.get_pid(), force=True)
                transport.close()


@contextlib.contextmanager
def _warden_of(pid: int) -> Iterator[None]:
    command = [sys.executable, "-I", "-S", warden.__file__, str(pid)]
    silent = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True) as it:
        try:
            yield
        finally:
            it.kill()
