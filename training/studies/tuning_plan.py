"""A tuning's file: where it starts, its target, its bounds, and any trials that the user wants first."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from tankppo.bot.plugins.loader import Plugin
from tankppo.bot.plugins.marks import PLAYING
from tankppo.bot.plugins.registry import require
from tankppo.errors import UserError
from tankppo.io.settings import override, read_toml
from tankppo.store.catalogue import Store
from tankppo.training.config import NETWORK_SETTINGS
from tankppo.training.evaluation.games import Exam
from tankppo.training.studies import study_file
from tankppo.training.studies.segments import RunSpec
from tankppo.training.studies.study_file import Study, Table

MAX_TRIALS = 1000

_RESERVED = ("steps", "milestone_every", "keep_milestones")
_UNCHANGEABLE = (*_RESERVED, *NETWORK_SETTINGS, "initial_std", "threads")


@dataclass(frozen=True)
class Goal(Study):
    target: Annotated[float, Meta(description="the mean score share at which to stop", gt=0, le=1)] = 1.0
    max_trials: Annotated[int, Meta(description="in all", ge=1, le=MAX_TRIALS)] = 10
    patience: Annotated[int, Meta(description="trials with no promotion that make a plateau", ge=1)] = 3
    milestones: Annotated[int, Meta(description="snapshots evaluated in each trial", ge=1, le=64)] = 4


@dataclass(frozen=True)
class Idea:
    hypothesis: str
    change: dict[str, Any]  # One setting; or none, in the first trial.


@dataclass(frozen=True)
class TuningPlan:
    goal: Goal
    exam: Exam
    origin: RunSpec  # The first trial's settings and weights.
    ideas: tuple[Idea, ...]
    plugins: tuple[Plugin, ...]  # All that the file has loaded.


def read_tuning(store: Store, path: Path, name: str | None = None, plugin: str | None = None) -> TuningPlan:
    table = read_toml(path)
    goal = study_file.read_head(Goal(), table, ("settings", "evaluation", "trials"), path, name, plugin)
    if "target" not in table:
        raise UserError(f"{path}: `target`, the score share to reach, is missing; it goes before any [table]")
    settings = study_file.table_in(table, "settings", str(path))
    own = study_file.read_plugin(path, goal.plugin, str(path))
    study_file.check_settings(settings, _RESERVED, [own], f"{path}: [settings]")
    budget = {"steps": goal.steps, "milestone_every": max(1000, -(-goal.steps // goal.milestones))}
    budget["keep_milestones"] = max(2, goal.milestones + 1)
    origin = replace(goal, start_from=study_file.beside(store, path, goal.start_from))
    spec = study_file.plan_run(store, origin, own, {**settings, **budget}, str(path))
    trials = table.get("trials", [])
    if not (isinstance(trials, list) and len(trials) <= MAX_TRIALS and all(isinstance(t, dict) for t in trials)):
        raise UserError(f"{path}: trials must be up to {MAX_TRIALS} tables, each headed [[trials]]")
    ideas = tuple(_read_idea(trial, spec, f"{path}: [[trials]] number {n}") for n, trial in enumerate(trials, 1))
    exam, for_opponents = study_file.read_exam(store, table, path)
    with study_file.naming(str(path)):
        require(spec.first_snapshot(), PLAYING, goal.start_from)  # It is the first best, and is evaluated as it is.
    return TuningPlan(goal, exam, spec, ideas, (*([own] if own else []), *for_opponents))


def _read_idea(trial: Table, spec: RunSpec, source: str) -> Idea:
    study_file.check_keys(trial, ("hypothesis", "change"), source)
    hypothesis, change = trial.get("hypothesis"), study_file.table_in(trial, "change", source)
    if not (isinstance(hypothesis, str) and hypothesis.strip()):
        raise UserError(f"{source}: hypothesis must be some text that says what the change should do")
    if len(change) != 1:
        raise UserError(f"{source}: change must name exactly one setting, as in change = {{ gamma = 0.995 }}")
    (key,), changed = change, override(spec.config, change, source)
    if key in _UNCHANGEABLE:
        raise UserError(f"{source}: a trial cannot change {key}: it goes on from the best weights, on the same budget")
    with study_file.naming(source):
        changed.check(spec.plugin_bots)
    return Idea(hypothesis, {key: study_file.design_of(replace(spec, config=changed))[key]})
