"""A scorer's layers in plain Python. One long integer holds a fixed-point number for each bin, 64 bits apart."""

import math
import struct
from operator import mul
from typing import Any

from tankppo.ppo.scorer import BINS, CURVES, FIRST_FACT, FOUND, LOWER, MOST_ACTIVE, OF_LOWER, OF_UPPER, UPPER

_EACH_BIN = sum(1 << 64 * at for at in range(BINS))
_SIGNS = _EACH_BIN << 63
_SCALE = 2**24  # With weights of 30 bits in all, inputs of under 512 cannot overflow.
_LAYERS: dict[tuple[int, int], Any] = {}


def score(scorer: Any, profile: list[float]) -> None:
    """Fill in only the scores, since the units are never unpacked. The parameters must never change."""
    key = id(scorer.parameters), scorer.start
    if key not in _LAYERS:
        own = scorer.parameters[scorer.start : scorer.start + OF_UPPER + UPPER]
        layers = _whole(own[:OF_LOWER], LOWER), _whole(own[OF_LOWER:OF_UPPER], UPPER), _whole(own[OF_UPPER:], 1)
        _LAYERS[key] = *layers, scorer.parameters
    (lower, lower_point), (upper, upper_point), ((last,), last_point), _ = _LAYERS[key]
    inputs = [round(_SCALE * x) for x in profile[:FOUND]]
    curves = [struct.pack(f"<{BINS}q", *inputs[curve:FIRST_FACT:CURVES]) for curve in range(CURVES)]
    values = [(int.from_bytes(curve, "little") ^ _SIGNS) - _SIGNS for curve in curves]
    for units, point, shared in ((lower, lower_point, inputs[FIRST_FACT:]), (upper, upper_point, [])):
        shared.append(_SCALE)  # For the bias, which is a unit's last weight.
        starts = [_EACH_BIN * sum(map(mul, unit[len(values) :], shared)) for unit in units]
        values = _rectified([sum(map(mul, unit, values), at) for unit, at in zip(units, starts, strict=True)], point)
    sums = struct.unpack(f"<{BINS}q", (sum(map(mul, last, values), _SIGNS) ^ _SIGNS).to_bytes(8 * BINS, "little"))
    scorer.activity.scores[:] = [math.ldexp(each / _SCALE, -last_point) for each in sums]


def _whole(weights: list[float], width: int) -> tuple[list[list[int]], int]:
    """Each unit's weights as integers, and how many of their bits are after the point."""
    units = [weights[unit::width] for unit in range(width)]
    point = max(30 - math.frexp(max(sum(map(abs, unit)) for unit in units) + 1.0)[1], 0)
    return [[round(math.ldexp(weight, point)) for weight in unit] for unit in units], point


def _rectified(sums: list[int], point: int) -> list[int]:
    """Each lane without its last `point` bits, and kept from 0 to MOST_ACTIVE."""
    whole_parts, most = _EACH_BIN * (2 ** (63 - point) - 1), _EACH_BIN * round(MOST_ACTIVE * _SCALE)
    values = [_positive_part(each) >> point & whole_parts for each in sums]
    return [each - _positive_part(each - most) for each in values]


def _positive_part(vector: int) -> int:
    raised = vector + _SIGNS
    positive = raised & _SIGNS
    return raised & (positive - (positive >> 63))
