"""The one game loop: any number of seats, each with its own settings."""

import numpy as np
import pytest
from rigs import Table, play_late

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.policy.player import PlayerSettings
from tankppo.compiled.rng import seed_state
from tankppo.compiled.threads import ThreadPool
from tankppo.game.messages import GameSetup
from tankppo.ppo.rollout import TERMINAL
from tankppo.training.config import PRESETS
from tankppo.training.rollout import games as games_module
from tankppo.training.rollout.games import UNLIMITED, Games, GamesConfig

STEPS = 2000


def melees(store, pool=None):
    """Two learning seats, another snapshot and three sparring bots in each of five games."""
    players = [
        PlayerSettings(store.load("hard").snapshot, PRESETS["fast"], samples=True),
        PlayerSettings(store.load("medium").snapshot),
        *map(PlayerSettings, ("rammer", "crazy", "sitter")),
    ]
    config = GamesConfig(GameSetup(arena_width=1000, arena_height=1000), STEPS, max_game_rounds=3)
    games = Games(players, [(0, 1, 2, 0, 3, 4)] * 5, config)
    for index in range(5):
        games.new_game(index, (index,), rounds=0)
    games.play(STEPS, pool=pool)
    return games


def test_six_seats_play_one_game_and_a_dead_seats_rows_teach_the_actor_nothing(store):
    games = melees(store)
    rollout, tally = games.rollout, games.tallies[:, 1]
    assert rollout.rewards.shape == (10, STEPS)
    assert (games.seats["mind"]["standing"]["shots"].sum(axis=0) > 0).all()
    assert tally["rounds"].sum() >= 3
    assert 0.05 < tally["score"].sum() / games.tallies["opponent_score"].sum() < 1
    inputs = dict(zip(store.load("hard").snapshot.features, np.moveaxis(rollout.observations, -1, 0), strict=True))
    dead = inputs["energy.1"] < 0
    assert 0 < dead.mean() < 0.5
    assert not (rollout.counted[dead].any() or rollout.rewards[dead].any())
    assert (rollout.endings[dead] == TERMINAL).all()
    assert rollout.counted[~dead & (inputs["locked.1"] == 1)].any(axis=1).all()


def test_the_result_depends_on_neither_blocks_nor_threads(store, monkeypatch):
    whole = melees(store).rollout
    monkeypatch.setattr(games_module, "_BLOCK_GAMES", 2)
    with ThreadPool(3) as pool:
        for one, other in zip(whole, melees(store, pool).rollout, strict=True):
            np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize("late", [1, 3])
def test_a_seats_latency_in_the_loop_is_what_a_live_seat_meets(late, store):
    settings = PlayerSettings(store.load("hard").snapshot, PRESETS["fast"], samples=True, latency=late)
    rollouts, table = [], Table(seed=4)
    bot = table.host(LiveSeat(settings, 4, 150, rollouts.append))
    table.host(LiveSeat("surfer", 4))
    play_late(table, bot, lambda: late, rounds=1)

    games = Games([settings, PlayerSettings("surfer")], [(0, 1)], GamesConfig(rollout_steps=150))
    games.new_game(0, (0,), rounds=1).starts.state = seed_state(4)
    games.seats["mind"]["rng"]["state"], games.seats["rng"]["state"] = seed_state(4, 1), seed_state(4, 2)
    games.play(150)
    assert games.seats[0, 0].mind.latency.turns == late
    for name in games.rollout._fields:
        np.testing.assert_array_equal(getattr(rollouts[0], name), getattr(games.rollout, name), err_msg=name)


def test_games_end_after_their_rounds(store):
    games = Games([PlayerSettings("surfer"), PlayerSettings("sitter")], [(0, 1)] * 2, GamesConfig())
    for index, rounds in enumerate((1, 3)):
        games.new_game(index, (index,), rounds)
    games.play(UNLIMITED)
    assert games.tallies[:, 1][["rounds", "wins"]].tolist() == [(1, 1), (3, 3)]
