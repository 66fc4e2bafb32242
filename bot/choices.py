"""`weights use` and `weights rollback`: a stack of choices on disk, which bots read between games."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from filelock import FileLock

from tankppo.bot.store import Store, Weights
from tankppo.errors import UserError
from tankppo.files import read_limited, write_atomically

S = TypeVar("S", bound=msgspec.Struct)
Digest = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\Z")]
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


def read_state(path: Path, kind: type[S]) -> S:
    """A small JSON file, or its defaults if there is none."""
    if not path.exists():
        return kind()
    try:
        return msgspec.json.decode(read_limited(path, _MAX_BYTES, "state file"), type=kind)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise UserError(f"{path} is damaged ({error}); deleting it loses no weights") from error


def read_choices(store: Store) -> Choices:
    return read_state(store.home / "choices.json", Choices)


@contextlib.contextmanager
def _editing(store: Store) -> Iterator[Choices]:
    try:
        store.home.mkdir(parents=True, exist_ok=True)
        with FileLock(store.home / "choices.lock", timeout=10):
            choices = read_choices(store)
            yield choices
            write_atomically(store.home / "choices.json", msgspec.json.encode(choices))
    except OSError as error:
        raise UserError(f"cannot change the store in {store.home}: {error}") from error


def use(store: Store, weights: Weights, bot: str | None) -> Use:
    with _editing(store) as choices:
        choices.last_serial += 1
        choices.uses.append(Use(choices.last_serial, weights.label, store.archive(weights.snapshot), bot))
    return choices.uses[-1]


def rollback(store: Store) -> Use:
    """Withdraw the newest `use` that still stands, and return it."""
    with _editing(store) as choices:
        if not choices.uses:
            raise UserError("there is no `weights use` to roll back")
        return choices.uses.pop()
