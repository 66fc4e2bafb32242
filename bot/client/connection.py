"""The websocket under a bot's session."""

import asyncio
import contextlib
import re
import ssl
from collections.abc import AsyncIterator
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidMessage, InvalidStatus, WebSocketException

from tankppo.bot.client.session import BotSession
from tankppo.errors import UserError
from tankppo.game.protocol import DEFAULT_PORT, MAX_SERVER_FRAME_BYTES, QUIET

_REFUSED = 1008
_GREETING_SECONDS = 30.0
_SILENCE_SECONDS = 1.0


class NoServerError(UserError):
    """Nothing answered, which may change."""


class WrongServerError(NoServerError):
    """What answered is no websocket server, so the address is probably mistaken."""


class ConnectionLostError(UserError):
    pass


def server_url(text: str) -> str:
    """An address as people type it: `localhost`, `host:7654`, a bare port or a whole URL."""
    address = text.strip().strip("\"'")  # cmd.exe keeps the quotes of `set SERVER_URL="..."`.
    if re.fullmatch(r":?\d+/?", address):
        address = f"localhost:{address.removeprefix(':')}"
    try:
        parts = urlsplit(address if "://" in address else f"ws://{address}")
        port = parts.port
    except ValueError as error:
        raise UserError(f"{text!r} is not a server address: {error}") from error
    has_host = re.fullmatch(r"[\w.:%-]+", parts.hostname or "") and not parts.netloc.endswith(":")
    if parts.scheme not in ("ws", "wss") or not has_host:
        raise UserError(f"{text!r} is not a server address; it should look like ws://localhost:{DEFAULT_PORT}")
    if port is None and "://" not in address:
        parts = parts._replace(netloc=f"{parts.netloc}:{DEFAULT_PORT}")
    return parts.geturl().rstrip("/")


@contextlib.asynccontextmanager
async def connection(url: str, ping_seconds: float | None = None) -> AsyncIterator[ClientConnection]:
    """Connect directly, whatever proxy the environment names, and report a refusal by its reason.

    Only pings can tell a paused game from a connection that has died in silence, as one does while a laptop sleeps.
    """
    try:
        socket = await connect(
            url,
            proxy=None,
            compression=None,
            max_size=MAX_SERVER_FRAME_BYTES,
            ping_interval=ping_seconds,
            ping_timeout=ping_seconds,
            close_timeout=1.0,
            logger=QUIET,
        )
    except (OSError, WebSocketException, ValueError) as error:
        problem = f"cannot connect to {url} ({str(error) or 'no answer'}); is a server running there?"
        raise (NoServerError if _may_pass(error) else WrongServerError)(problem) from error
    try:
        async with socket:
            yield socket
    except ConnectionClosed as error:
        if error.rcvd and error.rcvd.code == _REFUSED:
            raise UserError(f"{url} turned us away: {error.rcvd.reason}") from error
        raise ConnectionLostError(f"the connection to {url} was lost") from error


def _may_pass(error: Exception) -> bool:
    if isinstance(error, InvalidStatus):  # From a gateway whose server is down.
        return error.response.status_code >= 500
    return isinstance(error, OSError | InvalidMessage) and not isinstance(error, ssl.SSLError)


async def run_bot(session: BotSession, url: str, games: int | None = None, ping_seconds: float | None = None) -> None:
    """Play until `games` are finished. Raises ConnectionLostError if the server goes away first."""
    try:
        async with connection(url, ping_seconds) as socket:
            await _await_greeting(session, socket, url)
            has_news = asyncio.Event()
            sender = asyncio.create_task(_send_replies(session, socket, has_news))
            watcher = asyncio.create_task(_notice_pauses(session))
            try:
                while games is None or session.games_finished < games:
                    has_news.set()
                    # This does not yield while frames are waiting, so a bot that has fallen behind takes in all of
                    # them before the sender answers the newest.
                    session.receive(await socket.recv())
                    if sender.done():
                        sender.result()  # Better to fail aloud than to play on and never answer.
            finally:
                sender.cancel()
                watcher.cancel()
    finally:
        session.hang_up()


async def _await_greeting(session: BotSession, socket: ClientConnection, url: str) -> None:
    try:
        async with asyncio.timeout(_GREETING_SECONDS):
            while session.session_id is None:
                session.receive(await socket.recv())
    except TimeoutError as error:
        raise NoServerError(f"{url} does not answer like a Tank Royale server") from error


async def _notice_pauses(session: BotSession) -> None:
    """A bot is not told that its game was stopped, and the booter may then kill it at any moment."""
    ticks = paused_at = session.ticks
    while True:
        await asyncio.sleep(_SILENCE_SECONDS)
        if session.ticks == ticks != paused_at:
            paused_at = ticks
            session.pause()
        ticks = session.ticks


async def _send_replies(session: BotSession, socket: ClientConnection, has_news: asyncio.Event) -> None:
    with contextlib.suppress(ConnectionClosed):
        while await has_news.wait():
            if session.reply_delay:
                await asyncio.sleep(session.reply_delay)
            has_news.clear()
            for frame in session.take_replies():
                await socket.send(frame)
            session.rest()
