"""`tankppo verify`."""

import argparse
from pathlib import Path

from tankppo.cli.options import add_json
from tankppo.cli.output import log, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a recording of wire traffic (.jsonl.gz)")
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    from tankppo.server_mock.verify import verify

    turns, differences = 0, []
    for path in args.files:
        verdict = verify(path)
        turns += verdict.turns
        if verdict.difference:
            differences.append({"file": str(path), "difference": verdict.difference})
        log.info(
            "%s: %s", path, f"DIFFERS at {verdict.difference}" if verdict.difference else f"{verdict.turns} turns match"
        )
    if args.json:
        print_json(
            {"files": len(args.files), "turns": turns, "mismatches": len(differences), "differences": differences}
        )
    else:
        print(f"{len(args.files) - len(differences)} of {len(args.files)} files match ({turns:,} turns)")
    return 1 if differences else 0
