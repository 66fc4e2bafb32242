"""Evaluating the snapshots that a run keeps along the way, and choosing the best of them: RUN@best."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec

from tankppo.errors import UserError
from tankppo.game.game_types import DUEL, RANKED_TYPES, GameType, trained_for
from tankppo.io.files import ReadError, exists
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import load_playable
from tankppo.store.run_folder import BEST, RunFolder, step_label
from tankppo.store.snapshot_file import write_snapshot
from tankppo.store.state_files import read_state, write_state
from tankppo.training.evaluation.examine import examine
from tankppo.training.evaluation.games import standard_exam
from tankppo.training.evaluation.protocol import MILESTONE_VERSION
from tankppo.training.evaluation.scores import Score, score_of
from tankppo.training.evaluation.wording import with_interval
from tankppo.training.workers.local import Workers

log = logging.getLogger(__name__)

SPACING = 50_000_000
"""One milestone is evaluated in each stretch of this many steps, which bounds the cost however many are kept."""
ENOUGH_EVALUATIONS = 3
"""A run that ends with fewer evaluations than this has more of its milestones evaluated."""
MAX_EVALUATIONS = 1000
"""Past this many, every other one is forgotten, but for the best."""
_TRIAL_ROUNDS, _TRIAL_SHARE = 20, 0.25
"""A snapshot that takes less than this share of some short games is not worth the whole exam."""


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
    def __init__(self, folder: RunFolder, workers: Workers) -> None:
        self._folder, self._workers = folder, workers
        self._entries = read_evaluations(folder.path)
        self._best_share: float | None = None

    def reach(self, steps: int, snapshot: Snapshot) -> None:
        """The run has just kept `snapshot` as a milestone."""
        earlier = {entry.steps // SPACING for entry in self._entries if entry.milestone and entry.steps < steps}
        if steps // SPACING not in {0, *earlier}:
            self._consider(steps, step_label(steps), snapshot)

    def finish(self, steps: int, snapshot: Snapshot) -> None:
        """Training has stopped and its checkpoint is saved, having reached its steps or its time."""
        kept = self._folder.milestones()
        if not (kept or self._entries):
            write_snapshot(self._folder.best, snapshot)  # There is nothing to choose between.
            return
        for mark in still_to_evaluate(kept, self._entries):
            try:
                self._consider(mark, step_label(mark), load_playable(kept[mark]))
            except UserError as error:
                log.warning("%s", error)
        self._consider(steps, None, snapshot)

    def _consider(self, steps: int, milestone: str | None, snapshot: Snapshot) -> None:
        known = entry_for(snapshot, self._entries)
        entry = known or evaluation_of(steps, milestone, snapshot, self._workers)
        if is_best := self._beats_best(entry.score.share):
            write_snapshot(self._folder.best, snapshot)
            self._best_share = entry.score.share
        if not known:
            self._record(entry, trained_for(snapshot.config))
            run = self._folder.run
            name = f"{run}@{milestone}" if milestone else run
            figures = with_interval(entry.score.share, entry.score.share_interval)
            log.info("%s scores %s%s", name, figures, f", and is now {run}@{BEST}" if is_best else "")

    def _beats_best(self, share: float) -> bool:
        """Going by the file itself, which a kill or a new protocol may have left without an evaluation."""
        if self._best_share is None:
            try:
                best = load_playable(self._folder.best)
            except UserError as error:
                if is_unreadable := isinstance(error, ReadError) and exists(self._folder.best):
                    log.warning("%s, so it is left as it is", error)
                return not is_unreadable
            entry = entry_for(best, self._entries) or evaluation_of(0, None, best, self._workers)
            self._best_share = entry.score.share
        return share > self._best_share

    def _record(self, entry: Evaluation, game_type: GameType) -> None:
        if len(self._entries) >= MAX_EVALUATIONS:
            numbered = enumerate(self._entries)
            self._entries = [each for index, each in numbered if index % 2 or each.score.share == self._best_share]
        self._entries = sorted([*self._entries, entry], key=lambda each: each.steps)
        evaluations = Evaluations(exam=standard_exam(MILESTONE_VERSION, game_type).identity(), entries=self._entries)
        write_state(evaluations_path(self._folder.path), evaluations)


def entry_for(snapshot: Snapshot, entries: Iterable[Evaluation]) -> Evaluation | None:
    digest = snapshot.model.digest()
    return next((entry for entry in entries if entry.digest == digest), None)


def evaluation_of(steps: int, milestone: str | None, snapshot: Snapshot, workers: Workers) -> Evaluation:
    exam = standard_exam(MILESTONE_VERSION, trained_for(snapshot.config))
    has_trial = exam.game_type == DUEL
    score = score_of(examine(snapshot, replace(exam, rounds=_TRIAL_ROUNDS, version=1) if has_trial else exam, workers))
    if has_trial and score.share >= _TRIAL_SHARE:
        score = score_of(examine(snapshot, exam, workers))
    return Evaluation(steps, milestone, snapshot.model.digest(), score)


def evaluations_path(folder: Path, version: int = MILESTONE_VERSION) -> Path:
    return folder / ("evaluations.json" if version == 1 else f"evaluations-{version}.json")


def read_evaluations(folder: Path, version: int = MILESTONE_VERSION) -> list[Evaluation]:
    """They can all be made again, so a damaged file does not stop a run."""
    try:
        stored = read_state(evaluations_path(folder, version), Evaluations)
    except ReadError:
        raise
    except UserError as error:
        log.warning("%s; going on without it", error)
        return []
    exams = (standard_exam(version, game_type).identity() for game_type in RANKED_TYPES)
    return stored.entries if stored and stored.exam in exams else []


def still_to_evaluate(kept: Iterable[int], entries: Sequence[Evaluation]) -> list[int]:
    """The steps of the milestones that would make up enough evaluations, evenly spaced."""
    waiting = sorted(set(kept) - {entry.steps for entry in entries})
    count = min(ENOUGH_EVALUATIONS - len(entries), len(waiting))
    return [waiting[(2 * index + 1) * len(waiting) // (2 * count)] for index in range(count)]
