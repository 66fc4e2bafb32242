"""Settings are frozen dataclasses: one annotated field is a default, a range, a flag, a TOML key and its help."""

import dataclasses
import difflib
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import msgspec

from tankppo.errors import UserError
from tankppo.files import read_text

C = TypeVar("C")

MAX_CONFIG_BYTES = 2**20


@dataclasses.dataclass(frozen=True)
class Setting:
    name: str
    hint: Any  # The annotation, with its range.
    base: Any  # The bare type.
    description: str


def settings_of(config_type: type) -> dict[str, Setting]:
    hints = get_type_hints(config_type, include_extras=True)
    return {name: Setting(name, hint, get_args(hint)[0], get_args(hint)[1].description) for name, hint in hints.items()}


def override(config: C, changes: Mapping[str, object], source: str) -> C:
    """`config` with `changes` checked and applied. `source` says in errors where they came from."""
    known = settings_of(type(config))
    checked = {}
    for key, value in changes.items():
        if key not in known:
            nearest = difflib.get_close_matches(key, known, n=1)
            raise UserError(
                f"{source}: unknown setting {key!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else "")
            )
        try:
            # Lax, so that 1e6 is a fine integer and a flag's text is read as its type.
            checked[key] = msgspec.convert(value, known[key].hint, strict=False)
        except msgspec.ValidationError as error:
            raise UserError(f"{source}: {key} = {value!r} is not valid: {error}") from error
        if isinstance(checked[key], float) and not math.isfinite(checked[key]):
            raise UserError(f"{source}: {key} must be a finite number, not {value}")
    return dataclasses.replace(config, **checked)  # type: ignore[type-var]


def inherit(config: C, stored: Mapping[str, object], source: str) -> C:
    """As `override`, from the settings stored in a file, of which only those that `config` has apply."""
    known = settings_of(type(config))
    return override(config, {key: value for key, value in stored.items() if key in known}, source)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_CONFIG_BYTES, "config file"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}") from error
