"""The charts of a run's report, as markup. Call them inside `charts.styled`."""

import functools
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from tankppo.pages import charts
from tankppo.training.reports.curves import curve, draw_curve, steps_along
from tankppo.training.reports.progress import Progress
from tankppo.training.reports.run_history import RunHistory
from tankppo.training.runs.metrics import Update, share_in

_POINTS = 200
_SHARE_POINTS = 50  # A stretch must hold many rounds.
_MARGIN = 0.03  # So that a lone interval does not fill its chart.

_Table = Callable[[Update], dict[str, float]]


def rating_curve(progress: Progress) -> str:
    figure = Figure((charts.WIDTH, 2.8))
    axes, bars = figure.subplots(), charts.error_bars(progress.ratings, progress.rating_intervals)
    axes.errorbar([stage.steps for stage in progress.stages], progress.ratings, bars, fmt="o-", capsize=3)
    axes.set_ylabel("rating")
    steps_along(axes)
    return charts.chart(figure)


def learning_curves(history: RunHistory) -> str:
    figure = Figure((charts.WIDTH, 3.6))
    training, evaluation = figure.subplots(1, 2, sharex=True)
    opponents = _keys(update.results for update in history.updates)
    curves = {name: curve(history.updates, _SHARE_POINTS, functools.partial(share_in, name)) for name in opponents}
    colours = charts.colours_of(name for name, (steps, _) in curves.items() if steps)
    for name, colour in colours.items():
        draw_curve(training, curves[name], colour)
    if not colours:
        training.text(0.5, 0.5, "The metrics have no finished round.", ha="center", transform=training.transAxes)
    training.set(title="Score share in training, with exploration", ylim=(-0.02, 1.02))
    steps, scores = [entry.steps for entry in history.evaluations], [entry.score for entry in history.evaluations]
    shares = [score.share for score in scores]
    bars = charts.error_bars(shares, [score.share_interval for score in scores])
    evaluation.errorbar(steps, shares, bars, fmt="o-", color="black", capsize=3, markersize=4, linewidth=1.0)
    if best := history.best:
        evaluation.plot(best.steps, best.score.share, "*", color="C1", markersize=14, zorder=3)
    low, high = evaluation.get_ylim()
    evaluation.set_ylim(max(0.0, low - _MARGIN), min(1.0, high + _MARGIN))
    evaluation.set_title("Mean score share in evaluation" + ("; the star is the best" if best else ""))
    for axes in (training, evaluation):
        steps_along(axes)
        charts.in_percent(axes)
    return charts.chart(figure, colours)


def shares_by_opponent(history: RunHistory) -> str:
    figure = Figure((charts.WIDTH, 2.6))
    axes, shown = figure.subplots(), {history.run: history.latest}
    if history.best and history.best.digest != history.latest.digest:
        shown[f"{history.run}@best"] = history.best
    names, width, colours = list(history.latest.score.opponents), 0.7 / len(shown), charts.colours_of(shown)
    for index, (label, entry) in enumerate(shown.items()):
        figures = [entry.score.opponents[name] for name in names]
        shares, places = [each.share for each in figures], np.arange(len(names)) + (index + 0.5) * width - 0.35
        errors = charts.error_bars(shares, [each.share_interval for each in figures])
        axes.bar(places, shares, width, yerr=errors, capsize=3, color=colours[label])
    axes.set_xticks(range(len(names)), names)
    axes.set_ylim(0.0, 1.02)
    axes.grid(axis="x", visible=False)
    charts.in_percent(axes)
    return charts.chart(figure, colours)


def diagnostics(updates: Sequence[Update]) -> str:
    figure = _panels(updates, lambda update: update.report)
    for axes in figure.axes:
        axes.set_title(axes.get_title("left").replace("approx_kl", "approximate KL").replace("_", " "))
    return charts.chart(figure)


def reward_components(updates: Sequence[Update]) -> str | None:
    """None for a run from before they were logged. Each has its own scale, or the small ones would lie flat."""
    if not any(update.rewards for update in updates):
        return None
    figure = _panels(updates, lambda update: update.rewards)
    figure.supylabel("mean reward per step", fontsize="medium")
    return charts.chart(figure)


def _panels(updates: Sequence[Update], table_of: _Table) -> Figure:
    """One for each key."""
    names = _keys(map(table_of, updates))
    rows = max(1, -(-len(names) // 4))
    figure = Figure((charts.WIDTH, 2.2 * rows))
    for index, name in enumerate(names):
        axes = figure.add_subplot(rows, 4, index + 1)
        draw_curve(axes, curve(updates, _POINTS, functools.partial(_mean, table_of, name)), "C0")
        axes.set_title(charts.label(name, 24))
        steps_along(axes)
    return figure


def _keys(tables: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(key for table in tables for key in table))


def _mean(table_of: _Table, key: str, updates: Sequence[Update]) -> float | None:
    values = [table[key] for table in map(table_of, updates) if key in table]
    return fmean(values) if values else None
