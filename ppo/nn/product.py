"""The product of small matrices, a tile at a time, with the tile's sums held in registers.

Every element is summed in the same order, first term to last, whichever tile it falls in. So a row of the result has
the same bits whatever other rows there are, and terms that are zero change no bit.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tankppo.compiled.jit import intrinsic, kernel
from tankppo.compiled.records import Floats
from tankppo.ppo.nn.vectors import LANES, VECTOR, emit_call, emit_load, emit_spread, emit_store


class Matrix(NamedTuple):
    """Element [i, j] is data[start + i * down + j * across]."""

    data: Floats
    start: int
    down: int
    across: int


def _opaque(builder: Any, pointer: Any) -> Any:
    """The same pointer, of unknown origin. LLVM would keep a moving one for each row, and run out of registers."""
    return builder.asm(ir.FunctionType(pointer.type, [pointer.type]), "", "=r,0", [pointer], side_effect=False)


def _tile(height: int, width: int) -> Callable[..., Any]:
    """`multiply` for `height` rows and `width` columns from a corner. Rows past the last repeat it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, base, left, right, shape, corner = (cgutils.unpack_tuple(builder, each) for each in arguments[1:])
        (rows, terms, _), (top, first) = shape, corner
        number, array = cgutils.intp_t, context.make_array(signature.args[1][0])

        def address(matrix: Any, i: Any, j: Any) -> Any:
            data, start, down, across = matrix
            offset = builder.add(builder.mul(i, down), builder.mul(j, across) if matrix is left else j)
            return builder.gep(array(context, builder, data).data, [builder.add(start, offset)])

        last, wanted = builder.sub(rows, number(1)), [builder.add(top, number(i)) for i in range(height)]
        lines = [builder.select(builder.icmp_signed("<", i, last), i, last) for i in wanted]
        columns = [builder.add(first, number(j)) for j in range(0, width, LANES)]
        room = builder.sub(out[2], first) if width == LANES else number(LANES)
        sums = {(i, j): cgutils.alloca_once_value(builder, VECTOR(None)) for i in lines for j in columns}
        with builder.if_then(arguments[0]):
            for (i, j), cell in sums.items():
                builder.store(emit_load(builder, address(base, i, j), room), cell)
        with cgutils.for_range(builder, terms) as loop:
            factors = {j: emit_load(builder, address(right, loop.index, j), number(LANES)) for j in columns}
            term = _opaque(builder, address(left, number(0), loop.index))
            for (i, j), cell in sums.items():
                operands = [
                    emit_spread(builder, builder.load(builder.gep(term, [builder.mul(i, left[2])]))),
                    factors[j],
                ]
                added = emit_call(builder, f"llvm.fmuladd.v{LANES}f32", VECTOR, [*operands, builder.load(cell)])
                builder.store(added, cell)
        for (i, j), cell in sums.items():
            emit_store(builder, address(out, i, j), room, builder.load(cell))

    @intrinsic
    def tile(_: Any, adds: Any, out: Any, base: Any, left: Any, right: Any, shape: Any, corner: Any) -> Any:
        return types.void(adds, out, base, left, right, shape, corner), emit

    return tile


# A tile's sums and operands must fit the registers: 32 of 16 lanes with AVX-512, 16 of 8 with AVX2, 32 of 4 with NEON.
_BLOCK_ROWS, _BLOCK_COLUMNS = (4, 64) if LANES == 16 else (6, 16)
# These two have enough separate sums that none waits long for its last addition.
_ROW_COLUMNS, _STRIP_ROWS = 64, 8
_block, _row, _strip = _tile(_BLOCK_ROWS, _BLOCK_COLUMNS), _tile(1, _ROW_COLUMNS), _tile(_STRIP_ROWS, LANES)


@kernel
def multiply(out: Matrix, base: Matrix, adds: bool, left: Matrix, right: Matrix, shape: tuple[int, int, int]) -> None:
    """out = left @ right, plus `base` if `adds`. `shape` is (rows, terms, columns), and `base` may be `out`.

    Only `left` may have an `across` other than 1. Rows of `right` and `base` are read on to a whole vector, and any
    padding of `out` within that vector gets rubbish.
    """
    rows, _, columns = shape
    if rows == 1:
        wide = columns - columns % _ROW_COLUMNS
        for column in range(0, wide, _ROW_COLUMNS):
            _row(adds, out, base, left, right, shape, (rows - 1, column))
    else:
        wide = columns - columns % _BLOCK_COLUMNS
        for column in range(0, wide, _BLOCK_COLUMNS):
            for row in range(0, rows, _BLOCK_ROWS):
                _block(adds, out, base, left, right, shape, (row, column))
    for column in range(wide, columns, LANES):
        for row in range(0, rows, _STRIP_ROWS):
            _strip(adds, out, base, left, right, shape, (row, column))
