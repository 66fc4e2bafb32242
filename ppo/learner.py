"""The PPO update (Schulman et al., 2017): one rollout in, better weights out. Training and online learning share it."""

import copy
import math
from dataclasses import dataclass

import numpy as np

from tankppo.compiled.records import Floats, Ints
from tankppo.compiled.threads import ThreadPool
from tankppo.ppo.batch import new_batch, pack
from tankppo.ppo.config import PpoConfig
from tankppo.ppo.epochs import Epochs
from tankppo.ppo.gae import accumulate_returns, estimate_advantages
from tankppo.ppo.gaussian import entropy
from tankppo.ppo.model import Model
from tankppo.ppo.network import Architecture
from tankppo.ppo.rollout import Rollout, new_rollout
from tankppo.ppo.scorer import GUNNER, SPOTTER, WEIGHT
from tankppo.ppo.scorer_learning import teach

_KL_RATE_FACTOR = 1.5
_MAX_KL_RATE = 1e-2
_PACKING_PARTS = 16  # Fixed, so that the normaliser's rounding does not depend on the number of threads.


@dataclass(frozen=True)
class UpdateReport:
    learning_rate: float
    policy_loss: float
    value_loss: float
    entropy: float
    approx_kl: float
    clip_fraction: float
    explained_variance: float
    gunner_loss: float = 0.0  # Each of these is 0 if that scorer had nothing to learn from.
    spotter_loss: float = 0.0


@dataclass
class Progress:
    """What a learner carries from one update to the next, besides its model."""

    seed: int
    steps: int = 0  # Learned by this learner; the model's own count includes its ancestors'.
    adapted_rate: float | None = None
    running_returns: tuple[float, ...] = ()


class DivergedError(Exception):
    """An update gave a number that is not finite. The model is as it was before that update."""


class Learner:
    def __init__(self, model: Model, config: PpoConfig, progress: Progress, pool: ThreadPool) -> None:
        self.model = model
        self.progress = progress
        self._config = config
        self._pool = pool
        self._batch = new_batch(0, 1, 1)
        self._epochs = Epochs(model.architecture, config, pool)

    def update(self, rollout: Rollout, repeats: Ints | None = None) -> UpdateReport:
        """Learn from `rollout`, each lane `repeats` times an epoch. `self.model` is replaced, and never changed."""
        size, steps = rollout.rewards.size, rollout.rewards.shape[1]
        taken = size if repeats is None else np.arange(size).repeat(repeats.repeat(steps))
        model, progress = copy.deepcopy(self.model), copy.copy(self.progress)
        rate, rng = self._learning_rate(), np.random.default_rng([progress.seed, model.updates])
        with np.errstate(all="ignore"):
            (estimates, explained_variance), order, gunner_loss, spotter_loss = self._pool.results(
                lambda: self._estimate(model, progress, rollout),
                lambda: np.array([rng.permutation(taken) for _ in range(self._config.epochs)]),
                lambda: self._teach(model, GUNNER, rollout, repeats, rate),
                lambda: self._teach(model, SPOTTER, rollout, repeats, rate),
            )
            self._pack(model, rollout, estimates)
            mean = self._epochs.run(model, self._batch, rate, order)
        mean |= {"gunner_loss": gunner_loss, "spotter_loss": spotter_loss}
        if not (model.is_finite() and all(map(math.isfinite, mean.values()))):
            raise DivergedError(f"update {model.updates + 1} was not finite and has been discarded")
        model.steps += size
        model.updates += 1
        progress.steps += size
        if not model.refit_steps:
            progress.adapted_rate = self._adapt(rate, mean["approx_kl"])
        model.refit_steps = max(0, model.refit_steps - size)
        self.model, self.progress = model, progress
        spread = entropy(model.parameters[-model.architecture.outputs :])
        return UpdateReport(rate, entropy=spread, explained_variance=explained_variance, **mean)

    def _teach(self, model: Model, scorer: int, rollout: Rollout, repeats: Ints | None, rate: float) -> float:
        """Returns the scorer's mean loss. `rate` is the actor's."""
        config, rng = self._config, np.random.default_rng([self.progress.seed, model.updates, 1 + scorer])
        passes = config.epochs * (np.ones(len(rollout.profiles), int) if repeats is None else repeats)
        rate = config.scorer_rate * min(rate / config.learning_rate, 1.0)
        return 0.0 if model.refit_steps else teach(model, scorer, rollout.profiles, passes, rate, rng)

    def _learning_rate(self) -> float:
        config = self._config
        if config.lr_schedule in ("anneal", "inverse"):
            gone = self.progress.steps / config.anneal_steps
            left = 1.0 - gone if config.lr_schedule == "anneal" else 1.0 / (1.0 + gone)
            return min(config.learning_rate, max(config.learning_rate * left, config.min_learning_rate))
        return (config.lr_schedule == "kl" and self.progress.adapted_rate) or config.learning_rate

    def _adapt(self, rate: float, approx_kl: float) -> float | None:
        config = self._config
        if config.lr_schedule != "kl":
            return None
        if approx_kl > 2.0 * config.target_kl:
            return max(rate / _KL_RATE_FACTOR, min(rate, config.min_learning_rate))
        return min(rate * _KL_RATE_FACTOR, max(rate, _MAX_KL_RATE)) if approx_kl < config.target_kl / 2.0 else rate

    def _reward_scale(self, model: Model, progress: Progress, rollout: Rollout) -> float:
        if self._config.normalise_returns and model.return_moments.count < self._config.freeze_normalisers_after:
            lanes = len(rollout.rewards)
            running = np.array(progress.running_returns) if len(progress.running_returns) == lanes else np.zeros(lanes)
            returns = np.empty_like(rollout.rewards)
            accumulate_returns(rollout, self._config.gamma, running, returns)
            progress.running_returns = tuple(running.tolist())
            model.return_moments.update(returns.reshape(-1, 1))
        return 1.0 / max(math.sqrt(model.return_moments.variance[0]), 1e-2)

    def _estimate(self, model: Model, progress: Progress, rollout: Rollout) -> tuple[Floats, float]:
        """The advantages and targets [2, lanes, steps], and how much of the targets' variance the critic explained."""
        advantages, scale = np.empty_like(rollout.rewards), self._reward_scale(model, progress, rollout)
        estimate_advantages(rollout, scale, self._config.gamma, self._config.gae_lambda, advantages)
        targets = advantages + rollout.values
        unexplained, spread = float(advantages.var()), float(targets.var())
        if self._config.normalise_advantages:
            advantages = (advantages - advantages.mean()) / (math.sqrt(unexplained) + 1e-6)
        return np.array([advantages, targets]), 1.0 - unexplained / spread if spread > 0.0 else 0.0

    def _pack(self, model: Model, rollout: Rollout, estimates: Floats) -> None:
        """Inputs are scaled as the acting policy saw them, and only then does the normaliser take them in."""
        config, moments, shape, rows = self._config, model.observation_moments, model.architecture, rollout.rewards.size
        if len(self._batch.inputs) < rows:
            self._batch = new_batch(max(rows, 2), shape.inputs, shape.outputs)  # To numba, one row is another type.
        scaling, sums = moments.input_scaling(), np.zeros((_PACKING_PARTS, 2, shape.inputs))

        def pack_part(part: int) -> None:
            lanes = len(rollout.rewards) * part // _PACKING_PARTS, len(rollout.rewards) * (part + 1) // _PACKING_PARTS
            pack(rollout, lanes, estimates, (scaling, moments.mean, sums[part]), self._batch)

        self._pool.for_each(pack_part, _PACKING_PARTS)
        if config.normalise_observations and moments.count < config.freeze_normalisers_after and not model.refit_steps:
            moments.merge(rows, sums.sum(axis=0))


def warm_up() -> None:
    """Compile or load the update's kernels."""
    model = Model.fresh(Architecture(1, 1, has_scorers=True), 0, 1.0)
    rollout = new_rollout(1, 2, 1, 1, has_scorers=True)
    rollout.profiles[..., WEIGHT] = 1.0
    Learner(model, PpoConfig(), Progress(0), ThreadPool(1)).update(rollout)
