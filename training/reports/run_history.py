"""All that a run's report shows. Gathering it changes nothing on disk."""

import logging
from dataclasses import dataclass

from tankppo.bot.plugins.marks import PLAYING
from tankppo.bot.plugins.registry import require
from tankppo.errors import UserError
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import Store, load_playable
from tankppo.store.run_folder import RunFolder, step_label
from tankppo.training.evaluation.milestones import (
    Evaluation,
    entry_for,
    evaluation_of,
    read_evaluations,
    still_to_evaluate,
)
from tankppo.training.reports.progress import Progress, Stage, choose_stages, cross_play
from tankppo.training.runs.metrics import Update, read_metrics
from tankppo.training.workers.local import Workers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunHistory:
    run: str
    snapshot: Snapshot
    updates: list[Update]
    evaluations: list[Evaluation]  # In order of steps.
    kept: list[int]  # The steps of the milestones on disk.
    latest: Evaluation
    best: Evaluation | None  # Of RUN@best.
    progress: Progress | str  # Or why it cannot be measured.

    def answer(self) -> str:
        """To the question whether it is getting better."""
        return self.progress if isinstance(self.progress, str) else self.progress.answer()


def gather_history(store: Store, run: str, workers: Workers) -> RunHistory:
    runs = store.run_names()
    if run not in runs:
        choices = f"the runs are {', '.join(runs[:40])}" if runs else "`tankppo train` makes one"
        raise UserError(f"there is no run {run!r}; {choices}")
    folder = RunFolder(store, run)
    snapshot, kept = load_playable(folder.snapshot), folder.milestones()
    updates, evaluations = read_metrics(folder.path), read_evaluations(folder.path)
    last_step = updates[-1].steps if updates else snapshot.model.steps

    def evaluated(steps: int, milestone: str | None, weights: Snapshot) -> Evaluation:
        if not (known := entry_for(weights, evaluations)):
            require(weights, PLAYING, f"the run {run!r}")
            evaluations.append(evaluation_of(steps, milestone, weights, workers))
        return known or evaluations[-1]

    for steps in still_to_evaluate(kept, evaluations):
        evaluated(steps, step_label(steps), load_playable(kept[steps]))
    latest, best = evaluated(last_step, None, snapshot), None
    if folder.best.exists():
        weights = load_playable(folder.best)
        best = evaluated(max(0, last_step - snapshot.model.steps + weights.model.steps), None, weights)
    evaluations.sort(key=lambda entry: entry.steps)
    progress = _progress(choose_stages(store, folder, Stage(run, last_step, snapshot)), workers)
    return RunHistory(run, snapshot, updates, evaluations, list(kept), latest, best, progress)


def _progress(stages: list[Stage], workers: Workers) -> Progress | str:
    if len(stages) < 2:
        return "There is no trend yet, since the run has no earlier weights to compare with. Train it further."
    try:
        for stage in stages:
            require(stage.snapshot, PLAYING, "the run")
    except UserError as error:
        return f"There is no trend without playing, and {error}"
    log.info("Playing %d of the run's snapshots against each other.", len(stages))
    return cross_play(stages, workers)
