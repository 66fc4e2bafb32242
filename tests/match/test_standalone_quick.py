"""A standalone bot's own inner loops, against the source of the kernels that they stand in for."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from tankppo.bot.perception.neighbours import cases as kernels
from tankppo.bot.perception.neighbours.aiming import _HABIT
from tankppo.bot.perception.neighbours.cases import CASES, Cases, Poll, Situation
from tankppo.bot.perception.neighbours.forecast import _RECENT_HITS
from tankppo.match.standalone import quick, quick_scorer
from tankppo.ppo import scorer
from tankppo.ppo.nn.product import Matrix


def in_lists(record):
    return SimpleNamespace(**{name: record[name].tolist() for name in record.dtype.names})


@pytest.mark.parametrize(("count", "metric"), [(5, _HABIT), (100, _HABIT), (CASES + 333, _RECENT_HITS)])
def test_the_same_neighbours_are_found(monkeypatch, count, metric):
    monkeypatch.setattr(kernels, "decay", lambda x: math.exp(-x))
    rng, cases, situation, poll = np.random.default_rng(count), Cases.new(), Situation.new(), Poll.new()
    cases.count, poll.bias[:], held = count, 1.0, min(count, CASES)
    for record in (cases, situation):
        record.traits[:] = rng.integers(0, 256, record.traits.shape)
    own, own_cases = in_lists(poll), SimpleNamespace(count=count, traits=list(map(bytearray, cases.traits)))

    kernels._measure.__wrapped__(cases, situation, metric, poll, poll.keys)
    quick.measure(own_cases, in_lists(situation), metric, own, own.keys)
    assert set(poll.keys[:held] - own.keys[:held]) <= {-CASES, 0, CASES}
    kernels._pick_nearest.__wrapped__(poll, held, metric[2])
    quick.pick_nearest(own, held, metric[2])
    assert [key % CASES for key in own.nearest] == list(poll.nearest % CASES)
    assert own.closeness == pytest.approx(poll.closeness, abs=0.01)


@pytest.mark.parametrize(("radius", "tails"), [(1.0, 0.0), (4.3, 0.0), (5.0, 0.1), (70.0, 0.0)])
def test_votes_are_blurred_alike(radius, tails):
    poll = Poll.new()
    poll.votes[[0, 40, 41, 95]] = 1.0, -0.5, 2.0, 0.25
    own = in_lists(poll)
    kernels.blur.__wrapped__(poll, radius, tails)
    quick.blur(own, radius, tails)
    assert own.density == pytest.approx(poll.density, abs=1e-5)


@pytest.mark.parametrize("size", [0.0, 1e-3, 1.0, 1e6])
def test_the_product_is_right_for_weights_of_any_size_and_inputs_at_their_limit(size):
    rng, out = np.random.default_rng(0), [0.0] * 7
    weights, biases = size * rng.normal(size=(100, 7)), rng.normal(size=7)
    x = -5.0 * np.sign(weights[:, 0])
    base, left = Matrix(biases.tolist(), 0, 0, 1), Matrix(x.tolist(), 0, 100, 1)
    quick.multiply(Matrix(out, 0, 7, 1), base, True, left, Matrix(weights.ravel().tolist(), 0, 7, 1), (1, 100, 7))
    assert out == pytest.approx(x @ weights + biases, abs=1e-5 * size)


@pytest.mark.parametrize("size", [0.0, 0.2, 3.0])
def test_a_scorer_scores_alike_whether_its_units_are_idle_or_saturated(size):
    rng, activity = np.random.default_rng(0), scorer.Activity.new()
    parameters = (size * rng.normal(size=3 + scorer.PARAMETERS)).astype(np.float32)
    profile = rng.uniform(-15.0, 15.0, scorer.PROFILE_SIZE).astype(np.float32)
    own = in_lists(activity)
    quick_scorer.score(scorer.Scorer(parameters.tolist(), 3, own), profile.tolist())
    weights, curves = parameters[3:].astype(float), profile[: scorer.FIRST_FACT].reshape(scorer.BINS, -1)
    values = np.c_[curves, np.tile(profile[scorer.FIRST_FACT : scorer.FOUND], (scorer.BINS, 1))]
    for layer in np.split(weights[: scorer.OF_UPPER], [scorer.OF_LOWER]):
        values = np.c_[values, np.ones(scorer.BINS)]
        values = np.clip(values @ layer.reshape(values.shape[1], -1), 0.0, scorer.MOST_ACTIVE)
    assert own.scores == pytest.approx(values @ weights[scorer.OF_UPPER :], abs=1e-3 * size)
