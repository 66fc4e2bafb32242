"""Checking the API's arguments, so that a wrong type is named as plainly as a wrong value."""

import os
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from tankppo.errors import UserError
from tankppo.io.settings import override

C = TypeVar("C")

PathLike = str | os.PathLike[str]


def wrong_type(argument: str, wanted: str, value: object) -> UserError:
    return UserError(f"{argument} must be {wanted}, not {reprlib.repr(value)}")


def optional_text(argument: str, value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    raise wrong_type(argument, "a string", value)


def name_or_path(argument: str, value: object, wanted: str = "a name or a path") -> str:
    if isinstance(value, str | os.PathLike) and isinstance(text := os.fspath(value), str):
        return text
    raise wrong_type(argument, wanted, value)


def optional_path(argument: str, value: object, wanted: str = "a path") -> str | None:
    return None if value is None else name_or_path(argument, value, wanted)


def one_or_many(value: object) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def plain(settings: Mapping[str, object]) -> dict[str, object]:
    """With Python's own numbers and lists for numpy's, which a sweep is likely to give."""
    return {key: each.tolist() if isinstance(each, np.generic | np.ndarray) else each for key, each in settings.items()}


def checked(defaults: C, function: str, **given: object) -> C:
    """`defaults` is a dataclass of settings, and stands for what is given as None."""
    return override(defaults, plain({key: value for key, value in given.items() if value is not None}), function)
