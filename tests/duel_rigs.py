"""Duels in the simulator, and a priced policy whose outputs are known."""

from rigs import random_snapshot

from tankppo.training.rollout.games import UNLIMITED, Games, GamesConfig


def by_rule(trade=0.0, fire=1.0, power=-1.0):
    """A priced policy that takes the safest move, keeps away, and holds its other outputs still."""
    snapshot = random_snapshot(0, "league", hidden=(1,))
    snapshot.model.parameters[:] = 0
    hidden, head = snapshot.model.architecture.parts(snapshot.model.parameters).actor
    hidden.weights[snapshot.features.index("safest_move.1")], head.weights[0, 0] = 3, 1
    head.biases[:] = 0, -0.35, trade, -1, fire, power
    return snapshot


def duels(player, opponent, rounds, count=4, steps=0, records=True):
    games = Games([player, opponent], [(0, 1)] * count, GamesConfig(rollout_steps=steps * records))
    for index in range(count):
        games.new_game(index, (index,), rounds)
    games.play(steps or UNLIMITED)
    return games


def hit_rates(games):
    standing = games.seats["mind"]["standing"][:, 0]
    return [standing[f"{side}hits"].sum() / standing[f"{side}shots"].sum() for side in ("", "enemy_")]
