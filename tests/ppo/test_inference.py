from dataclasses import replace

import numpy as np
import pytest
from plain_network import evaluate

from tankppo.ppo.config import MAX_LAYERS, MAX_WIDTH
from tankppo.ppo.inference import Workspace, run_actor, run_critic
from tankppo.ppo.model import Model
from tankppo.ppo.network import Architecture
from tankppo.ppo.normaliser import RunningMoments

SHAPES = [
    Architecture(44, 6),
    Architecture(9, 19, (72,)),
    Architecture(5, 3, (7, 6), True),
    Architecture(11, 1, (130, 7, 64)),
]


def random_model(architecture):
    rng, moments = np.random.default_rng(1), RunningMoments.empty(architecture.inputs)
    moments.update(rng.normal(3, 2, (100, architecture.inputs)).astype(np.float32))
    parameters = rng.normal(0, max(architecture.hidden) ** -0.5, architecture.size).astype(np.float32)
    fresh = Model.fresh(Architecture(1, 1), 0, 1.0)
    return replace(fresh, architecture=architecture, parameters=parameters, observation_moments=moments)


def observe(rows, inputs):
    return np.random.default_rng(2).normal(3, 2, (rows, inputs)).astype(np.float32)


def run(model, observations):
    """[rows, outputs + 1]: the means, then the value. The scratch space is left dirty, as by another network."""
    layout, policy, work = model.architecture.layout, model.policy(), Workspace.new()
    work.values[:] = np.nan
    means, values = np.full((len(observations), layout.outputs + 1), 7, "f4"), np.full(len(observations) + 1, 7, "f4")
    run_actor(layout, policy, observations, work, means)
    run_critic(layout, policy, observations, work, values)
    assert {*means[:, -1], values[-1]} == {7}, "it wrote beyond its results"
    return np.c_[means[:, :-1], values[:-1]]


@pytest.mark.parametrize("architecture", [*SHAPES, Architecture(MAX_WIDTH, 6, (MAX_WIDTH,) * MAX_LAYERS)], ids=str)
def test_the_actor_and_the_critic_agree_with_numpy(architecture):
    model, observations = random_model(architecture), observe(29, architecture.inputs)
    observations[0, 0] = 1000
    means, _, values = evaluate(model, observations)
    np.testing.assert_allclose(run(model, observations), np.c_[means, values], atol=5e-5)


@pytest.mark.parametrize("architecture", SHAPES, ids=str)
def test_a_row_has_the_same_bits_in_any_company(architecture):
    model, observations = random_model(architecture), observe(60, architecture.inputs)
    together = run(model, observations)
    for first in (0, 7):
        for rows in (0, 1, 2, 3, 5, 8, 13, 25, 49):
            assert run(model, observations[first:][:rows]).tobytes() == together[first:][:rows].tobytes()


def test_columns_beyond_the_inputs_are_not_read():
    model, observations = random_model(SHAPES[0]), observe(5, 44)
    wider = np.pad(observations, ((0, 0), (0, 3)), constant_values=np.nan)
    assert run(model, wider).tobytes() == run(model, observations).tobytes()


@pytest.mark.parametrize("added", [1, 4, 37])
def test_inputs_added_with_zero_weights_change_no_bit(added):
    old, new = random_model(SHAPES[0]), random_model(Architecture(44 + added, 6))
    before, after = old.architecture.parts(old.parameters), new.architecture.parts(new.parameters)
    new.parameters[:] = 0
    for source, target in zip(before.actor + before.critic, after.actor + after.critic, strict=True):
        target.weights[: len(source.weights)], target.biases[:] = source
    new.observation_moments.mean[:44] = old.observation_moments.mean
    new.observation_moments.variance[:44] = old.observation_moments.variance
    observations = observe(9, 44 + added)
    assert run(new, observations).tobytes() == run(old, observations).tobytes()
