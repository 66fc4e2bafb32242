"""The rollout buffer: streams of transitions, [lanes, steps], each lane one seat's experience in order."""

from typing import NamedTuple

import numpy as np

from tankppo.compiled.records import Floats, Ints

# How a transition ends.
CONTINUES = 0
TERMINAL = 1  # The episode is over: the next state is worth 0.
TRUNCATED = 2  # Only the record is over: the next state is worth `bootstrap`.


class Rollout(NamedTuple):
    observations: Floats  # Before normalisation.
    actions: Floats  # Raw samples.
    counted: Floats  # Per output: 1 if it could affect the environment, else 0.
    log_probs: Floats  # Of the counted outputs, under the weights that chose them.
    values: Floats  # In units of the normalised return, as is `bootstrap`.
    rewards: Floats
    endings: Ints  # The last step of a lane never CONTINUES.
    bootstrap: Floats

    def head(self, steps: int) -> "Rollout":
        """A copy of the first `steps` of each lane."""
        return Rollout(*(array[:, :steps].copy() for array in self))


def new_rollout(lanes: int, steps: int, inputs: int, outputs: int) -> Rollout:
    def floats(*width: int) -> Floats:
        return np.zeros((lanes, steps, *width), np.float32)

    endings = np.zeros((lanes, steps), np.int8)
    return Rollout(floats(inputs), floats(outputs), floats(outputs), floats(), floats(), floats(), endings, floats())
