"""An exam's games with bot directories, over websockets on the mock server."""

import functools
import itertools
import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import astuple

import numpy as np

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.compiled.rng import seed_state
from tankppo.errors import printable
from tankppo.game.game_types import team_size
from tankppo.match.practice import Match, tally_of_round
from tankppo.match.processes.background import POLL_SECONDS, in_background
from tankppo.match.scores import Tally
from tankppo.server_mock.server import warm_up
from tankppo.training.evaluation import protocol
from tankppo.training.evaluation.field import field_tally
from tankppo.training.evaluation.games import Exam, Opponent, Tallies
from tankppo.training.evaluation.statistics import Values
from tankppo.training.workers.local import usable_cores

log = logging.getLogger(__name__)

_MAX_AUTOMATIC_MATCHES = 9


def automatic_matches() -> int:
    """One more than the cores, since a match spends some of its time waiting."""
    return min(usable_cores() + 1, _MAX_AUTOMATIC_MATCHES)


def play_live(new_seat: Callable[[], LiveSeat], opponents: Sequence[Opponent], exam: Exam) -> Tallies:
    """A round that is cut short by a restart is not counted, and another is played in its place."""
    columns = len(_row([Tally()] * (1 + len(opponents))))
    tallies, waiting = np.zeros((exam.games, columns)), deque(range(exam.games))
    name = printable(", ".join(each.directory.name for each in opponents if each.directory))
    count = min(exam.matches or automatic_matches(), exam.games)
    players = [_ExamMatch(new_seat, opponents, exam.game_type, tallies) for _ in range(count)]
    matches = [player.match for player in players]
    warm_up()
    with in_background([functools.partial(player.play, exam, waiting, matches) for player in players]) as playing:
        began, estimated = time.monotonic(), False
        while not wait([playing], POLL_SECONDS).done:
            if not any(match.turns for match in matches):
                began = time.monotonic()
            if not estimated and 2 * count <= (done := int(tallies[:, 0].sum())) < exam.rounds:
                minutes = (time.monotonic() - began) * (exam.rounds / done - 1.0) / 60.0
                log.info("%s: about %.1f minutes to go, in %d matches.", name, minutes, count)
                estimated = True
        playing.result()
    return tallies


def _row(gains: list[Tally]) -> Values:
    return field_tally([each.score for each in gains]) if len(gains) > 2 else np.array(astuple(tally_of_round(gains)))


class _ExamMatch:
    def __init__(
        self, new_seat: Callable[[], LiveSeat], opponents: Sequence[Opponent], game_type: str, tallies: Tallies
    ) -> None:
        team = range(team_size(game_type))
        ours = [new_seat() for _ in team]
        theirs = [each.directory or [LiveSeat(each.player()) for _ in team] for each in opponents]
        self.match = Match(ours, theirs, game_type, self._count, needs_rounds=True)
        self._seats = [*ours, *(seat for side in theirs if isinstance(side, list) for seat in side)]
        self._tallies, self._game = tallies, 0

    async def play(self, exam: Exam, waiting: deque[int], matches: list[Match]) -> None:
        try:
            await self.match.start(among=matches)
            while waiting:
                self._game = game = waiting.popleft()
                left = exam.rounds_in(game)
                for attempt in itertools.count():  # Each has its own starts, as the last may be what broke the bot.
                    seed = int(seed_state(protocol.STREAM, exam.starts, game, attempt))
                    for number, seat in enumerate(self._seats):
                        seat.seed = seed ^ number
                    left -= await self.match.play(left, seed)
                    if not left:
                        break
                await self.match.close()  # Games must be independent, and many bots remember while they run.
        finally:
            await self.match.close()

    def _count(self, gains: list[Tally]) -> None:
        self._tallies[self._game] += _row(gains)
