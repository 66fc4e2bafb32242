"""Taking what never changes out of inner loops, which a compiler does and Python does not."""

import ast
import math
import re
from typing import Any

from tankppo.match.standalone import plain
from tankppo.match.standalone.kinds import is_array, kind_of, number_letter
from tankppo.match.standalone.lowering import UNKNOWN, known

_FEW_PASSES = 12


def quicken(definition: ast.FunctionDef) -> None:
    """Of a function that has been lowered."""
    _InnerLoops(_names(definition)).visit(definition)


def _passes(loop: ast.For) -> float:
    match loop.iter:
        case ast.Call(ast.Name("range"), [count]) if known(count) is not UNKNOWN:
            return int(known(count))
    return math.inf


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


class _InnerLoops(ast.NodeTransformer):
    def __init__(self, taken: set[str]) -> None:
        self._taken = taken

    def visit_For(self, loop: ast.For) -> Any:
        if any(isinstance(node, ast.For) for statement in loop.body for node in ast.walk(statement)):
            return self.generic_visit(loop)
        if _passes(loop) <= _FEW_PASSES:
            return loop
        hoisting = _Hoisting(loop, self._taken)
        loop.body = [hoisting.visit(statement) for statement in loop.body]
        return [*(ast.Assign([ast.Name(name, ast.Store())], path) for name, path in hoisting.paths.items()), loop]


class _Hoisting(ast.NodeTransformer):
    """An array is never replaced, so the way to it can always be taken beforehand.

    So can a number, if the loop calls no kernel, and writes to no field of its name or array of its type.
    """

    def __init__(self, loop: ast.For, taken: set[str]) -> None:
        self.paths: dict[str, ast.expr] = {}
        nodes = list(ast.walk(loop))
        stores = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
        self._taken = taken
        self._changing = {node.id for node in stores if isinstance(node, ast.Name)}
        self._written = {_place(node) for node in stores if not isinstance(node, ast.Name)}
        self._is_opaque = None in self._written or any(map(_may_write, nodes))

    def visit(self, node: Any) -> Any:
        name = re.sub(r"\W+", "_", ast.unparse(node)).strip("_").lower() if self._is_steady(node) else None
        if name is None or name in self._taken:
            return self.generic_visit(node)
        self.paths[name] = node
        return ast.Name(name, ast.Load())

    def _is_steady(self, node: ast.AST) -> bool:
        if not (
            isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Load) and self._is_path(node)
        ):
            return False
        if is_array(kind_of(node)):
            return True
        is_number = number_letter(kind_of(node)) in tuple("biuf") and known(node) is UNKNOWN
        return is_number and not self._is_opaque and _place(node) not in self._written

    def _is_path(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Subscript):
            is_plain_index = isinstance(node.slice, ast.Name | ast.Constant) and self._is_path(node.slice)
            return is_plain_index and self._is_path(node.value)
        if isinstance(node, ast.Attribute):
            return self._is_path(node.value)
        return isinstance(node, ast.Constant) or (isinstance(node, ast.Name) and node.id not in self._changing)


def _place(node: ast.AST) -> str | None:
    """Two numbers in different places cannot be the same one."""
    if isinstance(node, ast.Attribute):
        return f".{node.attr}"
    return None if kind_of(node) is None else str(kind_of(node))


def _may_write(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return False
    link = getattr(node.func, "link", None)
    if link is None:  # A built-in function, or `copy_from`.
        return not isinstance(node.func, ast.Name)
    return link.value not in (math, plain.lesser, plain.greater, plain.decay, plain.bits_of)
