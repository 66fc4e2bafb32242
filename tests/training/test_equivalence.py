"""The same battle, played through the wire protocol and in the training arena, is the same to the last bit."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
from plugin_rigs import EVERYTHING, extended, write_plugin
from rigs import Table, random_snapshot

from tankppo.bot.client.agent import Agent
from tankppo.bot.pilot import Pilot
from tankppo.bot.sparring.agent import SparringAgent
from tankppo.compiled.records import as_array
from tankppo.compiled.rng import below, seed_state
from tankppo.compiled.threads import ThreadPool
from tankppo.ppo.rollout import TERMINAL
from tankppo.training.config import PRESETS
from tankppo.training.rollout.gym import Gym

STEPS = 2500
SEED = 5
ALONE = {"arenas": 1, "self_play": 0, "league_play": 0, "varied_arenas": 0, "max_game_rounds": 1000}


class Recorder(Agent):
    """A sampling pilot that keeps its rollouts and intents."""

    def __init__(self, snapshot, config):
        super().__init__()
        self.rollouts, self.intents = [], []
        self.pilot = Pilot(self.senses, snapshot, config, STEPS, self.rollouts.append)

    def begin_game(self, setup, my_id, report):
        self.pilot.begin_game(setup, my_id, SEED)

    def take_tick(self, turn, new_round):
        self.pilot.take_tick(turn, new_round)
        if self.pilot.experience.open_turn == turn:
            self.intents.append(as_array(self.senses)["intent"][0].item())

    def end_round(self, turn):
        self.pilot.end_round(turn)


def shuffle_events(client, rng):
    for index, frame in enumerate(client.frames):
        message = json.loads(frame)
        rng.shuffle(message.get("events", []))
        client.frames[index] = json.dumps(message)


def play_live(snapshot, config, opponent):
    table, agent, rng = Table(seed=SEED), Recorder(snapshot, config), random.Random(0)
    bots = table.host(agent), table.host(SparringAgent(opponent, SEED))
    size = {"arena_width": config.arena_width, "arena_height": config.arena_height}
    table.start(table.controller(), bots, number_of_rounds=1000, gun_cooling_rate=config.gun_cooling_rate, **size)
    while not agent.rollouts:
        shuffle_events(bots[0], rng)
        table.play(passes=1)
    return agent.rollouts[0], agent.intents[:STEPS]


def play_in_training(snapshot, config):
    """With the live game's random streams."""

    def gym_with(steps):
        gym = Gym(replace(config, rollout_steps=steps), snapshot, ThreadPool(1))
        learner, opponent = gym.duels[0].seats
        learner.mind.rng.state, learner.rng.state = seed_state(SEED, 1), seed_state(SEED, 2)
        opponent.mind.rng.state = seed_state(SEED)
        # Training draws the game's length first, which the server does not: start one draw earlier.
        rng = gym.worlds.arenas[0].rng
        rng.state = 0
        below(rng, 1)
        rng.state = (int(seed_state(SEED)) - int(rng.state)) % 2**64
        return gym

    policy, stepper, intents = snapshot.model.policy(), gym_with(1), []
    for _ in range(STEPS):
        stepper.play(policy, policy[np.newaxis])
        intents.append(stepper.worlds.tanks["intent"][0, 0].item())
    return gym_with(STEPS).play(policy, policy[np.newaxis]), intents


@pytest.mark.parametrize(
    ("preset", "opponent", "arena"),
    [
        ("fast", "wildcard", {}),
        ("fast", "surfer", {}),
        ("fast", "rammer", {"arena_width": 1130, "arena_height": 470, "gun_cooling_rate": 0.37}),
        ("baseline", "crazy", {}),
    ],
)
def test_live_play_and_training_give_the_same_observations_rewards_and_intents(preset, opponent, arena, store):
    config = replace(PRESETS[preset], sparring=(opponent,), **ALONE, **arena)
    check_alike(store.load("default").snapshot if preset == "fast" else random_snapshot(1, preset), config, opponent)


def test_a_plugin_behaves_alike_in_both(store, tmp_path):
    config = replace(PRESETS["fast"], sparring=("darter",), **ALONE)
    check_alike(*extended(store.load("default").snapshot, config, write_plugin(tmp_path, EVERYTHING)), "darter")


def check_alike(snapshot, config, opponent):
    live, live_intents = play_live(snapshot, config, opponent)
    trained, trained_intents = play_in_training(snapshot, config)

    assert (trained.endings == TERMINAL).sum() >= 1
    assert np.count_nonzero(trained.rewards) > 50
    assert live_intents == trained_intents
    for name in trained._fields:
        np.testing.assert_array_equal(getattr(live, name), getattr(trained, name), err_msg=name)
