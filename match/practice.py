"""Game after game on a mock server, in which bot directories are restarted if one fails."""

import asyncio
import contextlib
import logging
from collections import Counter
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.config import DEFAULT_BOT_NAME
from tankppo.errors import UserError, printable
from tankppo.game import messages as m
from tankppo.game.game_types import DUEL
from tankppo.game.protocol import GAME_TYPES
from tankppo.match.botdir.directory import BotDirectory
from tankppo.match.botdir.health import HANG_TURNS, FailureMonitor
from tankppo.match.botdir.process import OpponentError
from tankppo.match.entrants import FIRST_TEAM_ID, BootedBot, Entrant, gather, hosted_side, play_game, processes_of
from tankppo.match.scores import Scores, Tally
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.referee import referee_at
from tankppo.server_mock.lobby import ServerOptions
from tankppo.server_mock.server import mock_server

log = logging.getLogger(__name__)

TURN_SECONDS = 1.0  # So long that a slow bot plays at its full strength.
MAX_SETBACKS = 5
"""A series is given up after this many restarts for one entrant, with no progress between them."""
_PROGRESS_TURNS = 20


class GivenUpError(UserError):
    def __init__(self, text: str, entrant: int | None) -> None:
        super().__init__(text)
        self.entrant = entrant  # The index of the one that kept failing, if that is known.


class Series:
    """On a mock server of its own. With `needs_rounds`, only a finished round is progress; without, some turns are.

    `enter` makes the entrants, afresh for each start. `on_round` is given what each has gained in a round.
    """

    def __init__(
        self,
        enter: Callable[[], Sequence[Entrant]],
        setup: m.GameSetup,
        on_round: Callable[[list[Tally]], None],
        needs_rounds: bool = True,
    ) -> None:
        self.turns = self.rounds = 0
        self.restarts = Counter[int | None]()  # By the index of the entrant to blame.
        self.idle_rounds = Counter[int]()  # By entrant: those in which a bot directory did not move, turn or fire.
        self._is_up = False
        self._enter, self._setup, self._on_round, self._needs_rounds = enter, setup, on_round, needs_rounds
        self._entrants: Sequence[Entrant] = ()
        self._running = contextlib.AsyncExitStack()
        self._setbacks, self._sound_turns = Counter[int | None](), 0

    async def start(self) -> None:
        stack = self._running
        self._mock = await stack.enter_async_context(mock_server(ServerOptions()))
        endpoint = Endpoint(self._mock.url)
        self._referee = await stack.enter_async_context(referee_at(endpoint))
        self._entrants = self._enter()
        await gather(self._entrants, endpoint, self._referee, stack, private=True, peers=self._mock.lobby.peers)
        for peer in self._mock.lobby.peers:
            peer.breakpoints = False  # Nobody is there to resume a paused game.
        self._is_up = True

    async def close(self) -> None:
        """Our seats are told that their game was cut short. A later game starts fresh processes."""
        self._is_up = False
        await self._running.aclose()

    async def play(self, rounds: int, seed: int) -> int:
        """One game. Returns the rounds finished, which are fewer if a bot directory has had to be stopped."""
        rounds_before, self._sound_turns = self.rounds, 0
        trouble = await self._try_game(rounds, seed)
        if self.rounds > rounds_before or (self._sound_turns >= _PROGRESS_TURNS and not self._needs_rounds):
            self._setbacks.clear()
        if trouble:
            await self.close()
            self._take_setback(trouble)
        return self.rounds - rounds_before

    def _take_setback(self, trouble: UserError) -> None:
        culprit = trouble.culprit if isinstance(trouble, OpponentError) else None
        suspects = [
            index
            for index, entrant in enumerate(self._entrants)
            if (culprit in entrant.processes if culprit else entrant.processes)
        ]
        if not suspects:
            raise trouble
        index, text = suspects[0] if len(suspects) == 1 else None, str(trouble)
        self.restarts[index] += 1
        self._setbacks[index] += 1
        if self._setbacks[index] >= MAX_SETBACKS:
            raise GivenUpError(f"giving up after {MAX_SETBACKS} failures in a row: {text}", index)
        if not self._entrants[suspects[0]].processes[0].program.is_news(text):
            text = "it has failed in the same way again"
        names = printable(", ".join(self._entrants[suspect].name for suspect in suspects))
        log.warning("restarting %s, and not counting its round: %s", names, text)

    async def _try_game(self, rounds: int, seed: int) -> UserError | None:
        if not self._is_up:
            try:
                await self.start()
            except UserError as error:
                return error
        tanks, timeout = sum(len(entrant.sessions) for entrant in self._entrants), round(TURN_SECONDS * 1e6)
        setup = replace(self._setup, number_of_rounds=rounds, min_number_of_participants=tanks, turn_timeout=timeout)
        self._monitor = FailureMonitor(processes_of(self._entrants), HANG_TURNS)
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
            self.rounds += 1
            for index, entrant in enumerate(self._entrants):
                self.idle_rounds[index] += bool(entrant.processes) and self._monitor.idle.issuperset(entrant.processes)
            self._on_round(self._scores.gains(message.results))


class Match(Series):
    """One of several series with the same bot directories. `on_round` is given our side's gains first."""

    def __init__(
        self,
        ours: Sequence[LiveSeat],
        opponents: Sequence[BotDirectory | Sequence[LiveSeat]],
        game_type: str,
        on_round: Callable[[list[Tally]], None],
        needs_rounds: bool,
    ) -> None:
        def enter() -> list[Entrant]:
            return [hosted_side(DEFAULT_BOT_NAME, ours, FIRST_TEAM_ID, ours=True)] + [
                BootedBot(each.as_side(FIRST_TEAM_ID + number, len(ours)))
                if isinstance(each, BotDirectory)
                else hosted_side(f"opponent-{number}", each, FIRST_TEAM_ID + number)
                for number, each in enumerate(opponents, start=1)
            ]

        super().__init__(enter, GAME_TYPES["classic" if game_type == DUEL else game_type], on_round, needs_rounds)
        self._directories = [each for each in opponents if isinstance(each, BotDirectory)]
        self._has_started = asyncio.Event()

    async def start(self, among: Sequence["Match"] = ()) -> None:
        """Of the matches with the same bots, the first starts alone: a script may build or install into its folder."""
        first = next((match for match in among if match._directories == self._directories), self)
        if first is not self:
            await first._has_started.wait()
        await super().start()
        self._has_started.set()


def tally_of_round(gains: list[Tally]) -> Tally:
    """Between two sides."""
    ours, theirs = gains
    return Tally(1, int(ours.wins > theirs.wins), ours.score, theirs.score)
