"""The actor-critic on one observation, for live play and training alike, and the critic on many at once.

A policy is one float32 vector, so that it can be copied whole: see `Model.policy`.
"""

from typing import Annotated

from tankppo.compiled.jit import inlined_kernel, kernel
from tankppo.compiled.records import Floats, Record, Table
from tankppo.ppo.activation import tanh
from tankppo.ppo.config import MAX_WIDTH
from tankppo.ppo.network import Layer, Layout
from tankppo.ppo.normaliser import normalise
from tankppo.ppo.simd import Vector, load, repeat, store, zeros

_WIDE = 64
_NARROW = 8
_ROWS = 6  # Observations at a time: with 16 units, their sums and the operands fill the registers of AVX2.
_UNITS = 16
_PITCH = MAX_WIDTH + _UNITS  # Not a power of two, or every row would fall in the same sets of the cache.

_Three = tuple[Vector, Vector, Vector]


class Workspace(Record):
    """Scratch space for one forward pass. `means` holds the result of the latest `run_actor`."""

    inputs: Annotated[Floats, MAX_WIDTH]
    hidden: Annotated[Floats, 2, MAX_WIDTH]
    means: Annotated[Floats, 32]
    value: Annotated[Floats, _NARROW]
    rows: Annotated[Floats, 2, _ROWS * _PITCH]


@kernel
def load_observation(layout: Layout, policy: Floats, observation: Floats, work: Workspace) -> None:
    normalise(observation, policy[layout.parameter_count :], work.inputs[:])


@kernel
def run_actor(layout: Layout, policy: Floats, work: Workspace) -> None:
    _run_trunk(layout.actor, layout.depth, policy, work)
    _dense(layout.actor[layout.depth], policy, work.hidden[(layout.depth - 1) % 2], work.means[:])


@kernel
def run_critic(layout: Layout, policy: Floats, work: Workspace, after_actor: bool) -> float:
    """The value of the loaded observation. Straight after `run_actor`, a shared trunk is not run again."""
    if not (after_actor and layout.shared):
        _run_trunk(layout.critic, layout.depth, policy, work)
    _dense(layout.critic[layout.depth], policy, work.hidden[(layout.depth - 1) % 2], work.value[:])
    return float(work.value[0])


@kernel
def _run_trunk(tower: Table[Layer], depth: int, policy: Floats, work: Workspace) -> None:
    for index in range(depth):
        below = work.inputs[:] if index == 0 else work.hidden[(index - 1) % 2]
        out = work.hidden[index % 2]
        _dense(tower[index], policy, below, out)
        _squash(out, tower[index].outputs)


@kernel
def _squash(out: Floats, width: int) -> None:
    for unit in range(0, width, _NARROW):
        store(out, unit, tanh(load(out, unit, _NARROW)))


@kernel
def _dense(layer: Layer, policy: Floats, x: Floats, out: Floats) -> None:
    """out = x @ weights + biases. Lanes past the layer's width hold rubbish that nothing reads."""
    inputs, width = layer.inputs, layer.outputs
    for unit in range(0, width - width % _WIDE, _WIDE):
        at = layer.start + unit
        sums = load(policy, at + inputs * width, _WIDE)
        for i in range(inputs):
            sums = sums + repeat(x, i, _WIDE) * load(policy, at + i * width, _WIDE)
        store(out, unit, sums)
    _dense_remainder(layer, policy, x, out)


@kernel
def _dense_remainder(layer: Layer, policy: Floats, x: Floats, out: Floats) -> None:
    inputs, width = layer.inputs, layer.outputs
    for unit in range(width - width % _WIDE, width, _NARROW):
        at = layer.start + unit
        a, b, c, d = load(policy, at + inputs * width, _NARROW), zeros(_NARROW), zeros(_NARROW), zeros(_NARROW)
        for i in range(inputs):  # Four sums in turn, so that each need not wait for the last.
            a, b, c, d = b, c, d, a + repeat(x, i, _NARROW) * load(policy, at + i * width, _NARROW)
        for _ in range(-inputs % 4):  # Back to their places, so that added inputs with no weight change no bit.
            a, b, c, d = b, c, d, a
        store(out, unit, (a + b) + (c + d))


@kernel
def run_critic_on_all(layout: Layout, policy: Floats, observations: Floats, work: Workspace, values: Floats) -> None:
    """The same bits as `run_critic` on each observation, at twice the speed: a weight once read serves six of them."""
    for first in range(0, len(values), _ROWS):
        count = min(_ROWS, len(values) - first)
        for row in range(count):
            normalise(observations[first + row], policy[layout.parameter_count :], work.rows[0][row * _PITCH :])
        for index in range(layout.depth + 1):
            layer, below, out = layout.critic[index], work.rows[index % 2], work.rows[1 - index % 2]
            for unit in range(0, layer.outputs - layer.outputs % _WIDE, _UNITS):
                _dense_tile(layer, policy, below, out, unit)
            for at in range(0, count * _PITCH, _PITCH):
                _dense_remainder(layer, policy, below[at:], out[at:])
                _squash(out[at:], layer.outputs if index < layout.depth else 0)
        for row in range(count):
            values[first + row] = work.rows[1 - layout.depth % 2][row * _PITCH]


@inlined_kernel
def _add_three(sums: _Three, x: Floats, at: int, weights: Vector) -> _Three:
    return (
        sums[0] + repeat(x, at, _UNITS) * weights,
        sums[1] + repeat(x, at + _PITCH, _UNITS) * weights,
        sums[2] + repeat(x, at + 2 * _PITCH, _UNITS) * weights,
    )


@kernel
def _dense_tile(layer: Layer, policy: Floats, x: Floats, out: Floats, unit: int) -> None:
    inputs, width, at = layer.inputs, layer.outputs, layer.start + unit
    biases = load(policy, at + inputs * width, _UNITS)
    near = far = biases, biases, biases
    for i in range(inputs):
        weights = load(policy, at + i * width, _UNITS)
        near, far = _add_three(near, x, i, weights), _add_three(far, x, i + 3 * _PITCH, weights)
    for row in range(3):
        store(out, row * _PITCH + unit, near[row])
        store(out, (row + 3) * _PITCH + unit, far[row])
