"""Running an experiment, or the rest of one."""

import logging
from pathlib import Path
from typing import Any, Literal

import msgspec

from tankppo.errors import UserError
from tankppo.store.catalogue import Store
from tankppo.store.run_folder import writing_in
from tankppo.store.snapshot_file import decode_snapshot
from tankppo.store.state_files import read_state, write_state
from tankppo.training.evaluation.examine import examine
from tankppo.training.evaluation.scores import Score, score_of
from tankppo.training.studies.experiment_plan import ExperimentPlan
from tankppo.training.studies.segments import RunSpec, stored_checkpoint, train_runs
from tankppo.training.studies.study_file import check_unchanged, design_of
from tankppo.training.workers.local import Workers

log = logging.getLogger(__name__)


class SeedResult(msgspec.Struct):
    run: str
    steps: int = 0  # Really used, going by its checkpoint.
    digest: str | None = None
    score: Score | None = None  # Of its final snapshot. None until it has finished.
    failure: str | None = None


class Variant(msgspec.Struct):
    design: dict[str, Any]
    seeds: dict[int, SeedResult]


class ExperimentState(msgspec.Struct):
    name: str
    steps: int
    exam: dict[str, object]
    variants: dict[str, Variant]
    format_version: Literal[1] = 1


class Experiment:
    """Making one checks that the plan fits what is stored, and changes nothing on disk."""

    def __init__(self, store: Store, plan: ExperimentPlan) -> None:
        self._store, self._plan = store, plan
        self.folder: Path = store.home / "experiments" / plan.name
        self._path = self.folder / "experiment.json"
        self.state = self._read()

    def _read(self) -> ExperimentState:
        """Variants and seeds may be added. None may go, or a bad result could be made to vanish."""
        plan, owner = self._plan, f"the experiment {self._plan.name!r}"
        state = ExperimentState(plan.name, plan.steps, plan.exam.identity(), {})
        stored = read_state(self._path, ExperimentState) or state
        check_unchanged(stored.exam, state.exam, owner)
        for name, variant in stored.variants.items():
            if name not in plan.variants or not set(variant.seeds) <= set(plan.seeds):
                had = f"the variant {name!r} with the seeds {list(variant.seeds)}"
                raise UserError(f"{owner} has {had}, which cannot be dropped; give a new --name to start afresh")
            check_unchanged(variant.design, design_of(plan.variants[name]), f"the variant {name!r} of {owner}")
        results = {name: variant.seeds for name, variant in stored.variants.items()}
        for name, spec in plan.variants.items():
            seeds = {seed: results.get(name, {}).get(seed) or self._new_result(name, seed) for seed in plan.seeds}
            state.variants[name] = Variant(design_of(spec), seeds)
        return state

    def _new_result(self, variant: str, seed: int) -> SeedResult:
        run = self._plan.run_spec(variant, seed).run
        self._store.check_new_name(run)
        return SeedResult(run)

    def to_do(self) -> list[RunSpec]:
        """Seed by seed, so that an experiment cut short has pairs. A seed that failed is tried again."""
        pairs = [(name, seed) for seed in self._plan.seeds for name in self._plan.variants]
        return [
            self._plan.run_spec(name, seed) for name, seed in pairs if not self.state.variants[name].seeds[seed].score
        ]

    def run(self, workers: Workers) -> ExperimentState:
        with writing_in(self.folder, f"the experiment {self._plan.name!r} is in use by another process"):
            self.state = self._read()
            write_state(self._path, self.state)
            results = {each.run: each for variant in self.state.variants.values() for each in variant.seeds.values()}
            for spec, failure in train_runs(self._store, self.to_do(), workers):
                self._conclude(results[spec.run], spec, failure, workers)
                write_state(self._path, self.state)
        return self.state

    def _conclude(self, result: SeedResult, spec: RunSpec, failure: str | None, workers: Workers) -> None:
        checkpoint = stored_checkpoint(self._store, spec)
        result.steps, result.failure = checkpoint.progress.steps if checkpoint else 0, failure
        if failure or not checkpoint:
            log.info("%s failed: %s", spec.run, failure)
            return
        snapshot = decode_snapshot(checkpoint.snapshot, spec.run)
        result.digest, result.score = snapshot.model.digest(), score_of(examine(snapshot, self._plan.exam, workers))
        log.info("%s scores %s", spec.run, f"{result.score.share:.1%}")
