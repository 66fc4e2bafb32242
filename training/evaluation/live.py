"""An exam's games against a bot directory, over websockets on the mock server."""

import functools
import itertools
import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import astuple

import numpy as np

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.compiled.rng import seed_state
from tankppo.errors import printable
from tankppo.match.botdir.directory import BotDirectory
from tankppo.match.practice import Match
from tankppo.match.processes.background import POLL_SECONDS, in_background
from tankppo.match.scores import Tally
from tankppo.server_mock.server import warm_up
from tankppo.training.evaluation import protocol
from tankppo.training.evaluation.games import Exam, Tallies
from tankppo.training.workers.local import usable_cores

log = logging.getLogger(__name__)

_MAX_AUTOMATIC_MATCHES = 9


def automatic_matches() -> int:
    """One more than the cores, since a match spends some of its time waiting."""
    return min(usable_cores() + 1, _MAX_AUTOMATIC_MATCHES)


def play_live(new_seat: Callable[[], LiveSeat], directory: BotDirectory, exam: Exam) -> Tallies:
    """A round that is cut short by a restart is not counted, and another is played in its place."""
    tallies, waiting = np.zeros((exam.games, 4)), deque(range(exam.games))
    count = min(exam.matches or automatic_matches(), exam.games)
    players = [_ExamMatch(directory, new_seat(), tallies) for _ in range(count)]
    matches = [player.match for player in players]
    warm_up()
    with in_background([functools.partial(player.play, exam, waiting, matches) for player in players]) as playing:
        began, estimated = time.monotonic(), False
        while not wait([playing], POLL_SECONDS).done:
            if not any(match.turns for match in matches):
                began = time.monotonic()
            if not estimated and 2 * count <= (done := int(tallies[:, 0].sum())) < exam.rounds:
                minutes = (time.monotonic() - began) * (exam.rounds / done - 1.0) / 60.0
                log.info("%s: about %.1f minutes to go, in %d matches.", printable(directory.name), minutes, count)
                estimated = True
        playing.result()
    return tallies


class _ExamMatch:
    def __init__(self, directory: BotDirectory, seat: LiveSeat, tallies: Tallies) -> None:
        self.match = Match(directory, seat, self._count, needs_rounds=True)
        self._seat, self._tallies, self._game = seat, tallies, 0

    async def play(self, exam: Exam, waiting: deque[int], matches: list[Match]) -> None:
        try:
            await self.match.start(among=matches)
            while waiting:
                self._game = game = waiting.popleft()
                left = exam.rounds_in(game)
                for attempt in itertools.count():  # Each has its own starts, as the last may be what broke the bot.
                    self._seat.seed = int(seed_state(protocol.STREAM, exam.starts, game, attempt))
                    left -= await self.match.play(left, self._seat.seed)
                    if not left:
                        break
                await self.match.close()  # Games must be independent, and many bots remember while they run.
        finally:
            await self.match.close()

    def _count(self, played: Tally) -> None:
        self._tallies[self._game] += astuple(played)
