"""Weights against bot directories on the official server, in games of 35 rounds. Other flags go to `battle`."""

import argparse
from pathlib import Path

from harness import empty_store, ours, tankppo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", help="`default`, or a snapshot's path")
    parser.add_argument("bots", nargs="+", type=Path, help="bot directories")
    parser.add_argument("--games", type=int, default=1, help="against each, reported one by one")
    args, passed_on = parser.parse_known_args()
    print(f"{'opponent':20}  share  rounds won   turns  skipped")
    for bot in [bot for bot in args.bots for _ in range(args.games)]:
        with empty_store():
            battle = tankppo(
                "battle", bot, "--server", "official", "--rounds", 35, "--weights", args.weights, *passed_on
            )
        row = ours(battle)
        figures = f"{row['share']:6.1%}  {row['rounds_won']:10}  {battle['turns']:6}  {row['skipped_turns']:7}"
        print(f"{bot.name:20} {figures}", flush=True)


if __name__ == "__main__":
    main()
