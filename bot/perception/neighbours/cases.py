"""Nearest-neighbour memory: at which guess factors things happened before, in situations like this one."""

import math
from typing import Annotated

import numpy as np

from tankppo.compiled.jit import kernel, vector_kernel
from tankppo.compiled.records import Floats, Record, Table

TRAITS = 10
CASES = 1024
FINE_BINS = 96
"""A density has this many bins, over guess factors from -1.2 to 1.2."""
BINS_PER_FACTOR = 40.0
ZERO_BIN = 48

_NEIGHBOURS = 32
_KEY_SCALE = np.float32(256.0)


class Situation(Record):
    """A target as a shooter saw it. `situations.py` says what each trait is."""

    traits: Annotated[Table[np.uint8], TRAITS]
    span_onwards: float  # The guess factor that the walls let it reach.
    span_back: float


class Cases(Record):
    """A ring of the latest cases, trait by trait so that a search vectorises."""

    count: int
    traits: Annotated[Table[np.uint8], TRAITS, CASES]
    factors: Annotated[Floats, CASES]
    weights: Annotated[Floats, CASES]


class Poll(Record):
    """Mostly scratch space. `votes` holds the result of the latest `take_poll`."""

    bias: Annotated[Floats, TRAITS + 1]  # Factors on every metric's emphases and recency. Sparring bots vary them.
    distances: Annotated[Floats, CASES]
    keys: Annotated[Table[np.int32], _NEIGHBOURS]
    votes: Annotated[Floats, FINE_BINS]


Metric = tuple[tuple[float, ...], float, float]
"""The emphasis on each trait, the distance added per square root of a case's age, and the distance at which a
neighbour's vote has fallen to 1 / e."""


@kernel
def remember(cases: Cases, situation: Situation, factor: float, weight: float) -> None:
    slot = cases.count % CASES
    cases.count += 1
    cases.factors[slot], cases.weights[slot] = factor, weight
    for trait in range(TRAITS):
        cases.traits[trait, slot] = situation.traits[trait]


@kernel
def take_poll(cases: Cases, situation: Situation, metric: Metric, spans: tuple[float, float], poll: Poll) -> float:
    """Let the neighbours vote for their factors, stretched by `spans` (onwards, back). Returns the votes' total size.

    The neighbours are the nearest case in each of 32 interleaved groups. That needs no sorting, and cases that
    follow each other, which are the most alike, fall in different groups.
    """
    poll.votes[:] = 0.0
    count = min(cases.count, CASES)
    _measure(cases, situation, metric, poll.bias[:], poll.distances[:count])
    _pick_nearest(poll, count)
    nearest, total = np.int32(2**30), 0.0
    for group in range(min(count, _NEIGHBOURS)):
        nearest = min(nearest, poll.keys[group])
    for group in range(min(count, _NEIGHBOURS)):
        key = int(poll.keys[group])
        factor, farther = cases.factors[key % CASES], (key // CASES - int(nearest) // CASES) / _KEY_SCALE
        vote = cases.weights[key % CASES] * math.exp(-farther / metric[2])
        add_vote(poll.votes[:], factor * (spans[0] if factor > 0.0 else spans[1]), vote)
        total += abs(vote)
    return total


@vector_kernel
def _measure(cases: Cases, situation: Situation, metric: Metric, bias: Floats, distances: Floats) -> None:
    newest, recency = np.int32(cases.count % CASES + CASES - 1), np.float32(metric[1] * bias[TRAITS])
    for slot in range(len(distances)):
        distances[slot] = recency * np.sqrt(np.float32(np.int32(newest - np.int32(slot)) & np.int32(CASES - 1)))
    for trait in range(TRAITS):
        emphasis, value = np.float32(metric[0][trait] * bias[trait] / 255.0), np.float32(situation.traits[trait])
        for slot in range(len(distances) if emphasis > 0.0 else 0):
            distances[slot] += emphasis * abs(np.float32(cases.traits[trait, slot]) - value)


@vector_kernel
def _pick_nearest(poll: Poll, count: int) -> None:
    """A key is a distance with its slot in the low bits."""
    for slot in range(count, count + -count % _NEIGHBOURS):
        poll.distances[slot] = 1000.0
    for group in range(_NEIGHBOURS):
        poll.keys[group] = np.int32(2**30)
    for first in range(0, count, _NEIGHBOURS):
        distances = poll.distances[first:]
        for group in range(_NEIGHBOURS):
            key = np.int32(np.int32(distances[group] * _KEY_SCALE) * CASES + first + group)
            poll.keys[group] = min(poll.keys[group], key)


@kernel
def add_vote(bins: Floats, factor: float, vote: float) -> None:
    """Shared between the two nearest bins."""
    position = ZERO_BIN + BINS_PER_FACTOR * factor
    position = min(position, FINE_BINS - 1.001) if position > 0.0 else 0.0
    index = int(position)
    bins[index] += vote * (index + 1 - position)
    bins[index + 1] += vote * (position - index)


@vector_kernel
def blur(votes: Floats, radius: float, out: Floats) -> None:
    """Spread each vote over a triangle of height 1 that reaches `radius` bins to either side."""
    for index in range(FINE_BINS):
        out[index] = votes[index]
    for shift in range(1, min(math.ceil(radius), FINE_BINS // 2)):
        height, higher, out_higher = np.float32(1.0 - shift / radius), votes[shift:], out[shift:]
        for index in range(FINE_BINS - shift):
            out[index] += height * higher[index]
        for index in range(FINE_BINS - shift):
            out_higher[index] += height * votes[index]
