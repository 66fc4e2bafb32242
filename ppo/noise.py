"""Standard normal numbers by the ziggurat method (Marsaglia and Tsang, 2000): 99 in 100 cost one uniform number.

The area under f(x) = exp(-x^2 / 2) is covered by a pile of equally large boxes, of which the lowest includes the tail.
"""

import math

import numpy as np

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats
from tankppo.compiled.rng import Rng, uniform

_BOXES = 256
_TAIL = 3.6541528853610088  # Where it must begin for this many boxes to end at the peak.


def _half_widths() -> Floats:
    height = math.exp(-0.5 * _TAIL**2)
    area = _TAIL * height + math.sqrt(math.pi / 2.0) * math.erfc(_TAIL / math.sqrt(2.0))
    widths = [area / height, _TAIL]
    while len(widths) < _BOXES:
        height += area / widths[-1]
        widths.append(math.sqrt(-2.0 * math.log(height)))
    return np.array([*widths, 0.0])


_WIDTHS = _half_widths()
_HEIGHTS = np.exp(-0.5 * _WIDTHS**2)


@kernel
def standard_normal(rng: Rng) -> float:
    while True:
        draw = uniform(rng) * _BOXES
        box = int(draw)
        x: float = (2.0 * (draw - box) - 1.0) * _WIDTHS[box]
        if abs(x) < _WIDTHS[box + 1]:
            return x
        while box == 0:
            beyond = -math.log(1.0 - uniform(rng)) / _TAIL
            if -2.0 * math.log(1.0 - uniform(rng)) > beyond * beyond:
                return math.copysign(_TAIL + beyond, x)
        if _HEIGHTS[box] + uniform(rng) * (_HEIGHTS[box + 1] - _HEIGHTS[box]) < math.exp(-0.5 * x * x):
            return x
