"""A dense layer on a chunk of rows: forwards, backwards, and the gradient of its weights.

A chunk is a flat array that holds one line of `PITCH` values for each unit: [unit, row]. Vectors then run along
rows, so a layer of any width fills them, and weights are read one at a time where they lie, never packed or
transposed. `rows` is always a multiple of `LANES`.
"""

from tankppo.compiled.jit import inlined_kernel, kernel
from tankppo.compiled.records import Floats
from tankppo.ppo.activation import tanh
from tankppo.ppo.network import Layer
from tankppo.ppo.simd import Vector, load, repeat, store, total, zeros

LANES = 16
CHUNK_ROWS = 256
"""Few enough for a tower's activations to stay in the processor's second-level cache."""
PITCH = CHUNK_ROWS + LANES
"""Not a power of two, or every line would fall in the same few sets of the cache."""
_HALF = LANES // 2

_TILE = 6  # Units at a time: their twelve half-vector sums and the operands fill the sixteen registers of AVX2.

_Three = tuple[Vector, Vector, Vector]


@inlined_kernel
def _places(first: int, count: int, start: int, stride: int) -> tuple[int, int, int]:
    """start + stride * (first .. first + 2). Past `count` the last is repeated, and the caller drops its result."""
    last = count - 1
    return (
        start + stride * min(first, last),
        start + stride * min(first + 1, last),
        start + stride * min(first + 2, last),
    )


@inlined_kernel
def _add_scaled(sums: _Three, x: Vector, weights: Floats, places: tuple[int, int, int], step: int) -> _Three:
    return (
        sums[0] + x * repeat(weights, places[0] + step, LANES),
        sums[1] + x * repeat(weights, places[1] + step, LANES),
        sums[2] + x * repeat(weights, places[2] + step, LANES),
    )


@inlined_kernel
def _mix(
    weights: Floats, start: int, units: tuple[int, int, int], lines: Floats, sources: tuple[int, int]
) -> tuple[Vector, ...]:
    """For a tile of units u, the sum over sources k of weights[start + u * its stride + k * its stride] * line k.

    `units` is (first, count, stride) and `sources` is (count, stride).
    """
    first, count, stride = units
    near, far = _places(first, count, start, stride), _places(first + 3, count, start, stride)
    a = b = zeros(LANES), zeros(LANES), zeros(LANES)
    for k in range(sources[0]):
        x = load(lines, k * PITCH, LANES)
        a, b = _add_scaled(a, x, weights, near, k * sources[1]), _add_scaled(b, x, weights, far, k * sources[1])
    return a[0], a[1], a[2], b[0], b[1], b[2]


@kernel
def forward(layer: Layer, parameters: Floats, below: Floats, out: Floats, rows: int, is_hidden: bool) -> None:
    """out = below @ weights + biases, through tanh if the layer is hidden."""
    inputs, outputs, start = layer.inputs, layer.outputs, layer.start
    for row in range(0, rows, LANES):
        lines = below[row:]
        for unit in range(0, outputs, _TILE):
            sums = _mix(parameters, start, (unit, outputs, 1), lines, (inputs, outputs))
            for k in range(_TILE):
                if unit + k < outputs:
                    bias = repeat(parameters, start + inputs * outputs + unit + k, LANES)
                    store(out, (unit + k) * PITCH + row, sums[k] + bias)
        for at in range(row, row + outputs * PITCH if is_hidden else 0, PITCH):
            store(out, at, tanh(load(out, at, LANES)))


@kernel
def backward(layer: Layer, parameters: Floats, errors: Floats, below: Floats, out: Floats, rows: int) -> None:
    """out = (errors @ weights.T) * (1 - below^2): the error before the tanh that made `below`, which may be `out`."""
    inputs, outputs, start = layer.inputs, layer.outputs, layer.start
    for row in range(0, rows, LANES):
        lines = errors[row:]
        for unit in range(0, inputs, _TILE):
            sums = _mix(parameters, start, (unit, inputs, outputs), lines, (outputs, 1))
            for k in range(_TILE):
                if unit + k < inputs:
                    activation = load(below, (unit + k) * PITCH + row, LANES)
                    store(out, (unit + k) * PITCH + row, sums[k] * (1.0 - activation * activation))


@inlined_kernel
def _add_products(sums: _Three, x: Vector, errors: _Three) -> _Three:
    return sums[0] + x * errors[0], sums[1] + x * errors[1], sums[2] + x * errors[2]


@inlined_kernel
def _dot_tile(
    below: Floats, lines: tuple[int, int, int, int], errors: Floats, others: tuple[int, int, int], rows: int
) -> tuple[_Three, ...]:
    """Four lines against three, which again fills the registers."""
    a = b = c = d = zeros(_HALF), zeros(_HALF), zeros(_HALF)
    for row in range(0, rows, _HALF):
        e = (
            load(errors, others[0] + row, _HALF),
            load(errors, others[1] + row, _HALF),
            load(errors, others[2] + row, _HALF),
        )
        a = _add_products(a, load(below, lines[0] + row, _HALF), e)
        b = _add_products(b, load(below, lines[1] + row, _HALF), e)
        c = _add_products(c, load(below, lines[2] + row, _HALF), e)
        d = _add_products(d, load(below, lines[3] + row, _HALF), e)
    return a, b, c, d


@kernel
def add_gradient(layer: Layer, below: Floats, errors: Floats, gradient: Floats, rows: int) -> None:
    """The weights' gradient gains below.T @ errors, and the biases' the sum of the errors."""
    inputs, outputs, start = layer.inputs, layer.outputs, layer.start
    for source in range(0, inputs, 4):
        near = _places(source, inputs, 0, PITCH)
        lines = near[0], near[1], near[2], min(source + 3, inputs - 1) * PITCH
        for unit in range(0, outputs, 3):
            tile = _dot_tile(below, lines, errors, _places(unit, outputs, 0, PITCH), rows)
            for i in range(4):
                for j in range(3):
                    if source + i < inputs and unit + j < outputs:
                        gradient[start + (source + i) * outputs + unit + j] += total(tile[i][j])
    for unit in range(outputs):
        sums = zeros(LANES)
        for row in range(0, rows, LANES):
            sums = sums + load(errors, unit * PITCH + row, LANES)
        gradient[start + inputs * outputs + unit] += total(sums)
