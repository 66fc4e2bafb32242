"""A standalone bot against the compiled one: its speed on the official server, its intents, and its share."""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from harness import empty_store, ours, tankppo
from robocode_tank_royale.bot_api.internal.json_util import from_json
from robocode_tank_royale.bot_api.mapper.event_mapper import EventMapper

from tankppo.bot.client.identity import handshake
from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.client.session import BotSession
from tankppo.compiled.rng import seed_state
from tankppo.game import messages as m
from tankppo.game.protocol import decode, encode
from tankppo.server_mock.game import Game
from tankppo.store.catalogue import Store
from tankppo.training.evaluation.statistics import mean_interval

NAME, OPPONENT = "Entry", "champion"
PARTS = ("speed", "intents", "share")
NUMBERS = ("target_speed", "turn_rate", "gun_turn_rate", "radar_turn_rate", "firepower")
ROUNDING = 0.01  # Degrees, units of speed, or energy.

# It starts the bot unchanged. The process's CPU time from one tick to the next covers the API's threads too.
TIMER = """
import json, runpy, sys, time
sys.path.insert(0, "src")
sys.dont_write_bytecode = True
from brain.api_bot import ApiBot
from robocode_tank_royale.bot_api.internal.event_queue import EventQueue

clock, skipped, on_tick, add_event = [], [], ApiBot.on_tick, EventQueue.add_event

def timed(bot, tick):
    on_tick(bot, tick)
    clock.append(time.process_time())

def save(bot, event):  # After each round, since the process is stopped as soon as the game ends.
    with open("times.json", "a") as file:
        print(json.dumps({"clock": clock, "skipped": len(skipped)}), file=file)
    del clock[:], skipped[:]

def noting_skips(queue, event):
    if type(event).__name__ == "SkippedTurnEvent" and queue.base_bot_internals.is_running():
        skipped.append(event.turn_number)
    add_event(queue, event)

ApiBot.on_tick, ApiBot.on_round_ended, EventQueue.add_event = timed, save, noting_skips
runpy.run_path("src/Entry.py", run_name="__main__")
"""


class Standalone:
    """The exported seat, behind the part of `BotSession` that `play` uses."""

    def __init__(self, folder: Path, seed: int) -> None:
        sys.path.insert(0, str(folder / "src"))
        self._seed, self.intent = seed, None

    def receive(self, frame: str) -> None:
        message = decode(frame)
        if isinstance(message, m.GameStartedEventForBot):
            seats, frozen, weights = (importlib.import_module(f"brain.{x}") for x in ("api_seat", "frozen", "weights"))
            self._me, seed = SimpleNamespace(my_id=message.my_id), int(seed_state(self._seed, 1))
            brain = frozen.PLAYERS, weights.POLICIES, frozen.BY_GAME_TYPE
            self.seat = seats.ApiSeat(brain, message.game_setup, message.my_id, (), seed)
        elif isinstance(message, m.TickEventForBot):
            self.intent = self.seat.answer(EventMapper.map_tick_event(from_json(frame), self._me))

    def take_replies(self) -> list[str]:
        intent, self.intent = self.intent, None
        return [encode(m.BotIntent(**{name: getattr(intent, name) for name in intent.__slots__}))] if intent else []


def compiled(who: str, seed: int) -> BotSession:
    seat = LiveSeat(who if who == OPPONENT else Store().load(who).snapshot, seed)
    return BotSession(seat, handshake("bot", None))


def play(bot: Any, rounds: int, seed: int) -> Iterator[tuple[m.Message, m.BotIntent | None]]:
    """A game against the opponent, in memory. Gives each message for `bot` with its answer, and last the results."""
    setup, bots = m.GameSetup(number_of_rounds=rounds), {1: bot, 2: compiled(OPPONENT, seed)}
    game = Game(setup, [m.Participant(id=n, name=str(n), version="1") for n in bots], seed)
    post, mail = None, {n: [m.GameStartedEventForBot(n, setup, [])] for n in bots}
    while True:
        for number, messages in mail.items():
            for message in messages:
                bots[number].receive(encode(message))
                replies = map(decode, bots[number].take_replies())
                if intent := next((reply for reply in replies if isinstance(reply, m.BotIntent)), None):
                    game.submit(number, intent)
                if number == 1:
                    yield message, intent
        if post and game.over:
            yield post.for_observers[-1], None
            return
        post = game.begin_round() if game.round_over else game.play_turn()
        mail = post.for_bots


def share_of(who: str | Path, rounds: int, seed: int) -> float:
    *_, (ending, _) = play(Standalone(who, seed) if isinstance(who, Path) else compiled(who, seed), rounds, seed)
    scores = {row.id: row.total_score for row in ending.results}
    return scores[1] / sum(scores.values())


def measure_share(weights: str, folder: Path, args: argparse.Namespace) -> None:
    """Both play the same starts. Rounding soon makes their games differ, so the difference has an interval."""
    with ProcessPoolExecutor(args.workers) as pool:
        shares = [list(pool.map(partial(share_of, who, args.rounds), range(args.games))) for who in (weights, folder)]
    before, after = 100.0 * np.array(shares)
    low, high = mean_interval(after - before)
    print(f"share against {OPPONENT} in {args.games} games of {args.rounds} rounds:", end=" ")
    print(f"compiled {before.mean():.1f}%, standalone {after.mean():.1f}%,", end=" ")
    print(f"difference {after.mean() - before.mean():+.1f} points (95% interval {low:+.1f} to {high:+.1f})")


def measure_intents(weights: str, folder: Path, args: argparse.Namespace) -> None:
    """The standalone bot reads the ticks of the compiled bot's game.

    If rounding tips a choice, the later ticks no longer follow from its own intents. Only then is it given
    the compiled bot's memory.
    """
    seat, shadow, errors = LiveSeat(Store().load(weights).snapshot), Standalone(folder, 0), []
    for message, intent in play(BotSession(seat, handshake("bot", None)), args.rounds, 0):
        shadow.receive(encode(message))
        if isinstance(message, m.TickEventForBot) and shadow.intent:
            errors.append(max(abs(getattr(intent, name) - getattr(shadow.intent, name)) for name in NUMBERS))
            if errors[-1] > ROUNDING:
                copy_memory(seat.state.mind, shadow.seat.state.mind)
            # The next tick will echo the recorded intent, which the bot must know if it is not to think itself late.
            sent = next(each for each in shadow.seat.state.mind.latency.sent if each.turn == message.turn_number)
            sent.intent.gun_turn_rate, sent.intent.radar_turn_rate = intent.gun_turn_rate, intent.radar_turn_rate
    print(f"intents on {len(errors):,} recorded ticks: {np.mean(np.array(errors) <= ROUNDING):.2%} within", end=" ")
    print(f"{ROUNDING}; the median of the largest difference is {np.median(errors):.1e}")


def copy_memory(source: Any, target: Any) -> None:
    for name in target.__slots__:
        value, own = source[name], getattr(target, name)
        if value.dtype.names:
            for pair in zip(value, own, strict=True) if value.shape else [(value, own)]:
                copy_memory(*pair)
        elif value.ndim == 2:
            own[:] = map(type(own[0]), value.tolist())
        else:
            setattr(target, name, value.tolist())


def measure_speed(weights: str, folder: Path, args: argparse.Namespace) -> None:
    """Its opponent is the compiled bot, which makes for long rounds."""
    python = args.python or only_the_api(folder)
    (folder / "timer.py").write_text(TIMER)
    (folder / f"{NAME}.sh").write_text('#!/bin/sh\nexec "$RUMBLE_PYTHON" -I timer.py\n')
    os.environ["RUMBLE_PYTHON"] = str(python.absolute())
    game = "--server", args.server, "--rounds", args.rounds, "--turn-timeout", 30, "--games", 1
    battle = tankppo("battle", folder, *game, "--weights", weights, "--no-learn")
    rounds = list(map(json.loads, (folder / "times.json").read_text().splitlines()))
    clock, skipped = [time for each in rounds for time in each["clock"]], sum(each["skipped"] for each in rounds)
    times = 1000.0 * np.diff(clock)
    version = subprocess.run([python, "-V"], capture_output=True, text=True, check=True).stdout.strip()
    print(f"{len(rounds)} rounds on the {args.server} server with {version}:", end=" ")
    print(f"skipped {skipped} of {len(clock):,} turns ({skipped / len(clock):.3%});", end=" ")
    print(f"its compiled opponent skipped {ours(battle)['skipped_turns']} and took {ours(battle)['share']:.1%}")
    figures = ", ".join(f"{part}% {np.percentile(times, part):.1f}" for part in (50, 90, 99, 99.9))
    print(f"CPU time of a turn, in ms: mean {times.mean():.1f}, {figures}, longest {times.max():.1f}")


def only_the_api(folder: Path) -> Path:
    venv.create(folder.parent / "venv", with_pip=True)
    python = folder.parent / "venv" / "bin" / "python"
    subprocess.run([python, "-I", "-m", "pip", "install", "-q", "-r", folder / "requirements.txt"], check=True)
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", nargs="?", default="default", help="`default`, or a snapshot's path")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=35, help="of each game")
    parser.add_argument("--games", type=int, default=16, help="for the share")
    parser.add_argument("--workers", type=int, help="for the share (one for each core)")
    parser.add_argument("--server", default="official", help="for the speed")
    parser.add_argument("--python", type=Path, help="one that has only the official API (a new environment)")
    args = parser.parse_args()
    with empty_store(), tempfile.TemporaryDirectory() as root:
        export = "bot-dir", f"{root}/written", "--name", NAME, "--weights", args.weights, "--standalone"
        subprocess.run([sys.executable, "-m", "tankppo", *export, "--license", "MIT"], check=True)
        folder = Path(root, "written").rename(Path(root, "moved")) / NAME
        for part in args.only:
            globals()[f"measure_{part}"](args.weights, folder, args)
            sys.stdout.flush()


if __name__ == "__main__":
    main()
