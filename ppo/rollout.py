"""The rollout buffer: streams of transitions, [lanes, steps], each lane one seat's experience in order."""

from typing import NamedTuple

import numpy as np

from tankppo.compiled.records import Floats, Ints
from tankppo.ppo.scorer import PROFILE_SIZE, SCORERS

# How a transition ends.
CONTINUES = 0
TERMINAL = 1  # The episode is over: the next state is worth 0.
TRUNCATED = 2  # Only the record is over: the next state is worth `bootstrap`.

STEPS_PER_PROFILE = 8
"""A lane has room for one labelled profile of each scorer in so many steps, which is less than a usual reload."""


class Rollout(NamedTuple):
    observations: Floats  # Before normalisation.
    actions: Floats  # Raw samples.
    counted: Floats  # Per output: 1 if it could affect the environment, else 0.
    log_probs: Floats  # Of the counted outputs, under the weights that chose them.
    values: Floats  # In units of the normalised return, as is `bootstrap`.
    rewards: Floats
    endings: Ints  # The last step of a lane never CONTINUES.
    bootstrap: Floats
    profiles: Floats  # [lanes, slots, scorer, numbers], if there are scorers. An unused one has no weight.

    def head(self, steps: int) -> "Rollout":
        """A copy of the first `steps` of each lane."""
        by_step = (array[:, :steps].copy() for array in self[:-1])
        return Rollout._make([*by_step, self.profiles[:, : -(-steps // STEPS_PER_PROFILE)].copy()])


def new_rollout(lanes: int, steps: int, inputs: int, outputs: int, has_scorers: bool = False) -> Rollout:
    def floats(*width: int) -> Floats:
        return np.zeros((lanes, steps, *width), np.float32)

    endings = np.zeros((lanes, steps), np.int8)
    profiles = np.zeros((lanes, has_scorers * -(-steps // STEPS_PER_PROFILE), SCORERS, PROFILE_SIZE), np.float32)
    decisions = floats(inputs), floats(outputs), floats(outputs), floats()
    return Rollout(*decisions, floats(), floats(), endings, floats(), profiles)
