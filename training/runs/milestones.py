"""The snapshots that a run keeps along the way, their evaluations, and the best of them: RUN@best."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from tankppo.compiled.threads import ThreadPool
from tankppo.errors import UserError
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import Store, load_playable
from tankppo.store.snapshot_file import write_snapshot
from tankppo.training.evaluation.examine import examine
from tankppo.training.evaluation.games import Exam
from tankppo.training.evaluation.scores import Score, score_of
from tankppo.training.evaluation.wording import with_interval
from tankppo.training.runs.retention import STEP_UNITS, milestones_in
from tankppo.training.state_file import read_state, write_state
from tankppo.training.workers.local import LocalWorkers, Workers

log = logging.getLogger(__name__)

BEST = "best"
SPACING = 10_000_000
"""One milestone is evaluated in each stretch of this many steps, which bounds the cost however many are kept."""
ENOUGH_EVALUATIONS = 8
"""A run that ends with fewer evaluations than this has more of its milestones evaluated."""
MAX_EVALUATIONS = 1000
"""Past this many, every other one is forgotten, but for the best."""


class Evaluation(msgspec.Struct):
    steps: int  # The run's.
    milestone: str | None  # None for the snapshot at the end of a call.
    digest: str
    score: Score


class Evaluations(msgspec.Struct):
    format_version: Literal[1] = 1
    exam: dict[str, object] = {}
    entries: list[Evaluation] = []


class Milestones:
    def __init__(self, store: Store, run: str, pool: ThreadPool) -> None:
        self._store, self._run, self._workers = store, run, LocalWorkers(pool.size)
        self._best_path = store.run_snapshot(run, BEST)
        self._entries: list[Evaluation] = []
        self._best_share: float | None = None

    def begin(self, steps: int) -> None:
        """Training starts or resumes at `steps`."""
        self._entries = read_evaluations(self._store.run_folder(self._run))

    def keep(self, steps: int, snapshot: Snapshot) -> None:
        write_snapshot(self._store.run_snapshot(self._run, step_label(steps)), snapshot)
        earlier = {entry.steps // SPACING for entry in self._entries if entry.milestone and entry.steps < steps}
        if steps // SPACING not in {0, *earlier}:
            self._consider(steps, step_label(steps), snapshot)

    def finish(self, steps: int, snapshot: Snapshot) -> None:
        """Training has stopped and its checkpoint is saved, having reached its steps or its time."""
        kept = kept_milestones(self._store, self._run)
        if not (kept or self._entries):
            write_snapshot(self._best_path, snapshot)  # There is nothing to choose between.
            return
        for mark in still_to_evaluate(kept, self._entries):
            try:
                self._consider(mark, step_label(mark), load_playable(kept[mark]))
            except UserError as error:
                log.warning("%s", error)
        self._consider(steps, None, snapshot)

    def _consider(self, steps: int, milestone: str | None, snapshot: Snapshot) -> None:
        known = next((entry for entry in self._entries if entry.digest == snapshot.model.digest()), None)
        entry = known or evaluation_of(steps, milestone, snapshot, self._workers)
        if self._best_share is None:
            self._best_share = self._stored_best_share()
        if is_best := entry.score.share > self._best_share:
            write_snapshot(self._best_path, snapshot)
            self._best_share = entry.score.share
        if not known:
            self._record(entry)
            name = f"{self._run}@{milestone}" if milestone else self._run
            figures = with_interval(entry.score.share, entry.score.share_interval)
            log.info("%s scores %s%s", name, figures, f", and is now {self._run}@{BEST}" if is_best else "")

    def _stored_best_share(self) -> float:
        """Going by the file itself, which a kill or a new protocol may have left without an evaluation."""
        try:
            best = load_playable(self._best_path)
        except UserError:
            return -1.0
        shares = (entry.score.share for entry in self._entries if entry.digest == best.model.digest())
        if (share := next(shares, None)) is None:
            return score_of(examine(best, Exam(), self._workers)).share
        return share

    def _record(self, entry: Evaluation) -> None:
        if len(self._entries) >= MAX_EVALUATIONS:
            numbered = enumerate(self._entries)
            self._entries = [each for index, each in numbered if index % 2 or each.score.share == self._best_share]
        self._entries = sorted([*self._entries, entry], key=lambda each: each.steps)
        evaluations = Evaluations(exam=Exam().identity(), entries=self._entries)
        write_state(evaluations_path(self._store.run_folder(self._run)), evaluations)


def evaluation_of(steps: int, milestone: str | None, snapshot: Snapshot, workers: Workers) -> Evaluation:
    return Evaluation(steps, milestone, snapshot.model.digest(), score_of(examine(snapshot, Exam(), workers)))


def evaluations_path(folder: Path) -> Path:
    return folder / "evaluations.json"


def read_evaluations(folder: Path) -> list[Evaluation]:
    """Those on today's protocol. They can all be made again, so a damaged file does not stop a run."""
    try:
        stored = read_state(evaluations_path(folder), Evaluations)
    except UserError as error:
        log.warning("%s; going on without it", error)
        return []
    return stored.entries if stored and stored.exam == Exam().identity() else []


def kept_milestones(store: Store, run: str) -> dict[int, Path]:
    """By their steps, in order."""
    return milestones_in(store.run_snapshot(run, BEST).parent)


def still_to_evaluate(kept: Iterable[int], entries: Sequence[Evaluation]) -> list[int]:
    """The steps of the milestones that would make up enough evaluations, evenly spaced."""
    waiting = sorted(set(kept) - {entry.steps for entry in entries})
    count = min(ENOUGH_EVALUATIONS - len(entries), len(waiting))
    return [waiting[(2 * index + 1) * len(waiting) // (2 * count)] for index in range(count)]


def step_label(steps: int) -> str:
    """20M, 500k or 1234."""
    return next(f"{steps // unit}{suffix}" for suffix, unit in STEP_UNITS.items() if steps % unit == 0)
