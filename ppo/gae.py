"""Returns and advantages over a rollout."""

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats
from tankppo.ppo.rollout import CONTINUES, TERMINAL, TRUNCATED, Rollout


@kernel
def estimate_advantages(rollout: Rollout, reward_scale: float, gamma: float, gae_lambda: float, out: Floats) -> None:
    """Generalised advantage estimation (Schulman et al., 2016), into `out` [lanes, steps].

    delta_t = reward_scale * r_t + gamma * V_next - V_t, and A_t = delta_t + gamma * lambda * A_t+1.
    V_next is 0 after a terminal step and the bootstrap value after a truncated one; A_t+1 crosses neither.
    """
    for lane in range(out.shape[0]):
        advantage = next_value = 0.0
        for t in range(out.shape[1] - 1, -1, -1):
            ending = rollout.endings[lane, t]
            if ending != CONTINUES:
                advantage = 0.0
                next_value = rollout.bootstrap[lane, t] if ending == TRUNCATED else 0.0
            delta = reward_scale * rollout.rewards[lane, t] + gamma * next_value - rollout.values[lane, t]
            advantage = delta + gamma * gae_lambda * advantage
            out[lane, t] = advantage
            next_value = rollout.values[lane, t]


@kernel
def accumulate_returns(rollout: Rollout, gamma: float, running: Floats, out: Floats) -> None:
    """G_t = gamma * G_t-1 + r_t, whose spread sets the reward scale. `running` [lanes] carries G between rollouts."""
    for lane in range(out.shape[0]):
        for t in range(out.shape[1]):
            running[lane] = gamma * running[lane] + rollout.rewards[lane, t]
            out[lane, t] = running[lane]
            if rollout.endings[lane, t] == TERMINAL:
                running[lane] = 0.0
