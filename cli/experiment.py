"""`tankppo experiment`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from tankppo.cli.options import add_json, add_ray, bounded
from tankppo.cli.output import log, print_json, print_table, warn
from tankppo.cli.studies import add_study_file, announce_study
from tankppo.errors import UserError
from tankppo.io.files import user_path
from tankppo.training.evaluation.wording import in_points, with_interval

if TYPE_CHECKING:
    from tankppo.store.catalogue import Store
    from tankppo.training.studies.findings import Findings

_PLOT_FORMATS = (".svg", ".png", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_study_file(parser, "the variants, seeds and budget")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=bounded(int, 1, 256), metavar="N", help="runs that train at once (one per core)")
    add_ray(where)
    add("--plot", type=user_path, metavar="FILE", help="draw the plot here, as .svg, .png or .pdf (in the store)")
    add("--dry-run", action="store_true", help="check the file, list the runs still to do, and change nothing")
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    if args.plot and args.plot.suffix.lower() not in _PLOT_FORMATS:
        raise UserError(f"--plot {args.plot} must end in one of {', '.join(_PLOT_FORMATS)}")

    from tankppo.store.catalogue import Store
    from tankppo.training.studies.experiment import Experiment
    from tankppo.training.studies.experiment_plan import read_experiment
    from tankppo.training.studies.findings import findings_of
    from tankppo.training.workers.local import open_workers, usable_cores

    store = Store()
    plan = read_experiment(store, args.file, args.name, args.plugin)
    experiment = Experiment(store, plan)
    runs, total = [course.run for course in experiment.to_do()], len(plan.variants) * len(plan.seeds)
    log.info("Experiment %s: %d of %d runs to do, of %s steps each.", plan.name, len(runs), total, f"{plan.steps:,}")
    if args.dry_run:
        log.info("%s", "\n".join(runs))
        if args.json:
            print_json({"name": plan.name, "steps": plan.steps, "to_do": runs})
        return 0
    announce_study(args)
    with open_workers(args.ray, max(1, min(args.jobs or usable_cores(), len(runs))), plan.plugins) as workers:
        findings = findings_of(experiment.run(workers))
    _present(store, findings, args.plot or experiment.folder / "plot.svg", args.json)
    return 1 if findings.problems else 0


def _present(store: "Store", findings: "Findings", plot: Path, as_json: bool) -> None:
    from tankppo.training.reports.experiment_plot import write_experiment_plot

    if not as_json:
        _show(findings)
    write_experiment_plot(store, findings, plot)
    log.info("\nThe plot is %s", plot)
    if as_json:
        print_json(msgspec.to_builtins(findings) | {"plot": str(plot)})
    for problem in findings.problems:
        warn(problem)


def _show(findings: "Findings") -> None:
    seeds = [f"seed {seed.seed}" for seed in findings.variants[0].seeds]
    log.info("\nScore share of each final snapshot, as the mean over opponents. Intervals are 95%.")
    log.info("The interquartile mean is of the shares of every seed against every opponent.")
    rows = []
    for variant in findings.variants:
        fewest, most = (pick(seed.steps for seed in variant.seeds) for pick in (min, max))
        steps = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
        iqm, interval = variant.iqm, variant.iqm_interval
        shares = ["failed" if seed.share is None else f"{seed.share:.1%}" for seed in variant.seeds]
        overall = with_interval(iqm, interval) if iqm is not None and interval else "-"
        rows.append([variant.name, steps, *shares, overall])
    print_table(("variant", "steps used", *seeds, "interquartile mean"), rows)
    if not findings.differences:
        return
    log.info("\nDifference from %s, seed by seed", findings.variants[0].name)
    rows = []
    for each in findings.differences:
        by_seed = ["failed" if value is None else f"{100 * value:+.1f}" for value in each.by_seed]
        mean = in_points(each.mean, each.interval) if each.mean is not None and each.interval else "-"
        rows.append([each.variant, *by_seed, mean, each.verdict])
    print_table(("variant", *seeds, "mean", "verdict"), rows)
