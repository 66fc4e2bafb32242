"""Estimates and 95% intervals. Every bootstrap is seeded, so the same data give the same figures."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Interval = tuple[float, float]

TAIL = 0.025
RESAMPLES = 5000


def percentile_interval(estimates: Values) -> Interval:
    low, high = np.quantile(estimates, [TAIL, 1.0 - TAIL])
    return float(low), float(high)


@functools.lru_cache(maxsize=1)
def _draw_counts(rows: int) -> Values:
    """[resamples, rows]: how often each row is drawn."""
    return np.random.default_rng(0).multinomial(rows, np.full(rows, 1.0 / rows), RESAMPLES).astype(np.float64)


def resampled_sums(table: Values) -> Values:
    """[resamples, columns]: the sums of bootstrap samples of its rows. Tables of one length are resampled alike."""
    sums: Values = np.einsum("rg,gc->rc", _draw_counts(len(table)), table)
    return sums


def interquartile_mean(values: Values) -> Values:
    """The mean of the middle half, along the last axis."""
    count = values.shape[-1]
    mean: Values = np.sort(values)[..., count // 4 : count - count // 4].mean(axis=-1)
    return mean


def stratified_iqm(scores: Values) -> tuple[float, Interval]:
    """The IQM of scores [runs, tasks], with runs resampled within each task (Agarwal et al., 2021)."""
    runs, tasks = scores.shape
    drawn = np.random.default_rng(0).integers(runs, size=(RESAMPLES, runs, tasks))
    resampled = scores[drawn, np.arange(tasks)].reshape(RESAMPLES, -1)
    return float(interquartile_mean(scores.ravel())), percentile_interval(interquartile_mean(resampled))


def mean_interval(values: Values) -> Interval:
    """Student's t interval, from two values or more. With a handful, a bootstrap's would be too narrow."""
    from scipy.special import stdtrit  # Slow to import, and only experiments need it.

    reach = stdtrit(len(values) - 1, 1.0 - TAIL) * values.std(ddof=1) / math.sqrt(len(values))
    return float(values.mean() - reach), float(values.mean() + reach)


def verdict(difference: Interval) -> str:
    return "better" if difference[0] > 0.0 else "worse" if difference[1] < 0.0 else "undecided"
