"""A run's report: one HTML page, with no scripts and no outside requests."""

import math
import re
from collections.abc import Iterable, Sequence
from html import escape

from matplotlib.figure import Figure

from tankppo.store.run_folder import BEST, step_label
from tankppo.training.evaluation.milestones import Evaluation
from tankppo.training.evaluation.protocol import MILESTONE_VERSION, PROTOCOLS
from tankppo.training.evaluation.scores import Figures
from tankppo.training.evaluation.wording import with_interval
from tankppo.training.reports import charts, run_charts
from tankppo.training.reports.run_history import RunHistory

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #111827; background: white; }
main { max-width: 1000px; margin: 0 auto; padding: 8px 16px 48px; overflow-wrap: anywhere; }
h2 { margin: 36px 0 8px; font-size: 19px; }
p { color: #4b5563; }
svg { width: 100%; min-width: 640px; height: auto; }
figure { margin: 12px 0; overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 24px 3px 0; border-bottom: 1px solid #e5e7eb; text-align: left; white-space: nowrap; }
</style>"""
_PAYOFF_COLUMNS = 12
_FIGURES = "rounds won", "score share"
_METHOD = (
    f"Evaluation is on protocol {MILESTONE_VERSION}: {PROTOCOLS[MILESTONE_VERSION].rounds} rounds against each "
    "opponent, with mean actions. Intervals are 95%, from resampling whole games."
)


def run_page(history: RunHistory) -> str:
    with charts.styled():
        rewards = run_charts.reward_components(history.updates)
        sections = {
            "Learning curves": _chart(run_charts.learning_curves(history)),
            "Share per opponent": _chart(run_charts.shares_by_opponent(history)) + _opponents(history),
            "Milestones": _milestones(history),
            "Payoff table": _payoffs(history),
            "PPO diagnostics": _chart(run_charts.diagnostics(history.updates)),
            "Reward components": _chart(rewards) if rewards else "<p>This run's metrics do not have them.</p>",
            "Settings": _table(("setting", "value"), history.snapshot.config.items()),
        }
    name, latest = escape(history.run), history.latest
    share = with_interval(latest.score.share, latest.score.share_interval)
    summary = f"After {latest.steps:,} steps, its mean score share is {share}."
    body = [f"<section><h2>{title}</h2>\n{content}</section>" for title, content in sections.items()]
    top = [_HEAD, f"<title>{name} - tankppo</title>", f"<main><h1>Run {name}</h1>", f"<p>{summary} {_METHOD}</p>"]
    return "\n".join([*top, *body, "</main></html>\n"])


def _chart(figure: Figure) -> str:
    svg = charts.render(figure, "svg").decode()
    inline = re.sub(r' xmlns(:\w+)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)
    return f"<figure>{inline}</figure>"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return "\n".join(["<figure><table>", line(header, "th"), *(line(row, "td") for row in rows), "</table></figure>"])


def _cells(figures: Figures) -> list[str]:
    return [
        with_interval(figures.win_rate, figures.win_rate_interval),
        with_interval(figures.share, figures.share_interval),
    ]


def _opponents(history: RunHistory) -> str:
    rows = [[name, *_cells(figures)] for name, figures in history.latest.score.opponents.items()]
    return _table((f"{history.run} against", *_FIGURES), rows)


def _milestones(history: RunHistory) -> str:
    rows = [(entry.steps, _names(history, entry), *_cells(entry.score), entry.digest) for entry in history.evaluations]
    for steps in set(history.kept) - {entry.steps for entry in history.evaluations}:
        rows.append((steps, f"{history.run}@{step_label(steps)}", "not evaluated", "", ""))
    return _table(("steps", "weights", *_FIGURES, "digest"), [(f"{steps:,}", *rest) for steps, *rest in sorted(rows)])


def _payoffs(history: RunHistory) -> str:
    updates = [update for update in history.updates if update.payoffs]
    if not updates:
        return "<p>No snapshot has joined this run's league yet.</p>"
    shown = updates[:: -math.ceil(len(updates) / _PAYOFF_COLUMNS)][::-1]
    names = dict.fromkeys(name for update in shown for name in update.payoffs)
    rows = [[name, *(f"{u.payoffs[name]:.0%}" if name in u.payoffs else "" for u in shown)] for name in names]
    about = "<p>The learner's share of the score in training, while it explores, against each member of its league.</p>"
    return about + _table(("against", *(f"{update.steps / 1e6:.3g}M" for update in shown)), rows)


def _names(history: RunHistory, entry: Evaluation) -> str:
    names = {
        f"{history.run}@{entry.milestone}": entry.milestone and entry.steps in history.kept,
        history.run: entry is history.latest,
        f"{history.run}@{BEST}": entry is history.best,
    }
    return " = ".join(name for name, applies in names.items() if applies) or "not kept"
