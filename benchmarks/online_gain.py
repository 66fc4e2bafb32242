"""Is online learning safe, and useful? Weights that learn as a live bot does, beside the same weights frozen.

The games are simulated, since the intervals need hundreds. Live play is the same to the bit, but that an update takes
effect a few ticks later. Each game of a learner is paired with a frozen one from the same starts.
"""

import argparse
import dataclasses
import math

import numpy as np

from tankppo.bot.online.learner_process import narrowed_learner
from tankppo.bot.policy.player import PlayerSettings
from tankppo.compiled.threads import ThreadPool
from tankppo.ppo.learner import Learner
from tankppo.store.catalogue import Store, online_config
from tankppo.training.evaluation.games import find_opponents
from tankppo.training.evaluation.statistics import mean_interval
from tankppo.training.rollout.games import Games, GamesConfig

ROUNDS = 35
LATER_GAMES = 6  # For each seed.


def share_of(games: Games) -> float:
    tallies = games.tallies[:, 1]
    return float(100.0 * np.mean(tallies["score"] / (tallies["score"] + tallies["opponent_score"])))


class Trial:
    def __init__(self, weights: str, opponent: str) -> None:
        store = Store()
        self.snapshot = store.load(weights).snapshot
        self.opponent = find_opponents(store, [opponent])[0].player()
        self.config = online_config(self.snapshot, weights)

    def new_learner(self, seed: int) -> Learner:
        return narrowed_learner(self.snapshot.model, self.config, seed, ThreadPool(1))

    def player(self, learner: Learner | None) -> PlayerSettings:
        if learner is None:
            return PlayerSettings(self.snapshot)
        return PlayerSettings(dataclasses.replace(self.snapshot, model=learner.model), self.config, samples=True)

    def learn_in_game(self, learner: Learner, keys: tuple[int, ...], ticks: float = math.inf) -> float:
        """It leaves the game once the learner has had `ticks` in all."""
        steps = self.config.rollout_steps
        games = Games([self.player(learner), self.opponent], [(0, 1)], GamesConfig(rollout_steps=steps))
        game = games.new_game(0, keys, ROUNDS)
        games.play(steps)
        while (game.in_round or game.rounds_left) and learner.progress.steps + steps <= ticks:
            learner.update(games.rollout)
            policy = learner.model.policy()
            games.policies[0, : len(policy)] = policy
            games.play(steps)
        return share_of(games)

    def play(self, learner: Learner | None, keys: list[tuple[int, ...]]) -> float:
        games = Games([self.player(learner), self.opponent], [(0, 1)] * len(keys), GamesConfig())
        for index, each in enumerate(keys):
            games.new_game(index, each, ROUNDS)
        games.play_out()
        return share_of(games)

    def first_game(self, seed: int) -> tuple[float, float]:
        return self.learn_in_game(self.new_learner(seed), (seed,)), self.play(None, [(seed,)])

    def after_practice(self, seed: int, ticks: int) -> tuple[float, float]:
        learner, later = self.new_learner(seed), [(seed, 2, number) for number in range(LATER_GAMES)]
        while learner.progress.steps + self.config.rollout_steps <= ticks:
            self.learn_in_game(learner, (seed, 1, learner.progress.steps), ticks)
        return self.play(learner, later), self.play(None, later)


def compare(label: str, pairs: list[tuple[float, float]]) -> None:
    learning, frozen = np.transpose(pairs)
    low, high = mean_interval(learning - frozen)
    shares = f"learning {learning.mean():.1f}%, frozen {frozen.mean():.1f}%"
    print(f"{label}: {shares}, difference {np.mean(learning - frozen):+.1f} ({low:+.1f} to {high:+.1f})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("opponent", help="a sparring bot, a snapshot, or SNAPSHOT+STYLE")
    parser.add_argument("--weights", default="default")
    parser.add_argument("--first-games", type=int, default=48)
    parser.add_argument("--seeds", type=int, default=8, help="of practice")
    parser.add_argument("--ticks", type=int, default=300_000, help="of practice")
    args = parser.parse_args()
    trial = Trial(args.weights, args.opponent)
    compare("in its first game", [trial.first_game(seed) for seed in range(args.first_games)])
    compare("after practice", [trial.after_practice(seed, args.ticks) for seed in range(args.seeds)])


if __name__ == "__main__":
    main()
