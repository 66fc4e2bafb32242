"""`tankppo weights`."""

import argparse
from typing import TYPE_CHECKING, Any

from tankppo.cli.options import add_json
from tankppo.cli.output import log, print_json, print_table
from tankppo.errors import UserError
from tankppo.io.files import user_path

if TYPE_CHECKING:
    from tankppo.store.catalogue import Store, Weights


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    parsers = {}
    for action in (_list, _show, _use, _save, _rollback, _export, _import):
        name = action.__name__.removeprefix("_")
        parsers[name] = actions.add_parser(name, help=action.__doc__, description=action.__doc__)
        parsers[name].set_defaults(action=action)
        add_json(parsers[name])
    for name in ("show", "use", "save", "export"):
        parsers[name].add_argument("weights", metavar="W", help="a path, a name in the store, RUN or RUN@20M")
    parsers["use"].add_argument("--bot", metavar="NAME", help="only this bot (every bot)")
    for name in ("export", "import"):
        parsers[name].add_argument("file", type=user_path, metavar="FILE")
    parsers["export"].add_argument("--force", action="store_true", help="replace FILE if it holds something else")
    for name in ("save", "import"):
        parsers[name].add_argument("name", metavar="NAME")


def run(args: argparse.Namespace) -> None:
    from tankppo.store.catalogue import Store

    result = args.action(Store(), args)
    if args.json:
        print_json(result)


def _summary(weights: "Weights") -> dict[str, Any]:
    model, path = weights.snapshot.model, weights.path
    return {"path": path and str(path), "digest": model.digest(), "steps": model.steps, "updates": model.updates}


def _list(store: "Store", args: argparse.Namespace) -> object:
    """every snapshot in the store"""
    from tankppo.store.catalogue import Weights, load_playable
    from tankppo.store.state_files import read_choices

    entries, rows = [], []
    for name, (kind, path) in store.catalogue().items():
        try:
            about = _summary(Weights(name, load_playable(path), path))
            rows.append((name, kind, about["digest"], f"{about['steps']:,}", f"{about['updates']:,}"))
        except UserError as error:
            about = {"path": str(path), "error": str(error)}
            rows.append((name, kind, "unreadable", "", ""))
        entries.append({"name": name, "kind": kind} | about)
    if not args.json:
        print_table(("name", "kind", "digest", "steps", "updates"), rows, text_columns=3)
        log.info("\nThe store is %s", store.home)
        for use in read_choices(store).uses[-1:]:
            log.info("The last `use` gave %s to %s", use.label, use.bot or "every bot")
    return {"weights": entries}


def _show(store: "Store", args: argparse.Namespace) -> object:
    """a snapshot's lineage, reward, features and last evaluation"""
    from tankppo.cli.weights_show import describe

    weights = store.load(args.weights)
    return describe(store, weights.snapshot, _summary(weights), as_text=not args.json)


def _use(store: "Store", args: argparse.Namespace) -> object:
    """have bots play these weights from their next game on"""
    from tankppo.bot.client.identity import check_bot_name
    from tankppo.store.choices import use

    bot = None if args.bot is None else check_bot_name(args.bot)
    weights = store.load(args.weights)
    choice = use(store, weights, bot)
    log.info("%s will play %s (digest %s) from its next game", bot or "Every bot", choice.label, choice.digest)
    _mention_plugin(weights)
    return {"digest": choice.digest, "bot": bot}


def _save(store: "Store", args: argparse.Namespace) -> object:
    """keep a copy under a new name"""
    store.save(store.load(args.weights).snapshot, args.name)
    about = _summary(store.load(args.name))
    log.info("Saved %s as %s (digest %s)", args.weights, args.name, about["digest"])
    return about


def _export(store: "Store", args: argparse.Namespace) -> object:
    """write a small file to give away"""
    from tankppo.io.settings import settings_of
    from tankppo.store.sharing import export
    from tankppo.training.config import TrainConfig

    weights = store.load(args.weights)
    size = export(weights.snapshot, settings_of(TrainConfig), args.file, args.force)
    about = _summary(weights) | {"path": str(args.file.absolute()), "bytes": size}
    log.info("Wrote %s (%.0f kB, digest %s)", args.file, size / 1000, about["digest"])
    _mention_plugin(weights)
    return about


def _import(store: "Store", args: argparse.Namespace) -> object:
    """keep someone's file under a new name"""
    from tankppo.store.catalogue import load_playable, shipped

    if args.name in shipped():
        raise UserError(f"the name {args.name!r} is taken by shipped weights; choose another")
    store.save(load_playable(args.file), args.name)
    weights = store.load(args.name)
    about = _summary(weights)
    log.info("Imported %s as %s (digest %s)", args.file, args.name, about["digest"])
    _mention_plugin(weights)
    return about


def _mention_plugin(weights: "Weights") -> None:
    if note := weights.snapshot.plugin:
        log.info("It was trained with the plugin %s, which is not inside it: give that with --plugin.", note.file)


def _rollback(store: "Store", args: argparse.Namespace) -> object:
    """undo the last `use`"""
    from tankppo.store.choices import rollback

    undone = rollback(store)
    log.info("Undid `use %s`: from its next game %s plays what it had before", undone.label, undone.bot or "every bot")
    return {"undone": undone.digest, "bot": undone.bot}
