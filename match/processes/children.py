"""Child processes that are always cleaned up, and whose last words can be shown."""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import cast

from tankppo.errors import UserError, printable
from tankppo.match.processes import watchdog
from tankppo.match.processes.watchdog import GRACE_SECONDS, is_tree_alive, stop_tree

_KEPT_BYTES = 4000
_MAX_UNREAD_BYTES = 2**16
_STDOUT, _STDERR = 1, 2


class Child(asyncio.SubprocessProtocol):
    """Only the start and the end of its output are kept, so a flood of it costs no memory."""

    def __init__(self) -> None:
        self.exited = asyncio.Event()
        self._heads = dict.fromkeys((_STDOUT, _STDERR), b"")
        self._tails = self._heads.copy()
        self._open_pipes = {_STDOUT, _STDERR}
        self._unread_errors = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.SubprocessTransport", transport)

    def pipe_data_received(self, fd: int, data: bytes | bytearray) -> None:
        self._heads[fd] = (self._heads[fd] + data)[:_KEPT_BYTES]
        self._tails[fd] = (self._tails[fd] + data)[-_KEPT_BYTES:]
        if fd == _STDERR:
            self._unread_errors = (self._unread_errors + data)[-_MAX_UNREAD_BYTES:]

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._open_pipes.discard(fd)

    def process_exited(self) -> None:
        self.exited.set()

    @property
    def exit_code(self) -> int | None:
        return self._transport.get_returncode()

    def has_stopped(self) -> bool:
        """A script that ends well may have left its program running in the background."""
        if self.exit_code == 0:
            return not (self._open_pipes or is_tree_alive(self._transport.get_pid()))
        return self.exit_code is not None

    def take_errors(self) -> str:
        """Its error output since the last call."""
        data, self._unread_errors = self._unread_errors, b""
        return data.decode(errors="replace")

    def first_words(self) -> str:
        """Where a compiler names the cause of all its later errors."""
        return b"\n".join(self._heads.values()).decode(errors="replace")

    def last_words(self) -> str:
        """The end of its standard output and then of its error output, indented and safe to print."""
        return "\n".join(filter(None, (quoted(tail.decode(errors="replace")) for tail in self._tails.values())))


def quoted(output: str) -> str:
    """Its last lines, indented and safe to print."""
    lines = output[-_KEPT_BYTES:].strip().splitlines()[-15:]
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
            Child, *command, cwd=folder, env=environment, stdin=stdin, start_new_session=True
        )
    except OSError as error:
        raise UserError(f"cannot run {command[0]}: {error.strerror}") from error
    with contextlib.ExitStack() as watching:
        try:
            guard = watching.enter_context(_watchdog_of(transport.get_pid()))
            watching.callback(guard.kill)
            yield child
        finally:
            try:
                stop_tree(transport.get_pid(), force=False)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(child.exited.wait(), GRACE_SECONDS)
            finally:
                stop_tree(transport.get_pid(), force=True)
                transport.close()


def _watchdog_of(pid: int) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-I", "-S", watchdog.__file__, str(pid)]
    silent = subprocess.DEVNULL
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True)
