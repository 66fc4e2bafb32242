"""What the commands that hand out work have in common."""

import argparse

from tankppo.cli.output import announce_compiling, log


def add_ray(parser: "argparse.ArgumentParser | argparse._MutuallyExclusiveGroup") -> None:
    parser.add_argument("--ray", metavar="ADDRESS", help="do the work on this running Ray cluster, as HOST:PORT")


def announce_study(args: argparse.Namespace) -> None:
    log.info("Ctrl-C stops it, and the same command resumes.")
    if args.ray is None:
        announce_compiling("tankppo.training.rollout.loop", "tankppo.training.rollout.loop")
