"""The charts of an analysis, as markup. Call them inside `charts.styled`."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tankppo.match.analysis.aim import BAND, FACTORS, by_distance, histogram
from tankppo.match.analysis.analysis import Analysis, Totals
from tankppo.match.analysis.figures import SOURCES, Counts, Score
from tankppo.match.analysis.tables import costs_shown
from tankppo.match.analysis.waves import Shots
from tankppo.pages import charts

MAX_CHARTED = 12
"""Bots, or sides."""
FEWEST_SHOTS_IN_BAND = 5

_MAX_STRETCHES = 75
_MOST_RANDOM_LINES = 4
_MOST_COLUMNS = 4
_NAME_CHARS, _NARROW_NAME_CHARS = 21, 15
_SOURCE_COLOURS = dict(zip(SOURCES, ("#1f77b4", "#aec7e8", "#d95f02", "#ffbb78", "#2ca02c", "#98df8a"), strict=True))
_FIRED, _DODGED, _POOLED = "#f0a35e", "#1f4e9c", "#111827"


class Stretches:
    """The rounds one by one, or several to a point if there are many. They are numbered on through the games."""

    def __init__(self, analysis: Analysis) -> None:
        self._count = len(analysis.rounds)
        self.size = math.ceil(self._count / _MAX_STRETCHES)
        starts = range(0, self._count, self.size)
        self.totals = [Totals.of(analysis.rounds[start : start + self.size]) for start in starts]
        self.edges = np.array([*starts, self._count]) + 0.5
        self.middles = (self.edges[1:] + self.edges[:-1]) / 2.0
        self._noun = "round" if len(analysis.replays) == 1 else "round, through all games"

    def along(self, axes: Axes) -> None:
        charts.count_along(axes, self._noun + (f", {self.size} at a time" if self.size > 1 else ""), self._count)


def score_by_round(analysis: Analysis, stretches: Stretches) -> str:
    sides = list(analysis.totals.scores)[:MAX_CHARTED]
    figure, panels = _grid(len(sides), 2.6 if len(sides) <= 2 else 1.9)
    # Every other step is a gap, so that one patch draws all the bars of a source.
    edges = np.stack([stretches.edges[:-1] + 0.08 * stretches.size, stretches.edges[1:] - 0.08], axis=1).ravel()
    for side, axes in zip(sides, panels, strict=True):
        below = np.zeros(len(stretches.totals))
        for source, colour in _SOURCE_COLOURS.items():
            points = [getattr(each.scores.get(side, Score()), source) for each in stretches.totals]
            above = below + np.array(points) / np.diff(stretches.edges)
            tops, bottoms = (np.stack([each, 0.0 * each], axis=1).ravel()[:-1] for each in (above, below))
            axes.stairs(tops, edges, baseline=bottoms, fill=True, color=colour, linewidth=0)
            below = above
        axes.set_title(charts.label(side, _NAME_CHARS if len(sides) <= 3 else _NARROW_NAME_CHARS))
        axes.grid(axis="x", visible=False)
        stretches.along(axes)
    panels[0].set_ylim(0.0, None)
    figure.supylabel("score a round", fontsize="medium")
    return charts.chart(figure, {SOURCES[source]: colour for source, colour in _SOURCE_COLOURS.items()})


def shots(analysis: Analysis, stretches: Stretches) -> str:
    """With many bots, one line stands for a random gun in the place of them all."""
    figure, colours = Figure((charts.WIDTH, 6.6)), charts.colours_of(analysis.bots[:MAX_CHARTED])
    panels, pools = figure.subplots(3, 2, sharex="col").T, len(colours) > _MOST_RANDOM_LINES
    for bot, colour in colours.items():
        rounds = {
            at: each.counts.get(bot, Counts()) for at, each in zip(stretches.middles, stretches.totals, strict=True)
        }
        for column, counts in zip(panels, (rounds, _bands(analysis.shots_by(bot))), strict=True):
            for axes, measure in zip(column, ("hit_rate", "mean_power", "shots"), strict=True):
                _draw(axes, counts, measure, colour)
            if not pools:
                _draw(column[0], counts, "random_hit_rate", colour, dashed=True)
    if pools:
        everyone = (Counts.total(each.counts.values()) for each in stretches.totals)
        _draw(
            panels[0, 0], dict(zip(stretches.middles, everyone, strict=True)), "random_hit_rate", _POOLED, dashed=True
        )
        _draw(panels[1, 0], _bands(analysis.shots), "random_hit_rate", _POOLED, dashed=True)
    for column, by in zip(panels, ("round", "distance"), strict=True):
        for axes, title in zip(column, ("Hit rate", "Mean power", "Shots"), strict=True):
            axes.set_title(f"{title} by {by}" + ("; a random gun's is dashed" if axes is column[0] else ""))
            axes.set_ylim(0.0, 3.15 if axes is column[1] else None)
        charts.in_percent(column[0])
    stretches.along(panels[0, -1])
    panels[1, -1].set(xlabel="distance to the target", xlim=(0.0, None))
    return charts.chart(figure, colours)


def _bands(fired: Shots) -> dict[float, Counts]:
    return {
        start + BAND / 2.0: counts
        for start, counts in by_distance(fired).items()
        if counts.shots >= FEWEST_SHOTS_IN_BAND
    }


def _draw(axes: Axes, counts: Mapping[float, Counts], measure: str, colour: str, dashed: bool = False) -> None:
    values = np.array([getattr(each, measure) for each in counts.values()], np.float64)  # None becomes a gap.
    axes.plot(
        list(counts),
        values,
        "_--" if dashed else "o-",
        color=colour,
        linewidth=1.1,
        markersize=3,
        clip_on=False,
        in_layout=False,
    )


def energy(analysis: Analysis) -> str:
    bots, costs, totals = analysis.bots[:MAX_CHARTED], costs_shown(analysis), analysis.totals
    figure, colours = Figure((charts.WIDTH, 0.7 + 0.32 * len(bots))), charts.colours_of(costs.values())
    axes, before = figure.subplots(), np.zeros(len(bots))
    for cost, words in costs.items():
        lost = np.array([getattr(totals.energy[bot], cost) / totals.counts[bot].rounds for bot in bots]).clip(0.0)
        axes.barh(range(len(bots)), lost, 0.7, before, color=colours[words])
        before = before + lost
    axes.set_yticks(range(len(bots)), [charts.label(bot, _NAME_CHARS) for bot in bots])
    axes.set(xlabel="energy lost a round", xlim=(0.0, max(1.0, 1.03 * before.max())))
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    return charts.chart(figure, colours)


def guess_factors(analysis: Analysis) -> str:
    """In a duel one bot's shots are the shots at the other, so two panels show it all."""
    shown: list[tuple[str, Shots]] = []
    for bot in analysis.bots[:MAX_CHARTED]:
        name = charts.label(bot, _NAME_CHARS if len(analysis.bots) == 2 else _NARROW_NAME_CHARS)
        if len(analysis.bots) == 2:
            (other,) = set(analysis.bots) - {bot}
            shown.append((f"{name} fires, {charts.label(other, _NAME_CHARS)} dodges", analysis.shots_by(bot)))
        else:
            shown += [(f"{name} fires", analysis.shots_by(bot)), (f"{name} dodges", analysis.shots_at(bot))]
    figure, panels = _grid(len(shown), 2.6 if len(shown) == 2 else 1.7, share_y=False)
    edges = np.linspace(-1.05, 1.05, len(FACTORS) + 1)
    for (title, part), axes in zip(shown, panels, strict=True):
        fired, dodged = (each / max(1, each.sum()) for each in map(histogram, (part["fired_at"], part["dodged_to"])))
        axes.stairs(fired, edges, fill=True, color=_FIRED, linewidth=0)
        axes.stairs(dodged, edges, color=_DODGED, linewidth=1.5)
        if not fired.any():
            axes.text(0.5, 0.5, "no shots", ha="center", transform=axes.transAxes)
        axes.set(title=title, xticks=(-1, 0, 1), ylim=(0.0, 1.05 * max(fired.max(), dodged.max()) or 1.0))
        axes.locator_params(axis="y", nbins=3)
        charts.in_percent(axes)
    figure.supxlabel("guess factor", fontsize="medium")
    return charts.chart(figure, {"fired at": _FIRED, "dodged to": _DODGED})


def _grid(count: int, height: float, share_y: bool = True) -> tuple[Figure, Sequence[Axes]]:
    columns = min(count, _MOST_COLUMNS)
    rows, panels = math.ceil(count / columns), list[Axes]()
    figure = Figure((charts.WIDTH, height * rows))
    for place in range(count):
        panels.append(figure.add_subplot(rows, columns, place + 1, sharey=panels[0] if share_y and panels else None))
    return figure, panels
