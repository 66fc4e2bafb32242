"""A bot's report: its share over time against each opponent."""

import math
from collections.abc import Callable, Sequence

from matplotlib.figure import Figure

from tankppo.pages import charts
from tankppo.pages.charts import chart
from tankppo.pages.markup import page, paragraph, table
from tankppo.store.game_history import Game
from tankppo.training.reports.bot_history import (
    COLUMNS,
    FEWEST_GAMES_TO_COMPARE,
    HOW_TO_LEARN_SHARES,
    BotHistory,
    Series,
    share_of,
)

_MAX_CHARTS = 20
_MAX_DOTS = 300
_MAX_MARKS = 40
_FEWEST_GAMES_TO_AVERAGE = 3
_METHOD = (
    "To show whether learning helps, the later half of the games against an opponent is compared with the earlier "
    f"half. Only games since the weights were last replaced count, and it takes {FEWEST_GAMES_TO_COMPARE}. "
    "Intervals are 95%. Bear in mind that the opponent may have changed too."
)

_Measure = Callable[[Sequence[Game]], float | None]


def bot_page(history: BotHistory) -> str:
    games = [game for series in history.series for game in series.games]
    summary = f"Games: {len(games):,}, {_period(games)}."
    if history.uncounted:
        summary += f" Left out, as cut short or spoilt by a failing opponent: {history.uncounted:,}."
    notes = [_METHOD, *([HOW_TO_LEARN_SHARES] if history.lacks_shares else [])]
    charted = [series for series in history.series if len(series.games) > 1]
    if len(charted) > _MAX_CHARTS:
        notes.append(f"Only the {_MAX_CHARTS} most played opponents have a chart.")
    overview = table(COLUMNS, (series.cells() for series in history.series)) + "".join(map(paragraph, notes))
    with charts.styled():
        sections = [(f"Against {series.name}", _section(series)) for series in charted[:_MAX_CHARTS]]
    return page(f"Bot {history.bot}", summary, [("Opponents", overview), *sections])


def _period(games: Sequence[Game]) -> str:
    first, last = min(game.date for game in games)[:10], max(game.date for game in games)[:10]
    return f"on {first}" if first == last else f"from {first} to {last}"


def _section(series: Series) -> str:
    whose = "its weights for this opponent" if series.games[-1].separate else "its general weights"
    about = f"Played {_period(series.games)}, most recently with {whose}."
    if series.restarts:
        about += f" The weights were last replaced before game {series.restarts[-1] + 1:,}."
    return paragraph(about) + chart(_over_time(series))


def _win_rate(games: Sequence[Game]) -> float:
    return sum(game.rounds_won for game in games) / sum(game.rounds for game in games)


def _over_time(series: Series) -> Figure:
    """The share, or the rounds won if no game has one."""
    figure, games = Figure((charts.WIDTH, 2.6)), series.games
    axes, measure = figure.subplots(), share_of if series.share else _win_rate
    per_dot = math.ceil(len(games) / _MAX_DOTS)
    label = "each game" if per_dot == 1 else f"each {per_dot} games"
    axes.plot(*_points(games, measure, per_dot), "o", color="C0", alpha=0.45, markersize=4, label=label, clip_on=False)
    window = max(_FEWEST_GAMES_TO_AVERAGE, len(games) // 10)
    stretches = [range(a, b) for a, b in zip([0, *series.restarts], [*series.restarts, len(games)], strict=True)]
    for index, stretch in enumerate(stretch for stretch in stretches if len(stretch) > window):
        ends = stretch[window - 1 :: per_dot]
        means = [_or_nan(measure(games[end + 1 - window : end + 1])) for end in ends]
        label = "" if index else f"the last {window} together"
        axes.plot([end + 1 for end in ends], means, color="C0", linewidth=1.8, label=label, clip_on=False)
    for index, restart in enumerate(series.restarts[-_MAX_MARKS:]):
        axes.axvline(
            restart + 0.5, color="C1", linestyle="--", linewidth=1.0, label="" if index else "weights replaced"
        )
    axes.set_ylabel("score share" if series.share else "rounds won")
    low, high = axes.get_ylim()
    axes.set_ylim(max(0.0, low - 0.05), min(1.0, high + 0.05))
    charts.count_along(axes, "game", len(games))
    charts.in_percent(axes)
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def _points(games: Sequence[Game], measure: _Measure, size: int) -> tuple[list[int], list[float]]:
    starts = range(0, len(games), size)
    return [min(at + size, len(games)) for at in starts], [_or_nan(measure(games[at : at + size])) for at in starts]


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value
