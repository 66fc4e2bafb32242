"""Curves from a run's metrics."""

from collections.abc import Callable, Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from tankppo.training.runs.metrics import Update

Curve = tuple[list[int], list[float]]

_MOST_MARKED_POINTS = 12


def curve(updates: Sequence[Update], points: int, measure: Callable[[Sequence[Update]], float | None]) -> Curve:
    """`measure` of up to `points` stretches of the run, at the last step of each.

    A stretch of which it gives None is joined to the next, so a short run gets fewer points rather than none.
    """
    count, start, steps, values = min(points, len(updates)), 0, [], []
    for end in (number * len(updates) // count for number in range(1, count + 1)):
        if (value := measure(updates[start:end])) is not None:
            start = end
            steps.append(updates[end - 1].steps)
            values.append(value)
    return steps, values


def draw_curve(axes: Axes, points: Curve, colour: str, alpha: float = 1.0) -> None:
    """A few points are marked, since one alone makes no line."""
    marker = "o" if len(points[0]) <= _MOST_MARKED_POINTS else ""
    axes.plot(*points, color=colour, alpha=alpha, linewidth=1.2, marker=marker, markersize=3.5)


def steps_along(axes: Axes) -> None:
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("steps")
