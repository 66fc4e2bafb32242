"""A run's report."""

import math

from tankppo.store.run_folder import BEST, step_label
from tankppo.training.evaluation.milestones import Evaluation
from tankppo.training.evaluation.protocol import MILESTONE_VERSION, PROTOCOLS
from tankppo.training.evaluation.scores import Figures
from tankppo.training.evaluation.wording import with_interval
from tankppo.training.reports import charts, run_charts
from tankppo.training.reports.page import chart, page, table
from tankppo.training.reports.run_history import RunHistory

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
            "Learning curves": chart(run_charts.learning_curves(history)),
            "Share per opponent": chart(run_charts.shares_by_opponent(history)) + _opponents(history),
            "Milestones": _milestones(history),
            "Payoff table": _payoffs(history),
            "PPO diagnostics": chart(run_charts.diagnostics(history.updates)),
            "Reward components": chart(rewards) if rewards else "<p>This run's metrics do not have them.</p>",
            "Settings": table(("setting", "value"), history.snapshot.config.items()),
        }
    latest = history.latest
    share = with_interval(latest.score.share, latest.score.share_interval)
    summary = f"After {latest.steps:,} steps, its mean score share is {share}."
    return page("Run", history.run, f"{summary} {_METHOD}", sections.items())


def _cells(figures: Figures) -> list[str]:
    return [
        with_interval(figures.win_rate, figures.win_rate_interval),
        with_interval(figures.share, figures.share_interval),
    ]


def _opponents(history: RunHistory) -> str:
    rows = [[name, *_cells(figures)] for name, figures in history.latest.score.opponents.items()]
    return table((f"{history.run} against", *_FIGURES), rows)


def _milestones(history: RunHistory) -> str:
    rows = [(entry.steps, _names(history, entry), *_cells(entry.score), entry.digest) for entry in history.evaluations]
    for steps in set(history.kept) - {entry.steps for entry in history.evaluations}:
        rows.append((steps, f"{history.run}@{step_label(steps)}", "not evaluated", "", ""))
    return table(("steps", "weights", *_FIGURES, "digest"), [(f"{steps:,}", *rest) for steps, *rest in sorted(rows)])


def _payoffs(history: RunHistory) -> str:
    updates = [update for update in history.updates if update.payoffs]
    if not updates:
        return "<p>No snapshot has joined this run's league yet.</p>"
    shown = updates[:: -math.ceil(len(updates) / _PAYOFF_COLUMNS)][::-1]
    names = dict.fromkeys(name for update in shown for name in update.payoffs)
    rows = [[name, *(f"{u.payoffs[name]:.0%}" if name in u.payoffs else "" for u in shown)] for name in names]
    about = "<p>The learner's share of the score in training, while it explores, against each member of its league.</p>"
    return about + table(("against", *(f"{update.steps / 1e6:.3g}M" for update in shown)), rows)


def _names(history: RunHistory, entry: Evaluation) -> str:
    names = {
        f"{history.run}@{entry.milestone}": entry.milestone and entry.steps in history.kept,
        history.run: entry is history.latest,
        f"{history.run}@{BEST}": entry is history.best,
    }
    return " = ".join(name for name, applies in names.items() if applies) or "not kept"
