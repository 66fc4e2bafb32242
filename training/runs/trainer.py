"""Self-play: play a rollout in every arena, update, repeat. It touches no files."""

import contextlib
import dataclasses
import logging
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tankppo.bot.perception.features import feature_set
from tankppo.bot.plugins.marks import PLAYING, TRAINING
from tankppo.bot.plugins.registry import require
from tankppo.bot.policy.player import PlayerSettings
from tankppo.bot.policy.refit import with_config
from tankppo.compiled.cache import is_cached
from tankppo.compiled.records import Floats, Ints
from tankppo.compiled.threads import ThreadPool
from tankppo.controller.mapping import MAPPINGS, PRICED
from tankppo.match.scores import Tally
from tankppo.ppo import epochs
from tankppo.ppo.graft import with_features, with_scorers
from tankppo.ppo.learner import Learner, Progress, UpdateReport, warm_up
from tankppo.ppo.rollout import Rollout
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import check_playable
from tankppo.store.checkpoint import Checkpoint, layout_of, pack_games, unpack_games
from tankppo.store.snapshot_file import decode_snapshot, encode_snapshot
from tankppo.training.config import TrainConfig
from tankppo.training.league.arenas import Arenas
from tankppo.training.league.exploiter import Exploiter

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Iteration:
    steps: int  # The run's total so far.
    report: UpdateReport
    results: dict[str, Tally]
    rewards: dict[str, float]  # The mean per step of each term.
    payoffs: dict[str, float]  # A row of the payoff table, on the updates that add a snapshot to the league.


@dataclass(frozen=True)
class Practice:
    """Live play since the last update."""

    lanes: list[Rollout]  # Each of one lane, as long as the simulator's.
    results: dict[str, Tally]


def _mixed(simulated: Rollout, live: list[Rollout], weight: float) -> tuple[Rollout, Ints]:
    """One rollout, and how often to repeat each lane so that the live ones make up about `weight` of it."""
    lanes = len(simulated.rewards)
    repeats = max(1, round(weight / (1.0 - weight) * lanes / len(live)))
    rollout = Rollout._make(np.concatenate(arrays) for arrays in zip(simulated, *live, strict=True))
    return rollout, np.repeat([1, repeats], [lanes, len(live)])


class Trainer:
    def __init__(
        self,
        config: TrainConfig,
        start: Snapshot,
        pool: ThreadPool,
        past: Sequence[Floats] = (),
        target: Snapshot | None = None,
    ) -> None:
        """A `target` is the run's only opponent."""
        self.config, self._pool, self._target = config, pool, target
        if start.config.get("features", config.features) != config.features:
            start = with_features(start, feature_set(config.features))
        if config.scorers and MAPPINGS[start.mapping] == PRICED:
            start = with_scorers(start, config.seed)
        self._template = start = with_config(start, dataclasses.asdict(config))
        self._learner = Learner(start.model, config, Progress(config.seed), pool)
        self._arenas = Arenas(config, start, pool, past, target=PlayerSettings(target) if target else None)
        self._exploiter = Exploiter(config, start, pool) if config.exploiter_every and not target else None

    @classmethod
    def resume(cls, config: TrainConfig, checkpoint: Checkpoint, source: str, pool: ThreadPool) -> "Trainer":
        snapshot = decode_snapshot(checkpoint.snapshot, source)
        check_playable(snapshot, source)
        require(snapshot, TRAINING, source)
        target = decode_snapshot(checkpoint.target, source) if checkpoint.target else None
        if target:
            check_playable(target, source)
            require(target, PLAYING, source)
        trainer = cls(config, snapshot, pool, [np.frombuffer(policy, "<f4") for policy in checkpoint.league], target)
        trainer._learner.progress, arenas = checkpoint.progress, trainer._arenas
        if trainer._exploiter and checkpoint.exploiter:
            learner, (saved, progress) = trainer._exploiter.learner, checkpoint.exploiter
            learner.model, learner.progress = decode_snapshot(saved, source).model, progress
        if not unpack_games(checkpoint, trainer._memory()):
            log.info("%s is from another release or machine: its learning is kept, and its games start afresh", source)
        arenas.league.restore(arenas.sparring_players, checkpoint.league_ratings, checkpoint.league_labels)
        return trainer

    def _memory(self) -> list[Any]:
        return [*self._arenas.memory(), *(self._exploiter.arenas.games.memory() if self._exploiter else ())]

    @property
    def steps(self) -> int:
        return self._learner.progress.steps

    def snapshot(self) -> Snapshot:
        return dataclasses.replace(self._template, model=self._learner.model)

    def warm_up(self) -> None:
        """Compile or load every kernel. numba compiles on one core, so another process caches the update's."""
        helper = None
        if not is_cached(epochs):
            command = [sys.executable, "-P", "-c", "import tankppo.ppo.learner as learner; learner.warm_up()"]
            helper = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        with helper or contextlib.nullcontext():
            tiny = dataclasses.replace(self.config, arenas=1, rollout_steps=1)
            Arenas(tiny, self.snapshot(), self._pool).play(self._learner.model.policy())
        warm_up()

    def iterate(self, practice: Practice | None = None) -> Iteration:
        """One update, on a rollout in the simulator and on any `practice` against bot directories."""
        config, before, arenas = self.config, self.steps, self._arenas
        imitation = config.imitation * max(0.0, 1.0 - self._learner.model.steps / config.imitation_steps)
        rollout = arenas.play(self._learner.model.policy(), imitation)
        if practice:
            report = self._learner.update(*_mixed(rollout, practice.lanes, config.against_weight))
        else:
            report = self._learner.update(rollout)
        model, payoffs, label = self._learner.model, {}, f"{self.steps / 1e6:.4g}M"
        if self.steps // config.league_every > before // config.league_every:
            payoffs = arenas.payoffs()
            arenas.admit(model.policy(), label)
        is_due = config.exploiter_every and model.updates % config.exploiter_every == 0 and not model.refit_steps
        if self._exploiter and is_due and (found := self._exploiter.iterate(model)):
            arenas.admit(found.policy(), f"exploiter {label}")
        results = arenas.results() | (practice.results if practice else {})
        return Iteration(self.steps, report, results, arenas.rewards(), payoffs)

    def checkpoint(self, preset: str) -> Checkpoint:
        games, league, exploiter = self._memory(), self._arenas.league, None
        if self._exploiter:
            learner = self._exploiter.learner
            exploiter = encode_snapshot(dataclasses.replace(self._template, model=learner.model)), learner.progress
        return Checkpoint(
            preset=preset,
            config=self._template.config,
            snapshot=encode_snapshot(self.snapshot()),
            progress=self._learner.progress,
            league=[policy.astype("<f4").tobytes() for policy in self._arenas.past_policies()],
            league_ratings=league.saved_ratings(self._arenas.sparring_players),
            league_labels=[league.labels[slot] for slot in league.past],
            exploiter=exploiter,
            target=encode_snapshot(self._target) if self._target else b"",
            games_layout=layout_of(games),
            games=pack_games(games),
        )
