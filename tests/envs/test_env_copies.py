"""A pickled or deep-copied environment goes on exactly as its original does, and apart from it."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import gymnasium
import numpy as np
import pytest
from pettingzoo import AECEnv, ParallelEnv
from rigs import FIXTURES

import tankppo
from tankppo import envs

DUEL = "tankppo/Duel-v0"
SHORT = {"max_round_turns": 40, "game_rounds": 2}
KINDS = {
    "single": lambda **options: gymnasium.make(DUEL, **SHORT, **options),
    "vector": lambda **options: gymnasium.make_vec(DUEL, 3, max_episode_steps=39, **SHORT, **options),
    "parallel": lambda **options: envs.parallel_env(**SHORT, **options),
    "aec": lambda **options: envs.env(**SHORT, **options),
}


def advance(env, action, over):
    """What one call gives, and whether the next must be a reset."""
    if over:
        return env.reset(), False
    if isinstance(env, AECEnv):
        seen = env.last()
        env.step(None if seen[2] or seen[3] else action)
        return seen, not env.agents
    if isinstance(env, ParallelEnv):
        return env.step({"tank_0": action, "tank_1": -action}), not env.agents
    if isinstance(env, envs.TankVectorEnv):
        return env.step(np.tile(action, (env.num_envs, 1))), False
    step = env.step(action)
    return step, step[2] or step[3]


def play(env, calls, over):
    seen = []
    for action in np.random.default_rng(0).uniform(-1, 1, (calls, 6)):
        result, over = advance(env, action, over)
        seen.append(result)
    return seen, over


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("moment", ["before reset", "in a round", "between rounds"])
def test_a_copy_goes_on_as_its_original(kind, moment):
    env = KINDS[kind]()
    calls = {"before reset": 0, "in a round": 36, "between rounds": 81 if kind == "aec" else 40}[moment]
    _, over = play(env, calls, over=True)
    assert over == (moment == "before reset" or (moment == "between rounds" and kind != "vector"))
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = play(env, 200, over)
    for each in copies:
        np.testing.assert_equal(play(each, 200, over), expected)


def test_a_copy_takes_its_plugin_to_a_new_process_even_if_the_file_has_gone(tmp_path):
    (tmp_path / "plugin-1.py").write_bytes((FIXTURES / "plugin-1.py").read_bytes())
    policy = tankppo.load(FIXTURES / "plugin-1.tppo", plugin=tmp_path / "plugin-1.py")
    (tmp_path / "plugin-1.py").unlink()
    originals = [KINDS["single"](opponent="darter"), KINDS["vector"](opponent=policy), KINDS["aec"](like=policy)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for env in originals:
            play(env, 36, over=True)
            np.testing.assert_equal(pool.submit(play, env, 100, False).result(), play(env, 100, False))
    assert b"def ticks_seen" in pickle.dumps(policy)


def test_a_copy_keeps_its_opponent_when_a_later_plugin_takes_the_name(tmp_path):
    source = "from tankppo.plugin import sparring_bot\n@sparring_bot\ndef drifter(view, orders):\n    orders.goto_x = "
    made = []
    for goal in (50.0, 750.0):
        (tmp_path / "mine.py").write_text(f"{source}{goal}\n")
        tankppo.load(plugin=tmp_path / "mine.py")
        made.append(KINDS["single"](opponent="drifter"))
    np.testing.assert_equal(play(copy.deepcopy(made[0]), 40, over=True), play(made[0], 40, over=True))
