"""Adam (Kingma and Ba, 2015) on one flat vector."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from tankppo.compiled.jit import vector_kernel
from tankppo.compiled.records import Floats

_BETA_1 = 0.9
_BETA_2 = 0.999
_EPSILON = np.float32(1e-8)
# A moment that only decays would reach the subnormal range, where arithmetic is many times slower.
_NEGLIGIBLE = np.float32(1e-30)


@dataclass
class Adam:
    steps: int
    first_moment: Floats
    second_moment: Floats

    @classmethod
    def fresh(cls, size: int) -> Self:
        return cls(0, np.zeros(size, np.float32), np.zeros(size, np.float32))


@vector_kernel
def adam_step(
    parameters: Floats, gradient: Floats, moments: tuple[Floats, Floats], step: int, scale: float, rate: float
) -> None:
    """Step number `step`, counting from 1, along `scale * gradient`."""
    first, second, single = moments[0], moments[1], np.float32
    stride, correction = single(rate / (1.0 - _BETA_1**step)), single(1.0 / math.sqrt(1.0 - _BETA_2**step))
    for index in range(len(parameters)):
        g = gradient[index] * single(scale)
        m = single(_BETA_1) * first[index] + single(1.0 - _BETA_1) * g
        v = single(_BETA_2) * second[index] + single(1.0 - _BETA_2) * g * g
        parameters[index] -= stride * m / (np.sqrt(v) * correction + _EPSILON)
        first[index] = single(0.0) if abs(m) < _NEGLIGIBLE else m
        second[index] = single(0.0) if v < _NEGLIGIBLE else v
