"""The network and PPO's loss in plain numpy, to read and to test the kernels against. Nothing learns with it."""

from typing import NamedTuple

import numpy as np

from tankppo.compiled.records import Floats
from tankppo.ppo.config import PpoConfig
from tankppo.ppo.network import Parts


class Minibatch(NamedTuple):
    inputs: Floats  # [rows, inputs], normalised.
    actions: Floats  # [rows, outputs], as is `counted`.
    counted: Floats
    old_log_probs: Floats  # [rows], as are the rest.
    advantages: Floats
    targets: Floats


def forward(parts: Parts, inputs: Floats) -> tuple[Floats, Floats]:
    """The means [rows, outputs] and the values [rows]."""
    results = []
    for *hidden, head in (parts.actor, parts.critic):
        x = inputs
        for weights, biases in hidden:
            x = np.tanh(x @ weights + biases)
        results.append(x @ head.weights + head.biases)
    return results[0], results[1][:, 0]


def log_probabilities(actions: Floats, means: Floats, log_std: Floats, counted: Floats) -> Floats:
    z = (actions - means) / np.exp(log_std)
    return np.sum(counted * (-0.5 * z**2 - log_std - 0.5 * np.log(2 * np.pi)), axis=-1)  # type: ignore[no-any-return]


def loss(parts: Parts, batch: Minibatch, config: PpoConfig) -> float:
    means, values = forward(parts, batch.inputs)
    ratio = np.exp(log_probabilities(batch.actions, means, parts.log_std, batch.counted) - batch.old_log_probs)
    clipped = ratio.clip(1 - config.clip_coef, 1 + config.clip_coef)
    policy_loss = -np.minimum(ratio * batch.advantages, clipped * batch.advantages)
    value_loss = 0.5 * (values - batch.targets) ** 2
    entropy = batch.counted @ (parts.log_std + 0.5 * np.log(2 * np.pi * np.e))
    return float(np.mean(policy_loss + config.value_coef * value_loss - config.entropy_coef * entropy))
