"""`tankppo play`."""

import argparse
import asyncio
import contextlib
import math
import os
from typing import TYPE_CHECKING

from tankppo.bot.config import ONLINE_DEFAULTS
from tankppo.cli.options import add_bot_arguments, add_colours, bounded, chosen_settings, load_plugins
from tankppo.cli.output import freeze_heap, log, print_json
from tankppo.errors import UserError

if TYPE_CHECKING:
    from tankppo.bot.client.live_seat import GameReport
    from tankppo.bot.client.session import BotSession

# The booter has no more use for a bot whose server is gone, and one left behind would keep its name's lock.
_BOOTED_WAIT_SECONDS = 60.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--url", metavar="U", help="the server ($SERVER_URL, else ws://localhost:7654)")
    parser.add_argument("--games", type=bounded(int, 1), metavar="N", help="leave after this many (stay for all)")
    waiting = "give up after this long without a server (never; 60 under the booter)"
    parser.add_argument("--wait", type=bounded(float, 0), metavar="SECONDS", help=waiting)
    add_colours(parser)
    group = parser.add_argument_group("knowing the opponent", "A server tells names and scores only to observers.")
    either = group.add_mutually_exclusive_group()
    observe = "join as an observer too, for the opponents' names and scores (only if it has weights for an opponent)"
    either.add_argument("--observe", action=argparse.BooleanOptionalAction, help=observe)
    either.add_argument("--opponent", metavar="NAME", help="do not observe, and take every game to be against this bot")
    group.add_argument("--controller-secret", metavar="S", help="the secret for observers ($CONTROLLER_SECRET)")
    add_bot_arguments(parser)


def run(args: argparse.Namespace) -> None:
    settings = chosen_settings(args, ONLINE_DEFAULTS)

    from tankppo.bot.client.connection import ConnectionLostError, server_url
    from tankppo.bot.client.identity import check_bot_name, handshake, parse_colours
    from tankppo.bot.client.session import BotSession
    from tankppo.bot.online.online_seat import OnlineSeat
    from tankppo.store.bot_weights import BotWeights
    from tankppo.store.catalogue import Store

    url = server_url(args.url or os.environ.get("SERVER_URL") or "localhost")
    hello = handshake(args.name, args.secret or os.environ.get("SERVER_SECRET"), os.environ)
    colours, store = parse_colours(args.colours), Store()
    opponents = None if args.opponent is None else [check_bot_name(args.opponent)]
    if args.per_opponent and args.observe is False:
        raise UserError("--per-opponent needs the opponent's name: give --opponent in place of --no-observe")
    load_plugins(args)
    own = BotWeights(store, hello.name, store.load(args.weights) if args.weights else None, not args.no_learn)
    booted = bool(os.environ.get("BOT_BOOTED"))
    usual_wait = _BOOTED_WAIT_SECONDS if booted else math.inf
    seat = OnlineSeat(hello.name, own, args.seed or 0, settings, args.per_opponent)
    try:
        seat.expect(opponents, results_follow=False)
        seat.wait_until_ready()
        freeze_heap()
        log.info("Joining %s", url)
        session = BotSession(seat, hello, colours, print_json if args.json else _print_line, booted)
        asyncio.run(_play(args, session, url, usual_wait if args.wait is None else args.wait))
    except ConnectionLostError as error:
        if args.games is not None:
            raise
        log.info("Leaving: %s", error)
    except KeyboardInterrupt:
        log.info("Leaving")
    finally:
        seat.close()


async def _play(args: argparse.Namespace, session: "BotSession", url: str, patience: float) -> None:
    from tankppo.bot.client.observer import observing
    from tankppo.bot.client.reconnect import keep_playing

    async with contextlib.AsyncExitStack() as stack:
        if args.observe is not False and args.opponent is None:
            secret = args.controller_secret or os.environ.get("CONTROLLER_SECRET")
            await stack.enter_async_context(observing(session, url, secret, always=bool(args.observe)))
        await keep_playing(session, url, args.games, patience)


def _print_line(report: "GameReport") -> None:
    result = "cut short" if report.score is None else f"score {report.score}, {report.rounds_won} rounds won"
    late = f", intents {report.latency_turns:.1f} turns late" if (report.latency_turns or 0.0) >= 0.05 else ""
    counts = f"{report.turns} turns, {report.skipped_turns} skipped{late}, {report.updates} updates"
    against = f" against {', '.join(report.opponents)}" if report.opponents else ""
    log.info("Game over: %s%s, %s%s", result, against, counts, f", saved as {report.saved}" if report.saved else "")
