"""The websocket under a bot's session."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from tankppo.bot.session import BotSession
from tankppo.errors import UserError
from tankppo.game.protocol import DEFAULT_PORT, MAX_SERVER_FRAME_BYTES, QUIET

_REFUSED = 1008


def server_url(text: str) -> str:
    """An address as people type it: `localhost`, `host:7654` or a whole URL."""
    try:
        parts = urlsplit(text.strip() if "://" in text else f"ws://{text.strip()}")
        port = parts.port
    except ValueError as error:
        raise UserError(f"{text!r} is not a server address: {error}") from error
    if parts.scheme not in ("ws", "wss") or not parts.hostname:
        raise UserError(f"{text!r} is not a server address; it should look like ws://localhost:{DEFAULT_PORT}")
    if port is None and "://" not in text:
        parts = parts._replace(netloc=f"{parts.netloc}:{DEFAULT_PORT}")
    return parts.geturl().rstrip("/")


@contextlib.asynccontextmanager
async def connection(url: str) -> AsyncIterator[ClientConnection]:
    """Connect directly, whatever proxy the environment names, and report a refusal by its reason."""
    try:
        socket = await connect(
            url,
            proxy=None,
            compression=None,
            max_size=MAX_SERVER_FRAME_BYTES,
            ping_interval=None,
            close_timeout=1.0,
            logger=QUIET,
        )
    except (OSError, WebSocketException, UnicodeError) as error:
        raise UserError(f"cannot connect to {url} ({error or 'timed out'}); is a server running there?") from error
    try:
        async with socket:
            yield socket
    except ConnectionClosed as error:
        if error.rcvd and error.rcvd.code == _REFUSED:
            raise UserError(f"{url} turned us away: {error.rcvd.reason}") from error
        raise ConnectionLostError(f"the connection to {url} was lost") from error


class ConnectionLostError(UserError):
    pass


async def run_bot(session: BotSession, url: str, games: int | None = None) -> None:
    """Play until `games` are finished. Raises ConnectionLostError if the server goes away first."""
    try:
        async with connection(url) as socket:
            has_news = asyncio.Event()
            sender = asyncio.create_task(_send_replies(session, socket, has_news))
            try:
                while games is None or session.games_finished < games:
                    # This does not yield while frames are waiting, so a bot that has fallen behind takes in all of
                    # them before the sender answers the newest.
                    session.receive(await socket.recv())
                    has_news.set()
            finally:
                sender.cancel()
    finally:
        session.interrupt()


async def _send_replies(session: BotSession, socket: ClientConnection, has_news: asyncio.Event) -> None:
    with contextlib.suppress(ConnectionClosed):
        while await has_news.wait():
            has_news.clear()
            for frame in session.take_replies():
                await socket.send(frame)
            session.rest()
