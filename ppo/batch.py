"""A rollout packed for learning, one row a step, and the chunks into which shuffled rows are gathered.

Reading a random row is bound by memory, not arithmetic, so all of a row lies together: normalised inputs, actions,
counted flags, old log-probability, advantage and target.
"""

from typing import NamedTuple

from tankppo.compiled.jit import inlined_kernel, kernel
from tankppo.compiled.records import Floats, Ints, aligned_floats
from tankppo.ppo.network import Architecture, Layout
from tankppo.ppo.nn.layer import PADDING, padded
from tankppo.ppo.nn.vectors import LANES, load, prefetch, store
from tankppo.ppo.normaliser import normalise
from tankppo.ppo.rollout import Rollout

CHUNK_ROWS = 64
"""Few enough for a layer's inputs and errors to stay in the processor's first-level cache."""
_SCALARS = 3
_PREFETCH_ROWS = 8


class Chunk(NamedTuple):
    """One thread's working memory."""

    values: Floats  # These three are as `nn.layer` describes.
    errors: Floats
    prepared: Floats
    actions: Floats  # [row, padded outputs], as is `counted`.
    counted: Floats
    old_log_probs: Floats  # [row], as are the rest.
    advantages: Floats
    targets: Floats
    per_row: Floats


def new_batch(architecture: Architecture, rows: int) -> Floats:
    width = padded(architecture.inputs + 2 * architecture.outputs + _SCALARS)
    return aligned_floats(rows * width).reshape(rows, width)


def new_chunk(architecture: Architecture) -> Chunk:
    layout = architecture.layout
    values, errors = (aligned_floats(CHUNK_ROWS * layout.stack.floats_per_row) for _ in range(2))
    actions, counted = aligned_floats(2 * CHUNK_ROWS * layout.means.pitch).reshape(2, CHUNK_ROWS, -1)
    scalars = aligned_floats(4 * CHUNK_ROWS).reshape(4, -1)
    return Chunk(values, errors, aligned_floats(architecture.size + PADDING), actions, counted, *scalars)


@kernel
def pack(rollout: Rollout, scaling: Floats, advantages: Floats, standard: tuple[float, float], batch: Floats) -> None:
    """`advantages` are raw, for the targets; `standard` is the (mean, spread) by which the policy sees them."""
    lanes, steps, inputs = rollout.observations.shape
    outputs = rollout.actions.shape[2]
    for lane in range(lanes):
        for step in range(steps):
            row, advantage = batch[lane * steps + step], advantages[lane, step]
            normalise(rollout.observations[lane, step], scaling, inputs, row, 0)
            rest = row[inputs:]
            for k in range(outputs):
                rest[k], rest[outputs + k] = rollout.actions[lane, step, k], rollout.counted[lane, step, k]
            scalars = rest[2 * outputs :]
            scalars[0], scalars[1] = rollout.log_probs[lane, step], (advantage - standard[0]) / standard[1]
            scalars[2] = advantage + rollout.values[lane, step]


@kernel
def gather(layout: Layout, batch: Floats, rows: Ints, count: int, chunk: Chunk) -> None:
    """The first `count` of `rows` into `chunk`."""
    width, inputs, outputs = batch.shape[1], layout.inputs, layout.outputs
    for index in range(count):
        coming = rows[min(index + _PREFETCH_ROWS, len(rows) - 1)]
        for offset in range(0, width, PADDING):
            prefetch(batch, coming * width + offset)
        row = batch[rows[index]]
        _copy(row, 0, inputs, chunk.values, index * layout.observations.pitch)
        _copy(row, inputs, outputs, chunk.actions[index], 0)
        _copy(row, inputs + outputs, outputs, chunk.counted[index], 0)
        scalars = row[inputs + 2 * outputs :]
        chunk.old_log_probs[index], chunk.advantages[index], chunk.targets[index] = scalars[0], scalars[1], scalars[2]


@inlined_kernel
def _copy(source: Floats, first: int, count: int, target: Floats, start: int) -> None:
    """Followed by zeros up to a whole vector."""
    for at in range(0, count, LANES):
        store(target, start + at, LANES, load(source, first + at, count - at))
