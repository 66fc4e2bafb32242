"""`tankppo bot-dir`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from tankppo import __version__
from tankppo.bot.config import DEFAULT_BOT_NAME
from tankppo.cli.options import add_colours, add_plugins, comma_separated, load_plugins
from tankppo.cli.output import log
from tankppo.errors import UserError
from tankppo.game.game_types import RANKED_TYPES, TWIN_DUEL
from tankppo.match.standalone.rumble import LICENSES

if TYPE_CHECKING:
    from tankppo.match.botdir.export import BotExport
    from tankppo.store.catalogue import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("root", type=Path, metavar="DIR", help="a bot root folder; the bot goes in DIR/NAME")
    add("--name", default=DEFAULT_BOT_NAME, help=f"({DEFAULT_BOT_NAME})")
    add("--version", default=__version__, help=f"({__version__})")
    add("--authors", type=comma_separated, default="tankppo", metavar="A,B", help="comma-separated (tankppo)")
    add_colours(parser)
    add("--weights", metavar="W", help="the weights that it starts from (that name's current ones)")
    types = "twinduel also writes DIR/NAMETeam, a team of two; a standalone bot gets only that type's weights (all)"
    add("--game-type", choices=RANKED_TYPES, help=types)
    add("--no-learn", action="store_true", help="play frozen")
    add("--per-opponent", action="store_true", help="keep separate learning for each opponent")
    add("--observe", action="store_true", help="join as an observer too, so that its history has shares")
    add("--standalone", action="store_true", help="a frozen bot for the Rumble, which needs only the official bot API")
    add("--license", choices=LICENSES, metavar="SPDX", help=f"of a standalone bot: {', '.join(LICENSES)}")
    add_plugins(parser)


def run(args: argparse.Namespace) -> None:
    if args.standalone and not args.license:
        raise UserError(f"--standalone needs a --license for your entry; the Rumble takes {', '.join(LICENSES)}")
    if args.license and not args.standalone:
        raise UserError("--license is only for a --standalone bot")
    flags = [flag for flag, given in (("--per-opponent", args.per_opponent), ("--observe", args.observe)) if given]
    if flags and args.standalone:
        raise UserError(f"a --standalone bot is frozen and does not observe, so {flags[0]} has no use")

    from tankppo.match.botdir.export import BotExport
    from tankppo.match.botdir.team import team_folder, write_team
    from tankppo.store.catalogue import Store

    store = Store()
    weights = store.load(args.weights) if args.weights else None
    plugins = load_plugins(args)
    export = BotExport(args.name, args.version, args.authors, args.colours, weights, not args.no_learn, plugins, flags)
    team = team_folder(args.root, export) if args.game_type == TWIN_DUEL else None
    (_write_standalone if args.standalone else _write_launcher)(args, export, store)
    if team:
        write_team(team, export, args.license)
        log.info("Wrote %s, a team of two of it.", team)


def _write_launcher(args: argparse.Namespace, export: "BotExport", store: "Store") -> None:
    from tankppo.match.botdir.export import warm_cache, write_bot_directory

    script = write_bot_directory(args.root, export, store)
    warm_cache(store)
    log.info("Wrote %s", script.parent)
    if script.name == args.name:
        log.info("Its script has no .sh suffix, because the booter cannot run a .sh whose path has spaces or symbols.")
    log.info("In the official GUI, add %s under Config > Bot Root Directories.", script.parent.parent)


def _write_standalone(args: argparse.Namespace, export: "BotExport", store: "Store") -> None:
    from tankppo.match.standalone.export import write_standalone
    from tankppo.store.bot_weights import BotWeights
    from tankppo.store.game_type_weights import GameTypeWeights

    export.check_identity()
    general = BotWeights(store, export.name, export.weights, learn=False)
    by_type = {each: GameTypeWeights(general).weights(args.game_type or each) for each in RANKED_TYPES}
    snapshots = {each: weights.snapshot for each, weights in by_type.items()}
    folder, warnings = write_standalone(args.root, export, snapshots, args.license)
    named = dict.fromkeys(f"{weights.label} ({weights.snapshot.model.digest()})" for weights in by_type.values())
    log.info("Wrote %s from the weights %s.", folder, ", ".join(named))
    log.info("It needs only the official bot API: pip install -r %s", folder / "requirements.txt")
    for warning in warnings:
        log.warning("%s", warning)
