"""The diagonal Gaussian policy. Actions are its raw samples; any squashing belongs to the environment.

    z = (action - mean) / std
    log p = -sum(z^2 / 2 + log_std + log sqrt(2 pi))        entropy = sum(1 / 2 + log_std + log sqrt(2 pi))

Sums are over the outputs whose `counted` is 1. The others had no effect on the environment, and are left out.
"""

import math

from tankppo.compiled.jit import inlined_kernel, kernel
from tankppo.compiled.records import Floats
from tankppo.compiled.rng import Rng
from tankppo.ppo.nn.vectors import LANES, Vector, exp, load, store, total
from tankppo.ppo.noise import standard_normal

MAX_LOG_STD = 0.5
_LOG_SQRT_TWO_PI = 0.5 * math.log(2.0 * math.pi)


@kernel
def sample(means: Floats, log_std: Floats, rng: Rng, action: Floats) -> None:
    for at in range(0, len(action), LANES):
        store(action, at, len(action) - at, exp(load(log_std, at, len(action) - at)))
    for output in range(len(action)):
        action[output] = means[output] + action[output] * standard_normal(rng)


@kernel
def log_probability(action: Floats, means: Floats, log_std: Floats, counted: Floats) -> float:
    result = 0.0
    for at in range(0, len(action), LANES):
        left = len(action) - at
        spread, flags = load(log_std, at, left), load(counted, at, left)
        z = flags * (load(action, at, left) - load(means, at, left)) * exp(0.0 - spread)
        result += _log_density(z, spread, flags)
    return result


def entropy(log_std: Floats) -> float:
    return float((log_std + 0.5 + _LOG_SQRT_TWO_PI).sum())


@inlined_kernel
def _log_density(z: Vector, log_std: Vector, counted: Vector) -> float:
    return -total(0.5 * z * z + counted * (log_std + _LOG_SQRT_TWO_PI))  # type: ignore[no-any-return]


@kernel
def forward(means: Floats, log_std: Floats, actions: Floats, counted: Floats, log_probs: Floats) -> None:
    """`log_probability` of many rows, into `log_probs` [rows]. Each of `actions` is replaced by its z.

    `actions` and `counted` are [rows, outputs padded with zeros], and `means` is the same but flat.
    """
    log_probs[:] = 0.0
    for first in range(0, len(log_std), LANES):
        spread = load(log_std, first, len(log_std) - first)
        precision = exp(0.0 - spread)
        for row in range(len(log_probs)):
            at = row * actions.shape[1] + first
            flags = load(counted, at, LANES)
            z = flags * (load(actions, at, LANES) - load(means, at, LANES)) * precision
            store(actions, at, LANES, z)
            log_probs[row] += _log_density(z, spread, flags)


@kernel
def backward(
    log_std: Floats, z: Floats, counted: Floats, d_log_probs: Floats, d_entropy: float, out: tuple[Floats, Floats]
) -> None:
    """From the loss's slope in each row's log p and entropy, set its slope in the means and add that in log_std.

    d log p / d mean = z / std        d log p / d log_std = z^2 - 1        d entropy / d log_std = 1
    """
    d_means, d_log_std = out
    for first in range(0, len(log_std), LANES):
        left = len(log_std) - first
        precision, sums = exp(0.0 - load(log_std, first, left)), load(d_log_std, first, left)
        for row in range(len(d_log_probs)):
            at = row * z.shape[1] + first
            deviation, slope = load(z, at, LANES), d_log_probs[row]
            store(d_means, at, LANES, slope * deviation * precision)
            sums = sums + load(counted, at, LANES) * (slope * (deviation * deviation - 1.0) + d_entropy)
        store(d_log_std, first, left, sums)
