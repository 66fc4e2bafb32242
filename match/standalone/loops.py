"""Two things that a compiler does to inner loops and Python does not: unrolling, and taking out what never changes."""

import ast
import copy
import math
import re
from typing import Any

from tankppo.match.standalone import plain
from tankppo.match.standalone.kinds import is_array, kind_of, number_letter
from tankppo.match.standalone.lowering import UNKNOWN, known

_FEW_PASSES = 12


def quicken(definition: ast.FunctionDef) -> None:
    """Of a function that has been lowered."""
    for loop in [node for node in ast.walk(definition) if isinstance(node, ast.For)]:
        loop.body = [_unrolled(statement) or statement for statement in loop.body]
    _InnerLoops({node.id for node in ast.walk(definition) if isinstance(node, ast.Name)}).visit(definition)


def _passes(loop: ast.For) -> float:
    source = loop.iter
    is_counted = isinstance(source, ast.Call) and ast.unparse(source.func) == "range" and len(source.args) == 1
    count = known(vars(source)["args"][0]) if is_counted else UNKNOWN
    return math.inf if count is UNKNOWN else int(count)


def _unrolled(loop: ast.stmt) -> ast.stmt | None:
    """A short loop that only adds to a variable, as one sum in the same order."""
    match loop:
        case ast.For(ast.Name(counter), _, [ast.AugAssign(ast.Name(total), ast.Add(), term)], []):
            if _passes(loop) > _FEW_PASSES or total in _names(term):
                return None
            result: ast.expr = ast.Name(total, ast.Load())
            for index in range(int(_passes(loop))):
                result = ast.BinOp(result, ast.Add(), _Counted(counter, index).visit(_copied(term)))
            return ast.Assign([ast.Name(total, ast.Store())], result)
    return None


def _copied(node: Any) -> Any:
    """The tree, but not what its notes refer to."""
    if isinstance(node, list):
        return list(map(_copied, node))
    if isinstance(node, ast.AST):
        node = copy.copy(node)
        vars(node).update({name: _copied(child) for name, child in ast.iter_fields(node)})
    return node


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


class _Counted(ast.NodeTransformer):
    def __init__(self, counter: str, index: int) -> None:
        self._counter, self._index = counter, index

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(self._index) if node.id == self._counter else node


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

    A number can be read beforehand if the loop calls no kernel, and writes to no field of its name or array of its type.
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
        if not (isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Load) and self._is_path(node)):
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
    return link.value not in (math, plain.lesser, plain.greater, plain.decay, plain.bits_of, plain.float_of)
