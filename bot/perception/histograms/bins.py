"""Histograms over guess factors, each kept for a few classes of situation called segments."""

from tankppo.bot.perception.scene import BINS
from tankppo.bot.perception.waves import MIDDLE_BIN
from tankppo.compiled.jit import kernel, vector_kernel
from tankppo.compiled.records import Floats
from tankppo.game import rules

SPEED_SEGMENTS = 4
_BUMP_BINS = 1.6  # About half a tank at a usual distance.


@kernel
def speed_segment(lateral: float) -> int:
    return min(SPEED_SEGMENTS - 1, int((lateral + 1.5) / 2.75))


@kernel
def density_at(bins: Floats, factor: float) -> float:
    position = rules.clamp((factor + 1.0) * MIDDLE_BIN, 0.0, BINS - 1.001)
    index = int(position)
    return float(bins[index] + (position - index) * (bins[index + 1] - bins[index]))


@vector_kernel
def add_bump(bins: Floats, factor: float, keep: float, height: float) -> None:
    """bins = keep * bins + a smooth bump of `height` at `factor`."""
    centre = (rules.clamp(factor, -1.0, 1.0) + 1.0) * MIDDLE_BIN
    for index in range(BINS):
        away = (index - centre) * (1.0 / _BUMP_BINS)
        bins[index] = keep * bins[index] + height / (1.0 + away * away)
