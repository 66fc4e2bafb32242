"""`train --against`: live matches with bot directories, whose ticks join the simulator's in each update.

The matches go on during an update, so a tick may come from the weights before it. PPO's ratio allows for that.
"""

import asyncio
import contextlib
import functools
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait

import numpy as np

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.policy.player import PlayerSettings
from tankppo.compiled.records import Floats
from tankppo.errors import UserError
from tankppo.game.game_types import DUEL
from tankppo.match.botdir.directory import BotDirectory
from tankppo.match.names import visible
from tankppo.match.practice import Match, tally_of_round
from tankppo.match.processes.background import POLL_SECONDS, in_background
from tankppo.match.scores import Tally
from tankppo.ppo.rollout import Rollout
from tankppo.ppo.snapshot import Snapshot
from tankppo.server_mock.server import warm_up
from tankppo.training.config import TrainConfig
from tankppo.training.evaluation.live import automatic_matches
from tankppo.training.runs.trainer import Practice

_MAX_LABEL_CHARS = 40


class PracticeMatches:
    def __init__(self, directories: Sequence[BotDirectory], snapshot: Snapshot, config: TrainConfig) -> None:
        self._config, self._wanted = config, math.ceil(config.against_steps / config.rollout_steps)
        self._labels = _labels(directories, {*config.sparring, "self", "past"})
        self._results, self._lock = dict.fromkeys(self._labels, Tally()), threading.Lock()
        self._seats: list[LiveSeat] = []
        self._matches: list[Match] = []
        count = max(config.matches or automatic_matches(), len(directories))
        self._lanes: deque[Rollout] = deque(maxlen=self._wanted + count)  # If the learner lags, the oldest go.
        for index in range(count):
            seat = LiveSeat(PlayerSettings(snapshot, config, samples=True), 0, config.rollout_steps, self._lanes.append)
            which = index % len(directories)
            on_round = functools.partial(self._count, self._labels[which])
            self._seats.append(seat)
            self._matches.append(Match([seat], [directories[which]], DUEL, on_round, needs_rounds=False))
        self._first_step, self._began = snapshot.model.steps, 0.0
        self._started: set[int] = set()
        self._playing = Future[None]()
        warm_up()

    @contextlib.contextmanager
    def playing(self, should_stop: Callable[[], bool]) -> Iterator[None]:
        """Entering it waits until every bot has joined, and fails if one cannot."""
        with in_background([functools.partial(self._play, n) for n in range(len(self._matches))]) as self._playing:
            self._wait(lambda: len(self._started) == len(self._matches), should_stop)
            yield

    def practise(self, policy: Floats, should_stop: Callable[[], bool]) -> Practice | None:
        """Play `policy` until there is enough for an update. None if it is stopped first."""
        for seat in self._seats:
            seat.use_policy(policy)
        self._began = self._began or time.monotonic()
        if not self._wait(lambda: len(self._lanes) >= self._wanted, should_stop):
            return None
        with self._lock:
            results, self._results = self._results, dict.fromkeys(self._labels, Tally())
        return Practice([self._lanes.popleft() for _ in range(self._wanted)], results)

    def estimate(self, steps: float, seconds: float) -> str:
        """Of a call that ends after so many more steps or seconds."""
        rate = sum(match.turns for match in self._matches) / (time.monotonic() - self._began)
        config, live = self._config, self._wanted * self._config.rollout_steps
        update = config.arenas * (1.0 + config.self_play) * config.rollout_steps + live
        seconds = min(seconds, steps / update * live / rate)
        return (
            f"{len(self._matches)} matches against {', '.join(self._labels)} play {rate:,.0f} turns a second. "
            f"At that pace this call lasts about {seconds / 60.0:,.1f} more minutes, for {rate * seconds:,.0f} of them."
        )

    def _wait(self, condition: Callable[[], bool], should_stop: Callable[[], bool]) -> bool:
        while not should_stop():
            if condition():
                return True
            if self._playing.done():
                self._playing.result()
                raise UserError("the matches against bot directories have ended")
            wait([self._playing], POLL_SECONDS)
        return False

    async def _play(self, index: int) -> None:
        match, rng = self._matches[index], np.random.default_rng([self._config.seed, self._first_step, index])
        try:
            await match.start(among=self._matches)
            self._started.add(index)
            while not self._began:  # Games played while the learner compiles would be lost, and could wear a bot out.
                await asyncio.sleep(POLL_SECONDS)
            while True:
                self._seats[index].seed = seed = int(rng.integers(2**62))
                await match.play(int(rng.integers(self._config.max_game_rounds)) + 1, seed)
        finally:
            await match.close()

    def _count(self, label: str, gains: list[Tally]) -> None:
        with self._lock:
            self._results[label] += tally_of_round(gains)


def _labels(directories: Sequence[BotDirectory], taken: set[str]) -> list[str]:
    """Their names in the metrics."""
    labels = []
    for directory in directories:
        label = visible(directory.name)[:_MAX_LABEL_CHARS].strip() or "bot"
        while label in taken:
            label += "'"
        taken.add(label)
        labels.append(label)
    return labels
