"""The look that all charts share, and curves from a run's metrics."""

import contextlib
import io
from collections.abc import Callable, Iterator, Sequence

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from tankppo.training.evaluation.statistics import Values
from tankppo.training.runs.metrics import Update

Curve = tuple[list[int], list[float]]

_STYLE = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "tankppo",  # The same data give the same bytes.
    "text.parse_math": False,  # A name with dollar signs stays text.
}
_UNDATED = {"svg": dict.fromkeys(("Creator", "Date", "Format", "Type")), "pdf": {"CreationDate": None}}


@contextlib.contextmanager
def styled() -> Iterator[None]:
    with matplotlib.style.context(_STYLE, after_reset=True):
        yield


def render(figure: Figure, kind: str) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format=kind, dpi=150, metadata=_UNDATED.get(kind))
    return image.getvalue()


def steps_along(axes: Axes) -> None:
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("steps")


def in_percent(axes: Axes) -> None:
    axes.yaxis.set_major_formatter(PercentFormatter(1.0))


def error_bars(values: Sequence[float], intervals: Sequence[Sequence[float]]) -> Values:
    """Intervals in the form that matplotlib takes: the distances below and above."""
    bars: Values = np.abs(np.array(intervals).T - np.array(values))
    return bars


def curve(updates: Sequence[Update], points: int, measure: Callable[[Sequence[Update]], float | None]) -> Curve:
    """`measure` of up to `points` stretches of the run, at the last step of each. It gives None to leave one out."""
    count = min(points, len(updates))
    stretches = [updates[i * len(updates) // count : (i + 1) * len(updates) // count] for i in range(count)]
    measured = [(stretch[-1].steps, value) for stretch in stretches if (value := measure(stretch)) is not None]
    return [steps for steps, _ in measured], [value for _, value in measured]
