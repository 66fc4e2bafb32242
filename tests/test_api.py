"""The Python API, and the Gymnasium and PettingZoo environments."""

import pickle
import re

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test
from plugin_rigs import HEAD, extended, write_plugin
from rigs import FIXTURES, ROOT
from study_rigs import novice

import tankppo
from tankppo import UserError, envs
from tankppo.bot.plugins import registry
from tankppo.bot.policy.player import PlayerSettings
from tankppo.training.config import PRESETS
from tankppo.training.rollout.games import Games, GamesConfig

DUEL = "tankppo/Duel-v0"


def play_round(env, act, seed=None):
    (observation, _), total, over = env.reset(seed=seed), 0.0, False
    while not over:
        observation, reward, terminated, truncated, info = env.step(act(observation))
        total, over = total + reward, terminated or truncated
    return total, terminated, info


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"features": "plain", "mapping": "arena", "opponent": "default"}])
def test_gymnasiums_checker_passes(options):
    check_env(gymnasium.make(DUEL, **options).unwrapped)


def test_pettingzoos_checkers_pass():
    parallel_api_test(envs.parallel_env(max_round_turns=150), num_cycles=200)
    api_test(envs.env(max_round_turns=150), num_cycles=200)
    parallel_seed_test(envs.parallel_env, num_cycles=50)
    seed_test(envs.env, num_cycles=50)


def test_a_policy_wins_through_the_environment_and_an_idler_loses():
    policy = tankppo.load("default")
    env = gymnasium.make(DUEL, opponent="walls", like=policy)
    (won, _, win), (lost, terminated, loss) = (play_round(env, act, 0) for act in (policy.act, lambda _: -np.ones(6)))
    assert (win["won"], loss["won"], terminated) == (True, False, True)
    assert won > 0 > lost
    assert win["score"] > win["opponent_score"]
    with pytest.raises(UserError, match="call reset"):
        env.step(np.zeros(6))


def test_each_pettingzoo_agent_drives_its_own_tank():
    policy, env = tankppo.load("default"), envs.parallel_env(like="default")
    for fighter, idler in (env.possible_agents, env.possible_agents[::-1]):
        observations, _ = env.reset(seed=0)
        while env.agents:
            actions = {fighter: policy.act(observations[fighter]), idler: np.array([0, 0, 0, 0, -1, 0])}
            observations, rewards, _, _, infos = env.step(actions)
        assert (infos[fighter]["won"], infos[idler]["won"]) == (True, False)
        assert rewards[fighter] > 0 > rewards[idler]


def test_act_gives_the_outputs_that_evaluation_plays(store):
    policy = tankppo.load(store.save(novice(), "novice"))
    games = Games([PlayerSettings(novice()), PlayerSettings("walls")], [(0, 1)], GamesConfig())
    games.new_game(0, (0,), rounds=1)
    games.play(100)
    observation = games.seats[0, 0].observation[0, : len(policy.features)].copy()
    games.play(1)
    np.testing.assert_array_equal(policy.act(observation), np.tanh(games.seats[0, 0].outputs.action))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(policy)).act([observation] * 3)[2], policy.act(observation))


@pytest.mark.parametrize("turns", [40, 5000])
def test_a_vector_of_one_plays_as_the_single_environment_through_resets_and_new_games(turns):
    options = {"opponent": "rammer", "max_round_turns": turns, "game_rounds": 2}
    ours = gymnasium.make_vec(DUEL, 1, **options)
    reference = gymnasium.make_vec(DUEL, 1, vectorization_mode="sync", **options)
    np.testing.assert_array_equal(ours.reset(seed=3)[0], reference.reset(seed=3)[0])
    ours.action_space.seed(0)
    endings = np.zeros(2)
    while endings.sum() < 3:
        actions = ours.action_space.sample()
        step = ours.step(actions)
        np.testing.assert_equal(step, reference.step(actions))
        endings += step[2][0], step[3][0]
    assert isinstance(ours, envs.TankVectorEnv)
    assert endings.tolist() == ([0, 3] if turns == 40 else [3, 0])


@pytest.mark.parametrize("limit", [None, 25])
def test_a_vector_with_a_list_of_seeds_and_a_step_limit_plays_as_single_environments(limit):
    options = {"opponent": "rammer", "max_round_turns": 40, "game_rounds": 2, "max_episode_steps": limit}
    ours, reference = (gymnasium.make_vec(DUEL, 3, mode, **options) for mode in ("vector_entry_point", "sync"))
    ours.action_space.seed(0)
    for seeds in ([7, 0, 7], [None, 5, None], None):
        np.testing.assert_array_equal(ours.reset(seed=seeds)[0], reference.reset(seed=seeds)[0])
        truncations = []
        for number in range(1, 100):
            step = ours.step(actions := ours.action_space.sample())
            np.testing.assert_equal(step, reference.step(actions))
            truncations += [number] if step[3].all() else []
        assert truncations == ([25, 51, 77] if limit else [39, 79])


def test_one_seed_gives_a_vector_the_games_that_it_always_has():
    env = envs.TankVectorEnv(2, features="plain", max_round_turns=5, game_rounds=1)
    env.reset(seed=[1, 2])
    starts = [env.reset(seed=3)[0], [env.step(np.zeros((2, 6)))[0] for _ in range(5)][-1]]
    np.testing.assert_allclose(np.sum(starts, axis=-1), [[13.605, 10.1701], [10.5753, 7.658]], atol=1e-3)


def test_a_vectors_games_differ_and_fit_its_spaces():
    env = gymnasium.wrappers.vector.RecordEpisodeStatistics(gymnasium.make_vec(DUEL, 4, max_round_turns=30))
    assert len(np.unique(env.reset(seed=0)[0], axis=0)) == 4
    for _ in range(29):
        observations, _, _, truncated, infos = env.step(np.zeros((4, 6)))
        assert observations in env.observation_space
    assert (truncated.all(), infos["episode"]["l"].tolist()) == (True, [29] * 4)


def begun(**options):
    env = envs.TankEnv(**options)
    env.reset()
    return env


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: begun(oponent="walls"), "unknown setting 'oponent'"),
        (lambda: begun(opponent="wals"), "did you mean 'walls'"),
        (lambda: begun(features="all"), "features = 'all'"),
        (lambda: begun(like="default", mapping="arena"), "give neither"),
        (lambda: begun().step(np.zeros(5)), "6 numbers"),
        (lambda: begun().step(np.full(6, np.nan)), "6 numbers"),
        (lambda: envs.TankEnv().step(np.zeros(6)), "call reset"),
        (lambda: envs.TankVectorEnv(0), "num_envs"),
        (lambda: envs.TankVectorEnv(2, max_episode_steps=0), "max_episode_steps"),
        (lambda: envs.TankVectorEnv(2).reset(seed=[1]), "give 2 seeds"),
        (lambda: envs.TankVectorEnv(2).reset(seed=[1, -1]), "give 2 seeds"),
        (lambda: tankppo.load("nobody"), "neither"),
        (lambda: tankppo.load(FIXTURES / "store-1" / "weights" / "kept.tppo").act([0.0]), "like=policy"),
        (lambda: tankppo.train(lerning_rate=0.1), "did you mean 'learning_rate'"),
        (lambda: tankppo.train(preset="slow"), "no preset"),
        (lambda: tankppo.train(minutes=-1), "minutes"),
        (lambda: tankppo.evaluate("default", rounds=0), "rounds = 0"),
    ],
)
def test_a_mistake_is_named(call, cause, store):
    with pytest.raises(UserError, match=cause):
        call()
    assert not store.home.exists()


def test_the_docs_examples_run(store, capsys):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    runnable = [code for code in examples if "import tankppo" in code and "stable_baselines3" not in code]
    for code in runnable:
        exec(re.sub(r"rounds=\d+", "rounds=1", code.replace("steps=2_000_000", "steps=1, arenas=4")), {})
    assert (len(runnable), store.load("mine").snapshot.model.updates) == (5, 1)
    assert "'won':" in capsys.readouterr().out


def rewards_against_a_sitter(policy, **options):
    env = envs.TankEnv("sitter", policy, reward_energy_lead=0.0, reward_outcome=0.0, **options)
    observation, rewards, over = env.reset(seed=0)[0], [], False
    while not over:
        observation, reward, over, _, _ = env.step(policy.act(observation))
        rewards.append(reward)
    return np.array(rewards)


def test_with_credit_shots_a_shot_is_paid_in_advance_and_a_round_pays_the_same():
    policy = tankppo.load("default")
    plain, credited = (rewards_against_a_sitter(policy, reward_damage_dealt=1.0, credit_shots=on) for on in (0, 1))
    assert np.flatnonzero(credited)[0] < np.flatnonzero(plain)[0] - 3
    assert credited.sum() == pytest.approx(plain.sum())


def test_a_plugins_reward_terms_are_paid_at_the_snapshots_weight_or_the_options(store, tmp_path, caplog):
    path = write_plugin(tmp_path, f"{HEAD}@reward(weight=0.5)\ndef breathing(view):\n    return 2\n")
    policy = tankppo.load(store.save(extended(store.load("default").snapshot, PRESETS["fast"], path)[0], "mine"))
    assert set(rewards_against_a_sitter(policy)) == {1.0}
    assert set(rewards_against_a_sitter(policy, reward_breathing=-2)) == {-4.0}
    registry._loaded.clear()
    assert set(rewards_against_a_sitter(policy)) == {0.0}
    assert "leaves out the plugin's reward terms" in caplog.text
