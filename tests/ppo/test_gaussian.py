import numpy as np
import pytest
from scipy import stats

from tankppo.compiled.rng import Rng
from tankppo.ppo.gaussian import log_probability, sample


def test_samples_have_the_policys_moments_and_are_independent():
    rng, means, log_std = Rng.new(), np.array([1, -2, 0], np.float32), np.log([0.5, 1.0, 0.1]).astype(np.float32)
    actions = np.empty((20_000, 3), np.float32)
    for action in actions:
        sample(means, log_std, rng, action)
    standardised = (actions - means) / np.exp(log_std)
    np.testing.assert_allclose(standardised.mean(0), 0, atol=0.03)
    np.testing.assert_allclose(np.cov(standardised.T), np.eye(3), atol=0.04)


def test_samples_are_normal_far_into_the_tails():
    zeros, action = np.zeros((2, 4_000_000), np.float32)
    sample(zeros, zeros, Rng.new(), action)
    edges = np.r_[-np.inf, np.linspace(-4.2, 4.2, 85), np.inf]
    expected = len(action) * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(action, edges)[0], expected).pvalue > 0.001


@pytest.mark.parametrize("outputs", [1, 6, 19])
def test_the_log_probability_is_that_of_the_counted_outputs(outputs):
    rng = np.random.default_rng(0)
    means, log_std = rng.normal(size=outputs).astype(np.float32), rng.uniform(-7, 0.5, outputs).astype(np.float32)
    action, counted = rng.normal(means, np.exp(log_std)).astype(np.float32), np.float32(np.arange(outputs) % 3 != 1)
    expected = stats.norm.logpdf(action, means, np.exp(log_std)) @ counted
    assert log_probability(action, means, log_std, counted) == pytest.approx(expected, abs=2e-5)
