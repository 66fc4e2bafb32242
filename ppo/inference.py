"""The actor and the critic on raw observations, for live play and training alike.

A policy is one float32 vector, so that it can be copied whole: see `Model.policy`. A row's result has the same bits
whatever other rows come with it.
"""

from typing import Annotated

import numpy as np

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record
from tankppo.ppo.config import MAX_LAYERS, MAX_WIDTH
from tankppo.ppo.network import ACTOR, CRITIC, Layout
from tankppo.ppo.nn.layer import PADDING, row_at
from tankppo.ppo.nn.stack import forward
from tankppo.ppo.nn.vectors import copy
from tankppo.ppo.normaliser import normalise

_ROWS = 24  # At a time: whole tiles on any processor, and few enough to stay in its first-level cache.
_FLOATS = 6 * (2 * MAX_LAYERS + 3) * MAX_WIDTH  # Six rows of the largest network.


class Workspace(Record):
    """One thread's scratch space, for any architecture."""

    values: Annotated[Floats, _FLOATS + PADDING]


@kernel
def run_actor(layout: Layout, policy: Floats, observations: Floats, work: Workspace, means: Floats) -> None:
    """`observations` [rows, inputs or more] to `means` [rows, outputs or more]."""
    _run_tower(layout, policy, observations, work, ACTOR, means[0], means.shape[1])


@kernel
def run_critic(layout: Layout, policy: Floats, observations: Floats, work: Workspace, values: Floats) -> None:
    """`observations` [rows, inputs or more] to `values` [rows]."""
    _run_tower(layout, policy, observations, work, CRITIC, values, 1)


@kernel
def _run_tower(
    layout: Layout, policy: Floats, observations: Floats, work: Workspace, tower: int, out: Floats, pitch: int
) -> None:
    values, scaling = work.values[:], policy[layout.parameter_count :]
    values = values[-(np.int64(values.ctypes.data) // 4) % PADDING :]  # So that no vector straddles two cache lines.
    result, most = layout.means if tower == ACTOR else layout.value, min(_ROWS, _FLOATS // layout.stack.floats_per_row)
    for first in range(0, len(observations), most):
        rows = min(most, len(observations) - first)
        for row in range(rows):
            normalise(observations[first + row], scaling, layout.inputs, values, row_at(layout.observations, rows, row))
        forward(layout.stack, tower, policy, values, rows)
        for row in range(rows):
            copy(values, row_at(result, rows, row), result.width, out, (first + row) * pitch)
