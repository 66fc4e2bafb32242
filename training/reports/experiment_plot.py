"""An experiment in one picture: every seed's learning, every seed's result, and the interquartile means."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tankppo.bot.config import SPARRING_BOTS
from tankppo.io.files import write_atomically
from tankppo.store.catalogue import Store
from tankppo.training.reports import charts
from tankppo.training.runs.metrics import Update, read_metrics, share_in
from tankppo.training.studies.findings import Findings, VariantFinding

_POINTS = 25


def write_experiment_plot(store: Store, findings: Findings, path: Path) -> None:
    with charts.styled():
        figure = Figure((11.0, 3.8))
        learning, seeds, means = figure.subplots(1, 3, width_ratios=(3, 2, 2))
        for index, variant in enumerate(findings.variants):
            _draw_learning(learning, store, variant, f"C{index}")
            _draw_results(seeds, means, variant, index)
        learning.set_title("Training, against sparring bots")
        learning.set_ylabel("score share")
        charts.steps_along(learning)
        seeds.set_title("Mean share, by seed")
        means.set_title("IQM of all shares, 95% interval")
        for axes in (seeds, means):
            _name_variants(axes, findings.variants)
        for axes in (learning, seeds, means):
            charts.in_percent(axes)
        write_atomically(path, charts.render(figure, path.suffix[1:].lower()))


def _sparring_share(updates: Sequence[Update]) -> float | None:
    """None unless a round ended against each of them, since a mean over the easy ones alone would be a spike."""
    shares = [share_in(name, updates) for name in updates[0].results if name in SPARRING_BOTS]
    known = [share for share in shares if share is not None]
    return float(np.mean(known)) if known and known == shares else None


def _draw_learning(axes: Axes, store: Store, variant: VariantFinding, colour: str) -> None:
    for seed in variant.seeds:
        updates = read_metrics(store.run_folder(seed.run))
        axes.plot(*charts.curve(updates, _POINTS, _sparring_share), color=colour, linewidth=1.0, alpha=0.7)


def _draw_results(seeds: Axes, means: Axes, variant: VariantFinding, index: int) -> None:
    shares = [np.nan if seed.share is None else seed.share for seed in variant.seeds]
    seeds.plot(index + np.linspace(-0.15, 0.15, len(shares)), shares, "o", color=f"C{index}", alpha=0.8)
    if variant.iqm is not None and variant.iqm_interval:
        bars = charts.error_bars([variant.iqm], [variant.iqm_interval])
        means.errorbar(index, variant.iqm, bars, fmt="s", color=f"C{index}", capsize=6)


def _name_variants(axes: Axes, variants: Sequence[VariantFinding]) -> None:
    """In their colours, so that these serve as the legend too."""
    failures = [sum(seed.share is None for seed in variant.seeds) for variant in variants]
    names = [v.name + (f"\n({failed} failed)" if failed else "") for v, failed in zip(variants, failures, strict=True)]
    crowded = len(names) * max(len(variant.name) for variant in variants) > 28
    axes.set_xticks(range(len(names)), names, rotation=90 if crowded else 0)
    axes.set_xlim(-0.6, len(names) - 0.4)
    axes.grid(axis="x", visible=False)
    for index, label in enumerate(axes.get_xticklabels()):
        label.set_color(f"C{index}")
