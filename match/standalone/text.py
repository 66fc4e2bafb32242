"""Laying out generated source."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterable

from tankppo.match.standalone.rumble import DOUBTED, REFUSED

WIDTH = 120


def wrapped(items: Iterable[str], indent: str) -> str:
    """What goes between two brackets, for a statement at `indent`."""
    listed = list(items)
    line = ", ".join(listed)
    if len(line) < WIDTH // 2:
        return line + "," * (len(listed) == 1)
    margin = indent + "    "
    rows = textwrap.wrap(f"{line},", WIDTH, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False)
    return "\n".join(["", *rows, indent])


def docstring(text: str | None, indent: str) -> str:
    """Without any paragraph that has a word which the Rumble looks out for."""
    paragraphs = re.split(r"\n\s*\n", inspect.cleandoc(text or ""))
    kept = "\n\n".join(each for each in paragraphs if not any(word in each.lower() for word in REFUSED + DOUBTED))
    escaped = kept.replace("\\", "\\\\").replace('"', '\\"')
    return textwrap.indent(f'"""{escaped}' + "\n" * ("\n" in kept) + '"""', indent) if kept else ""


def folded(source: str) -> str:
    """Break each line that is too long after an operator or a comma, or before a keyword."""
    return "\n".join(map(_folded_line, source.splitlines()))


def _folded_line(line: str) -> str:
    statement = re.fullmatch(r"( *)((?:[^=(]+ [-+*/]?= )|return |if |elif |while )(.+?)(:?)", line)
    if len(line) <= WIDTH or not statement or re.search("['\"#]| = .* = ", line):
        return line
    indent, head, expression, colon = statement.groups()
    if isinstance(ast.parse(expression, mode="eval").body, ast.Tuple):  # It will get brackets of its own.
        expression = expression[1:-1]
    margin, pieces = indent + "    ", re.split(r"(?<=,) | (?=(?:\+|and|or|if|else) )", expression)
    rows = [margin + pieces[0]]
    for piece in pieces[1:]:
        if len(rows[-1]) + len(piece) < WIDTH:
            rows[-1] += f" {piece}"
        else:
            rows.append(margin + piece)
    return "\n".join([f"{indent}{head}(", *rows, f"{indent}){colon}"])
