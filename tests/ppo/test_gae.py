import numpy as np
import pytest

from tankppo.ppo.gae import estimate_advantages
from tankppo.ppo.rollout import CONTINUES, TERMINAL, TRUNCATED, new_rollout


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
