"""Compiling one of a plugin's functions into a C function that kernels can call, and explaining a failure."""

import ast
import ctypes
import difflib
import math
import re
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
from numba import types

from tankppo.bot.plugins.view import Call, Tank, View
from tankppo.compiled.records import Table, as_array
from tankppo.controller.orders import Orders
from tankppo.errors import UserError
from tankppo.ppo.snapshot import Kind

_OPTIONS = {"error_model": "numpy", "boundscheck": True}
_CALL = numba.from_dtype(Call.dtype)
_ARGUMENTS: dict[Kind, tuple[str, ...]] = {
    "feature": ("view",),
    "reward": ("view",),
    "mapping": ("view", "outputs", "orders"),
    "sparring_bot": ("view", "orders"),
}
_MAX_CAUSE_CHARS = 300


def as_helper(function: FunctionType) -> Any:
    """A form of `function` that compiled code can call. It is compiled if any does."""
    return numba.njit(**_OPTIONS)(function)


def compile_function(function: FunctionType, kind: Kind, tree: ast.Module) -> Any:
    """A C function `double (Call *)`, which gives NaN if `function` raises. `tree` is its file."""
    names, code = _ARGUMENTS[kind], function.__code__
    if code.co_argcount != len(names):
        raise UserError(f"{place_of(function)}: {function.__name__} must take exactly ({', '.join(names)})")
    inner = as_helper(function)
    try:
        inner.compile(tuple(_CALL.typeof("sight" if name == "view" else name) for name in names))
    except Exception as error:  # numba raises many kinds, not all of them its own.
        raise _explained(function, error, tree) from error
    _check_result(function, kind, inner.nopython_signatures[0].return_type)
    compiled = numba.cfunc(types.float64(_CALL), **_OPTIONS)(_adapter(inner, kind))
    if _outcome(compiled) != _outcome(compiled):
        raise UserError(f"{place_of(function)}: {function.__name__} must repeat itself; use view.random for chance")
    return compiled


def place_of(function: FunctionType, line: int | str | None = None) -> str:
    code = function.__code__
    return f"{code.co_filename}, line {line or code.co_firstlineno}"


def _check_result(function: FunctionType, kind: Kind, result: Any) -> None:
    if "orders" in _ARGUMENTS[kind]:
        if result != types.none:
            raise UserError(
                f"{place_of(function)}: {function.__name__} must set the fields of `orders`, and return nothing"
            )
    elif not isinstance(result, types.Float | types.Integer | types.Boolean):
        shapes = {
            types.NoneType: "nothing",
            types.Optional: "nothing on some paths",
            types.BaseTuple: "a tuple",
            types.Array: "an array",
            types.List: "a list",
        }
        found = next((text for shape, text in shapes.items() if isinstance(result, shape)), "something else")
        raise UserError(f"{place_of(function)}: {function.__name__} must return one number, and returns {found}")


def _adapter(inner: Any, kind: Kind) -> Callable[[Call], float]:
    """To numba the two flags are constants, so it compiles only the call that fits `inner`."""
    is_mapping, is_sparring_bot = kind == "mapping", kind == "sparring_bot"

    def adapted(call: Call) -> float:
        try:
            if is_mapping:
                inner(call.sight, call.outputs, call.orders)
            elif is_sparring_bot:
                inner(call.sight, call.orders)
            else:
                return 1.0 * inner(call.sight)  # type: ignore[no-any-return]
        except Exception:
            return math.nan
        return 0.0

    return adapted


def _outcome(compiled: Any) -> list[tuple[str, bytes]]:
    """All that it does on some made-up ticks."""
    calls: Table[Call] = Call.zeros(32)
    function, outcome = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p)(compiled.address), []
    for index, call in enumerate(calls):
        view, me, enemy = call.sight, call.sight.me, call.sight.enemy
        view.turn, view.width, view.height, view.distance = index + 1, 800.0, 600.0, 20.0 * (index + 2)
        me.x, me.y, me.energy, enemy.x, enemy.y, enemy.energy = 50.0, 300.0, 90.0, 50.0 + view.distance, 300.0, 60.0
        memory = as_array(calls)[index : index + 1]
        outcome.append((repr(function(memory.ctypes.data)), memory.tobytes()))
    return outcome


def _explained(function: FunctionType, error: Exception, tree: ast.Module) -> UserError:
    """numba's messages run to pages, and for an unknown name they give no line."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    line: int | str | None
    if isinstance(error, KeyError):
        name = str(error).strip("'")
        fields = [field for record in (View, Tank, Orders) for field in record.dtype.names or ()]
        nearest = [field for field in difflib.get_close_matches(name, fields, n=1) if field != name]
        line = _line_using(name, function, tree)
        cause = f"there is no field {name!r} there" + (f"; did you mean {nearest[0]!r}?" if nearest else "")
    elif undefined := re.search(r"name '(\w+)' is not defined", text):
        line, cause = _line_using(undefined[1], function, tree), undefined[0]
    else:
        file = re.escape(re.split(r"[/\\]", function.__code__.co_filename)[-1])
        innermost = re.search(rf'{file}(?:", line | \()(\d+)', text)
        line, cause = innermost[1] if innermost else None, _cause(text)
    return UserError(f"{place_of(function, line)}: {function.__name__} does not compile: {cause}")


def _line_using(name: str, function: FunctionType, tree: ast.Module) -> int | None:
    """The first in `function` or after it, else in the file."""
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute | ast.Name)]
    lines = sorted(node.lineno for node in nodes if (node.id if isinstance(node, ast.Name) else node.attr) == name)
    return min(lines, key=lambda line: line < function.__code__.co_firstlineno, default=None)


def _cause(text: str) -> str:
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("Failed in ")]
    call = next((line.removeprefix(">>> ") for line in lines if line.startswith(">>> ")), None)
    cause = f"numba cannot do {call}" if call and lines[0].startswith("No implementation") else "".join(lines[:1])
    return re.sub(r"Record\(.*;(True|False)\)", "a record", cause).partition(". Raised from")[0][:_MAX_CAUSE_CHARS]
