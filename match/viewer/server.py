"""The viewer's web server: the static page, and a websocket over which it asks for the turn to show."""

import asyncio
import contextlib
import http
import json
import logging
from collections.abc import AsyncIterator
from importlib import resources
from typing import Annotated

import msgspec
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from tankppo.game import messages as m
from tankppo.match.servers.referee import Referee
from tankppo.match.viewer.history import History
from tankppo.server_mock.server import listen

log = logging.getLogger(__name__)

_HOST = "127.0.0.1"
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_POLICY = "default-src 'self'; img-src data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
_NEWS_SECONDS = 0.01


class _Wish(msgspec.Struct):
    """All that the page may ask for."""

    tps: Annotated[int, msgspec.Meta(ge=0, le=999)] | None = None
    turn: int | None = None


class Viewer:
    """`mode` is `replay`, `live`, or `battle`: a live game whose pace the page controls."""

    def __init__(self, mode: str, title: str) -> None:
        self.url = ""
        self._hello = json.dumps({"type": "Viewer", "mode": mode, "title": title})
        self.history = History(live=mode != "replay")
        self._listeners: set[asyncio.Event] = set()
        self._has_visitor = asyncio.Event()
        self._referee: Referee | None = None
        self._paused = False

    def show(self, message: m.Message, frame: str | bytes) -> None:
        """A spectator."""
        self.history.add(message, frame.encode() if isinstance(frame, str) else frame)
        for listener in self._listeners:
            listener.set()

    async def take_control(self, referee: Referee) -> None:
        """Wait for a browser, and from then on let it set the game's pace."""
        if not self._has_visitor.is_set():
            log.info("Waiting for a browser to open %s", self.url)
        await self._has_visitor.wait()
        self._referee = referee

    def answer(self, socket: ServerConnection, request: Request) -> Response | None:
        """Serve a file, or return None to let the feed's websocket open. Other sites' pages get neither."""
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        ours = [f"{host}:{socket.local_address[1]}" for host in (_HOST, "localhost")]
        if len(hosts) != 1 or hosts[0] not in ours or any(origin != f"http://{hosts[0]}" for origin in origins):
            return socket.respond(http.HTTPStatus.FORBIDDEN, "The viewer answers only its own page.\n")
        name = request.path.partition("?")[0].removeprefix("/") or "index.html"
        if name == "feed":
            return None
        files = {file.name: file for file in resources.files("tankppo.match.viewer").joinpath("page").iterdir()}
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
                    wish = msgspec.json.decode(frame, type=_Wish)
                    if wish.tps is not None:
                        await self._set_pace(wish.tps)
                    if wish.turn is not None and self.history.end:
                        await socket.send(msgspec.json.encode(self.history.turn(wish.turn)), text=True)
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
        """Each page is told which turns there are, and asks for them at its own pace."""
        history = self.history
        with contextlib.suppress(ConnectionClosed):
            await socket.send(self._hello)
            while True:
                has_news.clear()
                extent = {"type": "Extent", "first": history.first, "end": history.end, "reach": history.reach}
                await socket.send(json.dumps(extent))
                await asyncio.sleep(_NEWS_SECONDS)
                await has_news.wait()


@contextlib.asynccontextmanager
async def viewer_server(mode: str, title: str, port: int = 0) -> AsyncIterator[Viewer]:
    viewer = Viewer(mode, title)
    listener, port = await listen(
        viewer.handle, _HOST, port, process_request=viewer.answer, max_size=1024, open_timeout=2.0
    )
    viewer.url = f"http://{_HOST}:{port}/"
    with contextlib.closing(viewer.history):
        async with listener:
            yield viewer
