"""Finding out who the opponents are. A server never tells a bot their names or scores, but it tells any observer.

Observers also see every tank. Of that, nothing reaches the seat: it is given only names and final scores.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterable

from tankppo import __version__
from tankppo.bot.client.connection import ConnectionLostError, NoServerError, connection
from tankppo.bot.client.live_seat import GameResult
from tankppo.bot.client.reconnect import PING_SECONDS
from tankppo.bot.client.session import BotSession
from tankppo.errors import UserError
from tankppo.game import messages as m
from tankppo.game.protocol import ProtocolError, decode, encode

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.02
_RETRY_SECONDS = 1.0
_LAST_RESULT_SECONDS = 2.0
_ADVICE = "Give --controller-secret, or name the opponent with --opponent"


class Observer:
    """An observer's side of the protocol, with no I/O, for the bot of `session`."""

    def __init__(self, session: BotSession, secret: str | None = None) -> None:
        self._session, self._seat, self._secret = session, session.seat, secret
        self._bots: dict[str | None, m.BotProfile] = {}  # By session id.
        self._is_following = False  # It has seen who is in the present game.
        self._me: m.BotProfile | None = None  # Set while the bot is in that game.
        self._my_id = 0
        self._opponents: list[str] = []

    @property
    def awaits_result(self) -> bool:
        return self._me is not None

    def receive(self, frame: str | bytes) -> str | None:
        """Returns the reply, if one is due."""
        try:
            message = decode(frame)
        except ProtocolError:
            return None
        if isinstance(message, m.ServerHandshake):
            return encode(m.ObserverHandshake("tankppo", __version__, message.session_id, self._secret))
        if isinstance(message, m.BotListUpdate):
            self._bots = {bot.session_id: bot for bot in message.bots}
            others = self._names_of(self._bots.values())
            # The game's own list comes only once every bot is ready. With one other bot here, there is no need to wait.
            self._seat.expect(others if len(others) == 1 else None, results_follow=True)
        elif isinstance(message, m.GameStartedEventForObserver):
            self._bots |= {bot.session_id: bot for bot in message.participants}
            self._follow({bot.session_id: bot.id for bot in message.participants})
        elif isinstance(message, m.TickEventForObserver) and not self._is_following:  # It came in after the start.
            self._follow({tank.session_id: tank.id or 0 for tank in message.bot_states})
        elif isinstance(message, m.GameEndedEventForObserver | m.GameAbortedEvent):
            if self._me and isinstance(message, m.GameEndedEventForObserver):
                self._pass_on(message, self._me)
            self._is_following, self._me = False, None
        return None

    def hang_up(self) -> None:
        self._is_following, self._me = False, None
        self._seat.expect(None, results_follow=False)

    def _follow(self, ids: dict[str | None, int]) -> None:
        ours = self._session.session_id
        self._is_following, self._me = True, None
        if ours and ours in ids and ids.keys() <= self._bots.keys():
            self._me, self._my_id = self._bots[ours], ids[ours]
            self._opponents = self._names_of(self._bots[session] for session in ids)
            self._seat.meet(self._opponents)

    def _names_of(self, bots: Iterable[m.BotProfile]) -> list[str]:
        """One for each bot or team but ours."""
        me = self._bots.get(self._session.session_id)
        sides = {_side(bot): (bot.team_id is not None and bot.team_name) or bot.name for bot in bots}
        return [name for side, name in sides.items() if me and side != _side(me)]

    def _pass_on(self, end: m.GameEndedEventForObserver, me: m.BotProfile) -> None:
        row_id, is_team = (self._my_id, False) if me.team_id is None else (me.team_id, True)
        if ours := next((row for row in end.results if row.id == row_id and row.is_team in (None, is_team)), None):
            theirs = sum(row.total_score for row in end.results if row is not ours)
            self._seat.take_result(GameResult(end.number_of_rounds, ours.first_places, ours.total_score, theirs))


def _side(bot: m.BotProfile) -> int | str | None:
    return bot.session_id if bot.team_id is None else bot.team_id


@contextlib.asynccontextmanager
async def observing(session: BotSession, url: str, secret: str | None, always: bool) -> AsyncIterator[None]:
    """Observe the bot's server meanwhile: `always`, or else from when the seat first wants its opponents' names."""
    observer = Observer(session, secret)

    async def keep_observing() -> None:
        while True:
            while not (session.session_id and (always or session.seat.wants_names)):
                await asyncio.sleep(_POLL_SECONDS)
            try:
                await _observe(observer, url)
            except (ConnectionLostError, NoServerError):
                await asyncio.sleep(_RETRY_SECONDS)
            except UserError as error:
                log.warning("the bot cannot observe, so it does not know its opponents: %s. %s", error, _ADVICE)
                return

    task = asyncio.create_task(keep_observing())
    try:
        yield
        await _until(lambda: not observer.awaits_result, _LAST_RESULT_SECONDS)
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


async def _observe(observer: Observer, url: str) -> None:
    try:
        async with connection(url, PING_SECONDS) as socket:
            while True:
                if reply := observer.receive(await socket.recv()):
                    await socket.send(reply)
    finally:
        observer.hang_up()


async def _until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
