"""A rollout packed for learning, one row a step."""

from typing import NamedTuple

import numpy as np

from tankppo.compiled.jit import vector_kernel
from tankppo.compiled.records import Floats, aligned_floats
from tankppo.ppo.nn.layer import padded
from tankppo.ppo.nn.vectors import copy
from tankppo.ppo.normaliser import normalise
from tankppo.ppo.rollout import Rollout


class Batch(NamedTuple):
    inputs: Floats  # [rows, inputs], normalised.
    actions: Floats  # [rows, outputs], as is `counted`.
    counted: Floats
    old_log_probs: Floats  # [rows], as are the rest.
    advantages: Floats
    targets: Floats


def new_batch(rows: int, inputs: int, outputs: int) -> Batch:
    """Its fields are columns of one array: reading a random row is bound by memory, so all of a row lies together."""
    width = padded(inputs + 2 * outputs + 3)
    *wide, rest = np.hsplit(aligned_floats(rows * width).reshape(rows, width), np.cumsum([inputs, outputs, outputs]))
    return Batch(*wide, *rest.T[:3])


@vector_kernel
def pack(rollout: Rollout, lanes: tuple[int, int], estimates: Floats, seen: tuple[Floats, ...], batch: Batch) -> None:
    """Pack a range of lanes, with `estimates` [2, lanes, steps] as their advantages and targets.

    `seen` is the normaliser's (scaling, mean, sums for `merge`), and the observations are added to those sums.
    """
    (scaling, mean, sums), steps = seen, estimates.shape[2]
    for lane in range(*lanes):
        for step in range(steps):
            at, row, observation = (lane, step), lane * steps + step, rollout.observations[lane, step]
            normalise(observation, scaling, len(mean), batch.inputs[row], 0)
            for k in range(len(mean)):
                deviation = observation[k] - mean[k]
                sums[0, k] += deviation
                sums[1, k] += deviation * deviation
            copy(rollout.actions[at], 0, batch.actions.shape[1], batch.actions[row], 0)
            copy(rollout.counted[at], 0, batch.actions.shape[1], batch.counted[row], 0)
            batch.old_log_probs[row] = rollout.log_probs[at]
            batch.advantages[row], batch.targets[row] = estimates[0][at], estimates[1][at]
