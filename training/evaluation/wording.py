"""Figures with their intervals, as terminals and pages show them."""

from collections.abc import Sequence

TOO_FEW = "too few games"
"""Stands for an interval that is the whole range, and so says nothing."""


def with_interval(value: float, interval: Sequence[float]) -> str:
    """61.2% (58.0 to 64.1)"""
    low, high = interval
    reach = TOO_FEW if (low, high) == (0.0, 1.0) else f"{100 * low:.1f} to {100 * high:.1f}"
    return f"{value:.1%} ({reach})"


def in_points(difference: float, interval: Sequence[float]) -> str:
    """+3.2 points (-0.4 to +6.9)"""
    low, high = interval
    reach = TOO_FEW if (low, high) == (-1.0, 1.0) else f"{100 * low:+.1f} to {100 * high:+.1f}"
    return f"{100 * difference:+.1f} points ({reach})"
