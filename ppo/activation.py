"""tanh as a ratio of polynomials, which vectorises where the C library's does not."""

from tankppo.compiled.jit import inlined_kernel
from tankppo.ppo.simd import Vector, at_least, at_most

# The [9/8] Pade approximant, from Lambert's continued fraction. It is within 1e-5 of tanh, and reaches 1 near 6.3.
_NUMERATOR = tuple(c / 34459425 for c in (34459425, 4729725, 135135, 990, 1))
_DENOMINATOR = tuple(c / 34459425 for c in (34459425, 16216200, 945945, 13860, 45))
_LIMIT = 6.29


@inlined_kernel
def tanh(x: Vector) -> Vector:
    x = at_least(at_most(x, _LIMIT), -_LIMIT)
    s, n, d = x * x, _NUMERATOR, _DENOMINATOR
    above = n[0] + s * (n[1] + s * (n[2] + s * (n[3] + s * n[4])))
    return x * above / (d[0] + s * (d[1] + s * (d[2] + s * (d[3] + s * d[4]))))
