"""Fitting a scorer to a rollout's labelled profiles, by Adam on their likelihood."""

import math
from typing import Annotated

import numpy as np
from numpy import float32 as f32

from tankppo.compiled.jit import kernel, vector_kernel
from tankppo.compiled.records import Floats, Ints, Record, Table
from tankppo.ppo.adam import adam_step
from tankppo.ppo.model import Model
from tankppo.ppo.nn.layer import PADDING
from tankppo.ppo.nn.product import Matrix, multiply
from tankppo.ppo.scorer import (
    BASE_SCALE,
    BINS,
    CURVES,
    FACTS,
    FIRST_FACT,
    LOWER,
    MOST_ACTIVE,
    OF_FACTS,
    OF_LOWER,
    OF_UPPER,
    PARAMETERS,
    PROFILE_SIZE,
    SCORERS,
    UPPER,
    UPPER_BIASES,
    WEIGHT,
    Activity,
    Scorer,
    cover,
    score,
)

_PROFILES_PER_STEP = 64
_MOST_STEPS = 32  # In an update, which bounds its time.


class Lesson(Record):
    """Memory for learning."""

    activity: Activity
    errors: Activity  # The loss's slope in each.
    transposed: Annotated[Floats, UPPER * LOWER]
    gradient: Annotated[Floats, PARAMETERS + PADDING]


def teach(model: Model, which: int, profiles: Floats, passes: Ints, rate: float, rng: np.random.Generator) -> float:
    """Change that scorer in place, by so many `passes` over each lane of `profiles`. Returns its mean loss, or 0."""
    counts = (profiles[:, :, which, WEIGHT] > 0.0) * passes[:, None]
    order = which + SCORERS * rng.permutation(np.arange(counts.size).repeat(counts.ravel()))
    if not len(order):
        return 0.0
    size = min(len(order), _PROFILES_PER_STEP)
    order = order[: size * min(len(order) // size, _MOST_STEPS)].reshape(-1, size)
    vectors = model.parameters, model.adam.first_moment, model.adam.second_moment
    parameters, first, second = (model.architecture.parts(vector).scorers[which] for vector in vectors)
    adam = model.adam.steps, first, second
    return _descend(parameters, adam, profiles.reshape(-1, PROFILE_SIZE), order, rate, Lesson.zeros(1))


@vector_kernel
def _take_slopes(profile: Floats, scores: Floats) -> float:
    """Turn `scores` into the slopes of the loss in them, and return the loss: minus the logarithm of the chance of the
    label's bins, over what it would be if all bins were alike."""
    peak, total, found, room = -math.inf, 0.0, 1e-12, 1e-12
    for at in range(BINS):
        scores[at] += BASE_SCALE * profile[at * CURVES]
        peak = max(peak, scores[at])
    for at in range(BINS):
        scores[at] = math.exp(max(scores[at] - peak, -20.0))
        total, found, room = total + scores[at], found + scores[at] * cover(profile, at), room + cover(profile, at)
    for at in range(BINS):
        scores[at] *= 1.0 / total - cover(profile, at) / found
    return -math.log(BINS * found / (total * room))


@vector_kernel
def add_gradient(parameters: Floats, profile: Floats, lesson: Lesson) -> float:
    """Of the weighted loss, which it returns. `lesson.transposed` must be up to date."""
    activity, errors, gradient = lesson.activity, lesson.errors, lesson.gradient[:]
    score(Scorer(parameters, 0, activity), profile)
    loss = _take_slopes(profile, activity.scores[:])
    for at in range(BINS):
        slope = profile[WEIGHT] * activity.scores[at]
        for unit in range(UPPER):
            value = activity.upper[at * UPPER + unit]
            error = slope * parameters[OF_UPPER + unit] if 0.0 < value < MOST_ACTIVE else f32(0.0)
            errors.upper[at * UPPER + unit] = error
            gradient[OF_UPPER + unit] += slope * value
            gradient[UPPER_BIASES + unit] += error
    upper, lower = Matrix(errors.upper[:], 0, UPPER, 1), Matrix(errors.lower[:], 0, LOWER, 1)
    of_lower, of_curves = Matrix(gradient, OF_LOWER, UPPER, 1), Matrix(gradient, 0, LOWER, 1)
    multiply(of_lower, of_lower, True, Matrix(activity.lower[:], 0, 1, LOWER), upper, (LOWER, BINS, UPPER))
    multiply(lower, lower, False, upper, Matrix(lesson.transposed[:], 0, LOWER, 1), (BINS, UPPER, LOWER))
    for at in range(BINS * LOWER):
        errors.lower[at] = errors.lower[at] if 0.0 < activity.lower[at] < MOST_ACTIVE else f32(0.0)
    multiply(of_curves, of_curves, True, Matrix(profile, 0, 1, CURVES), lower, (CURVES, BINS, LOWER))
    errors.shared[:] = 0.0
    for at in range(BINS):
        for unit in range(LOWER):
            errors.shared[unit] += errors.lower[at * LOWER + unit]
    for fact in range(FACTS + 1):  # The biases follow the facts' weights.
        value = profile[FIRST_FACT + fact] if fact < FACTS else f32(1.0)
        for unit in range(LOWER):
            gradient[OF_FACTS + fact * LOWER + unit] += value * errors.shared[unit]
    return float(profile[WEIGHT] * loss)


@kernel
def transpose(parameters: Floats, lesson: Lesson) -> None:
    for source in range(LOWER):
        for unit in range(UPPER):
            lesson.transposed[unit * LOWER + source] = parameters[OF_LOWER + source * UPPER + unit]


@kernel
def _descend(
    parameters: Floats,
    adam: tuple[int, Floats, Floats],
    profiles: Floats,
    order: Ints,
    rate: float,
    lessons: Table[Lesson],
) -> float:
    """One step of Adam for each row of `order`, which indexes `profiles`. Returns the mean loss."""
    lesson, loss, weights = lessons[0], 0.0, 0.0
    for step, rows in enumerate(order):
        transpose(parameters, lesson)
        lesson.gradient[:], weight = 0.0, 0.0
        for row in rows:
            loss, weight = loss + add_gradient(parameters, profiles[row], lesson), weight + profiles[row, WEIGHT]
        adam_step(parameters, lesson.gradient[:], adam[1:], adam[0] + step + 1, 1.0 / weight, rate)
        weights += weight
    return loss / weights
