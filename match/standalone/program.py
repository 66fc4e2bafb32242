"""Gathering all that some entry points reach into a package of plain modules, one for each of ours."""

import ast
import functools
import inspect
import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from tankppo.compiled.records import Record
from tankppo.errors import UserError
from tankppo.match.standalone import plain, quick, quick_scorer
from tankppo.match.standalone.kinds import Kind
from tankppo.match.standalone.loops import quicken
from tankppo.match.standalone.lowering import Link, Lowering, plain_function
from tankppo.match.standalone.records import class_source
from tankppo.match.standalone.text import docstring, folded, wrapped

PACKAGE = "brain"
_FEW_ITEMS = 10


@dataclass
class Module:
    name: str
    about: str | None
    imports: dict[str, tuple[str, str]] = field(default_factory=dict)  # By its name here: from where, and what.
    constants: dict[str, str] = field(default_factory=dict)
    definitions: dict[str, tuple[int, str]] = field(default_factory=dict)  # By name: its line in our source, and text.

    def use(self, origin: str, name: str, alias: str | None = None) -> str:
        """Import `name`, from no package if `origin` is empty."""
        alias = alias or name
        if self.imports.setdefault(alias, (origin, name)) != (origin, name):
            raise UserError(f"{self.name} cannot go in a standalone bot, which has another use for the name {alias}")
        return alias

    def import_lines(self) -> str:
        groups: dict[str, list[str]] = {}
        for alias, (origin, name) in sorted(self.imports.items(), key=lambda item: item[1]):
            groups.setdefault(origin, []).append(name if alias == name else f"{name} as {alias}")
        lines = [f"import {name}" for name in groups.pop("", [])]
        for origin, names in groups.items():
            listed = wrapped(names, "")
            lines.append(f"from {origin} import " + (f"({listed})" if "\n" in listed else ", ".join(names)))
        return "\n".join(lines)

    def head(self) -> str:
        constants = "\n".join(f"{name} = {text}" for name, text in sorted(self.constants.items()))
        return "\n\n".join(filter(None, [self.import_lines(), constants]))

    def source(self) -> str:
        for name in self.imports.keys() & (self.constants.keys() | self.definitions.keys()):
            raise UserError(f"{self.name} cannot go in a standalone bot, which has another use for the name {name}")
        head = "\n\n".join(filter(None, [docstring(self.about, ""), self.head()]))
        return "\n\n\n".join([head, *(text for _, text in sorted(self.definitions.values()))]).lstrip() + "\n"


class Program:
    """`fixed` is as for `Lowering`. `plugins` has the text of each plugin's file, by its path."""

    def __init__(self, fixed: Sequence[Any], plugins: Mapping[str, str]) -> None:
        self._fixed, self._plugins = fixed, plugins
        self._modules: dict[str, Module] = {}
        self._copies: dict[str, str] = {}
        self.carry(plain)
        self.carry(quick)
        self.carry(quick_scorer)

    def files(self) -> dict[str, str]:
        sources = {module.name: module.source() for module in self._modules.values()} | self._copies
        return {f"{PACKAGE}/{name}.py": source for name, source in sources.items()}

    def carry(self, module: ModuleType | str, source: str | None = None) -> None:
        """Take in a module that is plain Python already, and all that it imports from tankppo."""
        name = module if isinstance(module, str) else module.__name__
        text = inspect.getsource(sys.modules[name]) if source is None else source
        lines, target = text.splitlines(), self._module(name)
        ours = [
            node for node in ast.parse(text).body if isinstance(node, ast.ImportFrom) and "tankppo." in str(node.module)
        ]
        for node in ours:
            origin = __import__(str(node.module), fromlist=["_"])
            for alias in node.names:
                self.link(target, Link(getattr(origin, alias.name), alias.name))
        if ours:
            lines[ours[0].lineno - 1 : ours[-1].end_lineno] = target.head().splitlines()
        self._copies[target.name] = "\n".join(lines) + "\n"

    def name_in(self, module: Module, value: Any) -> str:
        return self.link(module, Link(value, value.__name__))

    def link(self, module: Module, link: Link) -> str:
        """Make `link` available in `module`, and return how it is read there."""
        if link.value is math:
            return module.use("", "math")
        if link.module is plain:
            return module.use(f"{PACKAGE}.plain", link.name)
        if callable(link.value):
            home, name = self._define(link.value, link.arguments)
        else:
            home, name = self._module(link.module.__name__) if link.module else module, link.name
            home.constants[name] = _literal(link.value, f"{home.name} cannot go in a standalone bot: {name}")
        if home is module:
            return name
        if link.module and self._modules.get(link.module.__name__) is home:
            return f"{module.use(PACKAGE, home.name)}.{name}"
        return module.use(f"{PACKAGE}.{home.name}", name, link.name)

    def _module(self, origin: str) -> Module:
        if origin not in self._modules:
            is_ours, taken = origin.startswith("tankppo."), [module.name for module in self._modules.values()]
            name = origin.rpartition(".")[2] if is_ours else "plugin"
            about = getattr(sys.modules.get(origin), "__doc__", None)
            self._modules[origin] = Module(f"{name}_{len(taken)}" if name in taken else name, about)
        return self._modules[origin]

    def _define(self, value: Any, arguments: Sequence[Kind]) -> tuple[Module, str]:
        value = plain_function(value) or value
        home, name = self._module(value.__module__), value.__qualname__.rpartition(".")[2]
        if name in home.definitions or home.name in self._copies:
            return home, name
        home.definitions[name] = 0, ""  # It may reach itself.
        if isinstance(value, FunctionType):
            home.definitions[name] = value.__code__.co_firstlineno, self._function(value, name, home, arguments)
        elif isinstance(value, type) and issubclass(value, Record):
            home.definitions[name] = 0, class_source(value, functools.partial(self.name_in, home))
        elif hasattr(value, "_fields"):
            home.definitions[name] = 0, f"{name} = {home.use('collections', 'namedtuple')}({name!r}, {value._fields})"
        else:
            raise UserError(f"{name} cannot go in a standalone bot, since it has no equal in the standard library")
        return home, name

    def _function(self, function: FunctionType, name: str, home: Module, arguments: Sequence[Kind]) -> str:
        code = function.__code__
        is_plugin = code.co_filename in self._plugins
        if not (is_plugin or function.__module__.startswith("tankppo.")):
            raise UserError(f"{name} cannot go in a standalone bot: it is in {code.co_filename}, not in the plugin")
        text = self._plugins[code.co_filename] if is_plugin else _source_of(function.__module__)
        definition = _definition(text, code.co_firstlineno)
        if definition is None:
            raise UserError(f"{code.co_filename}, line {code.co_firstlineno}: a standalone bot needs a `def` here")
        definition.name, about = name, ast.get_docstring(definition)
        definition.body = definition.body[about is not None :]
        Lowering(function, self._fixed, is_plugin).lower(definition, arguments)
        if not is_plugin:
            quicken(definition)
        _Linking(self, home).visit(definition)
        head, body = folded(ast.unparse(ast.fix_missing_locations(definition))).split("\n", 1)
        return "\n".join(filter(None, [head, docstring(about, "    "), body]))


class _Linking(ast.NodeTransformer):
    def __init__(self, program: Program, module: Module) -> None:
        self._program, self._module = program, module

    def visit(self, node: ast.AST) -> Any:
        link = getattr(node, "link", None)
        name = self._program.link(self._module, link) if link else ""
        return ast.Name(name, ast.Load()) if link and link.value is not math else self.generic_visit(node)


@functools.cache
def _source_of(module: str) -> str:
    return inspect.getsource(sys.modules[module])


def _definition(source: str, line: int) -> ast.FunctionDef | None:
    """A fresh tree of the function that begins on `line`, its decorators included."""
    lines = source.splitlines()
    for node in _functions_in(source):
        if (node.decorator_list[0].lineno if node.decorator_list else node.lineno) == line:
            opening = "\n" * (line - 2) + "if True:\n" if node.col_offset else "\n" * (line - 1)
            tree = ast.parse(opening + "\n".join(lines[line - 1 : node.end_lineno]))
            return next(each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef))
    return None


@functools.cache
def _functions_in(source: str) -> list[ast.FunctionDef]:
    return [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]


def _literal(value: Any, what: str) -> str:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if type(value) in (tuple, list):
        items = [_literal(item, what) for item in value]
        return (
            f"({wrapped(items, '')})" if len(items) > _FEW_ITEMS else f"({', '.join(items)}{',' * (len(items) == 1)})"
        )
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    raise UserError(f"{what} is a {type(value).__name__}; use numbers, or tuples or arrays of them")
