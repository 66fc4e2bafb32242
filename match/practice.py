"""Game after game between one of our agents and a bot directory, which is restarted if it crashes or hangs."""

import contextlib
import logging
import operator
from collections.abc import Callable
from dataclasses import dataclass

from tankppo.bot.agent import Agent
from tankppo.bot.config import DEFAULT_BOT_NAME
from tankppo.errors import UserError, printable
from tankppo.game import messages as m
from tankppo.match.booter import BotDirectory
from tankppo.match.entrants import BootedBot, HostedBot, gather
from tankppo.match.official import Venue
from tankppo.match.referee import BotLeftError, NotStartedError, referee_at
from tankppo.server_mock.lobby import ServerOptions
from tankppo.server_mock.peer import Peer
from tankppo.server_mock.server import mock_server

log = logging.getLogger(__name__)

TURN_SECONDS = 1.0  # So long that a slow bot plays at its full strength.
HANG_TURNS = 10
MAX_SETBACKS = 5
"""A match is given up after this many restarts in a row with no progress between them."""
_PROGRESS_TURNS = 20


@dataclass(frozen=True)
class Round:
    won: bool
    score: int
    opponent_score: int


class _HungError(Exception):
    pass


class Match:
    """On a mock server of its own. With `needs_rounds`, only a finished round is progress; without, some turns are."""

    def __init__(
        self, directory: BotDirectory, agent: Agent, on_round: Callable[[Round], None], needs_rounds: bool
    ) -> None:
        self.turns = self.rounds = 0
        self._is_up = False
        self._directory, self._agent, self._on_round, self._needs_rounds = directory, agent, on_round, needs_rounds
        self._running = contextlib.AsyncExitStack()
        self._peers: list[Peer] = []
        self._setbacks = self._skipped = self._silent_turns = self._answered = 0
        self._our_id, self._totals = 0, (0, 0, 0, 0)

    async def start(self) -> None:
        stack = self._running
        self._mock = await stack.enter_async_context(mock_server(ServerOptions()))
        venue = Venue(self._mock.url)
        self._referee = await stack.enter_async_context(referee_at(venue, [self._follow]))
        self._ours = HostedBot(DEFAULT_BOT_NAME, self._agent, ours=True)
        self._theirs = BootedBot(self._directory, announce=not self.turns)
        await gather([self._ours, self._theirs], venue, self._referee, stack, private=True)
        self._peers = [peer for peer in self._mock.lobby.peers if peer.session_id in self._theirs.sessions]
        for peer in self._peers:
            peer.breakpoints = False  # Nobody is there to resume a paused game.
        self._is_up, self._skipped, self._silent_turns = True, 0, 0

    async def close(self) -> None:
        """Our agent is told that its game was cut short. A later game starts a fresh process."""
        self._is_up = False
        await self._running.aclose()

    async def play(self, rounds: int, seed: int) -> int:
        """One game. Returns the rounds finished, which are fewer if the opponent has had to be stopped."""
        rounds_before, answered_before = self.rounds, self._answered
        trouble = await self._try_game(rounds, seed)
        enough_turns = self._answered - answered_before >= _PROGRESS_TURNS and not self._needs_rounds
        if self.rounds > rounds_before or enough_turns:
            self._setbacks = 0
        if trouble:
            await self.close()
            self._setbacks += 1
            if self._setbacks >= MAX_SETBACKS:
                raise UserError(f"giving up after {MAX_SETBACKS} failures in a row: {trouble}")
            log.warning("restarting %s, and cutting its round short: %s", printable(self._directory.name), trouble)
        return self.rounds - rounds_before

    async def _try_game(self, rounds: int, seed: int) -> UserError | None:
        if not self._is_up:
            try:
                await self.start()
            except UserError as error:
                return error
        sessions = [*self._ours.sessions, *self._theirs.sessions]
        setup = m.GameSetup(
            number_of_rounds=rounds, min_number_of_participants=len(sessions), turn_timeout=round(TURN_SECONDS * 1e6)
        )
        self._mock.lobby.seed_next_game(seed)
        try:
            try:
                await self._referee.play(setup, sessions)
            finally:  # At once, or our agent would play on against a tank with no driver.
                self._mock.lobby.abort_game()
        except BotLeftError as left:
            if left.session_id in self._ours.sessions:
                raise await self._ours.why_gone(left.session_id) from None
            return await self._theirs.why_gone(left.session_id)
        except NotStartedError:
            return await self._theirs.processes[0].failure("was not ready for a game in time")
        except _HungError:
            return await self._theirs.processes[0].failure(f"answered none of {HANG_TURNS} turns in a row")
        return None

    def _follow(self, message: m.Message, _: str) -> None:
        if isinstance(message, m.TickEventForObserver):
            skipped = sum(peer.skipped_turns for peer in self._peers)
            self._silent_turns = self._silent_turns + 1 if skipped > self._skipped else 0
            self.turns, self._skipped = self.turns + 1, skipped
            self._answered += not self._silent_turns
            if self._silent_turns >= HANG_TURNS:
                raise _HungError
        elif isinstance(message, m.GameStartedEventForObserver):
            self._our_id = next(each.id for each in message.participants if each.session_id in self._ours.sessions)
            self._totals = 0, 0, 0, 0
        elif isinstance(message, m.RoundEndedEventForObserver):
            self._count_round(message.results)

    def _count_round(self, results: list[m.Results]) -> None:
        """The server gives running totals."""
        ours, theirs = sorted(results, key=lambda row: bool(row.is_team) or row.id != self._our_id)[:2]
        totals = ours.total_score, theirs.total_score, ours.first_places, theirs.first_places
        score, opponent_score, first, opponent_first = map(operator.sub, totals, self._totals)
        self._totals, self.rounds = totals, self.rounds + 1
        self._on_round(Round(first > opponent_first, score, opponent_score))
