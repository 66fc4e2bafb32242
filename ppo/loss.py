"""PPO's loss on some rows of a minibatch, and its gradient by hand-written backpropagation.

loss = mean(-min(ratio * A, clip(ratio, 1 - c, 1 + c) * A)) + value_coef * mean((V - target)^2) / 2
       - entropy_coef * mean(entropy of the counted outputs)
"""

import math
from typing import Annotated

from tankppo.compiled.jit import kernel, vector_kernel
from tankppo.compiled.records import Floats, Ints, Record, Table
from tankppo.ppo.batch import Chunk, gather
from tankppo.ppo.dense import CHUNK_ROWS, LANES, PITCH, add_gradient, backward, forward
from tankppo.ppo.gaussian import LOG_SQRT_TWO_PI
from tankppo.ppo.network import Layer, Layout
from tankppo.ppo.simd import load, store

_MAX_LOG_RATIO = 20.0  # Keeps exp finite on transitions from weights that are long out of date.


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
    per_row: Annotated[Floats, CHUNK_ROWS]  # The log-ratio, and then the loss's slope in it.


@kernel
def add_loss_gradient(
    layout: Layout, parameters: Floats, batch: Floats, rows: Ints, chunk: Chunk, objective: Objective, gradient: Floats
) -> None:
    depth = layout.depth
    top, actor_head, critic_head = chunk.hidden[depth - 1], layout.actor[depth], layout.critic[depth]
    for start in range(0, len(rows), CHUNK_ROWS):
        count = min(CHUNK_ROWS, len(rows) - start)
        padded = (count + LANES - 1) // LANES * LANES
        gather(batch, rows[start : start + count], chunk, padded)

        _trunk_forward(layout.actor, depth, parameters, chunk, padded)
        forward(actor_head, parameters, top, chunk.means, padded, False)
        _policy_errors(chunk, count, parameters[layout.log_std_start :], objective, gradient[layout.log_std_start :])
        add_gradient(actor_head, top, chunk.means, gradient, padded)
        backward(actor_head, parameters, chunk.means, top, chunk.spare if layout.shared else top, padded)
        if not layout.shared:
            _trunk_backward(layout.actor, depth, parameters, chunk, gradient, padded)
            _trunk_forward(layout.critic, depth, parameters, chunk, padded)

        forward(critic_head, parameters, top, chunk.values, padded, False)
        _value_errors(chunk, count, objective)
        add_gradient(critic_head, top, chunk.values, gradient, padded)
        backward(critic_head, parameters, chunk.values, top, top, padded)
        for at in range(0, critic_head.inputs * PITCH if layout.shared else 0, LANES):
            store(top, at, load(top, at, LANES) + load(chunk.spare, at, LANES))
        _trunk_backward(layout.critic, depth, parameters, chunk, gradient, padded)


@kernel
def _trunk_forward(tower: Table[Layer], depth: int, parameters: Floats, chunk: Chunk, rows: int) -> None:
    for index in range(depth):
        below = chunk.hidden[index - 1] if index else chunk.inputs
        forward(tower[index], parameters, below, chunk.hidden[index], rows, True)


@kernel
def _trunk_backward(
    tower: Table[Layer], depth: int, parameters: Floats, chunk: Chunk, gradient: Floats, rows: int
) -> None:
    for index in range(depth - 1, -1, -1):
        below = chunk.hidden[index - 1] if index else chunk.inputs
        add_gradient(tower[index], below, chunk.hidden[index], gradient, rows)
        if index:
            backward(tower[index], parameters, chunk.hidden[index], below, below, rows)


@vector_kernel
def _policy_errors(chunk: Chunk, count: int, log_std: Floats, objective: Objective, log_std_gradient: Floats) -> None:
    per_row, outputs = objective.per_row, len(chunk.means) // PITCH
    for row in range(count):
        per_row[row] = -chunk.log_probs[row]
    for k in range(outputs):
        means, actions, counted = chunk.means[k * PITCH :], chunk.actions[k * PITCH :], chunk.counted[k * PITCH :]
        precision, offset = math.exp(-log_std[k]), log_std[k] + LOG_SQRT_TWO_PI
        for row in range(count):
            means[row] = (actions[row] - means[row]) * precision  # Now z.
            per_row[row] -= counted[row] * (0.5 * means[row] * means[row] + offset)
    _surrogate_slopes(chunk.advantages, count, objective)
    for k in range(outputs):
        z, counted = chunk.means[k * PITCH :], chunk.counted[k * PITCH :]
        precision, bonus, by_log_std = math.exp(-log_std[k]), objective.weight * objective.entropy_coef, 0.0
        for row in range(count):
            by_log_std += counted[row] * (per_row[row] * (z[row] * z[row] - 1.0) - bonus)
            z[row] *= counted[row] * per_row[row] * precision
        z[count:PITCH] = 0.0
        log_std_gradient[k] += by_log_std


@kernel
def _surrogate_slopes(advantages: Floats, count: int, objective: Objective) -> None:
    for row in range(count):
        log_ratio, advantage = float(objective.per_row[row]), advantages[row]
        ratio = math.exp(min(log_ratio, _MAX_LOG_RATIO))
        clipped = min(max(ratio, 1.0 - objective.clip_coef), 1.0 + objective.clip_coef)
        objective.policy_loss -= min(ratio * advantage, clipped * advantage)
        objective.approx_kl += ratio - 1.0 - log_ratio
        objective.clipped += ratio != clipped
        objective.per_row[row] = -objective.weight * ratio * advantage * (ratio * advantage <= clipped * advantage)


@vector_kernel
def _value_errors(chunk: Chunk, count: int, objective: Objective) -> None:
    scale, squares = objective.weight * objective.value_coef, 0.0
    for row in range(count):
        error = chunk.values[row] - chunk.targets[row]
        squares += error * error
        chunk.values[row] = scale * error
    chunk.values[count:] = 0.0
    objective.value_loss += 0.5 * squares
