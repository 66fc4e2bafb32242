"""An experiment's file: variants, seeds and one budget."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from msgspec import Meta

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


@dataclass(frozen=True)
class ExperimentPlan:
    name: str
    steps: int
    seeds: tuple[int, ...]
    exam: Exam
    variants: dict[str, RunSpec]  # The others are compared with the first.

    def run_spec(self, variant: str, seed: int) -> RunSpec:
        spec = self.variants[variant]
        return replace(spec, run=f"{self.name}.{variant}.{seed}", config=replace(spec.config, seed=seed))


def read_experiment(store: Store, path: Path, name: str | None = None) -> ExperimentPlan:
    table = read_toml(path)
    head = study_file.read_head(_Head(), table, ("settings", "evaluation", "variants"), path, name)
    if len(set(head.seeds)) < len(head.seeds):
        raise UserError(f"{path}: seeds names a seed twice")
    shared, variants = (study_file.table_in(table, key, str(path)) for key in ("settings", "variants"))
    study_file.check_settings(shared, _RESERVED, f"{path}: [settings]")
    if not 1 <= len(variants) <= MAX_VARIANTS:
        raise UserError(f"{path}: give from 1 to {MAX_VARIANTS} variants, each as a table such as [variants.mine]")
    if len({variant.casefold() for variant in variants}) < len(variants):
        raise UserError(f"{path}: two variants have names that differ only in case")
    specs = {variant: _read_variant(store, path, head, shared, variants, variant) for variant in variants}
    if unfair := unequal_budgets({variant: _planned_steps(spec) for variant, spec in specs.items()}):
        raise UserError(f"{path}: {unfair}. Raise steps, or give the variants updates of the same size")
    return ExperimentPlan(head.name, head.steps, head.seeds, study_file.read_exam(store, table, path), specs)


def _read_variant(store: Store, path: Path, head: _Head, shared: Table, variants: Table, variant: str) -> RunSpec:
    source, table = f"{path}: [variants.{variant}]", study_file.table_in(variants, variant, f"{path}: [variants]")
    study_file.check_name(variant, source)
    if inner := next((key for key, value in table.items() if isinstance(value, dict)), None):
        raise UserError(f'{source}: {inner} is a table. A name with a dot needs quotes: [variants."{variant}.{inner}"]')
    own = {key: value for key, value in table.items() if key in settings_of(Origin)}
    origin = override(Origin(head.preset, head.start_from), own, source)
    settings = {key: value for key, value in table.items() if key not in own}
    study_file.check_settings(settings, _RESERVED, source)
    origin = replace(origin, start_from=study_file.beside(store, path, origin.start_from))
    return study_file.plan_run(store, origin, {**shared, **settings, "steps": head.steps}, source)


def _planned_steps(spec: RunSpec) -> int:
    config = spec.config
    lanes = config.arenas + divide_arenas(config)[2].count(SELF)
    update = lanes * config.rollout_steps
    return -(-config.steps // update) * update


def unequal_budgets(steps: Mapping[str, int]) -> str | None:
    """What is wrong, if anything, with runs that use these steps."""
    ranked = sorted(steps, key=steps.__getitem__)
    if not ranked or steps[ranked[-1]] <= steps[ranked[0]] * (1.0 + BUDGET_TOLERANCE):
        return None
    uses = " and ".join(f"{name} {steps[name]:,}" for name in (ranked[0], ranked[-1]))
    return f"the steps really used differ by more than {BUDGET_TOLERANCE:.0%}: {uses}"
