"""The mock server's websockets and timer, around a `Lobby`."""

import asyncio
import contextlib
import functools
import math
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from websockets.asyncio.server import Server, ServerConnection, broadcast, serve
from websockets.exceptions import ConnectionClosed

from tankppo.errors import UserError
from tankppo.game.messages import GameSetup, Participant
from tankppo.game.protocol import MAX_FRAME_BYTES, QUIET
from tankppo.server_mock.game import Game
from tankppo.server_mock.lobby import Lobby, ServerOptions
from tankppo.server_mock.origins import refuse_pages
from tankppo.server_mock.peer import Peer

MAX_BACKLOG_BYTES = 2**24
"""A client with this much unread is dropped, so that it can neither slow the game nor fill the server's memory."""
_MAX_REASON_BYTES = 123


class MockServer:
    def __init__(self, options: ServerOptions) -> None:
        self._loop = asyncio.get_running_loop()
        self.lobby = Lobby(options, self._loop.time)
        self.url = ""
        self._timer: asyncio.TimerHandle | None = None
        self._closing: set[asyncio.Task[None]] = set()

    async def handle(self, socket: ServerConnection) -> None:
        def write(frame: str) -> None:
            if socket.transport.get_write_buffer_size() > MAX_BACKLOG_BYTES:
                socket.transport.abort()
            elif not socket.transport.is_closing():
                broadcast([socket], frame)  # The library's way to send without waiting for the reader.

        def close(code: int, reason: str) -> None:
            short = reason.encode(errors="replace")[:_MAX_REASON_BYTES].decode(errors="ignore")
            task = asyncio.create_task(socket.close(code, short))
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)

        peer = Peer(*socket.remote_address[:2], write, close)  # type: ignore[call-arg]
        self.lobby.connect(peer)
        try:
            with contextlib.suppress(ConnectionClosed):
                async for frame in socket:
                    self.lobby.receive(peer, frame)
                    self._advance()
        finally:
            self.lobby.disconnect(peer)
            self._advance()

    def _advance(self) -> None:
        """A timer that is already set for sooner is left alone: it is cheaper to wake for nothing than to reset it."""
        due = self.lobby.advance()
        if due < (self._timer.when() if self._timer else math.inf):
            self.stop_timer()
            self._timer = self._loop.call_at(due, self._wake)

    def _wake(self) -> None:
        self._timer = None
        self._advance()

    def stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()


def warm_up() -> None:
    """Compile the simulator, so that no game waits for it."""
    Game(GameSetup(), [Participant(id=1, name="", version="")], seed=0).begin_round()


@contextlib.asynccontextmanager
async def mock_server(options: ServerOptions, host: str = "127.0.0.1", port: int = 0) -> AsyncIterator[MockServer]:
    """Serve until the block ends. Port 0 takes any free one."""
    warm_up()
    server = MockServer(options)
    guard = functools.partial(refuse_pages, host)
    listener, port = await listen(server.handle, host, port, process_request=guard, max_size=MAX_FRAME_BYTES)
    server.url = f"ws://{f'[{host}]' if ':' in host else host}:{port}"
    try:
        async with listener:
            yield server
    finally:
        server.stop_timer()


async def listen(
    handle: Callable[[ServerConnection], Awaitable[None]], host: str, port: int, **options: Any
) -> tuple[Server, int]:
    """A websocket server, and the port that it took. There is no ping timeout, as a client may sit in a debugger."""
    try:
        listener = await serve(
            handle, host, port, compression=None, ping_timeout=None, close_timeout=1.0, logger=QUIET, **options
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise UserError(f"cannot listen on {host}:{port}: {cause}; choose another with --port") from error
    return listener, next(iter(listener.sockets)).getsockname()[1]
