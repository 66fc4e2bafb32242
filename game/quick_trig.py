"""Trigonometry to about 1e-8 and several times quicker than the C library's, for all but the rules' own arithmetic."""

import math

from tankppo.compiled.jit import vector_kernel

_RADIANS = math.pi / 180.0
_TAN_22_5 = math.sqrt(2.0) - 1.0
# Taylor series in x squared.
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(6))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(6))
_ARCTANGENT = tuple((-1) ** n / (2 * n + 1) for n in range(12))


@vector_kernel
def _series(c: tuple[float, ...], x: float) -> float:
    """The first six terms, grouped so that they need not wait for each other."""
    square = x * x
    return (c[0] + x * c[1]) + square * ((c[2] + x * c[3]) + square * (c[4] + x * c[5]))


@vector_kernel
def unit(degrees: float) -> tuple[float, float]:
    """(cosine, sine)"""
    quarters = math.floor(degrees * (1.0 / 90.0) + 0.5)
    x = (degrees - 90.0 * quarters) * _RADIANS
    cos, sin = _series(_COSINE, x * x), x * _series(_SINE, x * x)
    odd, sign = quarters & 1, 1 - (quarters & 2)
    return sign * (cos * (1 - odd) - sin * odd), sign * (sin * (1 - odd) + cos * odd)


@vector_kernel
def angle_of(dx: float, dy: float) -> float:
    """From -180 to 180."""
    small, large = min(abs(dx), abs(dy)), max(abs(dx), abs(dy), 1e-300)
    past = 1.0 * (small > _TAN_22_5 * large)  # Then measure from 45 degrees instead.
    x = (small - past * large) / (large + past * small)
    square = x * x
    series = _series(_ARCTANGENT[:6], square) + (square * square * square) ** 2 * _series(_ARCTANGENT[6:], square)
    degrees = 45.0 * past + x * series / _RADIANS
    degrees = 45.0 + math.copysign(45.0 - degrees, abs(dy) - abs(dx) - 1e-300)
    return math.copysign(90.0 - math.copysign(90.0 - degrees, dx), dy)
