"""Online learning alone, over websockets: from `untrained`, how soon does the bot beat `spinner`?"""

import argparse

from harness import empty_store, ours, tankppo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ticks", type=int, default=300_000, help="stop after this many")
    args, passed_on = parser.parse_known_args()
    ticks = 0
    with empty_store():
        print("ticks so far  won of the last 100 rounds  share")
        while ticks < args.ticks:
            start = [] if ticks else ["--weights", "untrained"]
            battle = tankppo("battle", "spinner", "--games", 10, "--rounds", 10, *start, *passed_on)
            ticks += battle["turns"]
            print(f"{ticks:12,}  {ours(battle)['rounds_won']:26}  {ours(battle)['share']:5.0%}", flush=True)


if __name__ == "__main__":
    main()
