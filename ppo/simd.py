"""Vectors of float32 for kernels, as LLVM's portable vector types.

numba vectorises simple loops, but it cannot keep a tile of sums in registers, which is what makes a small matrix
product fast. These few operations can. They work only inside kernels, on flat contiguous arrays, and check no bounds.
`lanes` must be a constant.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from tankppo.compiled.jit import intrinsic

Vector = Any


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"float32x{lanes}")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.lanes))


register_model(_VectorType)(_VectorModel)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of `array[at]`, the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [context.cast(builder, arguments[1], signature.args[1], types.intp)])


def _spread(builder: Any, scalar: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(ir.FloatType(), lanes), ir.Undefined)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), lanes), None))


def _call(builder: Any, name: str, result: Any, arguments: list[Any], **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options)


@intrinsic
def load(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """array[at : at + lanes]"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.bitcast(_address(context, builder, signature, arguments), pointer), align=4)

    return _VectorType(lanes.literal_value)(array, at, lanes), emit


@intrinsic
def repeat(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """array[at] in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(builder, builder.load(_address(context, builder, signature, arguments)), lanes.literal_value)

    return _VectorType(lanes.literal_value)(array, at, lanes), emit


@intrinsic
def zeros(_: Any, lanes: Any) -> Any:
    def emit(context: Any, _: Any, signature: Any, __: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return _VectorType(lanes.literal_value)(lanes), emit


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """array[at : at + lanes] = vector"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.bitcast(_address(context, builder, signature, arguments), arguments[2].type.as_pointer())
        builder.store(arguments[2], pointer, align=4)

    return types.void(array, at, vector), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start fetching array[at] into the processor's cache. Here `array` may have any shape."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [pointer, *map(ir.IntType(32), (0, 3, 1))])

    return types.void(array, at), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{vector.lanes}f32"
        return _call(builder, name, ir.FloatType(), [ir.FloatType()(-0.0), *arguments], fastmath=("reassoc",))

    return types.float32(vector), emit


def _lanewise(build: Callable[..., Any]) -> Callable[..., Any]:
    """An operation on two operands, of which one may be a plain number."""

    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        kind = left if isinstance(left, _VectorType) else right

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = [
                value
                if given == kind
                else _spread(builder, context.cast(builder, value, given, types.float32), kind.lanes)
                for value, given in zip(arguments, signature.args, strict=True)
            ]
            return build(builder, *operands)

        return kind(left, right), emit

    return operation


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    # `contract` lets LLVM fuse a product and a sum into one instruction, and allows no other reordering.
    operation = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))

    def choose(left, right):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202 (numba compares annotations)
        if isinstance(left, _VectorType) or isinstance(right, _VectorType):
            return lambda left, right: operation(left, right)
        return None

    overload(symbol, jit_options={"_nrt": False})(choose)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
# NaN in the first operand passes through, so that a diverged network is still noticed.
at_most = _lanewise(lambda builder, a, limit: builder.select(builder.fcmp_ordered("<", limit, a), limit, a))
at_least = _lanewise(lambda builder, a, limit: builder.select(builder.fcmp_ordered(">", limit, a), limit, a))
