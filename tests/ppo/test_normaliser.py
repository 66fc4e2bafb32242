import numpy as np

from tankppo.ppo.normaliser import RunningMoments


def test_running_moments_equal_those_of_all_the_samples():
    samples, moments = np.random.default_rng(2).normal(100, 3, (300, 4)).astype(np.float32), RunningMoments.empty(4)
    for part in np.split(samples, [1, 50]):
        moments.update(part)
    np.testing.assert_allclose(moments.mean, samples.mean(0, dtype=float))
    np.testing.assert_allclose(moments.variance, samples.var(0, dtype=float))
