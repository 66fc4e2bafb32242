"""SplitMix64 random numbers whose whole state is one record, so that every arena has its own and it can be saved."""

import numpy as np

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Record

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)


class Rng(Record):
    state: np.uint64


def seed_state(*keys: int) -> np.uint64:
    """A state for `Rng` that depends on every key: a seed, then whatever tells its streams apart."""
    return np.uint64(np.random.SeedSequence(keys).generate_state(1, np.uint64)[0])


@kernel
def uniform(rng: Rng) -> float:
    """Uniform on [0, 1)."""
    rng.state += _INCREMENT
    return _scramble(rng.state)


@kernel
def peek(rng: Rng) -> float:
    """As `uniform`, but unrelated to any of its draws, and the same until the next."""
    return _scramble(rng.state ^ _SECOND_MIX)


@kernel
def _scramble(bits: np.uint64) -> float:
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIX
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIX
    bits ^= bits >> np.uint64(31)
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@kernel
def between(rng: Rng, low: float, high: float) -> float:
    return low + (high - low) * uniform(rng)


@kernel
def below(rng: Rng, count: int) -> int:
    """One of 0 .. count - 1."""
    return int(uniform(rng) * count)
