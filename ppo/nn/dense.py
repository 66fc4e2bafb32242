"""The dense layer: y = x @ weights + biases. Its parameters are the weights [inputs, outputs], then the biases."""

from typing import NamedTuple

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats
from tankppo.ppo.nn.layer import Layer, Shape, Slopes, matrix_at
from tankppo.ppo.nn.product import Matrix, multiply


class Dense(NamedTuple):
    weights: Floats
    biases: Floats


def shape(inputs: int, units: int) -> Shape:
    return Shape(units, (inputs + 1) * units, in_place=False)


def view(layer: Layer, vector: Floats) -> Dense:
    """The layer's part of a vector of parameters or gradients."""
    inputs, outputs = layer.inputs.width, layer.outputs.width
    both = vector[layer.start :][: (inputs + 1) * outputs].reshape(inputs + 1, outputs)
    return Dense(both[:-1], both[-1])


@kernel
def forward(layer: Layer, parameters: Floats, values: Floats, rows: int) -> None:
    inputs, outputs = layer.inputs.width, layer.outputs.width
    x, y = matrix_at(values, layer.inputs, rows), matrix_at(values, layer.outputs, rows)
    weights = Matrix(parameters, layer.start, outputs, 1)
    biases = Matrix(parameters, layer.start + inputs * outputs, 0, 1)
    multiply(y, biases, True, x, weights, (rows, inputs, outputs))


@kernel
def prepare(layer: Layer, parameters: Floats, prepared: Floats) -> None:
    """The weights transposed, and then a 1, which is the input of the biases."""
    inputs, outputs = layer.inputs.width, layer.outputs.width
    for unit in range(outputs if layer.inputs.offset else 0):
        column, row = parameters[layer.start + unit :], prepared[layer.start + unit * inputs :]
        for source in range(inputs):
            row[source] = column[source * outputs]
    prepared[layer.start + inputs * outputs] = 1.0


@kernel
def backward(layer: Layer, values: Floats, slopes: Slopes, rows: int) -> None:
    """d_weights += x.T @ dy, d_biases += 1.T @ dy, and dx = dy @ weights.T unless x is the network's input."""
    inputs, outputs = layer.inputs.width, layer.outputs.width
    x, dy = matrix_at(values, layer.inputs, rows), matrix_at(slopes.errors, layer.outputs, rows)
    d_weights = Matrix(slopes.gradient, layer.start, outputs, 1)
    multiply(d_weights, d_weights, True, Matrix(values, x.start, 1, x.down), dy, (inputs, rows, outputs))
    d_biases = Matrix(slopes.gradient, layer.start + inputs * outputs, outputs, 1)
    multiply(d_biases, d_biases, True, Matrix(slopes.prepared, d_biases.start, 0, 0), dy, (1, rows, outputs))
    if layer.inputs.offset:
        dx, transposed = matrix_at(slopes.errors, layer.inputs, rows), Matrix(slopes.prepared, layer.start, inputs, 1)
        multiply(dx, dx, layer.shares_inputs, dy, transposed, (rows, outputs, dx.down))
