"""What `experiment` and `tune` have in common."""

import argparse

from tankppo.cli.output import log
from tankppo.io.files import user_path


def add_study_file(parser: argparse.ArgumentParser, contents: str) -> None:
    parser.add_argument("file", type=user_path, metavar="F.toml", help=f"{contents}; the same file again resumes")
    parser.add_argument("--name", help="keep it under this name (the file's)")
    parser.add_argument("--plugin", metavar="FILE.py", help="train with this plugin (the file's `plugin`)")


def announce_study(args: argparse.Namespace) -> None:
    from tankppo.compiled.cache import is_cached
    from tankppo.compiled.jit import announce_compiling
    from tankppo.ppo import epochs

    log.info("Ctrl-C stops it, and the same command resumes.")
    if args.ray is None and not is_cached(epochs):  # The workers will compile, and they print nothing.
        announce_compiling()
