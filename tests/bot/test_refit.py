"""After a change of reward, the critic is refitted before the actor moves."""

import numpy as np
import pytest
from plugin_rigs import HEAD, write_plugin
from rigs import cli

import tankppo
from tankppo.training.runs.metrics import read_metrics

UPDATE = 16 * 64
TINY = {"preset": "fast", "arenas": 16, "rollout_steps": 64, "minibatch_size": 256, "refit_steps": 3 * UPDATE}


def actor_of(store, name):
    model = store.load(name).snapshot.model
    parts = model.architecture.parts(model.parameters)
    pieces = [*(array for layer in parts.actor for array in layer), parts.log_std]
    return np.concatenate([*map(np.ravel, pieces), model.observation_moments.input_scaling()]).tobytes()


def critic_head_of(store, name):
    model = store.load(name).snapshot.model
    return model.architecture.parts(model.parameters).critic[-1].weights.tobytes()


@pytest.mark.parametrize("shared_trunk", [False, True])
@pytest.mark.parametrize("change", [{"reward_outcome": 3.0}, {"gamma": 0.9}])
def test_the_actor_waits_for_the_critic_across_a_resume(change, shared_trunk, store):
    tankppo.train("old", steps=2 * UPDATE, shared_trunk=shared_trunk, **TINY)
    tankppo.train("new", start_from="old", steps=UPDATE, **TINY | change)
    tankppo.train("new", steps=3 * UPDATE)
    assert actor_of(store, "new") == actor_of(store, "old")
    assert critic_head_of(store, "new") != critic_head_of(store, "old")
    tankppo.train("new", steps=4 * UPDATE)
    assert actor_of(store, "new") != actor_of(store, "old")


def test_with_the_same_reward_or_no_refit_steps_the_actor_moves_at_once(store):
    tankppo.train("same", start_from="hard", steps=1, **TINY)
    tankppo.train("hasty", start_from="hard", steps=1, **TINY | {"reward_outcome": 3.0, "refit_steps": 0})
    assert actor_of(store, "hard") not in (actor_of(store, "same"), actor_of(store, "hasty"))


def test_a_plugins_term_that_is_added_edited_or_dropped_is_a_change(store, tmp_path):
    def term(value):
        return write_plugin(tmp_path, f"{HEAD}@reward(1)\ndef alive(view):\n    return {value}\n")

    tankppo.train("added", start_from="hard", plugin=term(1), steps=1, **TINY)
    assert actor_of(store, "added") == actor_of(store, "hard")
    tankppo.train("added", plugin=term(1), steps=4 * UPDATE)
    tankppo.train("edited", start_from="added", plugin=term(2), steps=1, **TINY)
    tankppo.train("dropped", start_from="added", steps=1, **TINY)
    assert actor_of(store, "added") == actor_of(store, "edited") == actor_of(store, "dropped")
    assert store.load("dropped").snapshot.plugin is None


def test_online_learning_with_another_reward_refits_too(store):
    cli("battle", "sitter", "--weights", "hard", "--rounds", 2, "--rollout-steps", 64, "--reward-outcome", 3)
    assert 0 < store.load("latest").snapshot.model.refit_steps < 20_000
    assert critic_head_of(store, "latest") != critic_head_of(store, "hard")
    played, began = (np.frombuffer(actor_of(store, name), np.float32) for name in ("latest", "hard"))
    np.testing.assert_allclose(played, began, rtol=1e-6)


def test_the_refit_makes_the_critic_fit_a_reward_of_another_sign_and_scale(store):
    opposite = {"reward_prospects": -100.0, "reward_share": -3.0, "gae_lambda": 1.0, "gamma": 0.9}
    tankppo.train("run", start_from="hard", steps=150 * UPDATE, **TINY | opposite | {"refit_steps": 10**6})
    fit = [update.report["explained_variance"] for update in read_metrics(store.run_folder("run"))]
    assert np.mean(fit[-75:]) > max(np.mean(fit[:3]), 0.0) + 0.2
    assert actor_of(store, "run") == actor_of(store, "hard")
