"""`tankppo report`."""

import argparse
from typing import TYPE_CHECKING

from tankppo.cli.options import add_json, add_plugins, load_plugins
from tankppo.cli.output import log, print_json, print_table
from tankppo.cli.pages import write_page
from tankppo.errors import UserError
from tankppo.io.files import user_path

if TYPE_CHECKING:
    from tankppo.store.catalogue import Store

_MAX_NAMES = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="RUN|BOT", help="a run in the store, or the name of a bot that has learned")
    parser.add_argument("--bot", action="store_true", help="the bot of that name, even if a run has it too")
    parser.add_argument("-o", "--output", type=user_path, metavar="FILE", help="write it here (in its own folder)")
    add_plugins(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    from tankppo.store.catalogue import Store

    store = Store()
    load_plugins(args)
    runs, bots = [] if args.bot else store.run_names(), store.bot_names()
    if args.name in runs:
        result = _report_run(store, args)
        if args.name in bots:
            log.info("That is the run. For the bot of the same name, add --bot.")
    elif args.name in bots:
        result = _report_bot(store, args)
    else:
        known = [f"the {kind} are {', '.join(n[:_MAX_NAMES])}" for kind, n in (("runs", runs), ("bots", bots)) if n]
        advice = "; ".join(known) or "`tankppo train` makes a run, and `tankppo battle` a bot"
        raise UserError(f"there is {'' if args.bot else f'no run {args.name!r}, and '}no bot {args.name!r}; {advice}")
    if args.json:
        print_json(result)


def _report_run(store: "Store", args: argparse.Namespace) -> dict[str, object]:
    from tankppo.training.reports.run_history import gather_history
    from tankppo.training.reports.run_page import run_page
    from tankppo.training.workers.local import open_workers

    with open_workers() as workers:
        history = gather_history(store, args.name, workers)
    log.info("%s", history.answer())
    path = write_page(run_page(history), args.output or store.run_folder(args.name), "report")
    progress = None if isinstance(history.progress, str) else history.progress.as_json()
    return {"run": args.name, "report": path, "progress": progress}


def _report_bot(store: "Store", args: argparse.Namespace) -> dict[str, object]:
    from tankppo.training.reports.bot_history import COLUMNS, HOW_TO_LEARN_SHARES, gather_bot_history
    from tankppo.training.reports.bot_page import bot_page

    history = gather_bot_history(store, args.name)
    if not args.json:
        print_table(COLUMNS, (series.cells() for series in history.series))
    if history.lacks_shares:
        log.info("%s", HOW_TO_LEARN_SHARES)
    path = write_page(bot_page(history), args.output or store.bot_folder(args.name), "report")
    return {"bot": args.name, "report": path, "opponents": [series.as_json() for series in history.series]}
