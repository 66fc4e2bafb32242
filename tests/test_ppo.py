from collections import namedtuple
from dataclasses import replace

import numpy as np
import pytest

from tankppo.compiled.rng import Rng
from tankppo.compiled.threads import ThreadPool
from tankppo.ppo.adam import Adam, adam_step
from tankppo.ppo.batch import new_batch, new_chunk
from tankppo.ppo.config import PpoConfig
from tankppo.ppo.dense import LANES, PITCH
from tankppo.ppo.dense import forward as dense_forward
from tankppo.ppo.epochs import Epochs
from tankppo.ppo.gae import estimate_advantages
from tankppo.ppo.gaussian import MAX_LOG_STD, log_probability, sample
from tankppo.ppo.inference import Workspace, load_observation, run_actor, run_critic, run_critic_on_all
from tankppo.ppo.learner import DivergedError, Learner, Progress
from tankppo.ppo.loss import Objective, add_loss_gradient
from tankppo.ppo.model import Model
from tankppo.ppo.network import Architecture
from tankppo.ppo.normaliser import RunningMoments
from tankppo.ppo.rollout import CONTINUES, TERMINAL, TRUNCATED, new_rollout

Batch = namedtuple("Batch", "observations actions counted log_probs advantages targets")
SHAPES = [
    Architecture(9, 6, (72,)),
    Architecture(5, 3, (7, 6)),
    Architecture(5, 3, (7, 6), True),
    Architecture(4, 2, (5,)),
    Architecture(3, 1, (4, 9, 4)),
]


def naive_forward(architecture, parameters, inputs):
    parts, outputs = architecture.parts(parameters), []
    for tower in (parts.actor, parts.critic):
        x = inputs
        for weights, biases in tower[:-1]:
            x = np.tanh(x @ weights + biases)
        outputs.append(x @ tower[-1].weights + tower[-1].biases)
    return outputs[0], outputs[1][..., 0], parts.log_std


def naive_log_density(actions, means, log_std):
    return -0.5 * ((actions - means) / np.exp(log_std)) ** 2 - log_std - 0.5 * np.log(2 * np.pi)


def naive_loss(architecture, parameters, batch, config):
    means, values, log_std = naive_forward(architecture, parameters, batch.observations)
    ratio = np.exp((batch.counted * naive_log_density(batch.actions, means, log_std)).sum(1) - batch.log_probs)
    clipped = ratio.clip(1 - config.clip_coef, 1 + config.clip_coef)
    entropy = (batch.counted * (log_std + 0.5 * np.log(2 * np.pi * np.e))).sum(1)
    surrogate = np.minimum(ratio * batch.advantages, clipped * batch.advantages)
    return np.mean(-surrogate + config.value_coef * 0.5 * (values - batch.targets) ** 2 - config.entropy_coef * entropy)


@pytest.fixture
def pool():
    with ThreadPool(2) as pool:
        yield pool


def random_problem(architecture, rows=700):
    """Parameters, and a batch both as float64 arrays and packed. About half its ratios are clipped."""
    rng = np.random.default_rng(0)
    parameters = rng.normal(0, 0.3, architecture.size).astype(np.float32)
    observations = rng.uniform(-2, 2, (rows, architecture.inputs))
    means, _, log_std = naive_forward(architecture, parameters, observations)
    actions = means + np.exp(log_std) * rng.normal(size=means.shape)
    counted = (rng.random(means.shape) < 0.7).astype(float)
    old_log_probs = (counted * naive_log_density(actions, means, log_std)).sum(1) + rng.normal(0, 0.3, rows)
    batch = Batch(observations, actions, counted, old_log_probs, rng.normal(size=rows), rng.normal(size=rows))
    packed, columns = new_batch(architecture, rows), np.column_stack(batch)
    packed[:, : columns.shape[1]] = columns
    return parameters, batch, packed


def finite_differences(architecture, parameters, batch, config):
    def loss(shift):
        return naive_loss(architecture, parameters.astype(float) + shift, batch, config)

    return np.array([(loss(step) - loss(-step)) / 2e-7 for step in 1e-7 * np.eye(architecture.size)])


@pytest.mark.parametrize("architecture", SHAPES, ids=str)
def test_gradients_agree_with_finite_differences(architecture):
    config, (parameters, batch, packed) = PpoConfig(entropy_coef=0.05), random_problem(architecture)
    objective, gradient, rows = Objective.new(), np.zeros_like(parameters), np.arange(len(packed))
    objective.clip_coef, objective.value_coef, objective.entropy_coef = 0.2, 0.5, 0.05
    objective.weight = 1 / len(rows)
    add_loss_gradient(architecture.layout, parameters, packed, rows, new_chunk(architecture), objective, gradient)
    assert 0.2 * len(rows) < objective.clipped < 0.8 * len(rows)
    np.testing.assert_allclose(gradient, finite_differences(architecture, parameters, batch, config), atol=2e-5)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_any_number_of_threads_takes_the_same_clipped_step(threads):
    architecture, config = SHAPES[1], PpoConfig(epochs=1, minibatch_size=10**6, max_grad_norm=0.01)
    model = Model.fresh(architecture, 0, 1.0)
    model.parameters[:], batch, packed = random_problem(architecture)
    gradient = finite_differences(architecture, model.parameters, batch, config)
    with ThreadPool(threads) as pool:
        Epochs(architecture, config, pool).run(model, packed, 1e-3, np.arange(len(packed))[None])
    np.testing.assert_allclose(model.adam.first_moment, 0.1 * 0.01 * gradient / np.linalg.norm(gradient), atol=1e-7)


@pytest.mark.parametrize("architecture", SHAPES, ids=str)
def test_compiled_inference_agrees_with_numpy(architecture):
    rng, model, work = np.random.default_rng(1), Model.fresh(architecture, 0, 1.0), Workspace.new()
    model.parameters[:] = rng.normal(0, 0.5, architecture.size)
    model.observation_moments.update(rng.normal(3, 2, (100, architecture.inputs)).astype(np.float32))
    observation, moments = rng.normal(3, 2, architecture.inputs).astype(np.float32), model.observation_moments
    observation[0] = 1000
    inputs = ((observation - moments.mean) / np.sqrt(moments.variance + 0.01)).clip(-5, 5)
    means, value, _ = naive_forward(architecture, model.parameters, inputs)

    load_observation(architecture.layout, model.policy(), observation, work)
    assert run_critic(architecture.layout, model.policy(), work, False) == pytest.approx(value, abs=1e-4)
    run_actor(architecture.layout, model.policy(), work)
    assert run_critic(architecture.layout, model.policy(), work, True) == pytest.approx(value, abs=1e-4)
    np.testing.assert_allclose(work.means[: architecture.outputs], means, atol=1e-4)


def test_the_rational_tanh_is_close_to_the_true_one_and_never_beyond_1():
    identity, x = Architecture(1, 1, (1,)).layout.actor[0], np.linspace(-20, 20, 200 * 32 * LANES, dtype=np.float32)
    y = np.zeros(len(x) + PITCH, np.float32)
    dense_forward(identity, np.array([1, 0], np.float32), x, y, len(x), True)
    y = y[: len(x)]
    assert np.abs(y - np.tanh(x)).max() < 1e-5
    assert np.abs(y).max() <= 1 + 1e-6


def advantages(rewards, values, endings, bootstrap, gamma, gae_lambda):
    rollout = new_rollout(1, len(rewards), 1, 1)
    rollout.rewards[0], rollout.values[0], rollout.endings[0], rollout.bootstrap[0] = (
        rewards,
        values,
        endings,
        bootstrap,
    )
    out = np.empty_like(rollout.rewards)
    estimate_advantages(rollout, 1.0, gamma, gae_lambda, out)
    return out[0].tolist()


def test_a_truncated_step_bootstraps_and_a_terminal_one_does_not():
    assert advantages([1], [0], [TRUNCATED], [5], 0.99, 0.95) == pytest.approx([5.95])
    assert advantages([1], [0], [TERMINAL], [5], 0.99, 0.95) == pytest.approx([1.0])


def test_gae_by_hand():
    # Deltas are 1 + 0.5 * 4 - 2 = 1, then 2 + 0.5 * 8 - 4 = 2, then 3 - 8 = -5; each passes on a quarter.
    result = advantages([1, 2, 3], [2, 4, 8], [CONTINUES, CONTINUES, TERMINAL], [9, 9, 9], 0.5, 0.5)
    assert result == [1 + 0.25 * 0.75, 2 + 0.25 * -5, -5]


def test_no_advantage_crosses_a_truncation_and_a_termination_in_a_row():
    endings = [CONTINUES, TRUNCATED, TERMINAL, TRUNCATED]
    assert advantages([1, 1, 100, 7], [1, 2, 3, 4], endings, [9, 6, 9, 2], 0.5, 1.0) == [1 + 0.5 * 2, 2, 97, 4]


def test_running_moments_equal_those_of_all_the_samples():
    samples, moments = np.random.default_rng(2).normal(100, 3, (300, 4)).astype(np.float32), RunningMoments.empty(4)
    for part in np.split(samples, [1, 50]):
        moments.update(part)
    np.testing.assert_allclose(moments.mean, samples.mean(0, dtype=float))
    np.testing.assert_allclose(moments.variance, samples.var(0, dtype=float))


def test_adam_follows_its_definition():
    adam, parameters = Adam.fresh(2), np.zeros(2, np.float32)
    moments = adam.first_moment, adam.second_moment
    adam_step(parameters, np.array([30, -40], np.float32), moments, 1, 0.1, 0.1)
    np.testing.assert_allclose(parameters, [-0.1, 0.1], rtol=1e-6)
    adam_step(parameters, np.array([1, 0], np.float32), moments, 2, 1.0, 0.1)
    first, second = np.array([0.37, -0.36]) / 0.19, np.array([0.009991, 0.015984]) / 0.001999
    np.testing.assert_allclose(parameters, [-0.1, 0.1] - 0.1 * first / np.sqrt(second), rtol=1e-5)


def test_samples_have_the_policys_moments_and_density():
    rng, mean, log_std = Rng.new(), np.array([1, -2, 0], np.float32), np.log([0.5, 1.0, 0.1]).astype(np.float32)
    actions = np.empty((20_000, 3), np.float32)
    for action in actions:
        sample(mean, log_std, rng, action)
    standardised = (actions - mean) / np.exp(log_std)
    np.testing.assert_allclose(standardised.mean(0), 0, atol=0.03)
    np.testing.assert_allclose(np.cov(standardised.T), np.eye(3), atol=0.04)
    expected = naive_log_density(actions[0], mean, log_std)[[0, 2]].sum()
    assert log_probability(actions[0], mean, log_std, np.array([1, 0, 1], np.float32)) == pytest.approx(expected, 1e-5)


def forward(model, observations):
    moments = model.observation_moments
    inputs = ((observations - moments.mean) / np.sqrt(moments.variance + 0.01)).clip(-5, 5)
    return naive_forward(model.architecture, model.parameters, inputs)


def collect(model, task, rng, lanes=64, steps=8):
    """One episode a lane. `task(observations, actions, step)` gives the rewards and the next observations."""
    rollout, observations = new_rollout(lanes, steps, 2, 1), np.c_[rng.uniform(-1, 1, lanes), np.zeros(lanes)]
    for step in range(steps):
        means, rollout.values[:, step], log_std = forward(model, observations)
        actions = means + np.exp(log_std) * rng.normal(size=means.shape)
        rollout.observations[:, step], rollout.actions[:, step], rollout.counted[:, step] = observations, actions, 1
        rollout.log_probs[:, step] = naive_log_density(actions, means, log_std)[:, 0]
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
    means, _, log_std = forward(learner.model, np.c_[np.linspace(-0.9, 0.9, 7), np.zeros(7)])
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
    assert forward(learner.model, np.zeros((1, 2)))[0].item() == pytest.approx(0.8**3, abs=0.08)


def test_the_critic_learns_the_discounted_return(pool):
    def count_down(observations, actions, step):
        return np.ones(len(actions)), np.c_[observations[:, 0], np.full(len(actions), step + 1)]

    learner = new_learner(pool, gamma=0.5, normalise_returns=False)
    reports = train(learner, count_down, 60, steps=4, lanes=128)
    np.testing.assert_allclose(
        forward(learner.model, np.c_[np.zeros(4), range(4)])[1], [1.875, 1.75, 1.5, 1], atol=0.05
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
    assert rates(lr_schedule="kl", target_kl=1e-9) == pytest.approx([4e-3 / 1.5**n for n in range(4)])
    assert rates(lr_schedule="kl", target_kl=100.0) == pytest.approx([4e-3, 6e-3, 9e-3, 1e-2])


def test_normalisers_freeze_once_they_have_seen_enough(pool):
    learner = new_learner(pool, freeze_normalisers_after=1000)
    train(learner, mirror, 5)
    assert learner.model.observation_moments.count == learner.model.return_moments.count == 1024


@pytest.mark.parametrize("hidden", [(64, 64), (5,), (130, 7, 64)])
def test_the_critic_gives_the_same_bits_on_many_observations_as_on_each(hidden):
    model, work = Model.fresh(Architecture(11, 6, hidden), 0, 1.0), Workspace.new()
    layout, policy = model.architecture.layout, model.policy()
    observations, values = np.random.default_rng(0).normal(size=(15, 11)).astype(np.float32), np.zeros(15, np.float32)
    run_critic_on_all(layout, policy, observations, work, values)
    for observation, value in zip(observations, values, strict=True):
        load_observation(layout, policy, observation, work)
        assert run_critic(layout, policy, work, False) == value != 0
