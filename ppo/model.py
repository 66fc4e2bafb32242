"""Everything that PPO learns, as one value."""

import hashlib
import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tankppo.compiled.records import Floats, aligned_floats
from tankppo.ppo.adam import Adam
from tankppo.ppo.gaussian import MAX_LOG_STD
from tankppo.ppo.network import Architecture
from tankppo.ppo.nn.layer import PADDING
from tankppo.ppo.normaliser import RunningMoments


@dataclass
class Model:
    architecture: Architecture
    parameters: Floats
    observation_moments: RunningMoments
    return_moments: RunningMoments
    adam: Adam
    steps: int = 0
    updates: int = 0
    refit_steps: int = 0  # For this many more, only the critic learns.

    @classmethod
    def fresh(cls, architecture: Architecture, seed: int, initial_std: float) -> Self:
        parameters = architecture.initial_parameters(seed, initial_std)
        moments = RunningMoments.empty(architecture.inputs), RunningMoments.empty(1)
        return cls(architecture, parameters, *moments, Adam.fresh(architecture.size))

    def policy(self) -> Floats:
        """A copy of what inference needs: the parameters, the input scaling, and padding that it may read into."""
        content = np.concatenate([self.parameters, self.observation_moments.input_scaling()])
        policy = aligned_floats(len(content) + PADDING)
        policy[: len(content)] = content
        return policy

    def with_spread(self, factor: float) -> Self:
        """A copy whose standard deviations are multiplied by `factor`."""
        parameters = self.parameters.copy()
        log_std = self.architecture.parts(parameters).log_std
        log_std[:] = np.minimum(log_std + math.log(factor), MAX_LOG_STD)
        return replace(self, parameters=parameters)

    def digest(self) -> str:
        """A fingerprint of the parameters and normalisers alone."""
        digest = hashlib.sha256(self.parameters.astype("<f4").tobytes())
        for moments in (self.observation_moments, self.return_moments):
            digest.update(np.concatenate([moments.mean, moments.variance]).astype("<f8").tobytes())
        return digest.hexdigest()[:16]

    def is_finite(self) -> bool:
        arrays = [self.parameters, self.adam.first_moment, self.adam.second_moment]
        for moments in (self.observation_moments, self.return_moments):
            arrays += [moments.mean, moments.variance, np.array([moments.count])]
        return all(np.isfinite(array).all() for array in arrays)
