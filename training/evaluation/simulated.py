"""An exam's games in the simulator. Each depends on its number and its two players, and on no other game."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tankppo.bot.policy.caller import Caller
from tankppo.bot.policy.player import PlayerSettings
from tankppo.game.game_types import DUEL, MELEE, GameType
from tankppo.store.snapshot_file import decode_snapshot
from tankppo.training.evaluation import protocol
from tankppo.training.evaluation.field import field_tally
from tankppo.training.evaluation.games import Opponent, Tallies
from tankppo.training.rollout.among import games_among
from tankppo.training.rollout.games import Games


@dataclass(frozen=True)
class Batch:
    """Some games, with all that another machine needs to play them."""

    snapshot: bytes | Caller  # A caller stays in its own process.
    opponents: tuple[Opponent, ...]  # Several in a melee.
    games: dict[int, int]  # The rounds of each, by its number.
    starts: int
    game_type: GameType = DUEL


def begin(games: Games, index: int, keys: Sequence[int], number: int, rounds: int) -> None:
    """The server moves tanks in order, so the sides take turns to be first, by the game's `number`."""
    game, teams = games.new_game(index, keys, rounds), games.worlds.tanks["team"][index]
    game.first_tank = np.searchsorted(teams, number % (teams[-1] + 1))
    game.radar_offset = protocol.RADAR_OFFSET


def set_up(batch: Batch) -> Games:
    who = batch.snapshot
    ours = who.player() if isinstance(who, Caller) else PlayerSettings(decode_snapshot(who, "the evaluated snapshot"))
    games = games_among([ours, *(each.player() for each in batch.opponents)], batch.game_type, len(batch.games))
    for index, (number, rounds) in enumerate(batch.games.items()):
        begin(games, index, (protocol.STREAM, batch.starts, number), number, rounds)
    return games


def play_batch(batch: Batch) -> Tallies:
    games, caller = set_up(batch), batch.snapshot if isinstance(batch.snapshot, Caller) else None
    if batch.game_type == MELEE:
        return _play_melees(games, caller)
    games.play_out(caller)
    return np.array(games.tallies[:, 1].tolist(), np.float64)


def _play_melees(games: Games, caller: Caller | None) -> Tallies:
    """A round at a time, since each is ranked."""
    lengths, tanks, rounds = games.games["rounds_left"].copy(), games.seats.shape[1], []
    for number in range(lengths.max()):
        games.games["rounds_left"], games.tallies[:] = number < lengths, 0
        games.play_out(caller)
        scores = np.column_stack([games.tallies["score"][:, 1], games.tallies["opponent_score"][:, 1:tanks]])
        rounds.append(field_tally(scores) * (number < lengths)[:, None])
    tallies: Tallies = np.sum(rounds, axis=0)
    return tallies
