"""Is online learning safe, and useful? `default` learning against `default` frozen, in paired games on the mock.

A pair shares its seed, and so its first start and its opponent's habits.
"""

import argparse

import numpy as np
from harness import empty_store, ours, tankppo

from tankppo.training.evaluation.statistics import mean_interval


def play(args: argparse.Namespace, seed: int, *flags: object) -> tuple[float, int]:
    """Our share in percent, and the ticks played."""
    battle = tankppo("battle", args.opponent, "--rounds", args.rounds, "--seed", seed, "--turn-timeout", 1000, *flags)
    return 100.0 * ours(battle)["share"], battle["turns"]


def compare(label: str, learning: list[float], frozen: list[float]) -> None:
    differences = np.subtract(learning, frozen)
    low, high = mean_interval(differences)
    shares = f"learning {np.mean(learning):.1f}%, frozen {np.mean(frozen):.1f}%"
    print(f"{label}: {shares}, difference {differences.mean():+.1f} ({low:+.1f} to {high:+.1f})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("opponent")
    parser.add_argument("--pairs", type=int, default=12)
    parser.add_argument("--rounds", type=int, default=20, help="in a game")
    parser.add_argument("--ticks", type=int, default=500_000, help="of practice before the second comparison")
    args, settings = parser.parse_known_args()
    frozen, first = [], []
    for seed in range(args.pairs):
        with empty_store():
            frozen.append(play(args, seed, "--no-learn")[0])
            first.append(play(args, seed, *settings)[0])
    compare("in its first game", first, frozen)
    with empty_store():
        ticks = 0
        while ticks < args.ticks:
            share, turns = play(args, args.pairs + ticks, "--games", 10, *settings)
            ticks += turns
            print(f"{ticks:12,} ticks of practice: {share:.1f}%", flush=True)
        if ticks:
            compare("after practice", [play(args, seed, *settings)[0] for seed in range(args.pairs)], frozen)


if __name__ == "__main__":
    main()
