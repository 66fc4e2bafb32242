"""The charts of a run's report. Call them inside `charts.styled`."""

import functools
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tankppo.training.reports import charts
from tankppo.training.reports.run_history import RunHistory
from tankppo.training.runs.metrics import Update, share_in

_WIDTH = 10.0
_POINTS = 200
_SHARE_POINTS = 50  # A stretch must hold many rounds.

Measure = Callable[[str, Sequence[Update]], float | None]


def learning_curves(history: RunHistory) -> Figure:
    figure = Figure((_WIDTH, 3.6))
    training, evaluation = figure.subplots(1, 2, sharex=True)
    opponents = _keys(update.results for update in history.updates)
    _draw_lines(training, history.updates, opponents, share_in, _SHARE_POINTS)
    training.set(title="Score share in training, with exploration", ylim=(-0.02, 1.02))
    steps, scores = [entry.steps for entry in history.evaluations], [entry.score for entry in history.evaluations]
    shares = [score.share for score in scores]
    bars = charts.error_bars(shares, [score.share_interval for score in scores])
    evaluation.errorbar(steps, shares, bars, fmt="o-", color="black", capsize=3, markersize=4, linewidth=1.0)
    if best := history.best:
        evaluation.plot(best.steps, best.score.share, "*", color="C1", markersize=14, zorder=3, label="best")
        evaluation.legend()
    evaluation.set_title("Mean score share in evaluation")
    charts.steps_along(evaluation)
    charts.in_percent(training)
    charts.in_percent(evaluation)
    return figure


def shares_by_opponent(history: RunHistory) -> Figure:
    figure = Figure((_WIDTH, 2.8))
    axes, shown = figure.subplots(), {history.run: history.latest}
    if history.best and history.best.digest != history.latest.digest:
        shown[f"{history.run}@best"] = history.best
    names, width, bars = list(history.latest.score.opponents), 0.7 / len(shown), []
    for index, entry in enumerate(shown.values()):
        figures = [entry.score.opponents[name] for name in names]
        shares, places = [each.share for each in figures], np.arange(len(names)) + (index + 0.5) * width - 0.35
        errors = charts.error_bars(shares, [each.share_interval for each in figures])
        bars.append(axes.bar(places, shares, width, yerr=errors, capsize=3)[0])
    axes.set_xticks(range(len(names)), names)
    axes.set_ylim(0.0, 1.02)
    axes.grid(axis="x", visible=False)
    figure.legend(bars, list(shown), loc="outside upper right", ncols=2)
    charts.in_percent(axes)
    return figure


def diagnostics(updates: Sequence[Update]) -> Figure:
    figure = _panels(updates, lambda update: update.report)
    for axes in figure.axes:
        axes.set_title(axes.get_title("left").replace("approx_kl", "approximate KL").replace("_", " "))
    return figure


def reward_components(updates: Sequence[Update]) -> Figure | None:
    """None for a run from before they were logged. Each has its own scale, or the small ones would lie flat."""
    if not any(update.rewards for update in updates):
        return None
    figure = _panels(updates, lambda update: update.rewards)
    figure.supylabel("mean reward per step", fontsize="medium")
    return figure


def _panels(updates: Sequence[Update], table_of: Callable[[Update], dict[str, float]]) -> Figure:
    """One for each key."""
    names = _keys(map(table_of, updates))
    rows = max(1, -(-len(names) // 4))
    figure = Figure((_WIDTH, 2.2 * rows))
    for index, name in enumerate(names):
        axes = figure.add_subplot(rows, 4, index + 1)
        _draw_lines(axes, updates, [name], lambda key, part: _mean(map(table_of, part), key), _POINTS)
        axes.set_title(name)
    return figure


def _draw_lines(axes: Axes, updates: Sequence[Update], names: list[str], measure: Measure, points: int) -> None:
    colours, lines = matplotlib.color_sequences["tab10" if len(names) <= 10 else "tab20"], []
    for index, name in enumerate(names):
        steps, values = charts.curve(updates, points, functools.partial(measure, name))
        marker = "." if len(steps) < 10 else ""
        lines += axes.plot(steps, values, color=colours[index % len(colours)], linewidth=1.2, marker=marker)
    if len(names) > 1:
        axes.legend(lines, names, loc="upper left", bbox_to_anchor=(1.0, 1.0), fontsize=9)
    charts.steps_along(axes)


def _keys(tables: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(key for table in tables for key in table))


def _mean(tables: Iterable[dict[str, float]], key: str) -> float | None:
    values = [table[key] for table in tables if key in table]
    return fmean(values) if values else None
