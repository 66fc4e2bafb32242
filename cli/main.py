"""The entry point. Commands import their machinery only when they run, so that `--help` is quick."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence

from tankppo import __version__
from tankppo.cli import (
    analyse,
    battle,
    bot_dir,
    evaluate,
    experiment,
    play,
    report,
    serve,
    tournament,
    train,
    tune,
    verify,
    watch,
    weights,
)
from tankppo.cli.options import add_plugin_terms
from tankppo.cli.output import start_logging, warn
from tankppo.errors import UserError

_COMMANDS = {
    "battle": (battle, "start a server and all the bots, play, and print the scores"),
    "play": (play, "join a live server, and learn while playing"),
    "train": (train, "learn by self-play in the simulator"),
    "eval": (evaluate, "measure snapshots on a fixed protocol, and say which is better"),
    "tournament": (tournament, "play everyone against everyone, and rank them"),
    "report": (report, "write a run's curves, or a bot's share against each opponent, as one HTML page"),
    "experiment": (experiment, "compare settings over several seeds on an equal budget"),
    "tune": (tune, "train, evaluate and decide, trial after trial, towards a target"),
    "weights": (weights, "list, show, choose, keep and share snapshots"),
    "watch": (watch, "show a live server's games, or a replay, in the browser"),
    "analyse": (analyse, "say from replays why each side won or lost, as tables and a page"),
    "bot-dir": (bot_dir, "write a folder from which the official GUI starts our bot"),
    "serve": (serve, "run the mock server alone"),
    "verify": (verify, "replay recordings of the official server through the simulator"),
}
_INTERRUPTED = 130


def build_parser() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser("tankppo", description="A Robocode Tank Royale bot that learns with PPO.")
    parser.add_argument("--version", action="version", version=f"tankppo {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (module, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(handler=module.run)
    return parser, commands.choices


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser, commands = build_parser()
    if not arguments:
        parser.print_help()
        parser.exit()
    if arguments[0] in ("analyse", "battle", "tournament", "verify"):  # Their lists of names may have flags among them.
        return commands[arguments[0]].parse_intermixed_args(arguments[1:])
    if arguments[0] == "train":
        add_plugin_terms(commands["train"], arguments)
    return parser.parse_args(arguments)


def _treat_termination_as_interrupt() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda *_: signal.raise_signal(signal.SIGINT))


def main(arguments: Sequence[str] | None = None) -> int:
    args = _parse(sys.argv[1:] if arguments is None else arguments)
    start_logging(json_only=getattr(args, "json", False), repeatable=args.handler is evaluate.run)
    _treat_termination_as_interrupt()
    try:
        return int(args.handler(args) or 0)
    except UserError as error:
        warn(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # As in `tankppo weights list | head -1`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
