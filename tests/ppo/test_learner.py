from dataclasses import replace

import numpy as np
import pytest
from plain_network import evaluate, log_probabilities

from tankppo.compiled.threads import ThreadPool
from tankppo.ppo.config import PpoConfig
from tankppo.ppo.gaussian import MAX_LOG_STD
from tankppo.ppo.learner import DivergedError, Learner, Progress
from tankppo.ppo.model import Model
from tankppo.ppo.network import Architecture
from tankppo.ppo.rollout import TERMINAL, new_rollout


@pytest.fixture
def pool():
    with ThreadPool(2) as pool:
        yield pool


def collect(model, task, rng, lanes=64, steps=8):
    """One episode a lane. `task(observations, actions, step)` gives the rewards and the next observations."""
    rollout, observations = new_rollout(lanes, steps, 2, 1), np.c_[rng.uniform(-1, 1, lanes), np.zeros(lanes)]
    for step in range(steps):
        means, log_std, rollout.values[:, step] = evaluate(model, observations)
        actions = means + np.exp(log_std) * rng.normal(size=means.shape)
        rollout.observations[:, step], rollout.actions[:, step], rollout.counted[:, step] = observations, actions, 1
        rollout.log_probs[:, step] = log_probabilities(actions, means, log_std)
        rollout.rewards[:, step], observations = task(observations, actions[:, 0], step)
    rollout.endings[:, -1] = TERMINAL
    return rollout


def new_learner(pool, shared=False, **settings):
    config = replace(PpoConfig(learning_rate=3e-3, minibatch_size=128, epochs=4, entropy_coef=0.0), **settings)
    return Learner(Model.fresh(Architecture(2, 1, (16, 16), shared), 0, 0.5), config, Progress(0), pool)


def train(learner, task, updates, **shape):
    rng = np.random.default_rng(0)
    return [learner.update(collect(learner.model, task, rng, **shape)) for _ in range(updates)]


def mirror(observations, actions, _):
    """The best action is minus half the observation."""
    return -((actions + observations[:, 0] / 2) ** 2), observations


@pytest.mark.parametrize("shared", [False, True])
def test_ppo_finds_the_known_best_action_and_narrows_to_the_floor(shared, pool):
    learner = new_learner(pool, shared)
    train(learner, mirror, 80, lanes=512, steps=1)
    means, log_std, _ = evaluate(learner.model, np.c_[np.linspace(-0.9, 0.9, 7), np.zeros(7)])
    np.testing.assert_allclose(means[:, 0], np.linspace(0.45, -0.45, 7), atol=0.07)
    assert np.exp(log_std[0]) == pytest.approx(0.1, abs=0.01)


def test_ppo_pays_now_for_a_reward_that_comes_later(pool):
    def invest(observations, actions, step):
        """The first action costs a^2 at once and returns 2a on the fourth step, so the best is gamma^3."""
        saved = actions if step == 0 else observations[:, 0]
        rewards = -(actions**2) if step == 0 else 2 * saved * (step == 3)
        return rewards, np.c_[saved, np.full(len(actions), step + 1)]

    learner = new_learner(pool, gamma=0.8, min_std=0.3, lr_schedule="anneal", anneal_steps=80_000)
    train(learner, invest, 80, lanes=256, steps=4)
    assert evaluate(learner.model, np.zeros((1, 2)))[0].item() == pytest.approx(0.8**3, abs=0.08)


def test_the_critic_learns_the_discounted_return(pool):
    def count_down(observations, actions, step):
        return np.ones(len(actions)), np.c_[observations[:, 0], np.full(len(actions), step + 1)]

    learner = new_learner(pool, gamma=0.5, normalise_returns=False)
    reports = train(learner, count_down, 60, steps=4, lanes=128)
    np.testing.assert_allclose(
        evaluate(learner.model, np.c_[np.zeros(4), range(4)])[2], [1.875, 1.75, 1.5, 1], atol=0.05
    )
    assert reports[-1].explained_variance > 0.98


def test_the_first_ratio_of_an_update_is_1_while_the_normaliser_moves(pool):
    reports = train(new_learner(pool, epochs=1, minibatch_size=10**6), mirror, 3)
    assert [(report.clip_fraction, report.approx_kl < 1e-8) for report in reports] == [(0, True)] * 3


def test_the_standard_deviation_cannot_explode(pool):
    learner = new_learner(pool, entropy_coef=10.0, learning_rate=0.05)
    train(learner, mirror, 5)
    assert learner.model.parameters[-1] == pytest.approx(MAX_LOG_STD)


@pytest.mark.parametrize("lanes", [1, 129])
def test_tiny_and_ragged_rollouts_with_constant_advantages_stay_finite(lanes, pool):
    learner, rollout = new_learner(pool), new_rollout(lanes, 1, 2, 1)
    rollout.endings[:] = TERMINAL
    learner.update(rollout)
    assert learner.model.is_finite()
    assert (learner.model.steps, learner.model.updates) == (lanes, 1)


def test_an_update_that_is_not_finite_changes_nothing(pool):
    learner = new_learner(pool)
    rollout, digest = collect(learner.model, mirror, np.random.default_rng(0)), learner.model.digest()
    rollout.rewards[3, 2] = np.nan
    with pytest.raises(DivergedError):
        learner.update(rollout)
    assert (learner.model.digest(), learner.progress) == (digest, Progress(0))


def test_learning_rate_schedules(pool):
    def rates(**settings):
        return [r.learning_rate for r in train(new_learner(pool, learning_rate=4e-3, **settings), mirror, 4)]

    assert rates() == [4e-3] * 4
    assert rates(lr_schedule="anneal", anneal_steps=1024, min_learning_rate=1e-3) == [4e-3, 2e-3, 1e-3, 1e-3]
    inverse = rates(lr_schedule="inverse", anneal_steps=512, min_learning_rate=1.2e-3)
    assert inverse == pytest.approx([4e-3, 2e-3, 4e-3 / 3, 1.2e-3])
    assert rates(lr_schedule="kl", target_kl=1e-9) == pytest.approx([4e-3 / 1.5**n for n in range(4)])
    assert rates(lr_schedule="kl", target_kl=100.0) == pytest.approx([4e-3, 6e-3, 9e-3, 1e-2])


def test_normalisers_freeze_once_they_have_seen_enough(pool):
    learner = new_learner(pool, freeze_normalisers_after=1000)
    train(learner, mirror, 5)
    assert learner.model.observation_moments.count == learner.model.return_moments.count == 1024
