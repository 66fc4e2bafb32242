import numpy as np
import pytest

from tankppo.ppo.nn import dense, tanh
from tankppo.ppo.nn.layer import PADDING
from tankppo.ppo.nn.stack import KINDS, Stack, add_layer, add_place, backward, forward, new_tape


class OneLayer:
    """A layer of any kind. Its inputs do not have the first place, so that it must work out their errors."""

    def __init__(self, kind, rows, inputs, units):
        self.stack, self.rows = Stack.new(), rows
        add_place(self.stack, 1)
        self.inputs = add_place(self.stack, inputs)
        self.outputs = add_layer(self.stack, kind, self.inputs, units, 1)
        self.tape = new_tape(self.stack, rows)

    def matrix(self, array, place):
        return array[place.offset * self.rows :][: self.rows * place.pitch].reshape(self.rows, -1)[:, : place.width]

    def forward(self, parameters, x):
        self.matrix(self.tape.values, self.inputs)[:] = x
        forward(self.stack, 1, np.pad(np.float32(parameters), (0, PADDING)), self.tape.values, self.rows)
        return self.matrix(self.tape.values, self.outputs).astype(float)

    def backward(self, parameters, x, dy):
        self.forward(parameters, x)
        if KINDS[self.stack.layers[0].kind] is dense:
            weights = dense.view(self.stack.layers[0], parameters).weights
            self.tape.transposed[: weights.size] = weights.T.ravel()
        self.matrix(self.tape.errors, self.outputs)[:] = dy
        gradient = np.zeros(len(parameters) + PADDING, np.float32)
        backward(self.stack, self.tape, gradient, self.rows)
        assert not gradient[len(parameters) :].any(), "it wrote beyond its own gradient"
        return gradient[: len(parameters)], self.matrix(self.tape.errors, self.inputs)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 70, 64), (9, 17, 1), (5, 64, 6), (13, 3, 17), (64, 44, 83)], ids=str)
def test_every_kind_of_layer_agrees_with_finite_differences(kind, shape):
    layer, rng, step = OneLayer(kind, *shape), np.random.default_rng(0), 1e-2
    parameters, x = rng.normal(0, 0.3, layer.stack.parameters), rng.normal(size=shape[:2])
    dy = rng.normal(size=(layer.rows, layer.outputs.width))
    gradient, dx = layer.backward(parameters, x, dy)
    for _ in range(8):
        along_parameters, along_x = rng.normal(size=parameters.shape), rng.normal(size=x.shape)
        above, below = (layer.forward(parameters + s * along_parameters, x + s * along_x) for s in (step, -step))
        slope = gradient @ along_parameters + np.sum(dx * along_x)
        assert slope == pytest.approx(np.sum(dy * (above - below)) / (2 * step), rel=1e-3, abs=2e-3 * dy.size**0.5)


def test_a_dense_layer_by_hand():
    assert OneLayer(dense, 1, 2, 3).forward([1, 2, 3, 4, 5, 6, 0.5, 0, -1], [[10, 1]]).tolist() == [[14.5, 25, 35]]


def test_the_rational_tanh_is_close_to_the_true_one_and_never_beyond_1():
    x = np.linspace(-20, 20, 102_400).reshape(100, -1)
    y = OneLayer(tanh, *x.shape, 0).forward([], x)
    assert np.abs(y - np.tanh(x)).max() < 1e-5
    assert np.abs(y).max() <= 1 + 1e-6


def test_tanh_passes_nan_on_so_that_divergence_is_noticed():
    y = OneLayer(tanh, 1, 3, 0).forward([], [[np.nan, np.inf, -np.inf]])
    np.testing.assert_allclose(y, [[np.nan, 1, -1]], atol=1e-5)
