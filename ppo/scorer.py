"""A scorer: a small network that says where on a wave something will be. It learns from labels, not from rewards.

Weights have two or none. The *gunner* says where our shot will find the enemy, and the *spotter* where the enemy's
bullet is. Each reads a *profile*, which is one vector: some curves over the bins of guess factors, some facts about the
whole shot, and at last the label. The same two layers score every bin. A bin's chance is in proportion to
exp(BASE_SCALE * its first curve + its score), so a scorer whose last layer is zero changes nothing.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy import float32 as f32

from tankppo.compiled.jit import vector_kernel
from tankppo.compiled.records import Floats, Record
from tankppo.ppo.nn.product import Matrix, multiply

GUNNER, SPOTTER = range(SCORERS := 2)  # The order of their parameters, and of their profiles in a rollout.
BINS, CURVES, FACTS = 48, 14, 25
BASE_SCALE = 2.0
# Places in a profile. The curves come first, bin by bin. The label is in bins, and has no weight until it is known.
FIRST_FACT = BINS * CURVES
FOUND, WIDTH, WEIGHT, PROFILE_SIZE = range(FIRST_FACT + FACTS, FIRST_FACT + FACTS + 4)

LOWER, UPPER = 32, 16  # Units.
MOST_ACTIVE = 6.0
# Places among the parameters. Each matrix is [inputs, outputs].
OF_FACTS = CURVES * LOWER
_LOWER_BIASES = OF_FACTS + FACTS * LOWER
OF_LOWER = _LOWER_BIASES + LOWER
UPPER_BIASES = OF_LOWER + LOWER * UPPER
OF_UPPER = UPPER_BIASES + UPPER
PARAMETERS = OF_UPPER + UPPER


class Activity(Record):
    """What the layers made of the latest profile."""

    shared: Annotated[Floats, LOWER]  # What the facts add to every bin's lower layer.
    lower: Annotated[Floats, BINS * LOWER]
    upper: Annotated[Floats, BINS * UPPER]
    scores: Annotated[Floats, BINS]


class Scorer(NamedTuple):
    parameters: Floats
    start: int  # Of its own among them. Perception takes 0 to mean that there is none.
    activity: Activity


def first_parameters(seed: int) -> Floats:
    """[SCORERS, PARAMETERS]"""
    rng, parameters = np.random.default_rng([seed, PARAMETERS]), np.zeros((SCORERS, PARAMETERS), np.float32)
    matrices = (0, CURVES, LOWER, 1.0), (OF_FACTS, FACTS, LOWER, 0.7), (OF_LOWER, LOWER, UPPER, 1.0)
    for start, inputs, outputs, gain in matrices:
        size = inputs * outputs
        parameters[:, start : start + size] = rng.normal(0.0, gain / math.sqrt(inputs), (SCORERS, size))
    return parameters


@vector_kernel
def score(scorer: Scorer, profile: Floats) -> None:
    """Fill in `scorer.activity`."""
    weights, start, activity = scorer.parameters, scorer.start, scorer.activity
    facts, biases = Matrix(profile, FIRST_FACT, 0, 1), Matrix(weights, start + _LOWER_BIASES, 0, 1)
    shared, of_facts = Matrix(activity.shared[:], 0, LOWER, 1), Matrix(weights, start + OF_FACTS, LOWER, 1)
    multiply(shared, biases, True, facts, of_facts, (1, FACTS, LOWER))
    curves, biases = Matrix(profile, 0, CURVES, 1), Matrix(activity.shared[:], 0, 0, 1)
    lower = Matrix(activity.lower[:], 0, LOWER, 1)
    multiply(lower, biases, True, curves, Matrix(weights, start, LOWER, 1), (BINS, CURVES, LOWER))
    _rectify(activity.lower[:])
    upper, biases = Matrix(activity.upper[:], 0, UPPER, 1), Matrix(weights, start + UPPER_BIASES, 0, 1)
    multiply(upper, biases, True, lower, Matrix(weights, start + OF_LOWER, UPPER, 1), (BINS, LOWER, UPPER))
    _rectify(activity.upper[:])
    _weigh(activity.scores[:], activity.upper[:], weights[start + OF_UPPER : start + PARAMETERS])


@vector_kernel
def _weigh(scores: Floats, upper: Floats, weights: Floats) -> None:
    for at in range(BINS):
        total = f32(0.0)
        for unit in range(UPPER):
            total += upper[at * UPPER + unit] * weights[unit]
        scores[at] = total


@vector_kernel
def _rectify(values: Floats) -> None:
    for at in range(len(values)):
        value = values[at]
        values[at] = f32(0.0) if value < 0.0 else f32(MOST_ACTIVE) if value > MOST_ACTIVE else value


@vector_kernel
def cover(profile: Floats, at: int) -> float:
    """The part of that bin that lies within the label."""
    return float(min(max(0.5 + profile[WIDTH] - abs(at + 0.5 - profile[FOUND]), 0.0), 1.0))
