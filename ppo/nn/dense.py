"""The dense layer: y = x @ weights + biases. Its parameters are the weights [inputs, outputs], then the biases."""

from typing import NamedTuple

from tankppo.compiled.jit import inlined_kernel, kernel
from tankppo.compiled.records import Floats
from tankppo.ppo.nn.layer import Layer, Place, Tape, row_at
from tankppo.ppo.nn.product import Matrix, multiply
from tankppo.ppo.nn.vectors import LANES, load, total


class Dense(NamedTuple):
    weights: Floats
    biases: Floats


def shape(inputs: int, units: int) -> tuple[int, int]:
    return units, (inputs + 1) * units


def view(layer: Layer, vector: Floats) -> Dense:
    """The layer's part of a vector of parameters or gradients."""
    inputs, outputs = layer.inputs.width, layer.outputs.width
    both = vector[layer.start :][: (inputs + 1) * outputs].reshape(inputs + 1, outputs)
    return Dense(both[:-1], both[-1])


@inlined_kernel
def _matrix(values: Floats, place: Place, rows: int) -> Matrix:
    return Matrix(values, row_at(place, rows, 0), place.pitch, 1)


@kernel
def forward(layer: Layer, parameters: Floats, values: Floats, rows: int) -> None:
    inputs, outputs = layer.inputs.width, layer.outputs.width
    x, y = _matrix(values, layer.inputs, rows), _matrix(values, layer.outputs, rows)
    weights = Matrix(parameters, layer.start, outputs, 1)
    biases = Matrix(parameters, layer.start + inputs * outputs, 0, 1)
    if outputs > 1:
        multiply(y, biases, True, x, weights, (rows, inputs, outputs))
        return
    for row in range(rows):  # A lone unit would fill one lane of each vector, so they run along the inputs instead.
        sums = load(parameters, biases.start, 1)
        for at in range(0, inputs, LANES):
            terms = load(values, x.start + row * x.down + at, inputs - at)
            sums = sums + terms * load(parameters, weights.start + at, LANES)
        values[y.start + row * y.down] = total(sums)


@kernel
def backward(layer: Layer, tape: Tape, gradient: Floats, rows: int) -> None:
    """d_weights += x.T @ dy, d_biases += 1.T @ dy, and dx = dy @ weights.T unless x is the network's input."""
    inputs, outputs, start = layer.inputs.width, layer.outputs.width, layer.start
    x, dy = _matrix(tape.values, layer.inputs, rows), _matrix(tape.errors, layer.outputs, rows)
    if outputs >= LANES:
        d_weights = Matrix(gradient, start, outputs, 1)
        multiply(d_weights, d_weights, True, Matrix(x.data, x.start, 1, x.down), dy, (inputs, rows, outputs))
    else:  # Its transpose fills the vectors better.
        turned = Matrix(tape.spare, 0, x.down, 1)
        multiply(turned, turned, False, Matrix(dy.data, dy.start, 1, dy.down), x, (outputs, rows, inputs))
        for unit in range(outputs):
            for source in range(inputs):
                gradient[start + source * outputs + unit] += tape.spare[unit * x.down + source]
    tape.spare[0], d_biases = 1.0, Matrix(gradient, start + inputs * outputs, outputs, 1)
    multiply(d_biases, d_biases, True, Matrix(tape.spare, 0, 0, 0), dy, (1, rows, outputs))
    if layer.inputs.offset:
        dx = _matrix(tape.errors, layer.inputs, rows)
        multiply(dx, dx, layer.shares_inputs, dy, Matrix(tape.transposed, start, inputs, 1), (rows, outputs, dx.down))
