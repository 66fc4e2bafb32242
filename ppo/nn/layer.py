"""What all layers have in common. A kind of layer is a module, listed in `stack.KINDS`, with three functions:

shape(inputs, units) -> (outputs, parameters)   how many of each it has
forward(layer, parameters, values, rows)        its outputs; a row's bits must not depend on the other rows
backward(layer, tape, gradient, rows)           its inputs' errors from its outputs', and its parameters' gradient
"""

from typing import NamedTuple

from tankppo.compiled.jit import inlined_kernel
from tankppo.compiled.records import Floats, Record

PADDING = 16
"""Floats in a cache line, and in the widest vector. Parameters must be followed by this many that may be read."""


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


class Tape(NamedTuple):
    """One thread's memory for backpropagation."""

    values: Floats  # The inputs and every layer's outputs, one matrix after another.
    errors: Floats  # The loss's slope in each value.
    transposed: Floats  # The parameters, with each matrix of weights transposed.
    spare: Floats  # `PADDING` rows of the widest layer, for any use.


def padded(width: int) -> int:
    return width + -width % PADDING


@inlined_kernel
def row_at(place: Place, rows: int, row: int) -> int:
    return place.offset * rows + row * place.pitch
