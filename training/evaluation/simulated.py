"""An exam's games in the simulator. Each depends on its number and its two players, and on no other game."""

from dataclasses import dataclass

import numpy as np

from tankppo.bot.policy.caller import Caller
from tankppo.bot.policy.player import PlayerSettings
from tankppo.store.snapshot_file import decode_snapshot
from tankppo.training.evaluation import protocol
from tankppo.training.evaluation.games import Opponent, Tallies
from tankppo.training.rollout.games import UNLIMITED, Games, GamesConfig


@dataclass(frozen=True)
class Batch:
    """Some games, with all that another machine needs to play them."""

    snapshot: bytes | Caller  # A caller stays in its own process.
    opponent: Opponent
    games: dict[int, int]  # The rounds of each, by its number.
    starts: int


def set_up(batch: Batch) -> Games:
    who = batch.snapshot
    ours = who.player() if isinstance(who, Caller) else PlayerSettings(decode_snapshot(who, "the evaluated snapshot"))
    config = GamesConfig(start_is_a_step=ours.is_caller)
    games = Games((ours, batch.opponent.player()), [(0, 1)] * len(batch.games), config)
    for index, (number, rounds) in enumerate(batch.games.items()):
        game = games.new_game(index, (protocol.STREAM, batch.starts, number), rounds)
        # The server moves tanks in order, so the players take turns to be first.
        game.first_tank, game.radar_offset = number % 2, protocol.RADAR_OFFSET
    return games


def play_batch(batch: Batch) -> Tallies:
    games = set_up(batch)
    if isinstance(batch.snapshot, Caller):
        games.play_out(batch.snapshot)
    else:
        games.play(UNLIMITED)
    return np.array(games.tallies[:, 1].tolist(), np.float64)
