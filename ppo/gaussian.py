"""The diagonal Gaussian policy. Actions are its raw samples; any squashing belongs to the environment.

    z = (action - mean) / std
    log p = -sum(z^2 / 2 + log_std + log sqrt(2 pi))        entropy = sum(1 / 2 + log_std + log sqrt(2 pi))

Sums are over the outputs whose `counted` is 1. The others had no effect on the environment, and are left out.
"""

import math

import numpy as np

from tankppo.compiled.jit import inlined_kernel, kernel
from tankppo.compiled.records import Floats, Ints
from tankppo.compiled.rng import Rng, between, uniform
from tankppo.ppo.batch import Batch
from tankppo.ppo.nn.layer import Place, Tape, row_at
from tankppo.ppo.nn.vectors import LANES, Vector, load, store, total

Slopes = tuple[Floats, float, float]
"""The loss's: in each row's log p, in any row's entropy, and in half the square of any mean."""

MAX_LOG_STD = 0.5
_LOG_SQRT_TWO_PI = 0.5 * math.log(2.0 * math.pi)


def _boxes(area: float, reach: float) -> tuple[Floats, Floats]:
    """The half-widths and floors of a pile of equally large boxes that covers exp(-x^2 / 2) as far as `reach`."""
    widths, floors = [reach], [0.0]
    while widths[-1]:
        floors.append(floors[-1] + area / widths[-1])
        widths.append(math.sqrt(max(0.0, -2.0 * math.log(floors[-1]))))
    return np.array(widths), np.array(floors)


_WIDTHS, _FLOORS = _boxes(area=0.005, reach=8.0)


@kernel
def _standard_normal(rng: Rng) -> float:
    """The ziggurat method (Marsaglia and Tsang, 2000): a point in a random box, kept if it is under the curve."""
    while True:
        draw = uniform(rng) * (len(_WIDTHS) - 1)
        box = np.uint32(draw)
        x: float = (2.0 * (draw - box) - 1.0) * _WIDTHS[box]
        if abs(x) < _WIDTHS[box + 1] or between(rng, _FLOORS[box], _FLOORS[box + 1]) < math.exp(-0.5 * x * x):
            return x


@inlined_kernel
def _exp(x: Vector) -> Vector:
    """A short series for e^(x / 32), squared five times. Within 1e-5 of e^x, in proportion, for x from -10 to 10."""
    r = x * (1 / 32)
    y = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    for _ in range(5):
        y = y * y
    return y


@kernel
def sample(means: Floats, log_std: Floats, rng: Rng, action: Floats) -> None:
    """One row, into `action`, which must not be `means`."""
    for at in range(0, len(action), LANES):
        store(action, at, len(action) - at, _exp(load(log_std, at, len(action) - at)))
    for output in range(len(action)):
        action[output] = means[output] + action[output] * _standard_normal(rng)


@inlined_kernel
def _log_density(z: Vector, log_std: Vector, counted: Vector) -> float:
    return -float(total(0.5 * z * z + counted * (log_std + _LOG_SQRT_TWO_PI)))


@kernel
def log_probability(action: Floats, means: Floats, log_std: Floats, counted: Floats) -> float:
    result = 0.0
    for at in range(0, len(action), LANES):
        left = len(action) - at
        spread, flags = load(log_std, at, left), load(counted, at, left)
        z = flags * (load(action, at, left) - load(means, at, left)) * _exp(0.0 - spread)
        result += _log_density(z, spread, flags)
    return result


@kernel
def forward(means: Place, log_std: Floats, batch: Batch, rows: Ints, tape: Tape, log_probs: Floats) -> None:
    """Add `log_probability` of these rows of `batch` to `log_probs`, and replace their means by z."""
    for first in range(0, len(log_std), LANES):
        left = len(log_std) - first
        spread = load(log_std, first, left)
        precision = _exp(0.0 - spread)
        for index, row in enumerate(rows):
            at, flags = row_at(means, len(rows), index) + first, load(batch.counted[row], first, left)
            z = flags * (load(batch.actions[row], first, left) - load(tape.values, at, LANES)) * precision
            store(tape.values, at, LANES, z)
            log_probs[index] += _log_density(z, spread, flags)


@kernel
def backward(
    means: Place, log_std: Floats, batch: Batch, rows: Ints, tape: Tape, slopes: Slopes, d_log_std: Floats
) -> None:
    """Set the means' errors, and add to `d_log_std`.

    d log p / d mean = z / std        d log p / d log_std = z^2 - 1        d entropy / d log_std = 1
    """
    for first in range(0, len(log_std), LANES):
        left = len(log_std) - first
        precision, sums = _exp(0.0 - load(log_std, first, left)), load(d_log_std, first, left)
        std = _exp(load(log_std, first, left))
        for index, row in enumerate(rows):
            at, flags = row_at(means, len(rows), index) + first, load(batch.counted[row], first, left)
            z, d_log_p = load(tape.values, at, LANES), slopes[0][index]
            mean = flags * load(batch.actions[row], first, left) - z * std
            store(tape.errors, at, LANES, d_log_p * z * precision + slopes[2] * mean)
            sums = sums + flags * (d_log_p * (z * z - 1.0) + slopes[1])
        store(d_log_std, first, left, sums)


def entropy(log_std: Floats) -> float:
    return float((log_std + 0.5 + _LOG_SQRT_TWO_PI).sum())
