"""What a set of shots shows: by distance, and by guess factor."""

import numpy as np
from numpy.typing import NDArray

from tankppo.match.analysis.figures import Counts
from tankppo.match.analysis.waves import Shots

BAND = 100
"""The width of a band of distances."""
BANDS = 10
"""The last has no upper end."""
FACTORS = np.linspace(-1.0, 1.0, 21)
"""The middles of the bins."""

_BIN_WIDTH = FACTORS[1] - FACTORS[0]


def by_distance(shots: Shots) -> dict[int, Counts]:
    """By the lower end of each band in which there are shots. Only the counts about shots are filled in."""
    bands = np.minimum(shots["distance"] // BAND, BANDS - 1)
    parts = {band * BAND: shots[bands == band] for band in range(BANDS)}
    return {
        start: Counts(0, len(part), float(part["power"].sum()), int(part["hits"].sum()), float(part["chance"].sum()))
        for start, part in parts.items()
        if len(part)
    }


def band_name(start: int) -> str:
    return f"{start} to {start + BAND}" if start < BAND * (BANDS - 1) else f"{start} or more"


def histogram(factors: NDArray[np.float64]) -> NDArray[np.int64]:
    """How many are nearest to each of `FACTORS`. NaNs are left out."""
    known = factors[~np.isnan(factors)].clip(-1.0, 1.0)
    return np.bincount(np.rint((known + 1.0) / _BIN_WIDTH).astype(np.int64), minlength=len(FACTORS))


def best_fixed_aim(shots: Shots) -> tuple[float, float]:
    """The one of `FACTORS` that would have hit most often had every shot been fired at it, and how often."""
    rates = [np.mean((shots["lowest_hit"] <= factor) & (factor <= shots["highest_hit"])) for factor in FACTORS]
    return round(float(FACTORS[np.argmax(rates)]), 1) + 0.0, float(max(rates))
