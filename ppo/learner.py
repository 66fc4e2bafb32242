"""The PPO update (Schulman et al., 2017): one rollout in, better weights out. Training and online learning share it."""

import copy
import math
from dataclasses import dataclass

import numpy as np

from tankppo.ppo.config import PpoConfig
from tankppo.ppo.gae import accumulate_returns, estimate_advantages
from tankppo.ppo.gaussian import MAX_LOG_STD, entropy
from tankppo.ppo.loss import Batch, GradientWorker, LossSums
from tankppo.ppo.model import Model
from tankppo.ppo.rollout import Rollout
from tankppo.records import Floats
from tankppo.threads import Crew

_KL_RATE_FACTOR = 1.5
_MAX_KL_RATE = 1e-2


@dataclass(frozen=True)
class UpdateReport:
    learning_rate: float
    policy_loss: float
    value_loss: float
    entropy: float
    approx_kl: float
    clip_fraction: float
    explained_variance: float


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
    def __init__(self, model: Model, config: PpoConfig, progress: Progress, crew: Crew) -> None:
        self.model = model
        self.progress = progress
        self._config = config
        self._crew = crew

    def update(self, rollout: Rollout) -> UpdateReport:
        """Learn from `rollout`. `self.model` is replaced, never changed in place."""
        model, progress = copy.deepcopy(self.model), copy.copy(self.progress)
        rate = self._learning_rate()
        with np.errstate(all="ignore"):
            batch, explained_variance = self._prepare(model, progress, rollout)
            sums = self._optimise(model, batch, rate)
            # Only now, so that the ratios above were taken on the inputs that the acting policy saw.
            if self._config.normalise_observations and self._still_adapting(model.observation_moments.count):
                model.observation_moments.update(batch.observations)
        rows = len(batch.targets)
        mean = {name: total / (rows * self._config.epochs) for name, total in sums.items()}
        if not (model.is_finite() and all(map(math.isfinite, mean.values()))):
            raise DivergedError(f"update {model.updates + 1} was not finite and has been discarded")
        model.steps += rows
        model.updates += 1
        progress.steps += rows
        progress.adapted_rate = self._adapt(rate, mean["approx_kl"])
        self.model, self.progress = model, progress
        spread = entropy(model.architecture.parts(model.parameters).log_std)
        return UpdateReport(
            rate,
            mean["policy_loss"],
            mean["value_loss"],
            spread,
            mean["approx_kl"],
            mean["clipped"],
            explained_variance,
        )

    def _still_adapting(self, samples_seen: float) -> bool:
        return samples_seen < self._config.freeze_normalisers_after

    def _learning_rate(self) -> float:
        config = self._config
        if config.lr_schedule == "anneal":
            left = max(0.0, 1.0 - self.progress.steps / config.anneal_steps)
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
        if self._config.normalise_returns and self._still_adapting(model.return_moments.count):
            lanes = len(rollout.rewards)
            running = np.array(progress.running_returns) if len(progress.running_returns) == lanes else np.zeros(lanes)
            returns = np.empty_like(rollout.rewards)
            accumulate_returns(rollout, self._config.gamma, running, returns)
            progress.running_returns = tuple(running.tolist())
            model.return_moments.update(returns.reshape(-1, 1))
        return 1.0 / max(math.sqrt(model.return_moments.variance[0]), 1e-2)

    def _prepare(self, model: Model, progress: Progress, rollout: Rollout) -> tuple[Batch, float]:
        config = self._config
        advantages = np.empty_like(rollout.rewards)
        scale = self._reward_scale(model, progress, rollout)
        estimate_advantages(rollout, scale, config.gamma, config.gae_lambda, advantages)
        targets = advantages + rollout.values
        spread = float(targets.var())
        explained_variance = 1.0 - float(advantages.var()) / spread if spread > 0.0 else 0.0
        if config.normalise_advantages:
            advantages = (advantages - advantages.mean()) / (advantages.std() + np.float32(1e-6))

        def flat(array: Floats) -> Floats:
            return array.reshape(advantages.size, *array.shape[2:])

        columns = map(flat, (rollout.actions, rollout.counted, rollout.log_probs, advantages, targets))
        batch = Batch(flat(rollout.observations), model.observation_moments.input_scaling(), *columns)
        return batch, explained_variance

    def _optimise(self, model: Model, batch: Batch, rate: float) -> dict[str, float]:
        config, rows = self._config, len(batch.targets)
        workers = [GradientWorker(model.architecture, model.parameters, config) for _ in range(self._crew.size)]
        log_std = model.architecture.parts(model.parameters).log_std
        rng = np.random.default_rng([self.progress.seed, model.updates])
        for _ in range(config.epochs):
            # Even parts, so that a rollout just over a multiple of the size leaves no minibatch of one.
            for minibatch in np.array_split(rng.permutation(rows), max(1, round(rows / config.minibatch_size))):
                shares = np.array_split(np.sort(minibatch), len(workers))
                self._crew.run(
                    GradientWorker.compute,
                    [(worker, batch, share, len(minibatch)) for worker, share in zip(workers, shares, strict=True)],
                )
                gradient = workers[0].gradient
                for worker in workers[1:]:
                    gradient += worker.gradient
                model.adam.step(model.parameters, gradient, rate, config.max_grad_norm)
                np.clip(log_std, math.log(config.min_std), MAX_LOG_STD, out=log_std)
        names = LossSums.dtype.names or ()
        return {name: sum(float(getattr(worker.sums, name)) for worker in workers) for name in names}
