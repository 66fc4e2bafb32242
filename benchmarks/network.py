"""What a poor connection costs frozen weights: intents that land late, and a process that stalls.

`late OPPONENT` plays on the mock over websockets, and holds each of our intents back for some turns. A delay of `12` is
1 or 2, drawn for each intent; the server then waits out many turns, so give it a short `--turn-timeout`.
`stalls OPPONENT` stops the whole of a `battle` at regular times, as a busy machine does.
"""

import argparse
import asyncio
import contextlib
import functools
import json
import random
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable

import numpy as np
from harness import empty_store, ours

from tankppo.bot.config import DEFAULT_BOT_NAME
from tankppo.game import messages as m
from tankppo.match.battle import Plan, run_battle
from tankppo.match.entrants import HostedBot
from tankppo.match.lineup import Lineup, LineupRequest
from tankppo.match.servers.endpoint import Endpoint
from tankppo.server_mock.lobby import Lobby, ServerOptions
from tankppo.server_mock.peer import Peer
from tankppo.server_mock.server import mock_server
from tankppo.store.catalogue import Store
from tankppo.training.evaluation.statistics import mean_interval


def delay_our_intents(lobby: Lobby, delays: list[int]) -> None:
    """Each reaches the server once that many more ticks have been sent to our bot, but never before an older one."""
    held, ticks, rng, receive = deque[tuple[int, Peer, str | bytes]](), 0, random.Random(0), lobby.receive

    def release() -> None:
        while held and held[0][0] <= ticks:
            receive(*held.popleft()[1:])

    def count_ticks(write: Callable[[str], None], frame: str) -> None:
        nonlocal ticks
        write(frame)
        if "TickEventForBot" in frame:
            ticks += 1
            asyncio.get_running_loop().call_soon(release)

    def hold(peer: Peer, frame: str | bytes) -> None:
        if peer.bot and peer.bot.name == DEFAULT_BOT_NAME and "BotIntent" in str(frame):
            held.append((ticks + rng.choice(delays), peer, frame))
            release()
            return
        receive(peer, frame)
        if peer.bot and peer.bot.name == DEFAULT_BOT_NAME and "BotHandshake" in str(frame):
            peer.write = functools.partial(count_ticks, peer.write)

    lobby.receive = hold


async def late_game(args: argparse.Namespace, delays: list[int], seed: int) -> tuple[float, float, float]:
    """Our share in percent, our latency, and the percentage of our turns that were credited."""
    request = LineupRequest([args.opponent], weights=args.weights, learn=False, seed=seed)
    with contextlib.ExitStack() as stack:
        entrants = Lineup(Store(), request).enter(stack)
        async with mock_server(ServerOptions(seed=seed)) as mock:
            delay_our_intents(mock.lobby, delays)
            setup = m.GameSetup(number_of_rounds=args.rounds, turn_timeout=args.turn_timeout * 1000)
            battle = await run_battle(Plan(setup, Endpoint(mock.url)), entrants)
    assert isinstance(entrants[0], HostedBot)
    (game,), row = entrants[0].reports, next(row for row in battle.results if row.ours)
    return 100.0 * row.share, row.latency_turns or 0.0, 100.0 * game.credited_turns / game.turns


def late(args: argparse.Namespace) -> None:
    for delay in args.delays:
        games = np.array([asyncio.run(late_game(args, list(map(int, delay)), seed)) for seed in range(args.games)])
        (share, latency, credited), (low, high) = games.mean(axis=0), mean_interval(games[:, 0])
        figures = f"share {share:.1f}% ({low:.1f} to {high:.1f}), latency {latency:.2f}, credited {credited:.1f}%"
        print(f"delay {delay}: {figures}", flush=True)


def stalled_game(args: argparse.Namespace, seed: int, stall_seconds: float) -> tuple[float, float, float]:
    """Our share in percent, and the battle's turns and seconds."""
    flags = ["--weights", args.weights, "--no-learn", "--json", "--seed", seed, "--rounds", args.rounds]
    command = [sys.executable, "-m", "tankppo", "battle", args.opponent, *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while stall_seconds and process.poll() is None:
            process.send_signal(signal.SIGSTOP)
            time.sleep(stall_seconds)
            process.send_signal(signal.SIGCONT)
            time.sleep(args.every - stall_seconds)
        battle = json.loads(process.communicate()[0])
    return 100.0 * ours(battle)["share"], battle["turns"], battle["seconds"]


def stalls(args: argparse.Namespace) -> None:
    games = [[stalled_game(args, seed, seconds) for seconds in (0.0, 0.06)] for seed in range(args.games)]
    for label, (share, turns, seconds) in zip(("smooth", "stalled"), np.mean(games, axis=0), strict=True):
        print(f"{label}: share {share:.1f}%, {turns:,.0f} turns, {seconds:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trouble", choices=["late", "stalls"])
    parser.add_argument("opponent")
    parser.add_argument("--weights", default="default")
    parser.add_argument("--games", type=int, default=6)
    parser.add_argument("--rounds", type=int, default=35)
    parser.add_argument("--delays", nargs="+", default=["0", "1", "2", "3"], help="for `late`")
    parser.add_argument("--turn-timeout", type=int, default=100, metavar="MS", help="for `late`")
    parser.add_argument("--every", type=float, default=1.0, metavar="SECONDS", help="between 60 ms stalls")
    arguments = parser.parse_args()
    with empty_store():
        (late if arguments.trouble == "late" else stalls)(arguments)
