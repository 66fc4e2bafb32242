"""What a finished experiment shows."""

import msgspec
import numpy as np

from tankppo.training.evaluation.statistics import Interval, mean_interval, stratified_iqm, verdict
from tankppo.training.studies.experiment import ExperimentState, SeedResult, Variant
from tankppo.training.studies.experiment_plan import unequal_budgets

WITHHELD = "withheld"


class SeedFinding(msgspec.Struct):
    seed: int
    run: str
    steps: int
    digest: str | None
    share: float | None  # The mean over opponents. None if it failed.
    shares: dict[str, float]
    failure: str | None


class VariantFinding(msgspec.Struct):
    name: str
    seeds: list[SeedFinding]
    iqm: float | None = None  # None if a seed failed: the others alone would flatter it.
    iqm_interval: Interval | None = None


class Difference(msgspec.Struct):
    variant: str
    reference: str
    by_seed: list[float | None]
    mean: float | None = None
    interval: Interval | None = None
    verdict: str = WITHHELD  # Or better, worse or undecided.


class Findings(msgspec.Struct):
    name: str
    steps: int
    exam: dict[str, object]
    variants: list[VariantFinding]
    differences: list[Difference]
    problems: list[str]


def findings_of(state: ExperimentState) -> Findings:
    variants = [_variant_finding(name, variant) for name, variant in state.variants.items()]
    seeds = [seed for variant in variants for seed in variant.seeds]
    unfair = unequal_budgets({seed.run: seed.steps for seed in seeds if seed.share is not None})
    problems = [f"{seed.run} failed: {seed.failure}" for seed in seeds if seed.share is None]
    differences = [_difference(variant, variants[0], fair=not unfair) for variant in variants[1:]]
    return Findings(state.name, state.steps, state.exam, variants, differences, problems + ([unfair] if unfair else []))


def _variant_finding(name: str, variant: Variant) -> VariantFinding:
    seeds = [_seed_finding(seed, result) for seed, result in sorted(variant.seeds.items())]
    if any(seed.share is None for seed in seeds):
        return VariantFinding(name, seeds)
    shares = np.array([[seed.shares[opponent] for opponent in sorted(seed.shares)] for seed in seeds])
    return VariantFinding(name, seeds, *stratified_iqm(shares))


def _seed_finding(seed: int, result: SeedResult) -> SeedFinding:
    score = result.score
    shares = {name: figures.share for name, figures in score.opponents.items()} if score else {}
    share = score.share if score else None
    return SeedFinding(seed, result.run, result.steps, result.digest, share, shares, result.failure)


def _difference(variant: VariantFinding, reference: VariantFinding, fair: bool) -> Difference:
    pairs = [(ours.share, theirs.share) for ours, theirs in zip(variant.seeds, reference.seeds, strict=True)]
    by_seed = [None if ours is None or theirs is None else ours - theirs for ours, theirs in pairs]
    if None in by_seed or not fair:
        return Difference(variant.name, reference.name, by_seed)
    interval = mean_interval(values := np.array(by_seed))
    return Difference(variant.name, reference.name, by_seed, float(values.mean()), interval, verdict(interval))
