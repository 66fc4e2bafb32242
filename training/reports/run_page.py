"""A run's report."""

import math

from tankppo.game.game_types import DUEL, MELEE, trained_for
from tankppo.pages import charts
from tankppo.pages.markup import Cell, name_cell, page, paragraph, share_cell, subheading, table
from tankppo.store.run_folder import BEST, step_label
from tankppo.training.evaluation.milestones import Evaluation
from tankppo.training.evaluation.protocol import MILESTONE_VERSION, protocol_for
from tankppo.training.evaluation.scores import Figures
from tankppo.training.evaluation.wording import with_interval
from tankppo.training.reports import run_charts
from tankppo.training.reports.progress import Progress, rough_steps, rounds_for_a_pair
from tankppo.training.reports.run_history import RunHistory

_PAYOFF_COLUMNS = 12
_FIGURES = "rounds won", "score share"
_METHOD = (
    "Evaluation is on {exam}: {rounds} rounds against {whom}, with mean actions. "
    "Intervals are 95%, from resampling whole games."
)
_CROSS_PLAY = (
    "Snapshots from along the run have played each other, for {rounds} rounds a pair. Their ratings have a mean of "
    "1500, and a lead of 100 stands for a share of 64%. Each numbered column has the row's share against that "
    "snapshot, in percent. Point at a cell for its interval."
)


def run_page(history: RunHistory) -> str:
    game_type = trained_for(history.snapshot.config)
    exam = f"protocol {MILESTONE_VERSION}" if game_type == DUEL else f"the {game_type} exam"
    whom = "the field" if game_type == MELEE else "each opponent"
    method = _METHOD.format(exam=exam, rounds=protocol_for(MILESTONE_VERSION, game_type).rounds, whom=whom)
    with charts.styled():
        rewards = run_charts.reward_components(history.updates)
        settings = ((key, str(value)) for key, value in history.snapshot.config.items())
        sections = {
            "Is it getting better?": _progress(history),
            "Learning curves": run_charts.learning_curves(history) + paragraph(method),
            "Share per opponent": run_charts.shares_by_opponent(history) + _opponents(history),
            "Milestones": _milestones(history),
            "Payoff table": _payoffs(history),
            "PPO diagnostics": run_charts.diagnostics(history.updates),
            "Reward components": rewards or paragraph("This run's metrics do not have them."),
            "Settings": table(("setting", "value"), settings, text_columns=2),
        }
    latest = history.latest
    share = with_interval(latest.score.share, latest.score.share_interval)
    summary = f"After {latest.steps:,} steps, its mean score share on {exam} is {share}."
    return page(f"Run {history.run}", summary, sections.items())


def _progress(history: RunHistory) -> str:
    if isinstance(progress := history.progress, str):
        return paragraph(progress)
    return subheading(progress.answer()) + run_charts.rating_curve(progress) + _cross_play(progress)


def _cross_play(progress: Progress) -> str:
    places, rows = range(len(progress.stages)), list[list[str | Cell]]()
    for at, (stage, rating) in enumerate(zip(progress.stages, progress.ratings, strict=True)):
        shares = (_share(progress.figures.get((at, other))) for other in places)
        rows.append([str(at + 1), name_cell(stage.name), rough_steps(stage.steps), f"{rating:.0f}", *shares])
    about = _CROSS_PLAY.format(rounds=rounds_for_a_pair(trained_for(progress.stages[-1].snapshot.config)))
    header = "", "weights", "steps", "rating", *(str(at + 1) for at in places)
    return table(header, rows, text_columns=2) + paragraph(about)


def _share(figures: Figures | None) -> Cell:
    return share_cell(figures.share, with_interval(figures.share, figures.share_interval)) if figures else Cell("")


def _cells(figures: Figures) -> list[str]:
    return [
        with_interval(figures.win_rate, figures.win_rate_interval),
        with_interval(figures.share, figures.share_interval),
    ]


def _opponents(history: RunHistory) -> str:
    rows = [[name, *_cells(figures)] for name, figures in history.latest.score.opponents.items()]
    return table((f"{history.run} against", *_FIGURES), rows)


def _milestones(history: RunHistory) -> str:
    rows = [(each.steps, [_names(history, each), *_cells(each.score), each.digest]) for each in history.evaluations]
    for steps in set(history.kept) - {entry.steps for entry in history.evaluations}:
        rows.append((steps, [f"{history.run}@{step_label(steps)}", "not evaluated", "", ""]))
    cells = [(f"{steps:,}", *rest) for steps, rest in sorted(rows)]
    return table(("steps", "weights", *_FIGURES, "digest"), cells, text_columns=2)


def _payoffs(history: RunHistory) -> str:
    updates = [update for update in history.updates if update.payoffs]
    if not updates:
        return "<p>No snapshot has joined this run's league yet.</p>"
    shown = updates[:: -math.ceil(len(updates) / _PAYOFF_COLUMNS)][::-1]
    names = dict.fromkeys(name for update in shown for name in update.payoffs)
    rows = [[name, *(f"{u.payoffs[name]:.0%}" if name in u.payoffs else "" for u in shown)] for name in names]
    about = "<p>The learner's share of the score in training, while it explores, against each member of its league.</p>"
    return about + table(("against", *(rough_steps(update.steps) for update in shown)), rows)


def _names(history: RunHistory, entry: Evaluation) -> str:
    names = {
        f"{history.run}@{entry.milestone}": entry.milestone and entry.steps in history.kept,
        history.run: entry is history.latest,
        f"{history.run}@{BEST}": entry is history.best,
    }
    return " = ".join(name for name, applies in names.items() if applies) or "not kept"
