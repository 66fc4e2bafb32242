"""An experiment's file: variants, seeds and one budget."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta

from tankppo.bot.plugins.loader import Plugin
from tankppo.errors import UserError
from tankppo.io.settings import override, read_toml, settings_of
from tankppo.store.catalogue import Store
from tankppo.training.evaluation.games import Exam
from tankppo.training.league.arenas import SELF, divide_arenas
from tankppo.training.studies import study_file
from tankppo.training.studies.segments import RunSpec
from tankppo.training.studies.study_file import Origin, Study, Table

MAX_VARIANTS = 32
MAX_SEEDS = 100
BUDGET_TOLERANCE = 0.01
"""Runs stop at the end of an update, so the steps that they really use may differ by this fraction."""

_RESERVED = ("steps", "seed")
_Seed = Annotated[int, Meta(ge=0, lt=10**12)]


@dataclass(frozen=True)
class _Head(Study):
    seeds: Annotated[tuple[_Seed, ...], Meta(description="of each variant", min_length=2, max_length=MAX_SEEDS)] = (
        *range(5),
    )


class _Variant(NamedTuple):
    origin: Origin
    plugin: Plugin | None
    settings: Table
    source: str  # For errors.


@dataclass(frozen=True)
class ExperimentPlan:
    name: str
    steps: int
    seeds: tuple[int, ...]
    exam: Exam
    variants: dict[str, RunSpec]  # The others are compared with the first.
    plugins: tuple[Plugin, ...]  # All that the file has loaded.

    def run_spec(self, variant: str, seed: int) -> RunSpec:
        spec = self.variants[variant]
        return replace(spec, run=f"{self.name}.{variant}.{seed}", config=replace(spec.config, seed=seed))


def read_experiment(store: Store, path: Path, name: str | None = None, plugin: str | None = None) -> ExperimentPlan:
    table = read_toml(path)
    head = study_file.read_head(_Head(), table, ("settings", "evaluation", "variants"), path, name, plugin)
    if len(set(head.seeds)) < len(head.seeds):
        raise UserError(f"{path}: seeds names a seed twice")
    shared, tables = (study_file.table_in(table, key, str(path)) for key in ("settings", "variants"))
    if not 1 <= len(tables) <= MAX_VARIANTS:
        raise UserError(f"{path}: give from 1 to {MAX_VARIANTS} variants, each as a table such as [variants.mine]")
    if len({variant.casefold() for variant in tables}) < len(tables):
        raise UserError(f"{path}: two variants have names that differ only in case")
    variants = {variant: _read_variant(store, path, head, tables, variant) for variant in tables}
    plugins = [variant.plugin for variant in variants.values() if variant.plugin]
    study_file.check_settings(shared, _RESERVED, plugins, f"{path}: [settings]")
    specs = {
        variant: study_file.plan_run(store, origin, own_plugin, {**shared, **settings, "steps": head.steps}, source)
        for variant, (origin, own_plugin, settings, source) in variants.items()
    }
    _check_budget(head.steps, {variant: _update_steps(spec) for variant, spec in specs.items()}, path)
    exam, for_opponents = study_file.read_exam(store, table, path)
    return ExperimentPlan(head.name, head.steps, head.seeds, exam, specs, (*plugins, *for_opponents))


def _read_variant(store: Store, path: Path, head: _Head, variants: Table, variant: str) -> _Variant:
    source, table = f"{path}: [variants.{variant}]", study_file.table_in(variants, variant, f"{path}: [variants]")
    study_file.check_name(variant, source)
    if inner := next((key for key, value in table.items() if isinstance(value, dict)), None):
        raise UserError(f'{source}: {inner} is a table. A name with a dot needs quotes: [variants."{variant}.{inner}"]')
    own = {key: value for key, value in table.items() if key in settings_of(Origin)}
    origin = override(Origin(head.preset, head.start_from, head.plugin), own, source)
    plugin = study_file.read_plugin(path, origin.plugin, source if "plugin" in own else str(path))
    settings = {key: value for key, value in table.items() if key not in own}
    study_file.check_settings(settings, _RESERVED, [plugin], source)
    origin = replace(origin, start_from=study_file.beside(store, path, origin.start_from))
    return _Variant(origin, plugin, settings, source)


def _update_steps(spec: RunSpec) -> int:
    return (spec.config.arenas + divide_arenas(spec.config)[2].count(SELF)) * spec.config.rollout_steps


def _check_budget(steps: int, updates: Mapping[str, int], path: Path) -> None:
    """`updates` has the steps in an update of each variant."""

    def problem(budget: int) -> str | None:
        return unequal_budgets({variant: -(-budget // update) * update for variant, update in updates.items()})

    if unfair := problem(steps):
        largest = max(updates.values())
        budgets = itertools.count(-(-steps // largest) * largest, largest)  # The hundredth multiple is sure to do.
        enough = next(budget for budget in budgets if not problem(budget))
        raise UserError(f"{path}: {unfair}. Raise steps to {enough:_}, or give the variants updates of the same size")


def unequal_budgets(steps: Mapping[str, int]) -> str | None:
    """What is wrong, if anything, with runs that use these steps."""
    ranked = sorted(steps, key=steps.__getitem__)
    if not ranked or steps[ranked[-1]] <= steps[ranked[0]] * (1.0 + BUDGET_TOLERANCE):
        return None
    uses = " and ".join(f"{name} {steps[name]:,}" for name in (ranked[0], ranked[-1]))
    return f"the steps really used differ by more than {BUDGET_TOLERANCE:.0%}: {uses}"
