"""An exam's games against a bot directory, over websockets on the mock server."""

import functools
import itertools
import logging
import time
from collections import deque
from concurrent.futures import wait

import numpy as np

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.compiled.rng import seed_state
from tankppo.errors import printable
from tankppo.match.background import POLL_SECONDS, in_background
from tankppo.match.botdir.directory import BotDirectory
from tankppo.match.practice import Match, Round
from tankppo.ppo.snapshot import Snapshot
from tankppo.server_mock.server import warm_up
from tankppo.training.evaluation import protocol
from tankppo.training.evaluation.games import Exam, Tallies, rounds_in
from tankppo.training.runs.practice import automatic_matches

log = logging.getLogger(__name__)


def play_live(snapshot: Snapshot, directory: BotDirectory, exam: Exam) -> Tallies:
    """A round that is cut short by a restart is not counted, and another is played in its place."""
    tallies, waiting = np.zeros((exam.games, 4)), deque(range(exam.games))
    count = min(exam.matches or automatic_matches(), exam.games)
    tables = [_Table(directory, LiveSeat(snapshot), tallies) for _ in range(count)]
    matches = [table.match for table in tables]
    warm_up()
    with in_background([functools.partial(table.play, exam, waiting, matches) for table in tables]) as playing:
        began, estimated = time.monotonic(), False
        while not wait([playing], POLL_SECONDS).done:
            if not any(table.match.turns for table in tables):
                began = time.monotonic()
            if not estimated and 2 * count <= (done := int(tallies[:, 0].sum())) < exam.rounds:
                minutes = (time.monotonic() - began) * (exam.rounds / done - 1.0) / 60.0
                log.info("%s: about %.1f minutes to go, in %d matches.", printable(directory.name), minutes, count)
                estimated = True
        playing.result()
    return tallies


class _Table:
    def __init__(self, directory: BotDirectory, seat: LiveSeat, tallies: Tallies) -> None:
        self.match = Match(directory, seat, self._count, needs_rounds=True)
        self._seat, self._tallies, self._game = seat, tallies, 0

    async def play(self, exam: Exam, waiting: deque[int], matches: list[Match]) -> None:
        try:
            await self.match.start(among=matches)
            while waiting:
                self._game = game = waiting.popleft()
                left = rounds_in(game, exam.rounds)
                for attempt in itertools.count():  # Each has its own starts, as the last may be what broke the bot.
                    self._seat.seed = int(seed_state(protocol.STREAM, exam.starts, game, attempt))
                    left -= await self.match.play(left, self._seat.seed)
                    if not left:
                        break
                await self.match.close()  # Games must be independent, and many bots remember while they run.
        finally:
            await self.match.close()

    def _count(self, played: Round) -> None:
        self._tallies[self._game] += 1, played.won, played.score, played.opponent_score
