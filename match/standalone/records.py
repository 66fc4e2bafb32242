"""Records as plain classes, and their values as assignments."""

from collections.abc import Callable, Iterator
from typing import Any, get_args, get_type_hints

from tankppo.compiled.records import Record, SameBytesAs
from tankppo.match.standalone import kinds, plain
from tankppo.match.standalone.text import docstring, wrapped

NameOf = Callable[[Any], str]
"""Gives the name by which the module that is being written knows a class or a function."""


def class_source(record: type[Record], name_of: NameOf) -> str:
    hints = get_type_hints(record, include_extras=True)
    views = {name: note for name, hint in hints.items() for note in get_args(hint) if isinstance(note, SameBytesAs)}
    fields = [name for name in record.dtype.names or () if name not in views]
    lines = [f"class {record.__name__}({name_of(plain.Record)}):"]
    if about := docstring(record.__doc__, "    "):
        lines += [about, ""]
    lines += [f"    __slots__ = ({wrapped(map(repr, fields), '    ')})", "", "    def __init__(self):"]
    lines += [f"        self.{name} = {_zeros(kinds.of_field(record.dtype, name), name_of)}" for name in fields]
    for name, home in views.items():
        lines += [
            "",
            "    @property",
            f"    def {name}(self):",
            f"        return {name_of(plain.flattened)}(self.{home})",
        ]
    return "\n".join(lines)


def _zeros(kind: kinds.Kind, name_of: NameOf) -> str:
    if kinds.is_record(kind):
        return f"{name_of(kinds.record_class(kind))}()"
    if not kinds.is_array(kind):
        return repr(kind.type(0).item())
    item = kinds.of_item(kind)
    if item == "uint8":
        return f"bytearray({kind.shape[0]})"
    if kinds.is_array(item) or kinds.is_record(item):
        return f"[{_zeros(item, name_of)} for _ in range({kind.shape[0]})]"
    return f"[{_zeros(item, name_of)}] * {kind.shape[0]}"


def assignments(path: str, value: Any) -> Iterator[str]:
    """Those that turn zeros into `value`, which is a numpy record, array or number."""
    if value.shape and value.dtype.names:
        for index, item in enumerate(value):
            yield from assignments(f"{path}[{index}]", item)
    elif value.dtype.names:
        for name in value.dtype.names:
            yield from assignments(f"{path}.{name}", value[name])
    elif value.shape and value.any():
        count = value.nonzero()[0][-1] + 1
        yield f"{path}[:{count}] = [{wrapped(map(repr, value[:count].tolist()), '')}]"
    elif value.any():
        yield f"{path} = {value.item()!r}"
