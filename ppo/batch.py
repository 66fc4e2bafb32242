"""A rollout packed for learning, one row a step, and the chunks into which shuffled rows are gathered.

Reading a random row is bound by memory, not arithmetic, so all of a row lies together: normalised inputs, actions,
counted flags, old log-probability, advantage and target.
"""

from typing import NamedTuple

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Ints, aligned_floats
from tankppo.ppo.dense import PITCH
from tankppo.ppo.network import Architecture
from tankppo.ppo.normaliser import normalise
from tankppo.ppo.rollout import Rollout
from tankppo.ppo.simd import prefetch

_SCALARS = 3
_FLOATS_PER_CACHE_LINE = 16
_PREFETCH_ROWS = 12


class Chunk(NamedTuple):
    """One thread's working memory, laid out as `dense` describes."""

    gathered: Floats  # The fields down to `targets` are views of it.
    inputs: Floats
    actions: Floats
    counted: Floats
    log_probs: Floats
    advantages: Floats
    targets: Floats
    hidden: Floats  # [layer, chunk]. Activations on the way up, replaced by errors on the way down.
    spare: Floats
    means: Floats  # Likewise replaced by their errors, as are the values.
    values: Floats


def new_batch(architecture: Architecture, rows: int) -> Floats:
    used = architecture.inputs + 2 * architecture.outputs + _SCALARS
    width = used + -used % _FLOATS_PER_CACHE_LINE
    return aligned_floats(rows * width).reshape(rows, width)


def new_chunk(architecture: Architecture) -> Chunk:
    widest, depth, outputs = max(architecture.hidden), len(architecture.hidden), architecture.outputs
    fields = architecture.inputs, outputs, outputs, *[1] * _SCALARS
    gathered, hidden, *rest = (aligned_floats(n * PITCH) for n in (sum(fields), depth * widest, widest, outputs, 1))
    views = [gathered[sum(fields[:index]) * PITCH :][: lines * PITCH] for index, lines in enumerate(fields)]
    return Chunk._make([gathered, *views, hidden.reshape(depth, -1), *rest])


@kernel
def pack(rollout: Rollout, scaling: Floats, advantages: Floats, standard: tuple[float, float], batch: Floats) -> None:
    """`advantages` are raw, for the targets; `standard` is the (mean, spread) by which the policy sees them."""
    lanes, steps, inputs = rollout.observations.shape
    outputs = rollout.actions.shape[2]
    for lane in range(lanes):
        for step in range(steps):
            row, advantage = batch[lane * steps + step], advantages[lane, step]
            normalise(rollout.observations[lane, step], scaling, row)
            rest = row[inputs:]
            for k in range(outputs):
                rest[k], rest[outputs + k] = rollout.actions[lane, step, k], rollout.counted[lane, step, k]
            scalars = rest[2 * outputs :]
            scalars[0], scalars[1] = rollout.log_probs[lane, step], (advantage - standard[0]) / standard[1]
            scalars[2] = advantage + rollout.values[lane, step]


@kernel
def gather(batch: Floats, rows: Ints, chunk: Chunk, padded: int) -> None:
    """Turn rows into lines. Padding repeats the last row, and is later given no error."""
    width, lines = batch.shape[1], len(chunk.gathered) // PITCH
    for index in range(padded):
        coming = rows[min(index + _PREFETCH_ROWS, len(rows) - 1)]
        for offset in range(0, width, _FLOATS_PER_CACHE_LINE):
            prefetch(batch, coming * width + offset)
        row, column = batch[rows[min(index, len(rows) - 1)]], chunk.gathered[index:]
        for line in range(lines):
            column[line * PITCH] = row[line]
