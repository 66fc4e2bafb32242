"""The actor-critic on one observation, for live play and training alike.

A policy is one float32 vector, so that it can be copied whole: see `Model.policy`.
"""

from typing import Annotated

from tankppo.jit import kernel
from tankppo.ppo.activation import tanh
from tankppo.ppo.config import MAX_WIDTH
from tankppo.ppo.network import Layer, Layout
from tankppo.ppo.normaliser import normalise
from tankppo.ppo.simd import load, repeat, store, zeros
from tankppo.records import Floats, Record, Table

_WIDE = 64
_NARROW = 8


class Workspace(Record):
    """Scratch space for one forward pass. `means` holds the result of the latest `run_actor`."""

    inputs: Annotated[Floats, MAX_WIDTH]
    hidden: Annotated[Floats, 2, MAX_WIDTH]
    means: Annotated[Floats, 32]
    value: Annotated[Floats, _NARROW]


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
        for unit in range(0, tower[index].outputs, _NARROW):
            store(out, unit, tanh(load(out, unit, _NARROW)))


@kernel
def _dense(layer: Layer, policy: Floats, x: Floats, out: Floats) -> None:
    """out = x @ weights + biases. Lanes past the layer's width hold rubbish that nothing reads."""
    inputs, width = layer.inputs, layer.outputs
    whole = width - width % _WIDE
    for unit in range(0, whole, _WIDE):
        at = layer.start + unit
        sums = load(policy, at + inputs * width, _WIDE)
        for i in range(inputs):
            sums = sums + repeat(x, i, _WIDE) * load(policy, at + i * width, _WIDE)
        store(out, unit, sums)
    for unit in range(whole, width, _NARROW):
        at = layer.start + unit
        one, other = load(policy, at + inputs * width, _NARROW), zeros(_NARROW)
        for i in range(inputs):  # Two sums in turn, so that each need not wait for the last.
            one, other = other + repeat(x, i, _NARROW) * load(policy, at + i * width, _NARROW), one
        store(out, unit, one + other)
