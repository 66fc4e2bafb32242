import numpy as np

from tankppo.ppo.adam import Adam, adam_step


def test_adam_follows_its_definition():
    adam, parameters = Adam.fresh(2), np.zeros(2, np.float32)
    moments = adam.first_moment, adam.second_moment
    adam_step(parameters, np.array([30, -40], np.float32), moments, 1, 0.1, 0.1)
    np.testing.assert_allclose(parameters, [-0.1, 0.1], rtol=1e-6)
    adam_step(parameters, np.array([1, 0], np.float32), moments, 2, 1.0, 0.1)
    first, second = np.array([0.37, -0.36]) / 0.19, np.array([0.009991, 0.015984]) / 0.001999
    np.testing.assert_allclose(parameters, [-0.1, 0.1] - 0.1 * first / np.sqrt(second), rtol=1e-5)
