"""Functions to about 1e-8 and several times quicker than the C library's, for all but the rules' own arithmetic.

An angle is looked up at the nearest point of a small table, and a short Taylor series covers the rest of the way.
"""

import math

import numpy as np

from tankppo.compiled.jit import vector_kernel

_DIRECTIONS = 128
_ANGLES = np.arange(_DIRECTIONS) * (math.tau / _DIRECTIONS)
_UNITS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).round(15)
_LAST_SLOPE = 63
# atan(t) is the imaginary part of log(1 + it), whose series is easy. Slopes run from 0 to 1.
_POINTS = 1.0 + 1j * np.linspace(0.0, 1.0, _LAST_SLOPE + 1)
_TERMS = [np.log(_POINTS), *(-((-1j / _LAST_SLOPE / _POINTS) ** n) / n for n in range(1, 5))]
_ARCTANGENTS = np.degrees(np.column_stack(_TERMS).imag).round(14)


@vector_kernel
def unit(degrees: float) -> tuple[float, float]:
    """(cosine, sine)"""
    steps = degrees * (_DIRECTIONS / 360.0)
    nearest = np.rint(steps)
    row, x = int(nearest) & (_DIRECTIONS - 1), (steps - nearest) * (math.tau / _DIRECTIONS)
    cos, sin = 1.0 - x * x * (0.5 - x * x / 24.0), x - x * x * x / 6.0
    return _UNITS[row, 0] * cos - _UNITS[row, 1] * sin, _UNITS[row, 1] * cos + _UNITS[row, 0] * sin


@vector_kernel
def angle_of(dx: float, dy: float) -> float:
    """From -180 to 180."""
    steps = _LAST_SLOPE * min(abs(dx), abs(dy)) / max(abs(dx), abs(dy), 1e-300)
    nearest = np.rint(steps)
    c, x = _ARCTANGENTS[int(nearest) & _LAST_SLOPE], steps - nearest
    degrees = c[0] + x * c[1] + x * x * (c[2] + x * c[3] + x * x * c[4])
    degrees = 45.0 + math.copysign(45.0 - degrees, abs(dy) - abs(dx) - 1e-300)
    return math.copysign(90.0 - math.copysign(90.0 - degrees, dx), dy)


@vector_kernel
def relative_angle(degrees: float) -> float:
    """The same angle between -180 and 180."""
    return float(degrees - 360.0 * np.floor(degrees * (1.0 / 360.0) + 0.5))


@vector_kernel
def decay(x: float) -> float:
    """exp(-x) for x >= 0, as the 32nd power of a series. Unlike the C library's, it vectorises."""
    y = x / 32.0
    return 1.0 / (1.0 + y * (1.0 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y / 120))))) ** 32
