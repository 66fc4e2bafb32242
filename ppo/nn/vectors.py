"""Vectors of `LANES` float32 for kernels, as LLVM's portable vector type.

They take + - * /, `min` and `max`, with each other or with a number. They work only inside kernels, and check no
bounds. An array is indexed as if it were flat and contiguous.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from tankppo.compiled.jit import inlined_kernel, intrinsic
from tankppo.compiled.records import Floats

Vector = Any

_FEATURES = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if config.ENABLE_AVX and "+avx512f" in _FEATURES else 8
VECTOR = ir.VectorType(ir.FloatType(), LANES)

_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_vector = _VectorType(f"float32x{LANES}")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def emit_call(builder: Any, name: str, result: Any, arguments: list[Any], **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options)


def emit_spread(builder: Any, scalar: Any) -> Any:
    """`scalar` in every lane."""
    empty = ir.VectorType(scalar.type, LANES)(ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, scalar, _INT(0)), empty, _INTS(None))


def _access(builder: Any, address: Any, count: Any) -> tuple[Any, Any, Any]:
    """A pointer, a mask of `count` lanes, and a branch by which whole vectors avoid it: NEON and Zen mask slowly."""
    mask = builder.icmp_signed("<", _INTS(list(range(LANES))), emit_spread(builder, builder.trunc(count, _INT)))
    branches = builder.if_else(builder.icmp_signed(">=", count, count.type(LANES)))
    return builder.bitcast(address, VECTOR.as_pointer()), mask, branches


def emit_load(builder: Any, address: Any, count: Any) -> Any:
    (pointer, mask, branches), cell = _access(builder, address, count), cgutils.alloca_once(builder, VECTOR)
    with branches as (whole, part):
        with whole:
            builder.store(builder.load(pointer, align=4), cell)
        with part:
            arguments = [pointer, _INT(4), mask, VECTOR(None)]
            builder.store(emit_call(builder, f"llvm.masked.load.v{LANES}f32.p0", VECTOR, arguments), cell)
    return builder.load(cell)


def emit_store(builder: Any, address: Any, count: Any, vector: Any) -> None:
    pointer, mask, branches = _access(builder, address, count)
    with branches as (whole, part):
        with whole:
            builder.store(vector, pointer, align=4)
        with part:
            emit_call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), [vector, pointer, _INT(4), mask])


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of `array[at]`, the first two arguments."""
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


@intrinsic
def load(_: Any, array: Any, at: Any, count: Any) -> Any:
    """array[at : at + LANES], but zeros after the first `count`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit_load(builder, _address(context, builder, signature, arguments), arguments[2])

    return _vector(array, types.intp, types.intp), emit


@intrinsic
def store(_: Any, array: Any, at: Any, count: Any, vector: Any) -> Any:
    """array[at : at + LANES] = vector, but no more than `count` of them."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        emit_store(builder, _address(context, builder, signature, arguments), *arguments[2:])

    return types.void(array, types.intp, types.intp, vector), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Begin to bring array[at] into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, _INT(0), _INT(3), _INT(1)])

    return types.void(array, types.intp), emit


@inlined_kernel
def copy(source: Floats, first: int, count: int, target: Floats, start: int) -> None:
    """target[start : start + count] = source[first : first + count]"""
    for at in range(0, count, LANES):
        store(target, start + at, count - at, load(source, first + at, count - at))


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        return emit_call(builder, name, ir.FloatType(), [ir.FloatType()(-0.0), *arguments], fastmath=("reassoc",))

    return types.float32(vector), emit


def _lanewise(symbol: Callable[[Any, Any], Any], build: Callable[..., Any]) -> None:
    """Give `symbol` a meaning for two vectors, or a vector and a number."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = [
            value if given == _vector else emit_spread(builder, context.cast(builder, value, given, types.float32))
            for value, given in zip(arguments, signature.args, strict=True)
        ]
        return build(builder, *operands)

    type_callable(symbol)(lambda _: lambda left, right: _vector if _vector in (left, right) else None)
    for pair in ((_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType)):
        lower_builtin(symbol, *pair)(emit)


# `contract` lets LLVM fuse a product and a sum into one instruction, and allows no other reordering.
_lanewise(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=("contract",)))
_lanewise(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=("contract",)))
_lanewise(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=("contract",)))
_lanewise(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
# NaN in the first operand passes through, so that a diverged network is still noticed.
_lanewise(min, lambda builder, a, limit: builder.select(builder.fcmp_ordered("<", limit, a), limit, a))
_lanewise(max, lambda builder, a, limit: builder.select(builder.fcmp_ordered(">", limit, a), limit, a))
