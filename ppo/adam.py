"""Adam (Kingma and Ba, 2015) on one flat vector, after clipping the gradient's norm."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from tankppo.jit import vector_kernel
from tankppo.records import Floats

_BETA_1 = 0.9
_BETA_2 = 0.999
_EPSILON = 1e-8
# A moment that only decays would reach the subnormal range, where arithmetic is many times slower.
_NEGLIGIBLE = 1e-30


@dataclass
class Adam:
    steps: int
    first_moment: Floats
    second_moment: Floats

    @classmethod
    def fresh(cls, size: int) -> Self:
        return cls(0, np.zeros(size, np.float32), np.zeros(size, np.float32))

    def step(self, parameters: Floats, gradient: Floats, learning_rate: float, max_norm: float) -> None:
        norm = math.sqrt(float(np.dot(gradient, gradient)))
        self.steps += 1
        scale = max_norm / norm if norm > max_norm else 1.0
        corrections = 1.0 - _BETA_1**self.steps, 1.0 - _BETA_2**self.steps
        _step(parameters, gradient, (self.first_moment, self.second_moment), scale, learning_rate, corrections)


@vector_kernel
def _step(
    parameters: Floats,
    gradient: Floats,
    moments: tuple[Floats, Floats],
    scale: float,
    learning_rate: float,
    corrections: tuple[float, float],
) -> None:
    first, second = moments
    for index in range(len(parameters)):
        g = gradient[index] * scale
        m = _BETA_1 * first[index] + (1.0 - _BETA_1) * g
        v = _BETA_2 * second[index] + (1.0 - _BETA_2) * g * g
        parameters[index] -= learning_rate * (m / corrections[0]) / (math.sqrt(v / corrections[1]) + _EPSILON)
        first[index] = 0.0 if abs(m) < _NEGLIGIBLE else m
        second[index] = 0.0 if v < _NEGLIGIBLE else v
