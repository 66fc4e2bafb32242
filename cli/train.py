"""`tankppo train`."""

import argparse
import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from tankppo.cli.options import add_json, add_plugins, add_settings, bounded, chosen_settings, load_plugins
from tankppo.cli.output import command_line, log, print_json
from tankppo.errors import UserError
from tankppo.training.config import DEFAULT_PRESET, PRESETS, with_terms

if TYPE_CHECKING:
    from tankppo.training.runs.run import Outcome, Run
    from tankppo.training.runs.trainer import Iteration


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--run", metavar="NAME", help="resume this run, or give a new one this name (run-1, run-2, ...)")
    add("--preset", choices=PRESETS, help=f"the settings to start from ({DEFAULT_PRESET})")
    add("--from", dest="start_from", metavar="W", help="start a new run from these weights (fresh ones)")
    add("--minutes", type=bounded(float, 0.001), metavar="M", help="stop after training this long in this call")
    add_plugins(parser, "run this file, and add its features, reward terms, mapping and sparring bot")
    against = "also learn from live matches with these bot directories, in this call"
    add("--against", nargs="+", action="extend", default=[], metavar="DIR", help=against)
    add("--exploit", metavar="W", help="a new run meets only these weights, frozen, to look for a hole in them")
    add("--tensorboard", action="store_true", help="also log for TensorBoard, in the run's folder")
    add("--wandb", nargs="?", const="tankppo", metavar="PROJECT", help="also log to Weights & Biases (%(const)s)")
    add_json(parser)
    add_settings(parser, PRESETS[DEFAULT_PRESET], f"settings (with the values of preset {DEFAULT_PRESET})")


def run(args: argparse.Namespace) -> None:
    if len(args.plugin) > 1:
        raise UserError("a run takes one --plugin; put all its functions in one file")
    plugin = load_plugins(args)[0] if args.plugin else None
    settings = chosen_settings(args, with_terms(PRESETS[DEFAULT_PRESET], plugin.weights if plugin else {}))

    from tankppo.store.catalogue import Store
    from tankppo.training.runs.request import Request
    from tankppo.training.runs.run import Run

    store = Store()
    asked = args.run, args.preset, args.start_from, args.minutes, settings, plugin, args.against, args.exploit
    job = Run(store, Request(*asked))
    where = f"resumes at {job.first_step:,} steps" if job.first_step else "starts"
    log.info("Run %s (preset %s, %d threads) %s. Ctrl-C saves and stops.", job.name, job.preset, job.threads, where)
    stop = threading.Event()
    outcome = _train(job, store.run_folder(job.name), args, stop)

    speed = outcome.new_steps / max(outcome.seconds, 1e-9)
    log.info("Trained %s steps in %.0f s (%s a second).", f"{outcome.new_steps:,}", outcome.seconds, f"{speed:,.0f}")
    log.info("Saved %s at %s steps.", outcome.snapshot, f"{outcome.steps:,}")
    same_plugin = ["--plugin", *args.plugin] if plugin else []
    if stop.is_set() or not outcome.new_steps:
        rest = [*([] if stop.is_set() else ["--minutes", "5"]), *(["--against", *args.against] if args.against else [])]
        log.info("To go on:  %s", command_line("train", "--run", job.name, *same_plugin, *rest))
    log.info("To play it:  %s", command_line("battle", "--weights", job.name, *same_plugin))
    if args.json:
        numbers = {"steps": outcome.steps, "seconds": outcome.seconds, "steps_per_second": speed}
        print_json(numbers | {"snapshot": str(outcome.snapshot), "run": job.name})


def _train(job: "Run", folder: Path, args: argparse.Namespace, stop: threading.Event) -> "Outcome":
    from tankppo.cli.progress import progress_display
    from tankppo.training.runs.trackers import tracking

    def ask_to_stop(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A second Ctrl-C does not wait.

    def on_iteration(iteration: "Iteration", seconds: float) -> None:
        tracker.add(iteration)
        show(iteration, seconds)

    with tracking(job, folder, args.tensorboard, args.wandb) as tracker, progress_display(job, args.json) as show:
        signal.signal(signal.SIGINT, ask_to_stop)
        return job.train(on_iteration, stop.is_set)
