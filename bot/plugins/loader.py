"""Running a plugin's file, and compiling what it declares."""

import ast
import contextlib
import hashlib
import itertools
import re
import sys
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from tankppo.bot.config import DUEL_BOTS, TERMS
from tankppo.bot.plugins.compiler import as_helper, compile_function, place_of
from tankppo.bot.plugins.fingerprint import Fingerprinter
from tankppo.bot.plugins.marks import LIMITS, Mark, mark_of
from tankppo.errors import UserError
from tankppo.io.files import read_text
from tankppo.ppo.snapshot import PART_NAME, Kind, Part, PluginNote

MAX_PLUGIN_BYTES = 2**20
_TAKEN: dict[Kind, tuple[str, ...]] = {"reward": TERMS, "sparring_bot": (*DUEL_BOTS, "self", "past")}
_MODULES = itertools.count()


@dataclass(frozen=True)
class Function:
    part: Part
    weight: float  # Of a reward term.
    place: str  # The file and line, for errors.
    compiled: Any  # Its code lasts as long as this does.

    @property
    def address(self) -> int:
        return int(self.compiled.address)


@dataclass(frozen=True)
class Plugin:
    path: Path
    source: str
    functions: tuple[Function, ...]

    @property
    def note(self) -> PluginNote:
        digest = hashlib.sha256(self.source.strip().encode(errors="replace")).hexdigest()[:16]
        name = self.path.name.encode(errors="replace").decode()
        return PluginNote(name, digest, tuple(function.part for function in self.functions))

    @property
    def weights(self) -> dict[str, float]:
        return {each.part.name: each.weight for each in self.functions if each.part.kind == "reward"}


def why_absent(note: PluginNote, part: Part, source: str, plugins: Iterable[Plugin], way_out: str = "") -> str:
    """The error for a snapshot that needs a function which none of `plugins` has."""
    given = ", ".join(dict.fromkeys(str(plugin.path) for plugin in plugins))
    advice = f"it is not in {given}" if given else f"give that file with --plugin{way_out}"
    return f"{source} needs {part} of the plugin {note.file}; {advice}"


def read_source(path: Path) -> str:
    return re.sub(r"\r\n?", "\n", read_text(path, MAX_PLUGIN_BYTES, "plugin"))


def build_plugin(path: Path, source: str) -> Plugin:
    tree, namespace = _execute(str(path), source)
    marked = {value: mark for value in namespace.values() if (mark := mark_of(value))}
    _check_declarations(path, tree, marked)
    prints = Fingerprinter(tree, str(path))
    parts = {each: Part(mark.kind, each.__name__, prints.fingerprint(each)) for each, mark in marked.items()}
    for name, value in namespace.items():
        if isinstance(value, FunctionType) and value.__code__.co_filename == str(path):
            namespace[name] = as_helper(value)
    functions = (
        Function(part, marked[each].weight, place_of(each), compile_function(each, part.kind, tree))
        for each, part in parts.items()
    )
    return Plugin(path, source, tuple(functions))


def _execute(filename: str, source: str) -> tuple[ast.Module, dict[str, Any]]:
    module = ModuleType(f"tankppo_plugin_{next(_MODULES)}")
    module.__file__, sys.modules[module.__name__] = filename, module
    try:
        tree = ast.parse(source, filename)
        with contextlib.redirect_stdout(sys.stderr):  # Standard output may be kept for JSON.
            exec(compile(tree, filename, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
        cause = str(error)
        if isinstance(error, SyntaxError) and not lines:
            lines, cause = [error.lineno], error.msg
        place = f"{filename}, line {lines[-1]}" if lines and lines[-1] else filename
        raise UserError(f"{place}: {type(error).__name__}: {cause[:300]}") from error
    return tree, vars(module)


def _check_declarations(path: Path, tree: ast.Module, marked: dict[FunctionType, Mark]) -> None:
    if not marked:
        raise UserError(f"{path} marks no function with @feature, @reward, @mapping or @sparring_bot")
    for kind, limit in LIMITS.items():
        if (count := sum(mark.kind == kind for mark in marked.values())) > limit:
            raise UserError(f"{path} has {count} functions marked @{kind}, and the limit is {limit}")
    # A second `def` of a name hides the first, so only the syntax shows it.
    defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    names = [function.__name__ for function in marked]
    for function, mark in marked.items():
        name, place = function.__name__, place_of(function)
        if function.__code__.co_filename != str(path):
            raise UserError(f"{place}: {name} must be defined in {path} itself")
        if not re.fullmatch(PART_NAME, name):
            raise UserError(f"{place}: {name[:60]!r} must be up to 40 ASCII letters, digits and '_', from a letter on")
        if names.count(name) > 1 or defined.count(name) > 1:
            raise UserError(f"{place}: there is another function called {name}")
        if name in _TAKEN.get(mark.kind, ()):
            raise UserError(f"{place}: the name {name} is built in; choose another")
