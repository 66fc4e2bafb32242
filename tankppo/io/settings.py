"""Settings are frozen dataclasses: one annotated field is a default, a range, a flag, a TOML key and its help."""

import dataclasses
import decimal
import difflib
import math
import re
import reprlib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import msgspec

from tankppo.errors import UserError
from tankppo.io.files import read_text, user_path

C = TypeVar("C")

MAX_CONFIG_BYTES = 2**20
MAX_WHOLE_NUMBER = 2**62
_MAX_KEY_PARTS = 16
_SCALES = {"k": 10**3, "K": 10**3, "M": 10**6}
# tomllib needs time and memory in proportion to the square of a dotted key's parts.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^[ \t]*+\[*+|[{{,])(?:{_KEY_PART}\.){{{_MAX_KEY_PARTS}}}", re.MULTILINE)


@dataclasses.dataclass(frozen=True)
class Setting:
    name: str
    hint: Any  # The annotation, with its range.
    base: Any  # The bare type.
    description: str


def settings_of(config_type: type) -> dict[str, Setting]:
    hints = get_type_hints(config_type, include_extras=True)
    return {name: Setting(name, hint, get_args(hint)[0], get_args(hint)[1].description) for name, hint in hints.items()}


def parse_number(text: str) -> int | float:
    """1000000, 1_000_000, 1e6 and 1M are all the same integer. Raises ValueError."""
    text = text.strip()
    try:
        number = decimal.Decimal(text[:-1]) * _SCALES[text[-1]] if text[-1:] in _SCALES else decimal.Decimal(text)
        return int(number) if abs(number) <= MAX_WHOLE_NUMBER and number == int(number) else float(number)
    except decimal.DecimalException:
        raise ValueError("it is not a number like 0.5, 1_000_000, 1e6 or 1M") from None


def override(config: C, changes: Mapping[str, object], source: str) -> C:
    """`config` with `changes` checked and applied. `source` says in errors where they came from."""
    known = settings_of(type(config))
    checked = {}
    for key, value in changes.items():
        if key not in known:
            nearest = difflib.get_close_matches(key[:80], known, n=1)
            raise UserError(
                f"{source}: unknown setting {key[:80]!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else "")
            )
        try:
            checked[key] = _converted(value, known[key])
        except (msgspec.ValidationError, ValueError) as error:
            raise UserError(f"{source}: {key} = {_brief(value)} is not valid: {str(error)[:200]}") from error
    return dataclasses.replace(config, **checked)  # type: ignore[type-var]


def _converted(value: object, setting: Setting) -> object:
    if isinstance(value, str) and setting.base in (int, float):
        value = parse_number(value)
    if isinstance(value, int | float) and setting.base is int and abs(value) > MAX_WHOLE_NUMBER:
        raise ValueError("it is too large")
    if get_origin(setting.base) is Literal and value not in get_args(setting.base):
        raise ValueError(f"choose from {', '.join(sorted(get_args(setting.base)))}")
    # Lax, so that 1e6 is a fine integer and a flag's text is read as its type.
    converted = msgspec.convert(value, setting.hint, strict=False)
    if isinstance(converted, float) and not math.isfinite(converted):
        raise ValueError("it must be a finite number")
    return converted


def _brief(value: object) -> str:
    try:
        return reprlib.repr(value)
    except ValueError:  # Python refuses to spell out an integer of thousands of digits.
        return "..."


def inherit(config: C, stored: Mapping[str, object], source: str) -> C:
    """As `override`, from the settings stored in a file, of which only those that `config` has apply."""
    known = settings_of(type(config))
    return override(config, {key: value for key, value in stored.items() if key in known}, source)


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(user_path(path), MAX_CONFIG_BYTES, "config file")
    if _DEEP_KEY.search(text):
        raise UserError(f"{path} is nested too deeply: a dotted key may have at most {_MAX_KEY_PARTS} parts")
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", text))
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = re.split(r"\r\n?|\n", text)[int(place[1]) - 1].strip()[:100] if place else ""
        raise UserError(f"{path} is not valid TOML: {error}" + (f": {line}" if line else "")) from error
