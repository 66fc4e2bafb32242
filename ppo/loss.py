"""PPO's objective (Schulman et al., 2017) on some rows of a minibatch, and its gradient.

For step t, with advantage A_t, value target G_t and c = clip_coef:

    ratio_t = p(a_t | s_t) / p_old(a_t | s_t)
    loss    = mean over t of  - min(ratio_t * A_t, clip(ratio_t, 1 - c, 1 + c) * A_t)
                              + value_coef * (V(s_t) - G_t)^2 / 2
                              - entropy_coef * entropy_t

The probabilities and the entropy are of the counted outputs alone. `reference.py` has the same in plain numpy.
"""

import numpy as np

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Ints, Record
from tankppo.ppo import gaussian
from tankppo.ppo.batch import CHUNK_ROWS, Chunk, gather
from tankppo.ppo.network import ACTOR, CRITIC, Layout
from tankppo.ppo.nn.layer import Place, Slopes, row_at
from tankppo.ppo.nn.stack import backward, forward
from tankppo.ppo.nn.vectors import LANES, exp, load, store

_MAX_LOG_RATIO = 20.0  # Keeps the ratio finite on transitions from weights that are long out of date.


class Objective(Record):
    """The loss's coefficients, and its running sums over rows."""

    clip_coef: float
    value_coef: float
    entropy_coef: float
    weight: float  # Of one row: 1 / the minibatch's size.
    policy_loss: float
    value_loss: float
    approx_kl: float
    clipped: float


@kernel
def add_loss_gradient(
    layout: Layout, parameters: Floats, batch: Floats, rows: Ints, chunk: Chunk, objective: Objective, gradient: Floats
) -> None:
    """Over these `rows` of `batch`. `chunk.prepared` must have been made from these `parameters`."""
    log_std, d_entropy = parameters[layout.log_std_start :], -objective.weight * objective.entropy_coef
    for start in range(0, len(rows), CHUNK_ROWS):
        count = min(CHUNK_ROWS, len(rows) - start)
        means, per_row = row_at(layout.means, count, 0), chunk.per_row[:count]
        gather(layout, batch, rows[start:], count, chunk)
        forward(layout.stack, ACTOR | CRITIC, parameters, chunk.values, count)
        gaussian.forward(chunk.values[means:], log_std, chunk.actions, chunk.counted, per_row)
        _clipped_surrogate(per_row, chunk.old_log_probs, chunk.advantages, objective)
        _value_loss(layout.value, chunk, count, objective)
        slopes = chunk.errors[means:], gradient[layout.log_std_start :]
        gaussian.backward(log_std, chunk.actions, chunk.counted, per_row, d_entropy, slopes)
        backward(layout.stack, chunk.values, Slopes(chunk.errors, chunk.prepared, gradient), count)


@kernel
def _clipped_surrogate(log_probs: Floats, old_log_probs: Floats, advantages: Floats, objective: Objective) -> None:
    """Replaces each of `log_probs` by the loss's slope in it: -ratio * A, or 0 where the clipped term is the lesser."""
    ratios, log_ratios = log_probs, old_log_probs
    for at in range(0, len(log_probs), LANES):
        log_ratio = load(log_probs, at, LANES) - load(old_log_probs, at, LANES)
        store(log_ratios, at, LANES, log_ratio)
        store(ratios, at, len(ratios) - at, exp(min(log_ratio, _MAX_LOG_RATIO)))
    low, high = 1.0 - objective.clip_coef, 1.0 + objective.clip_coef
    for row in range(len(ratios)):
        ratio, advantage = np.float64(ratios[row]), advantages[row]
        clipped = min(max(ratio, low), high)
        objective.policy_loss -= min(ratio * advantage, clipped * advantage)
        objective.approx_kl += ratio - 1.0 - log_ratios[row]
        objective.clipped += ratio != clipped
        log_probs[row] = -objective.weight * ratio * advantage * (ratio * advantage <= clipped * advantage)


@kernel
def _value_loss(place: Place, chunk: Chunk, count: int, objective: Objective) -> None:
    scale, squares = objective.weight * objective.value_coef, 0.0
    for row in range(count):
        error = chunk.values[row_at(place, count, row)] - chunk.targets[row]
        squares += error * error
        chunk.errors[row_at(place, count, row)] = scale * error
    objective.value_loss += 0.5 * squares
