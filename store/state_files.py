"""The store's small JSON files: the `weights use` commands that stand, and those that each line has taken up."""

from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec

from tankppo.errors import UserError
from tankppo.io.files import exists, read_limited
from tankppo.store.catalogue import Store

S = TypeVar("S", bound=msgspec.Struct)
Digest = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\Z")]
CHOICES_FILE = "choices.json"
LINE_FILE = "line.json"
_MAX_BYTES = 2**24


class Use(msgspec.Struct):
    serial: int
    label: str
    digest: Digest  # The weights are in the archive, so a later change to their source cannot alter the choice.
    bot: str | None  # None for every bot.


class Choices(msgspec.Struct):
    format_version: Literal[1] = 1
    last_serial: int = 0
    uses: list[Use] = []


class Taken(msgspec.Struct):
    """A `use` that a line has dealt with."""

    serial: int
    left: Digest | None  # The weights that it replaced, to which a rollback returns. None if --weights came after it.


class LineState(msgspec.Struct):
    format_version: Literal[1] = 1
    taken: list[Taken] = []
    last_change: tuple[Digest, Digest] | None = None  # From and to. Written first, so that a kill cannot halve it.


def read_state(path: Path, kind: type[S]) -> S:
    """A small JSON file, or its defaults if there is none."""
    if not exists(path):
        return kind()
    try:
        return msgspec.json.decode(read_limited(path, _MAX_BYTES, "state file"), type=kind)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise UserError(f"{path} is damaged ({error}); deleting it loses no weights") from error


def read_choices(store: Store) -> Choices:
    return read_state(store.home / CHOICES_FILE, Choices)
