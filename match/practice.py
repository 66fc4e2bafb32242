"""Game after game between one of our seats and a bot directory, which is restarted if it fails."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Sequence

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.config import DEFAULT_BOT_NAME
from tankppo.errors import UserError, printable
from tankppo.game import messages as m
from tankppo.match.botdir.directory import BotDirectory
from tankppo.match.botdir.health import HANG_TURNS, FailureMonitor
from tankppo.match.botdir.process import OpponentError
from tankppo.match.entrants import BootedBot, HostedBot, gather, play_game
from tankppo.match.scores import Scores, Tally
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.referee import referee_at
from tankppo.server_mock.lobby import ServerOptions
from tankppo.server_mock.server import mock_server

log = logging.getLogger(__name__)

TURN_SECONDS = 1.0  # So long that a slow bot plays at its full strength.
MAX_SETBACKS = 5
"""A match is given up after this many restarts in a row with no progress between them."""
_PROGRESS_TURNS = 20


class Match:
    """On a mock server of its own. With `needs_rounds`, only a finished round is progress; without, some turns are."""

    def __init__(
        self, directory: BotDirectory, seat: LiveSeat, on_round: Callable[[Tally], None], needs_rounds: bool
    ) -> None:
        self.turns = self.rounds = 0
        self._is_up = False
        self._has_started = asyncio.Event()
        self._directory, self._seat, self._on_round, self._needs_rounds = directory, seat, on_round, needs_rounds
        self._running = contextlib.AsyncExitStack()
        self._setbacks = self._sound_turns = 0

    async def start(self, among: Sequence["Match"] = ()) -> None:
        """Of the matches with one bot, the first starts alone: its script may build or install into its folder."""
        first = next((match for match in among if match._directory == self._directory), self)
        if first is not self:
            await first._has_started.wait()
        stack = self._running
        self._mock = await stack.enter_async_context(mock_server(ServerOptions()))
        endpoint = Endpoint(self._mock.url)
        self._referee = await stack.enter_async_context(referee_at(endpoint))
        self._entrants = HostedBot(DEFAULT_BOT_NAME, self._seat, ours=True), BootedBot(self._directory)
        await gather(self._entrants, endpoint, self._referee, stack, private=True, peers=self._mock.lobby.peers)
        for peer in self._mock.lobby.peers:
            peer.breakpoints = False  # Nobody is there to resume a paused game.
        self._is_up = True
        self._has_started.set()

    async def close(self) -> None:
        """Our seat is told that its game was cut short. A later game starts a fresh process."""
        self._is_up = False
        await self._running.aclose()

    async def play(self, rounds: int, seed: int) -> int:
        """One game. Returns the rounds finished, which are fewer if the opponent has had to be stopped."""
        rounds_before, self._sound_turns = self.rounds, 0
        trouble = await self._try_game(rounds, seed)
        if self.rounds > rounds_before or (self._sound_turns >= _PROGRESS_TURNS and not self._needs_rounds):
            self._setbacks = 0
        if trouble:
            await self.close()
            self._setbacks += 1
            if self._setbacks >= MAX_SETBACKS:
                raise UserError(f"giving up after {MAX_SETBACKS} failures in a row: {trouble}")
            name, text = printable(self._directory.name), str(trouble)
            if not self._directory.programs[0].is_news(text):
                text = "it has failed in the same way again"
            log.warning("restarting %s, and not counting its round: %s", name, text)
        return self.rounds - rounds_before

    async def _try_game(self, rounds: int, seed: int) -> UserError | None:
        if not self._is_up:
            try:
                await self.start()
            except UserError as error:
                return error
        tanks = sum(len(entrant.sessions) for entrant in self._entrants)
        setup = m.GameSetup(
            number_of_rounds=rounds, min_number_of_participants=tanks, turn_timeout=round(TURN_SECONDS * 1e6)
        )
        self._monitor = FailureMonitor(self._entrants[1].processes, HANG_TURNS)
        self._mock.lobby.seed_next_game(seed)
        try:
            await play_game(self._referee, setup, self._entrants, self._follow, self._mock.lobby.abort_game)
        except OpponentError as error:
            return error
        return None

    def _follow(self, message: m.Message | None) -> None:
        try:
            failures = self._monitor.follow(message)
        except OpponentError:
            self._sound_turns -= HANG_TURNS
            raise
        if failures:
            self._sound_turns = 0  # A bot that raises in every round still answers, and would be played for ever.
            raise next(iter(failures.values()))
        if isinstance(message, m.TickEventForObserver):
            self.turns += 1
            self._sound_turns += 1
        elif isinstance(message, m.GameStartedEventForObserver):
            self._scores = Scores([entrant.sessions for entrant in self._entrants], message.participants)
        elif isinstance(message, m.RoundEndedEventForObserver):
            ours, theirs = self._scores.gains(message.results)
            self.rounds += 1
            self._on_round(Tally(1, int(ours.wins > theirs.wins), ours.score, theirs.score))
