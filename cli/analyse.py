"""`tankppo analyse`."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from tankppo.cli.options import add_json
from tankppo.cli.output import freeze_heap, log, print_json, print_table
from tankppo.cli.pages import write_page
from tankppo.errors import UserError
from tankppo.io.files import WriteError, data_folder, user_path

if TYPE_CHECKING:
    from tankppo.match.analysis.analysis import Analysis

_MOST_DETAILED_REASONS = 3
_MAX_STEM_CHARS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    replays = "a .battle.gz from `battle --record` or the official GUI; several are added up"
    parser.add_argument("replays", nargs="+", type=user_path, metavar="REPLAY", help=replays)
    parser.add_argument("-o", "--output", type=user_path, metavar="FILE", help="write the page here (in the store)")
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    replays = {os.path.realpath(path): path for path in args.replays}
    if args.output and (args.output.suffix.lower() == ".gz" or os.path.realpath(args.output) in replays):
        raise UserError(f"-o {args.output} names a replay, but is where the page would go; give it an .html file")
    if len(replays) < len(args.replays):
        log.warning("a replay that is named twice is counted once")

    from tankppo.match.analysis.analysis import analyse
    from tankppo.match.analysis.as_json import as_json

    freeze_heap()
    analysis = analyse(replays.values())
    if not args.json:
        _show(analysis)
    page = _write(analysis, args.output)
    if args.json:
        print_json(as_json(analysis) | {"page": page})


def _show(analysis: "Analysis") -> None:
    from tankppo.match.analysis import tables
    from tankppo.match.analysis.reasons import reasons_of

    log.info("%s", tables.summary(analysis))
    shown = {
        "Score": tables.scores(analysis),
        "Shots": tables.shots(analysis),
        "Energy, as the mean over rounds": tables.energy(analysis),
    }
    for title, table in shown.items():
        if table.rows:
            log.info("\n%s", title)
            print_table(*table)
    log.info("")
    reasons = reasons_of(analysis)
    for reason in reasons:
        details = reason.details if len(reasons) <= _MOST_DETAILED_REASONS else reason.details[:1]
        log.info("%s", "\n  ".join([reason.headline, *details]))
    log.info("" if reasons else f"{tables.NO_WINNER}\n")


def _write(analysis: "Analysis", chosen: Path | None) -> str | None:
    """Unless the page was asked for, the figures are of use without it."""
    from tankppo.match.analysis.page import analysis_page

    stem = analysis.replays[0].name.removesuffix(".gz").removesuffix(".battle")[-_MAX_STEM_CHARS:]
    others = f"-and-{len(analysis.replays) - 1}-more" if len(analysis.replays) > 1 else ""
    try:
        return write_page(
            analysis_page(analysis), chosen or data_folder() / "analyses" / f"{stem}{others}.html", "analysis"
        )
    except WriteError as error:
        if chosen:
            raise
        log.warning("%s; give -o FILE to put the page elsewhere", error)
        return None
