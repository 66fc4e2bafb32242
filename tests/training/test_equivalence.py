"""The same battle, played through the wire protocol and in the training arena, is the same to the last bit."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
from plugin_rigs import EVERYTHING, extended, write_plugin
from rigs import Table, random_snapshot

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.policy.player import PlayerSettings
from tankppo.compiled.rng import seed_state
from tankppo.compiled.threads import ThreadPool
from tankppo.ppo.rollout import TERMINAL
from tankppo.ppo.scorer import SPOTTER
from tankppo.training.config import PRESETS
from tankppo.training.league.arenas import Arenas

STEPS = 2500
SEED = 5
ALONE = {"arenas": 1, "late_play": 0, "self_play": 0, "league_play": 0, "varied_arenas": 0, "max_game_rounds": 1000}


class Recorder(LiveSeat):
    """A sampling seat that keeps its rollouts and intents."""

    def __init__(self, snapshot, config):
        self.rollouts, self.intents = [], []
        super().__init__(PlayerSettings(snapshot, config, samples=True), SEED, STEPS, self.rollouts.append)

    def take_tick(self, turn, new_round):
        super().take_tick(turn, new_round)
        if self._open_turn == turn:
            self.intents.append(self.scratches[0].intent.item())


def shuffle_events(client, rng):
    for index, frame in enumerate(client.frames):
        message = json.loads(frame)
        rng.shuffle(message.get("events", []))
        client.frames[index] = json.dumps(message)


def play_live(snapshot, config, opponent):
    table, seat, rng = Table(seed=SEED), Recorder(snapshot, config), random.Random(0)
    bots = table.host(seat), table.host(LiveSeat(opponent, SEED))
    size = {"arena_width": config.arena_width, "arena_height": config.arena_height}
    table.start(table.controller(), bots, number_of_rounds=1000, gun_cooling_rate=config.gun_cooling_rate, **size)
    while not seat.rollouts:
        shuffle_events(bots[0], rng)
        table.play(passes=1)
    return seat.rollouts[0], seat.intents[:STEPS]


def play_in_training(snapshot, config):
    """With the live game's random streams."""

    def arenas_with(steps):
        arenas = Arenas(replace(config, rollout_steps=steps), snapshot, ThreadPool(1))
        (learner, opponent), game = arenas.games.seats[0], arenas.games.games[0]
        learner.mind.rng.state = opponent.mind.rng.state = seed_state(SEED, 1)
        learner.rng.state, game.starts.state, game.rounds_left = seed_state(SEED, 2), seed_state(SEED), 1000
        return arenas

    policy, stepper, intents = snapshot.model.policy(), arenas_with(1), []
    for _ in range(STEPS):
        stepper.play(policy)
        intents.append(stepper.games.worlds.tanks["intent"][0, 0].item())
    return arenas_with(STEPS).play(policy), intents


@pytest.mark.parametrize(
    ("preset", "opponent", "arena"),
    [
        ("league", "wildcard", {}),
        ("fast", "surfer", {}),
        ("fast", "rammer", {"arena_width": 1130, "arena_height": 470, "gun_cooling_rate": 0.37}),
        ("baseline", "crazy", {}),
    ],
)
def test_live_play_and_training_give_the_same_observations_rewards_and_intents(preset, opponent, arena, store):
    config = replace(PRESETS[preset], sparring=(opponent,), **ALONE, **arena)
    shipped = {"league": "default", "fast": "hard"}.get(preset)
    check_alike(store.load(shipped).snapshot if shipped else random_snapshot(1, preset), config, opponent)


def test_a_plugin_behaves_alike_in_both(store, tmp_path):
    config = replace(PRESETS["fast"], sparring=("darter",), **ALONE)
    check_alike(*extended(store.load("default").snapshot, config, write_plugin(tmp_path, EVERYTHING)), "darter")


def check_alike(snapshot, config, opponent):
    live, live_intents = play_live(snapshot, config, opponent)
    trained, trained_intents = play_in_training(snapshot, config)
    enemy_shots = trained.profiles[:, :, SPOTTER]  # Only the simulator can label these.
    assert enemy_shots.any() == snapshot.model.architecture.has_scorers
    enemy_shots[:] = 0.0

    assert (trained.endings == TERMINAL).sum() >= 1
    assert np.count_nonzero(trained.rewards) > 50
    assert live_intents == trained_intents
    for name in trained._fields:
        np.testing.assert_array_equal(getattr(live, name), getattr(trained, name), err_msg=name)
