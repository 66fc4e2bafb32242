"""An experiment in one picture: every seed's learning, every seed's result, and the interquartile means."""

import functools
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.cells import cell_len

from tankppo.bot.config import SPARRING_BOTS
from tankppo.io.files import write_atomically
from tankppo.pages import charts
from tankppo.store.catalogue import Store
from tankppo.training.reports.curves import Curve, curve, draw_curve, steps_along
from tankppo.training.runs.metrics import Update, read_metrics, share_in
from tankppo.training.studies.findings import Findings, VariantFinding

log = logging.getLogger(__name__)

_POINTS = 25
_MAX_NAME_CHARS = 17


def write_experiment_plot(store: Store, findings: Findings, path: Path) -> None:
    """If no round has ended in training there are no curves, and the results get their room."""
    kind, variants = path.suffix[1:].lower(), findings.variants
    curves = [[_learning(read_metrics(store.run_folder(seed.run))) for seed in each.seeds] for each in variants]
    has_curves = any(steps for each in curves for steps, _ in each)
    names, fonts = _drawable([charts.label(variant.name, _MAX_NAME_CHARS) for variant in variants], kind)
    with charts.styled(fonts):
        figure, widths = Figure((11.0, 3.8)), (3, 2, 2) if has_curves else (2, 2)
        *learning, seeds, means = figure.subplots(1, len(widths), width_ratios=widths)
        for axes in learning:
            _draw_learning(axes, curves)
        for index, variant in enumerate(variants):
            _draw_results(seeds, means, variant, index)
        seeds.set_title("Mean share, by seed")
        means.set_title("IQM of all shares, 95% interval")
        for axes in (seeds, means):
            _name_variants(axes, names, variants)
        for axes in figure.axes:
            charts.in_percent(axes)
        write_atomically(path, charts.render(figure, kind))


def _drawable(names: list[str], kind: str) -> tuple[list[str], list[str]]:
    """The names to draw, and the fonts that they need. Whatever shows an SVG brings its own."""
    fonts, missing = ([], set()) if kind == "svg" else charts.fonts_for("".join(names))
    drawn = [f"variant {number}" if missing & set(name) else name for number, name in enumerate(names, start=1)]
    for name, stand_in in zip(names, drawn, strict=True):
        if name != stand_in:
            log.info("No font here can draw %s, so the plot calls it %s. An .svg plot keeps the name.", name, stand_in)
    return drawn, fonts


def _learning(updates: Sequence[Update]) -> Curve:
    """Against the sparring bots with which it has finished a round."""
    met = [name for name in SPARRING_BOTS if share_in(name, updates) is not None]
    return curve(updates, _POINTS, functools.partial(_mean_share, met))


def _mean_share(opponents: Sequence[str], updates: Sequence[Update]) -> float | None:
    """None unless a round ended against each of them, since a mean over the easy ones alone would be a spike."""
    shares = [share_in(name, updates) for name in opponents]
    known = [share for share in shares if share is not None]
    return float(np.mean(known)) if known and known == shares else None


def _draw_learning(axes: Axes, curves: Sequence[Sequence[Curve]]) -> None:
    for index, seeds in enumerate(curves):
        for points in seeds:
            draw_curve(axes, points, f"C{index}", alpha=0.7)
    axes.set(title="Training, against sparring bots", ylabel="score share")
    axes.set_xlim(left=0)
    steps_along(axes)


def _draw_results(seeds: Axes, means: Axes, variant: VariantFinding, index: int) -> None:
    shares = [np.nan if seed.share is None else seed.share for seed in variant.seeds]
    seeds.plot(index + np.linspace(-0.15, 0.15, len(shares)), shares, "o", color=f"C{index}", alpha=0.8)
    if variant.iqm is not None and variant.iqm_interval:
        bars = charts.error_bars([variant.iqm], [variant.iqm_interval])
        means.errorbar(index, variant.iqm, bars, fmt="s", color=f"C{index}", capsize=6)


def _name_variants(axes: Axes, names: Sequence[str], variants: Sequence[VariantFinding]) -> None:
    """In their colours, so that these serve as the legend too."""
    failures = [sum(seed.share is None for seed in variant.seeds) for variant in variants]
    labels = [name + (f"\n({failed} failed)" if failed else "") for name, failed in zip(names, failures, strict=True)]
    crowded = len(names) * max(map(cell_len, names)) > 28
    axes.set_xticks(range(len(names)), labels, rotation=90 if crowded else 0)
    axes.set_xlim(-0.6, len(names) - 0.4)
    axes.grid(axis="x", visible=False)
    for index, label in enumerate(axes.get_xticklabels()):
        label.set_color(f"C{index}")
