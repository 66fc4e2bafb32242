"""The actor-critic on one observation, in plain loops, which beat BLAS at this size. Live play and training share it.

A policy is one float32 vector, so that it can be copied whole: the parameters, then the input scaling.
"""

from typing import Annotated

import numpy as np

from tankppo.jit import kernel, vector_kernel
from tankppo.ppo.activation import tanh
from tankppo.ppo.config import MAX_WIDTH
from tankppo.ppo.network import Layer, Layout
from tankppo.ppo.normaliser import normalise
from tankppo.records import Floats, Record, Table


class Workspace(Record):
    """Scratch space for one forward pass. `means` holds the result of the latest `run_actor`."""

    inputs: Annotated[Floats, MAX_WIDTH]
    hidden: Annotated[Floats, 2, MAX_WIDTH]
    means: Annotated[Floats, 32]
    value: Annotated[Floats, 2]


@kernel
def load_observation(layout: Layout, policy: Floats, observation: Floats, work: Workspace) -> None:
    normalise(observation, policy[layout.parameter_count :], work.inputs[:])


@kernel
def run_actor(layout: Layout, policy: Floats, work: Workspace) -> None:
    _run_trunk(layout.actor, layout.depth, policy, work)
    _head(layout.actor[layout.depth], policy, work.hidden[(layout.depth - 1) % 2], work.means[:])


@kernel
def run_critic(layout: Layout, policy: Floats, work: Workspace, after_actor: bool) -> float:
    """The value of the loaded observation. Straight after `run_actor`, a shared trunk is not run again."""
    if not (after_actor and layout.shared):
        _run_trunk(layout.critic, layout.depth, policy, work)
    _head(layout.critic[layout.depth], policy, work.hidden[(layout.depth - 1) % 2], work.value[:])
    return float(work.value[0])


@kernel
def _run_trunk(tower: Table[Layer], depth: int, policy: Floats, work: Workspace) -> None:
    for index in range(depth):
        below = work.inputs[:] if index == 0 else work.hidden[(index - 1) % 2]
        _hidden_layer(tower[index], policy, below, work.hidden[index % 2])


@vector_kernel
def _hidden_layer(layer: Layer, policy: Floats, x: Floats, out: Floats) -> None:
    # Unsigned indices spare the loops numba's check for negative ones, which would stop them vectorising.
    width, row = np.uint64(layer.outputs), np.uint64(layer.start)
    biases = policy[layer.start + layer.inputs * layer.outputs :]
    for unit in range(width):
        out[unit] = biases[unit]
    whole = layer.inputs - layer.inputs % 4
    for i in range(0, whole, 4):  # Four rows at a time, so that `out` is loaded and stored a quarter as often.
        x0, x1, x2, x3 = x[i], x[i + 1], x[i + 2], x[i + 3]
        for unit in range(width):
            at = row + np.uint64(unit)
            near = x0 * policy[at] + x1 * policy[at + width]
            out[unit] += near + x2 * policy[at + width + width] + x3 * policy[at + width + width + width]
        row += np.uint64(4) * width
    for i in range(whole, layer.inputs):
        for unit in range(width):
            out[unit] += x[i] * policy[row + np.uint64(unit)]
        row += width
    for unit in range(width):
        out[unit] = tanh(out[unit])


@vector_kernel
def _head(layer: Layer, policy: Floats, x: Floats, out: Floats) -> None:
    width = np.uint64(layer.outputs)
    for output in range(layer.outputs):
        column = policy[layer.start + output :]
        total = column[layer.inputs * layer.outputs]
        for i in range(layer.inputs):
            total += x[i] * column[np.uint64(i) * width]
        out[output] = total
