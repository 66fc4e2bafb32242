"""The viewer's web server: the static page, and a websocket over which it asks for the turn to show."""

import asyncio
import contextlib
import http
import json
import logging
import secrets
from collections.abc import AsyncIterator
from importlib import resources
from typing import Annotated

import msgspec
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from tankppo.errors import UserError
from tankppo.game import messages as m
from tankppo.match.servers.referee import Referee
from tankppo.match.viewer.history import History
from tankppo.match.viewer.pace import Pace
from tankppo.server_mock.server import listen

log = logging.getLogger(__name__)

_HOST = "127.0.0.1"
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_POLICY = "default-src 'self'; img-src data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
_NEWS_SECONDS = 0.01
_LAST_NEWS_SECONDS = 1.0
_NORMAL_TPS = 30
UNWATCHED_SECONDS = 10.0
"""A paused battle goes on when it has had no page for this long. A reload takes less."""


class _Wish(msgspec.Struct):
    """All that the page may ask for."""

    turn: int | None = None
    tps: Annotated[int, msgspec.Meta(ge=-1, le=2**31)] | None = None
    paused: bool = False  # Goes with `tps`.
    step: bool = False


class Viewer:
    """`mode` is `replay`, `live`, or `battle`: live games, as many as `games`, whose pace the page controls."""

    def __init__(self, mode: str, title: str, games: int = 1, tps: int = _NORMAL_TPS) -> None:
        self.url = ""
        self.history = History(live=mode != "replay")
        # A page that is reloaded knows by `run` whether the place that it remembers is in this history.
        self._hello = {"type": "Viewer", "mode": mode, "title": title, "games": games, "run": secrets.token_hex(8)}
        self._is_battle = mode == "battle"
        self._pace = Pace(tps)
        self._warnings: list[str] = []
        self._is_complete = self._is_closing = False
        self._feeds: dict[asyncio.Event, asyncio.Task[None]] = {}  # One for each page, by what wakes it.
        self._has_visitor = asyncio.Event()
        self._resumer: asyncio.Task[None] | None = None

    def show(self, message: m.Message, frame: str | bytes) -> None:
        """A spectator."""
        self.history.add(message, frame.encode() if isinstance(frame, str) else frame)
        self._pace.follow(message)
        self._tell_pages()

    def warn(self, problem: str) -> None:
        """It stays on every page."""
        self._warnings.append(problem)
        self._tell_pages()

    def finish(self) -> None:
        """No more turns will come."""
        self._is_complete = True
        self._tell_pages()

    @contextlib.asynccontextmanager
    async def take_control(self, referee: Referee) -> AsyncIterator[None]:
        """Wait for a browser, and for the rest of the block let it set the game's pace."""
        if not self._has_visitor.is_set():
            log.info("Waiting for a browser to open %s", self.url)
        await self._has_visitor.wait()
        await self._pace.control(referee)
        try:
            yield
        finally:
            await self._pace.let_go()

    async def close(self) -> None:
        """The pages first get the last news, which may say why."""
        self._is_closing = True
        self.finish()
        if self._feeds:
            await asyncio.wait(self._feeds.values(), timeout=_LAST_NEWS_SECONDS)

    def _tell_pages(self) -> None:
        for has_news in self._feeds:
            has_news.set()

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
        self._feeds[has_news] = asyncio.create_task(self._feed(socket, has_news))
        self._has_visitor.set()
        if self._resumer:
            self._resumer.cancel()
        try:
            with contextlib.suppress(ConnectionClosed, msgspec.DecodeError):
                async for frame in socket:
                    await self._grant(msgspec.json.decode(frame, type=_Wish), socket)
        finally:
            self._feeds.pop(has_news).cancel()
            if self._is_battle and self._pace.is_paused and not self._feeds:
                self._resumer = asyncio.create_task(self._resume_unwatched())

    async def _grant(self, wish: _Wish, socket: ServerConnection) -> None:
        if self._is_battle and not self._is_complete:
            if wish.tps:
                await self._pace.set(wish.paused, wish.tps)
                self._tell_pages()
            if wish.step:
                await self._pace.step()
        if wish.turn is not None and self.history.end:
            await socket.send(msgspec.json.encode(self.history.turn(wish.turn)), text=True)

    async def _resume_unwatched(self) -> None:
        await asyncio.sleep(UNWATCHED_SECONDS)
        if self._pace.is_paused:
            log.info("No page is open to press Play, so the battle goes on.")
            await self._pace.set(False, self._pace.tps)

    async def _feed(self, socket: ServerConnection, has_news: asyncio.Event) -> None:
        """Each page is told which turns there are, and asks for them at its own pace."""
        told_until = 0
        with contextlib.suppress(ConnectionClosed):
            await socket.send(json.dumps(self._hello))
            while True:
                has_news.clear()
                news, told_until, is_last = self._news(told_until), self.history.end, self._is_closing
                await socket.send(json.dumps(news))
                if is_last:
                    return
                await asyncio.sleep(_NEWS_SECONDS)
                await has_news.wait()

    def _news(self, told_until: int) -> dict[str, object]:
        history = self.history
        return {
            "type": "News",
            "first": history.first,
            "end": history.end,
            "isComplete": self._is_complete,
            "reach": history.reach,
            "pace": {"paused": self._pace.is_paused, "tps": self._pace.tps},
            "warnings": self._warnings,
            **history.marks.since(told_until),
        }


@contextlib.asynccontextmanager
async def serving(viewer: Viewer, port: int = 0) -> AsyncIterator[Viewer]:
    """An error that ends the block is also shown on the page."""
    with contextlib.closing(viewer.history):
        listener, port = await listen(
            viewer.handle, _HOST, port, process_request=viewer.answer, max_size=1024, open_timeout=2.0
        )
        viewer.url = f"http://{_HOST}:{port}/"
        async with listener:
            try:
                yield viewer
            except UserError as error:
                viewer.warn(str(error))
                raise
            finally:
                await viewer.close()
