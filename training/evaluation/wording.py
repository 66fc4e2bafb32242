"""Figures with their intervals, as terminals and pages show them."""

from collections.abc import Sequence


def with_interval(value: float, interval: Sequence[float]) -> str:
    """61.2% (58.0 to 64.1)"""
    return f"{value:.1%} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"


def in_points(difference: float, interval: Sequence[float]) -> str:
    """+3.2 points (-0.4 to +6.9)"""
    return f"{100 * difference:+.1f} points ({100 * interval[0]:+.1f} to {100 * interval[1]:+.1f})"
