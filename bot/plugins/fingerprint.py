"""A fingerprint of what a plugin's function does: its code, and the constants and helpers that it reaches.

Comments, layout, annotations and the rest of the file do not count, nor does the version of Python. Snapshots store
fingerprints, so the way in which they are taken can never change.
"""

import ast
import builtins
import hashlib
from collections.abc import Iterator
from types import FunctionType, ModuleType

import numpy as np

_IGNORED = {"ctx", "decorator_list", "annotation", "returns", "type_comment", "type_params", "kind"}


class Fingerprinter:
    def __init__(self, tree: ast.Module, filename: str) -> None:
        self._filename = filename
        self._definitions = {
            min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))): node
            for node in ast.walk(tree)
            if isinstance(node, ast.FunctionDef | ast.Lambda)
        }

    def fingerprint(self, function: FunctionType) -> str:
        return hashlib.sha256("\0".join(self._value(function, set())).encode()).hexdigest()[:16]

    def _value(self, value: object, seen: set[object]) -> Iterator[str]:
        value = getattr(value, "py_func", value)
        if isinstance(value, FunctionType) and value.__code__.co_filename == self._filename:
            yield from self._function(value, seen)
        elif isinstance(value, np.ndarray | np.generic):
            yield from self._value(value.tolist(), seen)
        elif isinstance(value, tuple | list):
            yield f"{len(value)} items"
            for item in value:
                yield from self._value(item, seen)
        elif isinstance(value, float):
            yield f"{value:.12g}"  # The last digits of a computed constant can differ between machines.
        elif isinstance(value, ModuleType) or callable(value):
            yield getattr(value, "__name__", "")
        else:
            yield ascii(value) if isinstance(value, int | complex | str | bytes | None) else type(value).__name__

    def _function(self, function: FunctionType, seen: set[object]) -> Iterator[str]:
        if function in seen:
            return
        seen.add(function)
        code = function.__code__
        definition = self._definitions[code.co_firstlineno]
        yield from _syntax(definition)
        yield from self._value(function.__defaults__, seen)
        cells = dict(zip(code.co_freevars, (cell.cell_contents for cell in function.__closure__ or ()), strict=True))
        outer = vars(builtins) | function.__globals__ | cells
        body = definition.body if isinstance(definition.body, list) else [definition.body]
        names = [node for part in body for node in ast.walk(part) if isinstance(node, ast.Name)]
        # From the syntax, since Python's own list of locals has changed between versions.
        own = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        own |= {node.arg for node in ast.walk(definition) if isinstance(node, ast.arg)}
        for name in sorted({node.id for node in names} & outer.keys() - own):
            yield from self._value(outer[name], seen)


def _syntax(node: object) -> Iterator[str]:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):  # A docstring.
        return
    if isinstance(node, ast.AST):
        yield type(node).__name__
        for name, child in sorted(ast.iter_fields(node)):
            if name not in _IGNORED and child is not None and child != []:
                yield name
                yield from _syntax(child)
        yield "end"
    elif isinstance(node, list):
        for item in node:
            yield from _syntax(item)
    else:
        yield ascii(node)
