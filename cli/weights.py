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
    for action in (_list, _show, _use, _save, _rollback, _delete, _export, _import):
        name = action.__name__.removeprefix("_")
        parsers[name] = actions.add_parser(name, help=action.__doc__, description=action.__doc__)
        parsers[name].set_defaults(action=action)
        add_json(parsers[name])
    for name in ("show", "use", "save", "export"):
        parsers[name].add_argument("weights", metavar="W", help="a path, a name in the store, RUN or RUN@20M")
    parsers["use"].add_argument("--bot", metavar="NAME", help="only this bot (every bot)")
    parsers["use"].add_argument("--against", metavar="OPPONENT", help="only in duels with the bot of this name")
    parsers["rollback"].add_argument("--against", metavar="OPPONENT", help="the last `use` for this opponent")
    parsers["delete"].add_argument("name", metavar="NAME", help="as in `weights list`")
    parsers["delete"].add_argument("--whole-run", action="store_true", help="NAME is a run; delete all of its files")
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
    from tankppo.store.catalogue import LATEST, Weights, load_playable
    from tankppo.store.choices import in_force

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
        for owner in list(store.owners().values())[:1]:
            log.info("`%s` is %s", LATEST, owner.weights_name)
        for use in in_force(store):
            log.info("`use` gave %s to %s", use.label, use.whom)
    return {"weights": entries}


def _show(store: "Store", args: argparse.Namespace) -> object:
    """a snapshot's lineage, reward, features and last evaluation"""
    from tankppo.cli.weights_show import describe

    weights = store.load(args.weights)
    whose = weights.owner._asdict() if weights.owner else {}
    return describe(store, weights.snapshot, whose | _summary(weights), as_text=not args.json)


def _use(store: "Store", args: argparse.Namespace) -> object:
    """have bots play these weights from their next game on"""
    from tankppo.cli.weights_choose import choose

    weights = store.load(args.weights)
    result = choose(store, weights, args.bot, args.against)
    _mention_plugin(weights)
    return result


def _save(store: "Store", args: argparse.Namespace) -> object:
    """keep a copy under a new name"""
    weights = store.load(args.weights)
    store.save(weights.snapshot, args.name)
    about = _summary(store.load(args.name))
    log.info("Saved %s as %s (digest %s)", weights.full_name, args.name, about["digest"])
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
    from tankppo.store.catalogue import FIRST_SHIPPED, load_playable

    if args.name in FIRST_SHIPPED:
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
    from tankppo.cli.weights_choose import undo

    return undo(store, args.against)


def _delete(store: "Store", args: argparse.Namespace) -> object:
    """remove weights for good, unless they are shipped or in use"""
    from tankppo.store.deleting import delete

    path = delete(store, args.name, args.whole_run)
    log.info("Deleted %s (%s)", args.name, path)
    return {"deleted": args.name, "path": str(path)}
