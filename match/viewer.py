"""The viewer's web server: the static page, and a websocket that feeds it a game's observer messages."""

import asyncio
import contextlib
import http
import json
import logging
from collections import deque
from collections.abc import AsyncIterator
from importlib import resources
from typing import Annotated

import msgspec
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from tankppo.files import MAX_LINES_BYTES
from tankppo.game import messages as m
from tankppo.game.protocol import QUIET
from tankppo.match.referee import Referee
from tankppo.match.replay_file import REPLAYED
from tankppo.server_mock.server import cannot_listen

log = logging.getLogger(__name__)

_HOST = "127.0.0.1"
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_POLICY = "default-src 'self'; img-src data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
_LIVE_HISTORY_CHARS = 2**27


class _Pace(msgspec.Struct):
    """All that the page may ask for."""

    tps: Annotated[int, msgspec.Meta(ge=0, le=999)]


class Viewer:
    """`mode` is `replay`, `live`, or `battle`: a live game whose pace the page controls."""

    def __init__(self, mode: str, title: str) -> None:
        self.url = ""
        self._hello = json.dumps({"type": "Viewer", "mode": mode, "title": title})
        self._limit = MAX_LINES_BYTES if mode == "replay" else _LIVE_HISTORY_CHARS
        self._frames: deque[str] = deque()
        self._chars = self._dropped = 0
        self._setting: str | None = None  # The newest frame that gives the arena, for when its place is dropped.
        self._listeners: set[asyncio.Event] = set()
        self._has_visitor = asyncio.Event()
        self._referee: Referee | None = None
        self._paused = False
        self._hosts: tuple[str, ...] = ()

    def show(self, message: m.Message, frame: str) -> None:
        """A spectator."""
        if isinstance(message, m.ServerHandshake | m.GameStartedEventForObserver):
            self._setting = frame
        if isinstance(message, (m.ServerHandshake, *REPLAYED)):
            self.add(frame)

    def add(self, frame: str) -> None:
        self._frames.append(frame)
        self._chars += len(frame)
        while self._chars > self._limit:
            self._chars -= len(self._frames.popleft())
            self._dropped += 1
        for listener in self._listeners:
            listener.set()

    async def take_control(self, referee: Referee) -> None:
        """Wait for a browser, and from then on let it set the game's pace."""
        if not self._has_visitor.is_set():
            log.info("Waiting for a browser to open %s", self.url)
        await self._has_visitor.wait()
        self._referee = referee

    def listening_on(self, port: int) -> None:
        self.url, self._hosts = f"http://{_HOST}:{port}/", (f"{_HOST}:{port}", f"localhost:{port}")

    def answer(self, socket: ServerConnection, request: Request) -> Response | None:
        """Serve a file, or return None to let the feed's websocket open. Other sites' pages get neither."""
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        if len(hosts) != 1 or hosts[0] not in self._hosts or any(origin != f"http://{hosts[0]}" for origin in origins):
            return socket.respond(http.HTTPStatus.FORBIDDEN, "The viewer answers only its own page.\n")
        name = request.path.partition("?")[0].removeprefix("/") or "index.html"
        if name == "feed":
            return None
        files = {file.name: file for file in resources.files("tankppo.match").joinpath("page").iterdir()}
        if name not in files:
            return socket.respond(http.HTTPStatus.NOT_FOUND, "Not found.\n")
        response = socket.respond(http.HTTPStatus.OK, files[name].read_text(encoding="utf-8"))
        del response.headers["Content-Type"]
        response.headers["Content-Type"] = f"{_MEDIA_TYPES[name.rpartition('.')[2]]}; charset=utf-8"
        response.headers["Content-Security-Policy"] = _POLICY
        return response

    async def handle(self, socket: ServerConnection) -> None:
        has_news = asyncio.Event()
        self._listeners.add(has_news)
        feeder = asyncio.create_task(self._feed(socket, has_news))
        self._has_visitor.set()
        try:
            with contextlib.suppress(ConnectionClosed, msgspec.DecodeError):
                async for frame in socket:
                    await self._set_pace(msgspec.json.decode(frame, type=_Pace).tps)
        finally:
            feeder.cancel()
            self._listeners.discard(has_news)
            if self._paused and not self._listeners:  # Nobody is left to press play.
                await self._set_pace(m.GameSetup().default_turns_per_second)

    async def _set_pace(self, tps: int) -> None:
        if self._referee:
            self._paused = tps == 0
            with contextlib.suppress(ConnectionClosed):  # The battle is over.
                await self._referee.send(m.ChangeTps(tps))

    async def _feed(self, socket: ServerConnection, has_news: asyncio.Event) -> None:
        """Each page reads the shared history at its own pace, so a slow one holds up nothing."""
        sent = 0
        with contextlib.suppress(ConnectionClosed):
            await socket.send(self._hello)
            while True:
                if sent < self._dropped:
                    sent = self._dropped
                    await socket.send(self._setting or "{}")
                elif sent < self._dropped + len(self._frames):
                    sent += 1
                    await socket.send(self._frames[sent - 1 - self._dropped])
                    await asyncio.sleep(0)
                else:
                    has_news.clear()
                    await has_news.wait()


@contextlib.asynccontextmanager
async def viewer_server(mode: str, title: str, port: int = 0) -> AsyncIterator[Viewer]:
    viewer = Viewer(mode, title)
    try:
        listener = await serve(
            viewer.handle,
            _HOST,
            port,
            process_request=viewer.answer,
            compression=None,
            max_size=1024,
            ping_timeout=None,
            open_timeout=2.0,
            close_timeout=1.0,
            logger=QUIET,
        )
    except OSError as error:
        raise cannot_listen(_HOST, port, error) from error
    viewer.listening_on(next(iter(listener.sockets)).getsockname()[1])
    async with listener:
        yield viewer
