"""The layer y = tanh(x), as a ratio of polynomials, which vectorises where the C library's tanh does not."""

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats
from tankppo.ppo.nn.layer import Layer, Tape, row_at
from tankppo.ppo.nn.vectors import LANES, load, store

# The [9/8] Pade approximant, from Lambert's continued fraction. It is within 1e-5 of tanh, and reaches 1 near 6.3.
_NUMERATOR = tuple(c / 34459425 for c in (34459425, 4729725, 135135, 990, 1))
_DENOMINATOR = tuple(c / 34459425 for c in (34459425, 16216200, 945945, 13860, 45))
_LIMIT = 6.29


def shape(inputs: int, units: int) -> tuple[int, int]:
    return inputs, 0


@kernel
def forward(layer: Layer, parameters: Floats, values: Floats, rows: int) -> None:
    for at in range(row_at(layer.outputs, rows, 0), row_at(layer.outputs, rows, rows), LANES):
        x = max(min(load(values, at, LANES), _LIMIT), -_LIMIT)
        s, n, d = x * x, _NUMERATOR, _DENOMINATOR
        above = n[0] + s * (n[1] + s * (n[2] + s * (n[3] + s * n[4])))
        store(values, at, LANES, x * above / (d[0] + s * (d[1] + s * (d[2] + s * (d[3] + s * d[4])))))


@kernel
def backward(layer: Layer, tape: Tape, gradient: Floats, rows: int) -> None:
    """dx = dy * (1 - y^2)"""
    for at in range(row_at(layer.outputs, rows, 0), row_at(layer.outputs, rows, rows), LANES):
        y = load(tape.values, at, LANES)
        store(tape.errors, at, LANES, load(tape.errors, at, LANES) * (1.0 - y * y))
