"""What all layers have in common.

A kind of layer is a module with these four, listed in `stack.KINDS`:

    shape(inputs, units) -> Shape
    forward(layer, parameters, values, rows)    its outputs from its inputs
    prepare(layer, parameters, prepared)        whatever `backward` needs of the parameters, once each time they change
    backward(layer, values, slopes, rows)       its inputs' errors from its outputs', and its parameters' gradient

`values` holds every layer's outputs for some rows, one matrix after another, and `Slopes.errors` holds the loss's
derivative in each at the same place. `forward` must give a row the same bits whatever other rows there are.
"""

from typing import NamedTuple

from tankppo.compiled.jit import inlined_kernel
from tankppo.compiled.records import Floats, Record
from tankppo.ppo.nn.product import Matrix

PADDING = 16
"""Floats in a cache line, and in the widest vector. Parameters must be followed by this many that may be read."""


class Shape(NamedTuple):
    outputs: int
    parameters: int
    in_place: bool  # Its outputs replace its inputs.


class Place(Record):
    """Of a matrix [rows, width] among the values: it begins at `offset * rows`, and its rows are `pitch` apart."""

    offset: int
    width: int
    pitch: int


class Layer(Record):
    kind: int  # Its index in `stack.KINDS`.
    start: int  # Of its parameters.
    inputs: Place
    outputs: Place
    towers: int  # A bit for each result of the network that depends on it.
    shares_inputs: bool  # With a later layer, to whose errors it must add its own.


class Slopes(NamedTuple):
    """The working memory of backpropagation."""

    errors: Floats
    prepared: Floats  # A layer has the same part of this, and of the gradient, as of the parameters.
    gradient: Floats


def padded(width: int) -> int:
    return width + -width % PADDING


@inlined_kernel
def matrix_at(values: Floats, place: Place, rows: int) -> Matrix:
    return Matrix(values, place.offset * rows, place.pitch, 1)


@inlined_kernel
def row_at(place: Place, rows: int, row: int) -> int:
    return place.offset * rows + row * place.pitch
