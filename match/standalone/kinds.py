"""What an expression in a kernel holds, as far as annotations and records' fields tell.

A kind is a numpy dtype (of a number, a record, or an array of either), a tuple of kinds, or None for unknown.
"""

import ast
from typing import Any, get_args, get_origin

import numpy as np

from tankppo.compiled.records import Floats, Record, Table

Kind = Any
INT, FLOAT, UINT64 = np.dtype(np.int64), np.dtype(np.float64), np.dtype(np.uint64)


def kind_of(node: ast.AST) -> Kind:
    """As the lowering has noted it."""
    return getattr(node, "kind_held", None)


def is_array(kind: Kind) -> bool:
    return isinstance(kind, np.dtype) and bool(kind.shape)


def is_record(kind: Kind) -> bool:
    return isinstance(kind, np.dtype) and bool(kind.names)


def number_letter(kind: Kind) -> str:
    """numpy's letter for a number: b, i, u or f. Otherwise V, or nothing if the kind is not known."""
    return kind.kind if isinstance(kind, np.dtype) else ""


def of_hint(hint: Any) -> Kind:
    """An array's length is not in its annotation, and counts as 1."""
    if hint == Floats:
        return np.dtype((np.float32, (1,)))
    if get_origin(hint) is Table:
        return np.dtype((of_hint(get_args(hint)[0]), (1,)))
    if get_origin(hint) is tuple:
        return tuple(map(of_hint, get_args(hint)))
    if isinstance(hint, type) and issubclass(hint, Record):
        return hint.dtype
    return np.dtype(hint) if isinstance(hint, type) and issubclass(hint, int | float | np.number) else None


def of_value(value: object) -> Kind:
    if isinstance(value, np.ndarray):
        return np.dtype((value.dtype, value.shape))
    return tuple(map(of_value, value)) if isinstance(value, tuple) else of_hint(type(value))


def of_field(kind: Kind, name: str) -> Kind:
    return kind.fields[name][0] if is_record(kind) and name in kind.names else None


def of_item(kind: Kind, index: object = None) -> Kind:
    if isinstance(kind, tuple):
        return kind[index] if isinstance(index, int) and index < len(kind) else None
    return np.dtype((kind.base, kind.shape[1:])) if is_array(kind) else None


def of_result(operator: ast.operator, left: Kind, right: Kind) -> Kind:
    """Of arithmetic. Only whole numbers are told apart."""
    letters = {number_letter(left), number_letter(right)}
    if isinstance(operator, ast.Div | ast.Pow) or not letters <= set("biu"):
        return None
    return UINT64 if left == right == UINT64 else INT


def record_class(kind: Kind) -> type[Record]:
    classes = Record.__subclasses__()
    for each in classes:  # The list grows.
        if each.dtype.names == kind.names and each.dtype.itemsize == kind.itemsize:
            return each
        classes += each.__subclasses__()
    raise LookupError(f"no record has the fields {kind.names}")
