"""The environments of melees and team games."""

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

from tankppo.envs import parallel_env
from tankppo.errors import UserError


@pytest.mark.parametrize(("name", "weights"), [("Melee", "melee"), ("TwinDuel", "twin")])
def test_an_episode_ends_with_the_round_and_has_the_shipped_weights_inputs(name, weights, store):
    env = gymnasium.make(f"tankppo/{name}-v0", opponent="crazy")
    assert tuple(env.unwrapped.features) == store.load(weights).snapshot.features
    env.reset(seed=0)
    rewards, over = [], False
    while not over:
        observation, reward, over, truncated, _ = env.step(np.zeros(6, np.float32))
        assert observation in env.observation_space
        assert not truncated
        rewards.append(reward)
    assert sum(rewards) > 0


@pytest.mark.parametrize(("game_type", "tanks"), [("melee", 10), ("twinduel", 4)])
def test_every_tank_can_be_an_agent_and_leaves_when_it_dies(game_type, tanks):
    env = parallel_env(game_type=game_type)
    parallel_api_test(env, num_cycles=50)
    env.reset(seed=1)
    counts = []
    while env.agents:
        counts.append(len(env.agents))
        env.step(dict.fromkeys(env.agents, np.zeros(6, np.float32)))
    assert counts[0] == tanks > counts[-1] >= 2


def test_a_wrong_number_of_opponents_is_refused():
    with pytest.raises(UserError, match="takes 2 opposing tanks, not 3"):
        gymnasium.make("tankppo/TwinDuel-v0", opponent=["crazy"] * 3)
