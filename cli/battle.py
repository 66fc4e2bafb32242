"""`tankppo battle`."""

import argparse
import asyncio
import contextlib
import os
import re
import secrets
from pathlib import Path
from typing import TYPE_CHECKING

from tankppo.bot.config import DEFAULT_BOT_NAME, ONLINE_DEFAULTS, SPARRING_BOTS
from tankppo.cli.options import add_bot_arguments, add_viewer_arguments, bounded, chosen_settings, load_plugins
from tankppo.cli.output import freeze_heap, log, print_json, print_table
from tankppo.cli.watch import open_viewer, stay_open
from tankppo.errors import UserError, printable
from tankppo.game import messages as m
from tankppo.game.protocol import GAME_TYPES

if TYPE_CHECKING:
    from tankppo.match.battle import BattleReport, Plan
    from tankppo.match.entrants import Entrant
    from tankppo.match.servers.endpoint import Endpoint
    from tankppo.match.servers.referee import Spectator

_DEFAULT_OPPONENT = "surfer"
_WATCHING_TPS = 30
_NOTABLE_LATENCY_TURNS = 0.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = f"a sparring bot ({', '.join(SPARRING_BOTS)}), SNAPSHOT[+STYLE] or a bot directory ({_DEFAULT_OPPONENT})"
    add = parser.add_argument
    add("opponents", nargs="*", metavar="OPPONENT", help=kinds)
    add("--server", default="mock", metavar="mock|official|URL", help="where to play (mock)")
    add("--connected", action="store_true", help="only referee, among the bots on --server URL or those of them named")
    add("--rounds", type=bounded(int, 1, 10**6), metavar="N", help="per game (10)")
    add("--games", type=bounded(int, 1), default=1, metavar="N", help="scores are added up over them (1)")
    add("--arena", type=_arena, metavar="WxH", help="(800x600)")
    types = "sets the default arena and rounds; in a twinduel, two of our bot meet two of the opponent (classic)"
    add("--game-type", choices=GAME_TYPES, default="classic", help=types)
    add("--gun-cooling-rate", type=bounded(float, 0.01, 3), metavar="X", help="(0.1)")
    add("--turn-timeout", type=bounded(float, 0.1, 10**6), default=30.0, metavar="MS", help="(30)")
    add("--tps", type=bounded(int, 1, 999), metavar="N", help="turns per second (unlimited)")
    add("--opponents-learn", action="store_true", help="snapshot opponents learn too, as `rival`, `rival-2`, ...")
    add("--controller-secret", metavar="S", help="for --server URL")
    add("--record", type=Path, metavar="FILE", help="write an official .battle.gz replay; later games get FILE-2, ...")
    add("--watch", action="store_true", help="show the battle in the browser, at 30 turns a second")
    add_viewer_arguments(parser)
    add_bot_arguments(parser)


def _arena(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,9}) ?[xX] ?(\d{1,9})", text.strip())
    if not found or not all(100 <= int(side) <= m.MAX_ARENA_SIDE for side in found.groups()):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a size like 800x600, with sides from 100 to {m.MAX_ARENA_SIDE}"
        )
    return int(found[1]), int(found[2])


def run(args: argparse.Namespace) -> None:
    settings = chosen_settings(args, ONLINE_DEFAULTS)
    if args.connected:
        _referee_connected(args, settings)
    else:
        _play_our_bot(args, settings)


def _referee_connected(args: argparse.Namespace, settings: dict[str, object]) -> None:
    from tankppo.match.connected import IdlenessWatch, find_connected

    if args.server in ("mock", "official"):
        raise UserError("--connected needs --server URL, the address of the server that the bots have joined")
    for_a_bot = ("name", "weights", "plugin", "opponents_learn", "per_opponent")
    if needless := [key for key in for_a_bot if getattr(args, key)] or list(settings):
        flag = f"--{needless[0].replace('_', '-')}"
        raise UserError(f"--connected starts no bot, so {flag} has no use; to take part, join with `tankppo play`")
    entrants = asyncio.run(find_connected(_endpoint(args), args.opponents))
    plan = _plan(args, sum(len(entrant.sessions) for entrant in entrants), seed=None)
    with contextlib.ExitStack() as recording:
        spectators: list[Spectator] = [IdlenessWatch(entrants), *_recorders(args, recording)]
        asyncio.run(_play(args, plan, entrants, spectators, [recording]))


def _play_our_bot(args: argparse.Namespace, settings: dict[str, object]) -> None:
    from tankppo.match.battle import MOCK
    from tankppo.match.lineup import Lineup, LineupRequest
    from tankppo.server_mock.server import warm_up
    from tankppo.store.catalogue import Store

    load_plugins(args)
    request = LineupRequest(
        opponents=args.opponents or [_DEFAULT_OPPONENT],
        name=DEFAULT_BOT_NAME if args.name is None else args.name,
        weights=args.weights,
        learn=not args.no_learn,
        opponents_learn=args.opponents_learn,
        per_opponent=args.per_opponent,
        seed=secrets.randbits(60) if args.seed is None else args.seed,
        settings=settings,
        game_type=args.game_type,
    )
    lineup = Lineup(Store(), request)
    plan = _plan(args, lineup.tanks, request.seed)
    # Compiling comes before the event loop, inside which Ctrl-C would have to wait for it.
    with contextlib.ExitStack() as recording, contextlib.ExitStack() as seats:
        spectators = _recorders(args, recording)
        entrants = lineup.enter(seats)
        if plan.server == MOCK:
            warm_up()
        freeze_heap()
        asyncio.run(_play(args, plan, entrants, spectators, [seats, recording]))


def _recorders(args: argparse.Namespace, stack: contextlib.ExitStack) -> list["Spectator"]:
    from tankppo.match.replay_file import ReplayWriter

    return [stack.enter_context(ReplayWriter(args.record, args.games))] if args.record else []


async def _play(
    args: argparse.Namespace,
    plan: "Plan",
    entrants: list["Entrant"],
    spectators: list["Spectator"],
    to_save: list[contextlib.ExitStack],
) -> None:
    from tankppo.match.battle import run_battle

    watching = open_viewer(args, "battle", games=plan.games, tps=plan.tps or _WATCHING_TPS)
    async with watching if args.watch else contextlib.nullcontext() as viewer:
        if viewer:
            spectators = [*spectators, viewer.show]
        before_games = viewer.take_control if viewer else None
        report = await run_battle(plan, entrants, spectators, before_games, (lambda _: None) if args.json else log.info)
        unsaved = _save(to_save)  # Now, since the viewer may stay open for long.
        if args.json:
            print_json(report)
        else:
            _print_scores(report)
        if unsaved:
            raise UserError("\n".join(unsaved))
        if viewer:
            await stay_open(viewer)


def _save(stacks: list[contextlib.ExitStack]) -> list[str]:
    """Returns what went wrong, since a full disk should not cost the scores as well."""
    problems = []
    for stack in stacks:
        try:
            stack.close()
        except UserError as error:
            problems.append(str(error))
    return problems


def _endpoint(args: argparse.Namespace) -> "Endpoint":
    from tankppo.bot.client.connection import server_url
    from tankppo.match.servers.endpoint import Endpoint

    return Endpoint(server_url(args.server), args.secret or os.environ.get("SERVER_SECRET"), args.controller_secret)


def _plan(args: argparse.Namespace, tanks: int, seed: int | None) -> "Plan":
    from tankppo.match.battle import Plan
    from tankppo.match.plans import SetupRequest, choose_server, choose_setup

    wanted = SetupRequest(args.game_type, args.turn_timeout, args.arena, args.rounds, args.gun_cooling_rate)
    setup = choose_setup(wanted, tanks, has_our_bot=not args.connected)
    server = choose_server(args.server, args.secret or os.environ.get("SERVER_SECRET"), args.controller_secret)
    tps = args.tps or (_WATCHING_TPS if args.watch else None)
    return Plan(setup, server, args.games, tps, seed, bool(args.watch or args.record))


def _print_scores(report: "BattleReport") -> None:
    print(f"\n{report.turns:,} turns in {report.seconds:.1f} s ({report.turns / report.seconds:,.0f} a second)")
    rows = []
    for s in report.results:
        skipped = "?" if s.skipped_turns is None else str(s.skipped_turns)
        rows.append((s.name, str(s.score), f"{s.share:.1%}", str(s.rounds_won), skipped))
    print_table(("bot", "score", "share", "rounds won", "skipped turns"), rows)
    for s in report.results:
        if s.failed_rounds:
            print(f"{printable(s.name)} failed in {s.failed_rounds} of the rounds, and those count for nobody.")
        if s.ours and (s.latency_turns or 0.0) >= _NOTABLE_LATENCY_TURNS:
            print(f"The intents of {s.name} landed {s.latency_turns:.1f} turns late.")
