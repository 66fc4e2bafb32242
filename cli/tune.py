"""`tankppo tune`."""

import argparse
from typing import TYPE_CHECKING

import msgspec

from tankppo.cli.options import add_json, add_ray
from tankppo.cli.output import command_line, log, print_json, print_table
from tankppo.cli.studies import add_study_file, announce_study

if TYPE_CHECKING:
    from tankppo.training.studies.tuning import Tuning
    from tankppo.training.studies.tuning_state import Trial

_ENDINGS = {
    "reached": "The target is reached.",
    "plateau": "It is holding on a plateau. To go on, raise `patience` and add [[trials]] of your own.",
    "exhausted": "Its trials are used up, short of the target. To go on, raise `max_trials`.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_file(parser, "the target, budget and bounds")
    dry_run = "check the file, show the trials so far and the next, and change nothing"
    parser.add_argument("--dry-run", action="store_true", help=dry_run)
    add_ray(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    from tankppo.store.catalogue import Store
    from tankppo.training.studies.tuning import Tuning
    from tankppo.training.studies.tuning_plan import read_tuning
    from tankppo.training.workers.local import open_workers

    store = Store()
    plan = read_tuning(store, args.file, args.name, args.plugin)
    tuning, goal, against = Tuning(store, plan), plan.goal, ", ".join(each.name for each in plan.exam.opponents)
    bounds = f"at most {goal.max_trials} trials of {goal.steps:,} steps"
    log.info("Tuning %s towards a share of %s against %s, in %s.", goal.name, f"{goal.target:.1%}", against, bounds)
    if not args.dry_run:
        announce_study(args)
        with open_workers(args.ray, plugins=plan.plugins) as workers:
            tuning.run(workers)
    state, step = tuning.state, tuning.next_step()
    if args.json:
        upcoming = None if isinstance(step, str) else msgspec.to_builtins(step)
        print_json(msgspec.to_builtins(state) | {"next": upcoming, "state": str(tuning.path)})
    else:
        _show(tuning, ["--plugin", str(plan.plugins[0].path)] if plan.origin.plugin else [])
    return 1 if state.trials and not args.dry_run and all(trial.decision == "failed" for trial in state.trials) else 0


def _show(tuning: "Tuning", plugin_flags: list[str]) -> None:
    from tankppo.training.studies.tuning import describe

    state, step = tuning.state, tuning.next_step()
    if state.trials:
        log.info("")
        print_table(("trial", "setting", "decision", "pick", "its share", "final"), map(_cells, state.trials), 4)
    if isinstance(step, str):
        log.info("\n%s", _ENDINGS[step])
    else:
        log.info("\nThe next trial changes %s. %s", describe(step.change), step.hypothesis)
    if best := state.best:
        shares = f"{best.score.share:.1%} on the fixed starts and {best.fresh_share:.1%} on fresh ones"
        log.info("The best is %s, with %s. The record is %s", best.weights, shares, tuning.path)
        log.info("To play it:  %s", command_line("battle", "--weights", state.name, *plugin_flags))


def _cells(trial: "Trial") -> list[str]:
    shares = [candidate.score.share for candidate in trial.results]
    figures = [f"{max(shares):.1%}", f"{shares[-1]:.1%}"] if shares else ["-", "-"]
    return [str(trial.number), "".join(trial.change) or "-", trial.decision or "under way", trial.pick or "-", *figures]
