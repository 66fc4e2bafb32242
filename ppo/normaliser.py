"""Running statistics that bring observations and returns to unit scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tankppo.compiled.jit import inlined_kernel
from tankppo.compiled.records import Floats
from tankppo.ppo.nn.vectors import LANES, load, store

_INPUT_CLIP = 5.0
# Inputs are declared at roughly unit scale. Without this floor, one that was constant in training (the arena's size,
# say) would be blown up as soon as it changed.
_INPUT_VARIANCE_FLOOR = 0.01


@dataclass
class RunningMoments:
    count: float
    mean: NDArray[np.float64]
    variance: NDArray[np.float64]

    @classmethod
    def empty(cls, size: int) -> Self:
        return cls(0.0, np.zeros(size), np.ones(size))

    def merge(self, count: int, deviations: NDArray[np.float64]) -> None:
        """Take in samples by Chan's formula, from the sums of their deviations from `mean` and of the squares."""
        total, shift = self.count + count, deviations[0] / count
        spread = np.maximum(deviations[1] - count * shift**2, 0.0) + shift**2 * self.count * count / total
        self.variance = (self.variance * self.count + spread) / total
        self.mean = self.mean + shift * count / total
        self.count = total

    def update(self, samples: Floats) -> None:
        deviations = samples - self.mean
        self.merge(len(samples), np.array([deviations.sum(0), (deviations**2).sum(0)]))

    def input_scaling(self) -> Floats:
        """The means followed by the factors, as `normalise` takes them."""
        return np.concatenate([self.mean, (self.variance + _INPUT_VARIANCE_FLOOR) ** -0.5]).astype(np.float32)


@inlined_kernel
def normalise(observation: Floats, scaling: Floats, count: int, out: Floats, start: int) -> None:
    """The first `count` inputs into out[start:]."""
    for at in range(0, count, LANES):
        left = count - at
        scaled = (load(observation, at, left) - load(scaling, at, left)) * load(scaling, count + at, left)
        store(out, start + at, left, max(min(scaled, _INPUT_CLIP), -_INPUT_CLIP))
