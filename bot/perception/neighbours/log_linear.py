"""A density over guess factors that is fitted during a game, one wave at a time.

Its logarithm is a weighted sum of other predictors' curves, plus a broken line whose knots are linear in the
situation's traits. A weight may turn negative, which is how it learns that an enemy avoids what was expected of it.
"""

import math
from typing import Annotated

import numpy as np
from numpy import float32 as f32

from tankppo.bot.perception.neighbours.cases import FINE_BINS, TRAITS, Poll, Situation, blur
from tankppo.compiled.jit import kernel, vector_kernel
from tankppo.compiled.records import Floats, Record
from tankppo.game.quick_trig import decay

CURVES = 10

_BLUR = 5.5  # Bins.
_FLOOR = 0.7  # Of a curve's density, as a part of its mean.
_BINS_PER_KNOT = 8
_KNOTS = FINE_BINS // _BINS_PER_KNOT + 1
_MEMORY = 0.999  # Of the squared gradients, so that the steps never shrink to nothing.
_FIRST_SQUARES = 1.0
_CENTRING_WAVES = 200


class Evidence(Record):
    """What was known when one wave was aimed."""

    traits: Annotated[Floats, TRAITS + 1]  # Centred, and then a 1.
    curves: Annotated[Floats, CURVES, FINE_BINS]


class LogLinear(Record):
    count: int
    centres: Annotated[Floats, TRAITS]
    weights: Annotated[Floats, CURVES]
    squares: Annotated[Floats, CURVES]
    line: Annotated[Floats, TRAITS + 1, _KNOTS]
    line_squares: Annotated[Floats, TRAITS + 1, _KNOTS]
    knots: Annotated[Floats, _KNOTS]
    density: Annotated[Floats, FINE_BINS]  # The latest prediction.


@kernel
def forget(model: LogLinear, weights: tuple[float, ...]) -> None:
    model.count = 0
    model.line[:] = model.line_squares[:] = model.squares[:] = model.centres[:] = 0.0
    for curve in range(CURVES):
        model.weights[curve] = weights[curve]


@kernel
def note_traits(model: LogLinear, situation: Situation, evidence: Evidence) -> None:
    model.count = min(model.count + 1, _CENTRING_WAVES)
    for trait in range(TRAITS):
        value = situation.traits[trait] / 100.0
        model.centres[trait] += (value - model.centres[trait]) / model.count
        evidence.traits[trait] = value - model.centres[trait]
    evidence.traits[TRAITS] = 1.0


@vector_kernel
def take_log(density: Floats, floor: float, curve: Floats) -> None:
    """A float's bits are its logarithm to within 0.06, and unlike the C library's this vectorises."""
    for at in range(FINE_BINS):
        bits = f32(max(density[at] + f32(floor), f32(floor / 2.0))).view(np.int32)
        curve[at] = f32(np.int32(bits - np.int32(127 << 23))) * f32(math.log(2.0) / 2**23)


@vector_kernel
def take_curve(poll: Poll, curve: Floats) -> None:
    """From the poll's votes, whatever their total."""
    blur(poll, _BLUR, 0.0)
    total = 1e-6
    for at in range(FINE_BINS):
        total += poll.density[at]
    take_log(poll.density[:], _FLOOR * total / FINE_BINS, curve)


@kernel
def take_curve_of(votes: Floats, poll: Poll, curve: Floats) -> None:
    """As `take_curve`, for votes that are kept elsewhere."""
    for at in range(FINE_BINS):
        poll.votes[at] = votes[at]
    take_curve(poll, curve)


@vector_kernel
def predict(model: LogLinear, evidence: Evidence) -> None:
    """Fill in `model.density`, which sums to 1."""
    density, knots = model.density[:], model.knots[:]
    knots[:] = 0.0
    for trait in range(TRAITS + 1):
        for knot in range(_KNOTS):
            knots[knot] += model.line[trait, knot] * evidence.traits[trait]
    for knot in range(_KNOTS - 1):
        slope = (knots[knot + 1] - knots[knot]) / f32(_BINS_PER_KNOT)
        for step in range(_BINS_PER_KNOT):
            density[knot * _BINS_PER_KNOT + step] = knots[knot] + slope * f32(step)
    for curve in range(CURVES):
        weight = model.weights[curve]
        for at in range(FINE_BINS):
            density[at] += weight * evidence.curves[curve, at]
    peak, total = density[0], f32(0.0)
    for at in range(FINE_BINS):
        peak = max(peak, density[at])
    for at in range(FINE_BINS):
        density[at] = decay(min(float(peak - density[at]), 20.0))
        total += density[at]
    for at in range(FINE_BINS):
        density[at] /= total


@vector_kernel
def learn(model: LogLinear, evidence: Evidence, possible: Floats, rates: tuple[float, float]) -> None:
    """A step of Adagrad, at `rates` for the weights and the line, on the chance of the bins that are `possible`."""
    predict(model, evidence)
    errors, knots, chance = model.density[:], model.knots[:], f32(1e-12)
    for at in range(FINE_BINS):
        chance += errors[at] * possible[at]
    for at in range(FINE_BINS):
        errors[at] *= possible[at] / chance - f32(1.0)
    for curve in range(CURVES):
        slope = f32(0.0)
        for at in range(FINE_BINS):
            slope += errors[at] * evidence.curves[curve, at]
        model.squares[curve] = _MEMORY * model.squares[curve] + slope * slope
        model.weights[curve] += rates[0] * slope / math.sqrt(model.squares[curve] + _FIRST_SQUARES)
    knots[:] = 0.0
    for knot in range(_KNOTS - 1):
        for step in range(_BINS_PER_KNOT):
            error, part = errors[knot * _BINS_PER_KNOT + step], f32(step / _BINS_PER_KNOT)
            knots[knot] += error * (f32(1.0) - part)
            knots[knot + 1] += error * part
    for trait in range(TRAITS + 1):
        for knot in range(_KNOTS):
            slope = knots[knot] * evidence.traits[trait]
            squares = model.line_squares[trait, knot] = f32(_MEMORY) * model.line_squares[trait, knot] + slope * slope
            model.line[trait, knot] += f32(rates[1]) * slope / np.sqrt(squares + f32(_FIRST_SQUARES))
