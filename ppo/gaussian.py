"""The diagonal Gaussian policy. Actions are its raw samples; any squashing belongs to the environment."""

import math

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats
from tankppo.compiled.rng import Rng, normal_pair

LOG_SQRT_TWO_PI = 0.5 * math.log(2.0 * math.pi)
MAX_LOG_STD = 0.5


@kernel
def sample(mean: Floats, log_std: Floats, rng: Rng, action: Floats) -> None:
    spare = 0.0
    for output in range(len(action)):
        if output % 2 == 0:
            noise, spare = normal_pair(rng)
        else:
            noise = spare
        action[output] = mean[output] + math.exp(log_std[output]) * noise


@kernel
def log_probability(action: Floats, mean: Floats, log_std: Floats, counted: Floats) -> float:
    """The joint log-density of the outputs whose `counted` is 1. The others had no effect, and are left out."""
    total = 0.0
    for output in range(len(action)):
        if counted[output]:
            z = (action[output] - mean[output]) * math.exp(-log_std[output])
            total -= 0.5 * z * z + log_std[output] + LOG_SQRT_TWO_PI
    return total


def entropy(log_std: Floats) -> float:
    return float((log_std + 0.5 + LOG_SQRT_TWO_PI).sum())
