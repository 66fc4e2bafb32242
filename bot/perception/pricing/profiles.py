"""What a scorer is shown of a shot, and how far its answer is trusted against the present enemy.

All is scaled to about unit size. Stored scorers depend on the order and the scales, so neither may change.
"""

import math
from typing import Annotated

from numpy import float32 as f32

from tankppo.bot.perception.neighbours.cases import BINS_PER_FACTOR, FINE_BINS, TRAITS, ZERO_BIN, Situation
from tankppo.bot.perception.neighbours.log_linear import CURVES as EVIDENCE_CURVES
from tankppo.bot.perception.neighbours.log_linear import Evidence
from tankppo.bot.perception.neighbours.situations import stretched
from tankppo.bot.perception.scene import Course, Pose, Wave
from tankppo.bot.perception.waves import factor_at, front
from tankppo.compiled.jit import kernel, vector_kernel
from tankppo.compiled.records import Floats, Record
from tankppo.game import rules
from tankppo.game.geometry import Point, length, room_along
from tankppo.ppo.scorer import (
    BASE_SCALE,
    BINS,
    CURVES,
    FIRST_FACT,
    FOUND,
    PROFILE_SIZE,
    WEIGHT,
    WIDTH,
    Scorer,
    score,
)

_BINS_PER_FACTOR = BINS_PER_FACTOR * BINS / FINE_BINS
_FIRST_TRUST = 0.8
_TRUST_RATE = 0.08
_MEMORY = 0.999  # Of the squared gradients.
# The last eight facts are about earlier shots in the air: how many, how long this one arrives after the last of them,
# and three each of the first and the last to arrive.
_IN_FLIGHT, _GAP, _FIRST, _LAST = FOUND - 8, FOUND - 7, FOUND - 6, FOUND - 3


Target = tuple[Pose, Course]


class Answer(Record):
    """For each bin of one profile."""

    is_given: bool
    prior: Annotated[Floats, BINS]  # Its first curve.
    scores: Annotated[Floats, BINS]


class Trust(Record):
    """The weights of an answer's prior and scores, in the logarithm of its correction."""

    has_answers: bool
    weights: Annotated[Floats, 2]
    squares: Annotated[Floats, 2]
    possible: Annotated[Floats, BINS]  # For `adjust`.
    odds: Annotated[Floats, BINS]


@kernel
def forget(trust: Trust) -> None:
    trust.has_answers, trust.weights[0], trust.weights[1], trust.squares[:] = False, 0.0, _FIRST_TRUST, 1.0


@kernel
def say_of(trust: Trust) -> float:
    return float(trust.weights[1]) if trust.has_answers else 0.0


@vector_kernel
def show_curves(numbers: Floats, density: Floats, evidence: Evidence, situation: Situation) -> None:
    """The fitted `density`, the curves that it was made from, and where each bin is."""
    for curve in range(EVIDENCE_CURVES):
        values, total = evidence.curves[curve], f32(0.0)
        for at in range(FINE_BINS):
            total += values[at]
        mean, scale = total / FINE_BINS, 0.25 if curve == 0 else 0.75
        for at in range(BINS):
            numbers[at * CURVES + 1 + curve] = scale * (values[2 * at] + values[2 * at + 1] - 2.0 * mean)
    for at in range(BINS):
        factor, row = (2 * at + 0.5 - ZERO_BIN) / BINS_PER_FACTOR, at * CURVES
        within = rules.clamp(stretched(situation, factor), -1.5, 1.5)
        numbers[row] = 0.5 * math.log(BINS * (density[2 * at] + density[2 * at + 1]) + 0.01)
        numbers[row + CURVES - 3], numbers[row + CURVES - 2] = 1.5 * factor, within
        numbers[row + CURVES - 1] = 2.0 * abs(within) - 1.5


@kernel
def show_facts(numbers: Floats, wave: Wave, situation: Situation, target: Target, size: Point, shots: int) -> None:
    """`shots` have been fired before it in this game. Follow it with `show_flight` for each that is in the air."""
    pose, course = target
    distance = max(length(pose.x - wave.x, pose.y - wave.y), 1.0)
    away = room_along((pose.x, pose.y), ((pose.x - wave.x) / distance, (pose.y - wave.y) / distance), size)
    facts = (
        0.6 * math.log(1.0 + shots) - 3.5,
        wave.speed / 3.0 - 5.5,
        min(distance / 200.0 - 2.5, 3.0),
        abs(pose.speed) / 4.0 - 1.0,
        min(course.room_onwards / 130.0, 3.0) - 1.5,
        min(course.room_back / 130.0, 3.0) - 1.5,
        min(away / 100.0, 3.0) - 1.0,
    )
    for trait in range(TRAITS):
        numbers[FIRST_FACT + trait] = situation.traits[trait] / 64.0 - 2.0
    for index in range(len(facts)):
        numbers[FIRST_FACT + TRAITS + index] = facts[index]
    for at in range(_IN_FLIGHT, PROFILE_SIZE):
        numbers[at] = 0.0
    numbers[_GAP] = _in_reloads(distance / wave.speed)


@kernel
def _in_reloads(turns: float) -> float:
    return rules.clamp(turns / 12.0, 0.01, 5.0)


@kernel
def show_flight(numbers: Floats, wave: Wave, earlier: Wave, position: Point) -> None:
    """A dodger answers the shots in the order in which they arrive, so the first and the last of them are shown."""
    gap = length(position[0] - earlier.x, position[1] - earlier.y) - front(earlier, wave.aimed_turn)
    wait, way = _in_reloads(gap / earlier.speed), math.copysign(1.0, wave.escape_angle * earlier.escape_angle)
    for at in (_FIRST, _LAST):
        if numbers[_IN_FLIGHT] == 0.0 or (wait < numbers[at] if at == _FIRST else wait > numbers[at]):
            numbers[at], numbers[at + 1] = wait, way
            numbers[at + 2] = rules.clamp(2.0 * way * factor_at(earlier, position), -3.0, 3.0)
    numbers[_IN_FLIGHT] += 0.5
    numbers[_GAP] = _in_reloads(length(position[0] - wave.x, position[1] - wave.y) / wave.speed) - numbers[_LAST]


@vector_kernel
def correct(density: Floats, numbers: Floats, answer: Answer, trust: Trust, scorer: Scorer) -> None:
    """Ask the scorer, and change `density`, which sums to 1 before and after."""
    score(scorer, numbers)
    mean = total = 0.0
    answer.is_given = trust.has_answers = True
    for at in range(BINS):
        mean += scorer.activity.scores[at] * (density[2 * at] + density[2 * at + 1])
    for at in range(BINS):
        answer.prior[at] = numbers[at * CURVES]
        answer.scores[at] = rules.clamp(scorer.activity.scores[at] - mean, -8.0, 8.0)
        change = math.exp(_correction(answer, trust, at))
        density[2 * at] *= change
        density[2 * at + 1] *= change
        total += density[2 * at] + density[2 * at + 1]
    for at in range(FINE_BINS):
        density[at] /= total


@kernel
def _correction(answer: Answer, trust: Trust, at: int) -> float:
    return rules.clamp(trust.weights[0] * answer.prior[at] + trust.weights[1] * answer.scores[at], -20.0, 20.0)


@kernel
def label(numbers: Floats, factor: float, width: float, power: float) -> None:
    """The truth lay at `factor`, and half a tank is `width` wide there."""
    numbers[FOUND] = rules.clamp((ZERO_BIN + 0.5) * BINS / FINE_BINS + _BINS_PER_FACTOR * factor, 0.5, BINS - 0.5)
    numbers[WIDTH], numbers[WEIGHT] = 0.5 * _BINS_PER_FACTOR * width, math.sqrt(power)


@vector_kernel
def adjust(trust: Trust, answer: Answer) -> None:
    """A step of Adagrad on the chance that the answer gave to the bins that are `trust.possible`."""
    total = chance = 1e-30
    for at in range(BINS):
        trust.odds[at] = math.exp(BASE_SCALE * answer.prior[at] + _correction(answer, trust, at))
        total, chance = total + trust.odds[at], chance + trust.odds[at] * trust.possible[at]
    for which in range(2):
        slope = 0.0
        for at in range(BINS):
            error = trust.odds[at] * (1.0 / total - trust.possible[at] / chance)
            slope += error * (answer.scores[at] if which else answer.prior[at])
        trust.squares[which] = _MEMORY * trust.squares[which] + slope * slope
        trust.weights[which] -= _TRUST_RATE * slope / math.sqrt(trust.squares[which] + 1e-3)
