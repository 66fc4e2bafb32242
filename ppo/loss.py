"""PPO's objective (Schulman et al., 2017): once in plain numpy, and once compiled together with its gradient.

For step t of a minibatch, with advantage A_t, value target G_t and c = clip_coef:

    ratio_t = p(a_t | s_t) / p_old(a_t | s_t)
    loss    = mean over t of  - min(ratio_t * A_t, clip(ratio_t, 1 - c, 1 + c) * A_t)
                              + value_coef * (V(s_t) - G_t)^2 / 2
                              - entropy_coef * entropy_t
                              + mean_coef * |mean_t|^2 / 2
"""

import math
from typing import Annotated

import numpy as np

from tankppo.compiled.jit import inlined_kernel, kernel
from tankppo.compiled.records import Floats, Ints, Record
from tankppo.ppo import gaussian
from tankppo.ppo.batch import Batch
from tankppo.ppo.config import PpoConfig
from tankppo.ppo.network import ACTOR, CRITIC, Layout
from tankppo.ppo.nn.layer import PADDING, Tape, row_at
from tankppo.ppo.nn.stack import backward, forward
from tankppo.ppo.nn.vectors import copy, prefetch

CHUNK_ROWS = 64  # Few enough for a layer's inputs and errors to stay in the processor's first-level cache.
_ROWS_AHEAD = 12  # Rows come in random order, so the processor cannot foresee them.
_MAX_LOG_RATIO = 20.0  # Keeps exp finite on transitions from weights that are long out of date.


def reference_loss(means: Floats, log_std: Floats, values: Floats, batch: Batch, config: PpoConfig) -> float:
    """What the kernels are tested against: `means` [rows, outputs], `log_std` [outputs] and `values` [rows]."""
    z = (batch.actions - means) / np.exp(log_std)
    log_probs = np.sum(batch.counted * (-0.5 * z**2 - log_std - 0.5 * np.log(2 * np.pi)), axis=1)
    ratio = np.exp(log_probs - batch.old_log_probs)
    clipped = ratio.clip(1 - config.clip_coef, 1 + config.clip_coef)
    policy_loss = -np.minimum(ratio * batch.advantages, clipped * batch.advantages)
    value_loss = 0.5 * (values - batch.targets) ** 2
    entropy = batch.counted @ (log_std + 0.5 * np.log(2 * np.pi * np.e))
    pull = config.mean_coef * 0.5 * np.sum(batch.counted * means**2, axis=1)
    return float(np.mean(policy_loss + config.value_coef * value_loss - config.entropy_coef * entropy + pull))


class Objective(Record):
    """The loss's coefficients, and its running sums over rows."""

    clip_coef: float
    value_coef: float
    entropy_coef: float
    mean_coef: float
    weight: float  # Of one row: 1 / the minibatch's size.
    policy_loss: float
    value_loss: float
    approx_kl: float
    clip_fraction: float
    gap: Annotated[Floats, 32]  # Keeps another thread's sums off these cache lines.


@kernel
def add_loss_gradient(
    layout: Layout, parameters: Floats, batch: Batch, order: Ints, tape: Tape, objective: Objective, gradient: Floats
) -> None:
    """Over the rows of `batch` that `order` lists."""
    log_std, d_log_std = parameters[layout.log_std_start :], gradient[layout.log_std_start :]
    for start in range(0, len(order), CHUNK_ROWS):
        rows = order[start : start + CHUNK_ROWS]
        per_row, count = tape.spare[: len(rows)], len(rows)  # The log-ratio, and then the loss's slope in it.
        for index, row in enumerate(rows):
            for at in range(0, batch.inputs.strides[0] // 4, PADDING):
                prefetch(batch.inputs[order[min(start + index + _ROWS_AHEAD, len(order) - 1)]], at)
            copy(batch.inputs[row], 0, layout.inputs, tape.values, row_at(layout.observations, count, index))
            per_row[index] = -batch.old_log_probs[row]
        forward(layout.stack, ACTOR | CRITIC, parameters, tape.values, count)
        gaussian.forward(layout.means, log_std, batch, rows, tape, per_row)
        for index, row in enumerate(rows):
            per_row[index] = _policy_loss(per_row[index], batch.advantages[row], objective)
            error = tape.values[row_at(layout.value, count, index)] - batch.targets[row]
            objective.value_loss += 0.5 * error * error
            tape.errors[row_at(layout.value, count, index)] = objective.weight * objective.value_coef * error
        slopes = per_row, -objective.weight * objective.entropy_coef, objective.weight * objective.mean_coef
        gaussian.backward(layout.means, log_std, batch, rows, tape, slopes, d_log_std)
        backward(layout.stack, tape, gradient, count)


@inlined_kernel
def _policy_loss(log_ratio: float, advantage: float, objective: Objective) -> float:
    """Returns the loss's slope in log p, which is 0 where the clipped term is the lesser."""
    ratio = math.exp(min(log_ratio, _MAX_LOG_RATIO))
    clipped = min(max(ratio, 1.0 - objective.clip_coef), 1.0 + objective.clip_coef)
    objective.policy_loss -= min(ratio * advantage, clipped * advantage)
    objective.approx_kl += ratio - 1.0 - log_ratio
    objective.clip_fraction += ratio != clipped
    return -objective.weight * ratio * advantage * (ratio * advantage <= clipped * advantage)
