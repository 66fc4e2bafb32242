import numpy as np
import pytest
from plain_network import forward, log_probabilities

from tankppo.compiled.threads import ThreadPool
from tankppo.ppo.batch import Batch, new_batch
from tankppo.ppo.config import PpoConfig
from tankppo.ppo.epochs import Epochs
from tankppo.ppo.loss import reference_loss
from tankppo.ppo.model import Model
from tankppo.ppo.network import Architecture

SHAPES = [
    Architecture(9, 6, (72,)),
    Architecture(5, 3, (7, 6)),
    Architecture(5, 3, (7, 6), True),
    Architecture(4, 18, (5,), True),
    Architecture(3, 1, (4, 9, 4)),
]
ONE_STEP = {"epochs": 1, "minibatch_size": 10**6, "entropy_coef": 0.05, "mean_coef": 0.03}
UNCLIPPED = PpoConfig(**ONE_STEP, max_grad_norm=1e9)


def random_problem(architecture, rows=700):
    """Parameters and a minibatch, about half of whose ratios are clipped."""
    rng = np.random.default_rng(0)
    parameters = rng.normal(0, 0.3, architecture.size).astype(np.float32)
    inputs, parts = rng.uniform(-2, 2, (rows, architecture.inputs)), architecture.parts(parameters)
    means = forward(parts, inputs)[0]
    actions, counted = rng.normal(means, np.exp(parts.log_std)), (rng.random(means.shape) < 0.7).astype(float)
    old_log_probs = log_probabilities(actions, means, parts.log_std, counted) + rng.normal(0, 0.3, rows)
    return parameters, Batch(inputs, actions, counted, old_log_probs, *rng.normal(size=(2, rows)))


def step(architecture, parameters, batch, config=UNCLIPPED, threads=1):
    """The compiled loss's terms, and the gradient as Adam received it."""
    model, rows = Model.fresh(architecture, 0, 1.0), len(batch.inputs)
    model.parameters[:], packed = parameters, new_batch(rows, architecture.inputs, architecture.outputs)
    for target, source in zip(packed, batch, strict=True):
        target[:] = source
    with ThreadPool(threads) as pool:
        terms = Epochs(architecture, config, pool).run(model, packed, 1e-3, np.arange(rows)[None])
    return terms, 10 * model.adam.first_moment


def finite_differences(architecture, parameters, batch):
    def loss(shift):
        return reference_loss(*forward(architecture.parts(parameters + shift), batch.inputs), batch, UNCLIPPED)

    return np.array([(loss(shift) - loss(-shift)) / 2e-7 for shift in 1e-7 * np.eye(architecture.size)])


@pytest.mark.parametrize("architecture", SHAPES, ids=str)
def test_the_loss_and_its_gradient_are_those_of_the_reference(architecture):
    parameters, batch = random_problem(architecture)
    terms, gradient = step(architecture, parameters, batch)
    assert 0.2 < terms["clip_fraction"] < 0.8
    results = forward(architecture.parts(parameters), batch.inputs)
    expected = reference_loss(*results, batch, PpoConfig(entropy_coef=0.0, value_coef=0.5))
    assert terms["policy_loss"] + 0.5 * terms["value_loss"] == pytest.approx(expected, abs=2e-5)
    np.testing.assert_allclose(gradient, finite_differences(architecture, parameters, batch), atol=2e-5)


def test_the_clipped_loss_by_hand():
    # Zero parameters give each action of 0 the density of a standard normal at its peak, and every value is 0.
    architecture, ratios, zeros = Architecture(1, 1, (1,)), np.array([1.5, 1.5, 0.5, 0.5, 1.1]), np.zeros((5, 1))
    old_log_probs = -0.5 * np.log(2 * np.pi) - np.log(ratios)
    batch = Batch(zeros, zeros, zeros + 1, old_log_probs, [1, -1, 1, -1, 2], [0, 0, 0, 1, 3])
    terms, _ = step(architecture, np.zeros(architecture.size), batch)
    by_hand = {"policy_loss": -(1.2 - 1.5 + 0.5 - 0.8 + 2.2) / 5, "value_loss": (1 + 9) / 2 / 5, "clip_fraction": 4 / 5}
    assert terms == pytest.approx(by_hand | {"approx_kl": np.mean(ratios - 1 - np.log(ratios))}, abs=1e-6)


def test_an_output_left_out_of_the_ratio_has_no_effect_on_the_loss_or_its_gradient():
    architecture = SHAPES[1]
    parameters, batch = random_problem(architecture)
    batch.counted[:, 1] = 0
    terms, gradient = step(architecture, parameters, batch)
    slopes, parts = architecture.parts(gradient), architecture.parts(parameters)
    own = np.vstack([*slopes.actor[-1], slopes.log_std])
    assert (own != 0).all(axis=0).tolist() == own.any(axis=0).tolist() == [True, False, True]

    batch.actions[batch.counted == 0] = 1e30
    parts.actor[-1].weights[:, 1], parts.actor[-1].biases[1], parts.log_std[1] = 3, -40, -5
    changed_terms, changed_gradient = step(architecture, parameters, batch)
    assert changed_terms == terms
    np.testing.assert_array_equal(changed_gradient, gradient)


def test_any_number_of_threads_takes_the_same_clipped_step():
    architecture, config = SHAPES[1], PpoConfig(**ONE_STEP, max_grad_norm=0.01)
    parameters, batch = random_problem(architecture)
    expected = finite_differences(architecture, parameters, batch)
    alone, *others = (step(architecture, parameters, batch, config, threads)[1] for threads in (1, 2, 5))
    np.testing.assert_allclose(alone, 0.01 * expected / np.linalg.norm(expected), atol=1e-6)
    np.testing.assert_array_equal(others, [alone, alone])
