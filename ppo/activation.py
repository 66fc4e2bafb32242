"""tanh as a ratio of polynomials, which vectorises where the C library's does not."""

import numpy as np

from tankppo.jit import vector_kernel
from tankppo.records import Floats

# The [9/8] Pade approximant, from Lambert's continued fraction. It is within 1e-5 of tanh, and reaches 1 near 6.3.
_NUMERATOR = tuple(np.float32(c / 34459425) for c in (34459425, 4729725, 135135, 990, 1))
_DENOMINATOR = tuple(np.float32(c / 34459425) for c in (34459425, 16216200, 945945, 13860, 45))
_LIMIT = np.float32(6.29)


@vector_kernel
def tanh(x: np.float32) -> np.float32:
    x = _LIMIT if x > _LIMIT else x
    x = -_LIMIT if x < -_LIMIT else x
    s, n, d = x * x, _NUMERATOR, _DENOMINATOR
    above = n[0] + s * (n[1] + s * (n[2] + s * (n[3] + s * n[4])))
    return x * above / (d[0] + s * (d[1] + s * (d[2] + s * (d[3] + s * d[4]))))


@vector_kernel
def activate(values: Floats, biases: Floats) -> None:
    """values[row] = tanh(values[row] + biases)."""
    for row in range(values.shape[0]):
        for unit in range(values.shape[1]):
            values[row, unit] = tanh(values[row, unit] + biases[unit])


@vector_kernel
def backpropagate(gradient: Floats, activations: Floats, bias_gradient: Floats) -> None:
    """Carry `gradient` [rows, units] back through tanh, in place, and add its column sums to `bias_gradient`."""
    for row in range(gradient.shape[0]):
        for unit in range(gradient.shape[1]):
            slope = np.float32(1.0) - activations[row, unit] * activations[row, unit]
            inner = gradient[row, unit] * slope
            gradient[row, unit] = inner
            bias_gradient[unit] += inner
