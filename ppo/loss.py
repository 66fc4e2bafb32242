"""PPO's loss on a minibatch, and its gradient by hand-written backpropagation.

loss = mean(-min(ratio * A, clip(ratio, 1 - c, 1 + c) * A)) + value_coef * mean((V - target)^2) / 2
       - entropy_coef * mean(entropy of the counted outputs)
"""

import math
from typing import NamedTuple

import numpy as np

from tankppo.jit import kernel
from tankppo.ppo.activation import activate, backpropagate
from tankppo.ppo.config import PpoConfig
from tankppo.ppo.gaussian import LOG_SQRT_TWO_PI, log_density
from tankppo.ppo.network import Architecture, Dense, Parts
from tankppo.ppo.normaliser import normalise
from tankppo.records import Floats, Ints, Record

_CHUNK_ROWS = 512  # Few enough for a chunk's activations to stay in the processor's cache.
_MAX_LOG_RATIO = 20.0  # Keeps exp finite on transitions from weights that are long out of date.


class Batch(NamedTuple):
    """A rollout as flat rows, ready to learn from."""

    observations: Floats
    scaling: Floats
    actions: Floats
    counted: Floats
    log_probs: Floats
    advantages: Floats
    targets: Floats


class LossSums(Record):
    """Sums over rows, not means."""

    policy_loss: float
    value_loss: float
    entropy: float
    approx_kl: float
    clipped: float


class _Heads(NamedTuple):
    """The network's outputs, which `_loss_at_heads` replaces with the loss's gradient with respect to them."""

    means: Floats
    values: Floats
    log_std: Floats
    precision: Floats  # 1 / std
    log_std_gradient: Floats


class GradientWorker:
    """One thread's buffers. After `compute`, `gradient` and `sums` hold its rows' part of a minibatch."""

    def __init__(self, architecture: Architecture, parameters: Floats, config: PpoConfig) -> None:
        def buffer(width: int) -> Floats:
            return np.zeros((_CHUNK_ROWS, width), parameters.dtype)

        self.gradient = np.zeros_like(parameters)
        self.sums = LossSums.new()
        self._config = config
        self._shared = architecture.shared_trunk
        self._parameters: Parts = architecture.parts(parameters)
        self._gradients: Parts = architecture.parts(self.gradient)
        self._inputs = buffer(architecture.inputs)
        self._actor = [buffer(width) for width in (*architecture.hidden, architecture.outputs)]
        self._critic = [buffer(width) for width in (*architecture.hidden, 1)]
        self._errors = [buffer(width) for width in architecture.hidden]

    def compute(self, batch: Batch, rows: Ints, minibatch_size: int) -> None:
        self.gradient[:] = 0.0
        for start in range(0, len(rows), _CHUNK_ROWS):
            self._add_chunk(batch, rows[start : start + _CHUNK_ROWS], 1.0 / minibatch_size)

    def _add_chunk(self, batch: Batch, rows: Ints, weight: float) -> None:
        parameters, gradients, config = self._parameters, self._gradients, self._config
        inputs = self._inputs[: len(rows)]
        _gather(batch.observations, batch.scaling, rows, inputs)
        actor = [inputs, *(buffer[: len(rows)] for buffer in self._actor)]
        critic = [inputs, *(buffer[: len(rows)] for buffer in self._critic)]
        if self._shared:
            critic[:-1] = actor[:-1]
        _forward(parameters.actor, actor, first=0)
        _forward(parameters.critic, critic, first=len(self._errors) if self._shared else 0)

        heads = _Heads(actor[-1], critic[-1], parameters.log_std, np.exp(-parameters.log_std), gradients.log_std)
        coefficients = (config.clip_coef, config.value_coef, config.entropy_coef, weight)
        _loss_at_heads(batch, rows, heads, coefficients, self.sums)

        errors = [buffer[: len(rows)] for buffer in self._errors]
        _head_backward(parameters.actor[-1], gradients.actor[-1], actor, errors[-1], overwrite=True)
        if not self._shared:
            _trunk_backward(parameters.actor, gradients.actor, actor, errors)
        _head_backward(parameters.critic[-1], gradients.critic[-1], critic, errors[-1], overwrite=not self._shared)
        _trunk_backward(parameters.critic, gradients.critic, critic, errors)


def _forward(tower: list[Dense], activations: list[Floats], first: int) -> None:
    for index in range(first, len(tower)):
        out = np.dot(activations[index], tower[index].weights, out=activations[index + 1])
        if index < len(tower) - 1:
            activate(out, tower[index].biases)
        else:
            out += tower[index].biases


def _head_backward(head: Dense, gradient: Dense, activations: list[Floats], error: Floats, overwrite: bool) -> None:
    """Add the head's gradient, and write (or add) the gradient at the last hidden layer to `error`."""
    gradient.weights[:] += np.dot(activations[-2].T, activations[-1])
    _add_column_sums(activations[-1], gradient.biases)
    if overwrite:
        np.dot(activations[-1], head.weights.T, out=error)
    else:
        error += np.dot(activations[-1], head.weights.T)


def _trunk_backward(
    tower: list[Dense], gradients: list[Dense], activations: list[Floats], errors: list[Floats]
) -> None:
    for index in reversed(range(len(errors))):
        backpropagate(errors[index], activations[index + 1], gradients[index].biases)
        gradients[index].weights[:] += np.dot(activations[index].T, errors[index])
        if index > 0:
            np.dot(errors[index], tower[index].weights.T, out=errors[index - 1])


@kernel
def _gather(observations: Floats, scaling: Floats, rows: Ints, out: Floats) -> None:
    for index in range(len(rows)):
        normalise(observations[rows[index]], scaling, out[index])


@kernel
def _add_column_sums(values: Floats, sums: Floats) -> None:
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            sums[column] += values[row, column]


@kernel
def _loss_at_heads(
    batch: Batch, rows: Ints, heads: _Heads, coefficients: tuple[float, float, float, float], sums: LossSums
) -> None:
    clip_coef, value_coef, entropy_coef, weight = coefficients
    for index in range(len(rows)):
        row, mean = rows[index], heads.means[index]
        action, counted, advantage = batch.actions[row], batch.counted[row], batch.advantages[row]
        log_ratio = -float(batch.log_probs[row])
        for k in range(len(mean)):
            log_ratio += counted[k] * log_density((action[k] - mean[k]) * heads.precision[k], heads.log_std[k])
            sums.entropy += counted[k] * (heads.log_std[k] + 0.5 + LOG_SQRT_TWO_PI)
        ratio = math.exp(min(log_ratio, _MAX_LOG_RATIO))
        clipped_ratio = min(max(ratio, 1.0 - clip_coef), 1.0 + clip_coef)
        sums.policy_loss -= min(ratio * advantage, clipped_ratio * advantage)
        sums.approx_kl += ratio - 1.0 - log_ratio
        sums.clipped += ratio != clipped_ratio

        by_log_prob = -weight * ratio * advantage if ratio * advantage <= clipped_ratio * advantage else 0.0
        for k in range(len(mean)):
            z = (action[k] - mean[k]) * heads.precision[k]
            mean[k] = counted[k] * by_log_prob * z * heads.precision[k]
            heads.log_std_gradient[k] += counted[k] * (by_log_prob * (z * z - 1.0) - weight * entropy_coef)

        error = heads.values[index, 0] - batch.targets[row]
        sums.value_loss += 0.5 * error * error
        heads.values[index, 0] = weight * value_coef * error
