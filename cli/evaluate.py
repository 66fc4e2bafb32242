"""`tankppo eval`."""

import argparse
import dataclasses
from typing import Any

from tankppo.cli.options import add_json, add_plugins, add_ray, bounded, load_plugins
from tankppo.cli.output import log, print_json, print_table
from tankppo.errors import UserError
from tankppo.game.game_types import DUEL, MELEE, RANKED_TYPES, GameType
from tankppo.pages.wording import counted
from tankppo.training.config import MAX_MATCHES
from tankppo.training.evaluation import protocol
from tankppo.training.evaluation.wording import in_points, with_interval

MAX_WEIGHTS = 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, rounds, number = parser.add_argument, bounded(int, 1, protocol.MAX_ROUNDS), bounded(int, 0, 2**31)
    add("weights", nargs="+", metavar="W", help="a path, a name in the store, RUN, RUN@best or RUN@20M")
    versions = "1: short games against the sparring bots; 2: long ones against hard opponents (%(default)s)"
    add("--protocol", type=int, choices=protocol.PROTOCOLS, default=protocol.DEFAULT_VERSION, help=versions)
    types = "in a melee all opponents share the arena; in a twinduel each side is a team of two (%(default)s)"
    add("--game-type", choices=RANKED_TYPES, default=DUEL, help=types)
    opponents = "sparring bots, snapshots, SNAPSHOT+STYLE or bot directories (the protocol's)"
    add("--against", nargs="+", action="extend", metavar="OPPONENT", help=opponents)
    add("--rounds", type=rounds, metavar="N", help="against each opponent (100; 140 in protocol 2; 200 in a melee)")
    add("--starts", type=number, default=protocol.FIXED_STARTS, metavar="N", help="1, 2, ... are fresh sets of starts")
    matches = "games played at once against a bot directory (one more than the cores)"
    add("--matches", type=bounded(int, 1, MAX_MATCHES), default=0, metavar="N", help=matches)
    add_plugins(parser)
    add_ray(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    if len(args.weights) > MAX_WEIGHTS:
        raise UserError(f"`eval` takes at most {MAX_WEIGHTS} snapshots at a time, not {len(args.weights)}")

    from tankppo.store.catalogue import Store
    from tankppo.training.evaluation.games import choose_exam
    from tankppo.training.evaluation.records import evaluate
    from tankppo.training.workers.local import open_workers

    store = Store()
    plugins = load_plugins(args)
    entrants = [store.load(name) for name in args.weights]
    exam = choose_exam(store, args.protocol, args.game_type, args.against)
    exam = dataclasses.replace(exam, rounds=args.rounds or exam.rounds, starts=args.starts, matches=args.matches)
    with open_workers(args.ray, plugins=plugins) as workers:
        outcome = evaluate(store, entrants, exam, workers)
    if args.json:
        print_json(outcome)
    else:
        _show(outcome, args.game_type)


def _show(outcome: dict[str, Any], game_type: GameType) -> None:
    about = outcome["protocol"]
    starts = f"fresh starts, set {about['starts']}" if about["starts"] else "the fixed starts"
    exam = f"Protocol {about['version']}" if game_type == DUEL else f"Game type {game_type}"
    length = f"{counted(about['rounds'], 'round')} in {counted(about['games'], 'game')}"
    whom = "the field" if game_type == MELEE else "each opponent"
    log.info("%s: %s against %s, from %s. Intervals are 95%%.\n", exam, length, whom, starts)
    (_show_fields if game_type == MELEE else _show_opponents)(outcome)
    if outcome["comparisons"]:
        log.info("")
    for comparison in outcome["comparisons"]:
        log.info("%s", _sentence(comparison))
    _say_if_rough(about["rounds"], about["games"], protocol.protocol_for(about["version"], game_type))


def _show_fields(outcome: dict[str, Any]) -> None:
    size = len(outcome["field"]) // len(outcome["results"])
    for index, ours in enumerate(outcome["results"]):
        _, _, won, share = _cells(ours)
        rows = [(ours["share"], [f"{ours['weights']} (examined)", share, won, f"{ours['mean_rank']:.2f}"])]
        field = outcome["field"][index * size : (index + 1) * size]
        rows += [(each["share"], [each["name"], f"{each['share']:.1%}", "", ""]) for each in field]
        if index:
            log.info("")
        print_table(("bot", "score share", "rounds won", "mean rank"), (row for _, row in sorted(rows, reverse=True)))


def _show_opponents(outcome: dict[str, Any]) -> None:
    about, results = outcome["protocol"], outcome["results"]
    rows, opponents = [], len(results) // len(outcome["overall"])
    for index, overall in enumerate(outcome["overall"]):
        rows += results[index * opponents : (index + 1) * opponents]
        rows += [overall | {"opponent": "(mean)"}] if opponents > 1 else []
        if opponents > 1 and about["version"] > 1:
            worst = next(row for row in rows[-opponents - 1 :] if row["opponent"] == overall["worst"])
            rows.append(worst | {"opponent": "(worst)"})
    print_table(("weights", "opponent", "rounds won", "score share"), map(_cells, rows), text_columns=2)


def _say_if_rough(rounds: int, games: int, asked: protocol.Protocol) -> None:
    if rounds < asked.rounds:
        log.info("\nThe protocol asks for %d rounds or more, so take these figures as rough.", asked.rounds)
    if games < protocol.MIN_GAMES:
        enough = protocol.MIN_GAMES * asked.rounds_per_game
        log.info("There were too few games for intervals. They take %d: give --rounds %d.", protocol.MIN_GAMES, enough)


def _cells(row: dict[str, Any]) -> list[str]:
    figures = (with_interval(row[key], row[f"{key}_interval"]) for key in ("win_rate", "share"))
    return [row["weights"], row["opponent"], *figures]


def _sentence(comparison: dict[str, Any]) -> str:
    one, other, (low, high) = comparison["weights"], comparison["other"], comparison["interval"]
    if comparison["verdict"] == "worse":
        return f"{other} beats {one}: {in_points(-comparison['difference'], (-high, -low))} of share"
    claim = f"{one} beats {other}" if comparison["verdict"] == "better" else f"{one} and {other} cannot be told apart"
    return f"{claim}: {in_points(comparison['difference'], (low, high))} of share"
