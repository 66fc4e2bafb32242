"""How the cost of a turn grows with the number of tanks, each of them driven by the weights `melee`."""

import argparse
import time
from dataclasses import replace

from tankppo.bot.policy.player import PlayerSettings
from tankppo.game.protocol import GAME_TYPES
from tankppo.store.catalogue import Store
from tankppo.training.rollout.games import Games, GamesConfig

GAMES, TURNS = 32, 200  # So few turns that nearly every tank is still alive.


def turns_a_second(player: PlayerSettings, tanks: int) -> float:
    games = Games([player], [[0] * tanks] * GAMES, GamesConfig(GAME_TYPES["melee"]))
    for index in range(GAMES):
        games.new_game(index, (index,), rounds=1)
    games.play(1)
    start = time.process_time()
    games.play(TURNS)
    return GAMES * TURNS / (time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tanks", type=int, nargs="*", default=[2, 4, 10])
    player = PlayerSettings(replace(Store().load("melee").snapshot, duellist=None))
    for tanks in parser.parse_args().tanks:
        rate = sorted(turns_a_second(player, tanks) for _ in range(9))[4]
        for_a_pair = 1e6 / rate / (tanks * (tanks - 1) / 2)
        print(f"{tanks} tanks: {rate:,.0f} turns and {rate * tanks:,.0f} steps a second; {for_a_pair:.2f} µs a pair")


if __name__ == "__main__":
    main()
