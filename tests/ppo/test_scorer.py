"""A scorer: its scores and gradient against plain numpy, and how it learns beside PPO."""

from dataclasses import replace

import numpy as np
import pytest

from tankppo.compiled.threads import ThreadPool
from tankppo.ppo import scorer as g
from tankppo.ppo.config import PpoConfig
from tankppo.ppo.graft import with_scorers
from tankppo.ppo.learner import Learner, Progress
from tankppo.ppo.model import Model
from tankppo.ppo.network import Architecture
from tankppo.ppo.rollout import TRUNCATED, new_rollout
from tankppo.ppo.scorer_learning import Lesson, add_gradient, transpose
from tankppo.ppo.snapshot import Snapshot


def reference_scores(parameters, profile):
    sizes = [g.CURVES * g.LOWER, g.FACTS * g.LOWER, g.LOWER, g.LOWER * g.UPPER, g.UPPER]
    of_curves, of_facts, lower_biases, of_lower, upper_biases, of_upper = np.split(parameters, np.cumsum(sizes))
    curves, facts = profile[: g.FIRST_FACT].reshape(g.BINS, -1), profile[g.FIRST_FACT : g.FOUND]
    lower = curves @ of_curves.reshape(g.CURVES, -1) + facts @ of_facts.reshape(g.FACTS, -1) + lower_biases
    upper = lower.clip(0, g.MOST_ACTIVE) @ of_lower.reshape(g.LOWER, -1) + upper_biases
    return upper.clip(0, g.MOST_ACTIVE) @ of_upper


def reference_loss(parameters, profile):
    odds = np.exp(g.BASE_SCALE * profile[: g.FIRST_FACT : g.CURVES] + reference_scores(parameters, profile))
    cover = (0.5 + profile[g.WIDTH] - abs(np.arange(g.BINS) + 0.5 - profile[g.FOUND])).clip(0, 1)
    return -profile[g.WEIGHT] * np.log((odds @ cover / cover.sum()) / odds.mean())


def test_its_loss_and_gradient_are_those_of_plain_numpy():
    rng = np.random.default_rng(0)
    parameters = rng.normal(0.0, 0.3, g.PARAMETERS + 16).astype("f4")[: g.PARAMETERS]
    profile, lesson = rng.normal(0.0, 1.0, g.PROFILE_SIZE).astype("f4"), Lesson.new()
    profile[g.FOUND :] = 20.3, 1.2, 0.7
    transpose(parameters, lesson)
    exact = parameters.astype("f8")
    assert add_gradient(parameters, profile, lesson) == pytest.approx(reference_loss(exact, profile), rel=1e-4)
    assert (lesson.activity.lower == g.MOST_ACTIVE).any() and (lesson.activity.lower == 0.0).any()
    steps = 1e-6 * np.eye(g.PARAMETERS)
    slopes = [(reference_loss(exact + step, profile) - reference_loss(exact - step, profile)) / 2e-6 for step in steps]
    np.testing.assert_allclose(lesson.gradient[: g.PARAMETERS], slopes, atol=2e-4)


def rollout_with_a_habit(seed, which=g.GUNNER):
    """The enemy is found at the peak of the second curve if the first fact is positive, and else at its trough."""
    rng, rollout = np.random.default_rng(seed), new_rollout(16, 128, 2, 1, has_scorers=True)
    rollout.endings[:, -1], rollout.counted[:] = TRUNCATED, 1.0
    rollout.observations[:], rollout.rewards[:] = rng.normal(size=(16, 128, 2)), rng.normal(size=(16, 128))
    for profile in rollout.profiles.reshape(-1, g.PROFILE_SIZE)[which::4]:
        curve, way = np.cos(np.arange(g.BINS) * 2 * np.pi / g.BINS + rng.uniform(0, 7)), rng.choice([-1, 1])
        profile[1 : g.FIRST_FACT : g.CURVES], profile[g.FIRST_FACT] = curve, way
        profile[g.FOUND :] = (way * curve).argmax() + 0.5, 1.0, 1.0
    return rollout


def learner_with(config, threads=1, **changes):
    model = replace(Model.fresh(Architecture(2, 1, (8,), has_scorers=True), 0, 1.0), **changes)
    return Learner(model, config, Progress(0), ThreadPool(threads))


def scorers_of(model):
    return model.architecture.parts(model.parameters).scorers


@pytest.mark.parametrize(("which", "metric"), [(g.GUNNER, "gunner_loss"), (g.SPOTTER, "spotter_loss")])
def test_it_learns_a_habit_that_no_weighted_sum_of_curves_holds_and_threads_make_no_difference(which, metric):
    one, two = (learner_with(PpoConfig(scorer_rate=0.02), threads) for threads in (1, 2))
    other = scorers_of(one.model)[1 - which]
    losses = [
        [getattr(learner.update(rollout_with_a_habit(seed, which)), metric) for seed in range(25)]
        for learner in (one, two)
    ]
    assert losses[0][0] > -0.1 and losses[0][-1] < -1.0
    assert (losses[0], one.model.digest()) == (losses[1], two.model.digest())
    np.testing.assert_array_equal(scorers_of(one.model)[1 - which], other)


@pytest.mark.parametrize(
    ("config", "changes"), [(PpoConfig(scorer_rate=0.0), {}), (PpoConfig(), {"refit_steps": 9999})]
)
def test_ppo_leaves_it_alone_and_so_does_a_refit(config, changes):
    learner = learner_with(config, **changes)
    before = learner.model
    for seed in range(2):
        learner.update(rollout_with_a_habit(seed))
    np.testing.assert_array_equal(scorers_of(learner.model), scorers_of(before))
    assert learner.model.digest() != before.digest()


def test_a_rollout_with_no_labels_teaches_it_nothing():
    learner, rollout = learner_with(PpoConfig()), rollout_with_a_habit(0)
    learner.update(rollout)
    before, rollout.profiles[..., g.WEIGHT] = learner.model, 0.0
    assert learner.update(rollout).gunner_loss == 0.0
    np.testing.assert_array_equal(scorers_of(learner.model), scorers_of(before))


def test_a_new_one_scores_every_bin_alike_and_the_rest_of_the_weights_are_kept():
    old = Snapshot(Model.fresh(Architecture(2, 1, (8,)), 0, 0.5), ("a", "b"), "priced.1")
    new = with_scorers(old, seed=1)
    assert with_scorers(new, seed=2) is new
    kept = np.delete(new.model.parameters, np.s_[-1 - g.SCORERS * g.PARAMETERS : -1])
    np.testing.assert_array_equal(kept, old.model.parameters)
    for parameters in scorers_of(new.model):
        assert parameters.any() and not reference_scores(parameters, np.ones(g.PROFILE_SIZE)).any()
