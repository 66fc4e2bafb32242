"""The controller's connection: who has joined, starting a game, and following it to its results."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence

from websockets.asyncio.client import ClientConnection

from tankppo import __version__
from tankppo.bot.client.connection import connection
from tankppo.errors import UserError
from tankppo.game import messages as m
from tankppo.game.protocol import ProtocolError, decode, encode
from tankppo.match.scores import rows_by_side, sides_by_session
from tankppo.match.servers.endpoint import Endpoint

Spectator = Callable[[m.Message, str], None]
"""Called with every message that the server sends, and its text."""

_SILENCE_SECONDS = 30.0
_POLL_SECONDS = 0.05


class NotStartedError(UserError):
    pass


class BotLeftError(Exception):
    def __init__(self, session_id: str) -> None:
        super().__init__(session_id)
        self.session_id = session_id


class Referee:
    def __init__(self, socket: ClientConnection, spectators: Sequence[Spectator]) -> None:
        self.bots: dict[str, m.BotInfo] = {}  # By session id.
        self.wants_drawings: Callable[[m.BotInfo], bool] = lambda _: False  # Whose graphical debugging to turn on.
        self._socket, self._spectators = socket, spectators
        self._asked_to_draw: set[str | None] = set()

    async def send(self, message: m.Message) -> None:
        await self._socket.send(encode(message))

    async def receive(self) -> m.Message | None:
        frame = await self._socket.recv()
        try:
            message = decode(frame)
        except ProtocolError as error:
            raise UserError(f"the server sent a message that cannot be read: {error}") from error
        if isinstance(message, m.BotListUpdate):
            self.bots = {bot.session_id or "": bot for bot in message.bots}
        elif isinstance(message, m.GameStartedEventForObserver):
            self._asked_to_draw.clear()
        elif isinstance(message, m.TickEventForObserver):
            await self._ask_for_drawings(message)
        if message is not None and isinstance(frame, str):
            for spectator in self._spectators:
                spectator(message, frame)
        return message

    async def hear_news(self) -> None:
        """Take in the next message, if one comes within a moment."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.receive(), _POLL_SECONDS)

    async def _ask_for_drawings(self, tick: m.TickEventForObserver) -> None:
        """Only once a game, so that someone at the official GUI can turn them off again."""
        for state in tick.bot_states:
            if state.session_id not in self._asked_to_draw and (bot := self.bots.get(state.session_id or "")):
                self._asked_to_draw.add(state.session_id)
                if self.wants_drawings(bot):
                    await self.send(m.BotPolicyUpdate(state.id or 0, debugging_enabled=True))

    async def play(
        self, setup: m.GameSetup, sessions: Sequence[str], follow: Callable[[m.Message | None], None] = lambda _: None
    ) -> int:
        """Returns the game's turns. `follow` is given each of its messages, from its start to its end."""
        self._check_present(sessions)
        await self.send(m.StartGame(setup, [m.BotAddress(self.bots[s].host, self.bots[s].port) for s in sessions]))
        start = await self._await_start(setup, sessions)
        follow(start)
        turns = 0
        while not isinstance(message := await self.receive(), m.GameEndedEventForObserver):
            turns += isinstance(message, m.TickEventForObserver)
            self._check_present(sessions)
            if isinstance(message, m.GameAbortedEvent | m.GameStartedEventForObserver):
                raise UserError("the game was stopped by the server or by another controller")
            follow(message)
        rows, keys = rows_by_side(message.results), sides_by_session(start.participants)
        if missing := [session for session in sessions if keys.get(session) not in rows]:
            raise UserError(f"the server's results leave out {self.bots[missing[0]].name}")
        follow(message)
        return turns

    def _check_present(self, sessions: Sequence[str]) -> None:
        for session in sessions:
            if session not in self.bots:
                raise BotLeftError(session)

    async def _await_start(self, setup: m.GameSetup, sessions: Sequence[str]) -> m.GameStartedEventForObserver:
        # The official server drops a StartGame that it dislikes without a word.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(setup.ready_timeout / 1e6 + _SILENCE_SECONDS):
                while not isinstance(message := await self.receive(), m.GameAbortedEvent):
                    self._check_present(sessions)
                    if isinstance(message, m.GameStartedEventForObserver):
                        return message
        raise NotStartedError("the game did not start: a bot was not ready in time, or the server refused the setup")


@contextlib.asynccontextmanager
async def referee_at(endpoint: Endpoint, spectators: Sequence[Spectator] = ()) -> AsyncIterator[Referee]:
    async with connection(endpoint.url) as socket:
        referee = Referee(socket, spectators)
        try:
            async with asyncio.timeout(_SILENCE_SECONDS):
                hello = await referee.receive()
                if not isinstance(hello, m.ServerHandshake):
                    raise UserError(f"{endpoint.url} is not a Tank Royale server")
                await referee.send(
                    m.ControllerHandshake("tankppo", __version__, hello.session_id, endpoint.controller_secret)
                )
                while not isinstance(await referee.receive(), m.BotListUpdate):
                    pass
        except TimeoutError as error:
            raise UserError(f"{endpoint.url} does not answer like a Tank Royale server") from error
        yield referee
