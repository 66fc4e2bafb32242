"""`tankppo bot-dir`."""

import argparse
from pathlib import Path

from tankppo import __version__
from tankppo.bot.config import DEFAULT_BOT_NAME
from tankppo.cli.options import add_colours, add_plugins, comma_separated, load_plugins
from tankppo.cli.output import log


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("root", type=Path, metavar="DIR", help="a bot root folder; the bot goes in DIR/NAME")
    add("--name", default=DEFAULT_BOT_NAME, help=f"({DEFAULT_BOT_NAME})")
    add("--version", default=__version__, help=f"({__version__})")
    add("--authors", type=comma_separated, default="tankppo", metavar="A,B", help="comma-separated (tankppo)")
    add_colours(parser)
    add("--weights", metavar="W", help="the weights that it starts from (that name's current ones)")
    add("--no-learn", action="store_true", help="play frozen")
    add_plugins(parser)


def run(args: argparse.Namespace) -> None:
    from tankppo.match.botdir.export import BotExport, warm_cache, write_bot_directory
    from tankppo.store.catalogue import Store

    store = Store()
    weights = store.load(args.weights) if args.weights else None
    plugins = load_plugins(args)
    export = BotExport(args.name, args.version, args.authors, args.colours, weights, not args.no_learn, plugins)
    script = write_bot_directory(args.root, export, store)
    warm_cache(store)
    log.info("Wrote %s", script.parent)
    if script.name == args.name:
        log.info("Its script has no .sh suffix, because the booter cannot run a .sh whose path has spaces or symbols.")
    log.info("In the official GUI, add %s under Config > Bot Root Directories.", script.parent.parent)
