"""Train, evaluate, decide. The state is stored at the start and the end of each trial, so a kill loses little."""

import dataclasses
import logging
from pathlib import Path
from statistics import fmean

from tankppo.io.settings import inherit
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import Store, load_playable
from tankppo.store.run_folder import RunFolder, step_label, writing_in
from tankppo.store.snapshot_file import decode_snapshot, encode_snapshot, write_snapshot
from tankppo.store.state_files import read_state, write_state
from tankppo.training.evaluation.examine import examine
from tankppo.training.evaluation.scores import ExamTallies, lead_of, score_of
from tankppo.training.evaluation.wording import in_points
from tankppo.training.runs.metrics import Update, read_metrics
from tankppo.training.studies.proposals import next_idea
from tankppo.training.studies.segments import RunSpec, train_runs
from tankppo.training.studies.study_file import check_unchanged, design_of
from tankppo.training.studies.tuning_plan import Idea, TuningPlan
from tankppo.training.studies.tuning_state import Candidate, Diagnostics, Status, Trial, TuningState
from tankppo.training.workers.local import Workers

log = logging.getLogger(__name__)


class Tuning:
    """Making one checks that the plan fits what is stored, and changes nothing on disk."""

    def __init__(self, store: Store, plan: TuningPlan) -> None:
        self._store, self._plan, self._owner = store, plan, f"the tuning {plan.goal.name!r}"
        self.path: Path = store.home / "tunings" / plan.goal.name / "tuning.json"
        self.state = self._read()

    def _read(self) -> TuningState:
        plan, goal = self._plan, self._plan.goal
        state = TuningState(goal.name, goal.target, plan.exam.identity(), design_of(plan.origin))
        stored = read_state(self.path, TuningState)
        if stored is None:
            self._store.check_new_name(goal.name)
            return state
        check_unchanged(stored.exam | stored.design, state.exam | state.design, self._owner)
        stored.target = goal.target
        return stored

    def next_step(self) -> Idea | Status:
        """The trial to run or to finish, or else why there is none."""
        state, goal = self.state, self._plan.goal
        if state.trials and state.trials[-1].decision is None:
            return Idea(state.trials[-1].hypothesis, state.trials[-1].change)
        if state.best and min(state.best.score.share, state.best.fresh_share or 0.0) >= goal.target:
            return "reached"
        if len(state.since_promotion()) >= goal.patience:
            return "plateau"
        if len(state.trials) >= goal.max_trials:
            return "exhausted"
        return next_idea(state, self._plan.ideas, self._plan.origin.plugin) or "plateau"

    def run(self, workers: Workers) -> TuningState:
        with writing_in(self.path.parent, f"{self._owner} is in use by another process"):
            state = self.state = self._read()
            state.best = state.best or self._first_best(workers)
            while isinstance(step := self.next_step(), Idea):
                if not state.trials or state.trials[-1].decision:
                    state.trials.append(self._new_trial(step, state.best))
                self._save("running", state.best)
                state.best = self._run_trial(state.trials[-1], state.best, workers)
                self._save("running", state.best)
            self._save(step, state.best)
        return state

    def _save(self, status: Status, best: Candidate) -> None:
        """The archive keeps every best snapshot, and the tuning's name stands for the latest."""
        self.state.status = status
        write_state(self.path, self.state)
        write_snapshot(self._store.saved_path(self.state.name), self._archived(best.digest))

    def _archived(self, digest: str) -> Snapshot:
        return load_playable(self._store.archive_path(digest))

    def _first_best(self, workers: Workers) -> Candidate:
        origin = self._plan.origin
        if origin.start:
            snapshot = decode_snapshot(origin.start, "start_from")
        else:
            snapshot = dataclasses.replace(origin.first_snapshot(), config=dataclasses.asdict(origin.config))
        best = self._candidate(self._store.archive(snapshot), snapshot, workers)
        best.fresh_share = score_of(self._on_fresh_starts(snapshot, 0, workers)).share
        return best

    def _candidate(self, name: str, snapshot: Snapshot, workers: Workers) -> Candidate:
        score = score_of(examine(snapshot, self._plan.exam, workers))
        log.info("%s scores %s", name if self.state.trials else "The starting snapshot", f"{score.share:.1%}")
        return Candidate(name, snapshot.model.digest(), score)

    def _on_fresh_starts(self, snapshot: Snapshot, trial: int, workers: Workers) -> ExamTallies:
        return examine(snapshot, dataclasses.replace(self._plan.exam, starts=1 + trial), workers)

    def _new_trial(self, idea: Idea, best: Candidate) -> Trial:
        number = len(self.state.trials) + 1
        run, settings = f"{self.state.name}.{number}", self.state.best_settings() | idea.change
        self._store.check_new_name(run)
        settings = {key: value for key, value in settings.items() if key not in ("start_from", "plugin")}
        return Trial(number, run, idea.hypothesis, idea.change, settings, best.digest)

    def _run_trial(self, trial: Trial, best: Candidate, workers: Workers) -> Candidate:
        """Fill in `trial`, and return the best snapshot after it."""
        log.info("\nTrial %d changes %s. %s", trial.number, describe(trial.change), trial.hypothesis)
        origin = self._plan.origin
        config = inherit(origin.config, trial.settings, str(self.path))
        spec = RunSpec(trial.run, origin.preset, config, encode_snapshot(self._archived(trial.start)), origin.plugin)
        ((_, failure),) = train_runs(self._store, [spec], workers)
        if failure:
            trial.decision, trial.reason = "failed", failure
        else:
            best = self._decide(trial, *self._pick(trial, workers), best, workers)
        log.info("Trial %d is %s: %s", trial.number, trial.decision, trial.reason)
        return best

    def _pick(self, trial: Trial, workers: Workers) -> tuple[Candidate, Snapshot]:
        folder = RunFolder(self._store, trial.run)
        final, kept = load_playable(folder.snapshot), folder.milestones()
        milestones = {f"{trial.run}@{step_label(steps)}": load_playable(path) for steps, path in kept.items()}
        snapshots = {name: each for name, each in milestones.items() if each.model.digest() != final.model.digest()}
        snapshots[trial.run] = final
        trial.results = [self._candidate(name, snapshot, workers) for name, snapshot in snapshots.items()]
        pick = max(trial.results, key=lambda candidate: candidate.score.share)
        write_snapshot(folder.best, snapshots[pick.weights])
        updates = read_metrics(folder.path)
        trial.pick, trial.steps = pick.weights, final.model.steps - self._archived(trial.start).model.steps
        trial.diagnostics = _diagnose(updates, pick.score.share - trial.results[-1].score.share) if updates else None
        return pick, snapshots[pick.weights]

    def _decide(
        self, trial: Trial, pick: Candidate, snapshot: Snapshot, best: Candidate, workers: Workers
    ) -> Candidate:
        """The best of several on one set of starts is partly luck, so it must win again on starts never used before."""
        trial.decision = "rejected"
        trial.reason = f"{pick.weights} scores {pick.score.share:.1%} against the best's {best.score.share:.1%}"
        if pick.score.share <= best.score.share:
            return best
        ours, theirs = (
            self._on_fresh_starts(s, trial.number, workers) for s in (snapshot, self._archived(best.digest))
        )
        pick.fresh_share, lead = score_of(ours).share, lead_of(ours, theirs)
        trial.confirmation, figures = lead, in_points(lead.difference, lead.interval)
        if lead.verdict != "better":
            trial.reason += f", but fresh starts do not confirm it: {figures}"
            return best
        self._store.archive(snapshot)
        trial.decision, trial.reason = "promoted", f"{trial.reason}, and fresh starts confirm it: {figures}"
        return pick


def _diagnose(updates: list[Update], final_shortfall: float) -> Diagnostics:
    names = "approx_kl", "clip_fraction", "explained_variance", "entropy"
    means = {name: fmean(update.report[name] for update in updates[len(updates) // 2 :]) for name in names}
    change = updates[-1].report["entropy"] - updates[0].report["entropy"]
    return Diagnostics(**means, entropy_change=change, final_shortfall=final_shortfall)


def describe(change: dict[str, object]) -> str:
    return ", ".join(f"{key} to {value}" for key, value in change.items()) or "nothing"
