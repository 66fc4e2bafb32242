"""The store's JSON files: reading and writing any of them, and those that record `weights use`."""

import json
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec

from tankppo.errors import UserError
from tankppo.game.game_types import DUEL, GameType
from tankppo.io.files import exists, read_text, write_atomically
from tankppo.store.catalogue import Owner, Store

S = TypeVar("S", bound=msgspec.Struct)
Digest = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\Z")]
CHOICES_FILE = "choices.json"
USE_HISTORY_FILE = "line.json"
MAX_STATE_BYTES = 2**26
_DISPENSABLE = "; deleting it loses no weights"


class Use(msgspec.Struct, omit_defaults=True):
    serial: int
    label: str
    digest: Digest  # The weights are in the archive, so a later change to their source cannot alter the choice.
    bot: str | None  # None for every bot.
    opponent: str | None = None  # None for a bot's general weights.
    game_type: GameType = DUEL

    @property
    def whom(self) -> str:
        return str(Owner(self.bot or "every bot", self.opponent, self.game_type))

    def reaches(self, owner: Owner) -> bool:
        return self.bot in (None, owner.bot) and (self.opponent, self.game_type) == owner[1:]


class Choices(msgspec.Struct):
    format_version: Literal[1, 2] = 1
    last_serial: int = 0
    uses: list[Use] = []


class Taken(msgspec.Struct):
    """A `use` that a bot has dealt with."""

    serial: int
    left: Digest | None  # The weights that it replaced, to which a rollback returns. None if --weights came after it.


class UseHistory(msgspec.Struct):
    format_version: Literal[1] = 1
    taken: list[Taken] = []
    last_change: tuple[Digest, Digest] | None = None  # From and to. Written first, so that a kill cannot halve it.
    only_by_use: bool = False  # These weights for an opponent are played only while a `use` for it stands.


def read_state(path: Path, kind: type[S], advice: str = "") -> S | None:
    if not exists(path):
        return None
    try:
        return msgspec.json.decode(read_text(path, MAX_STATE_BYTES, "state file"), type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{path} is damaged, or from a later tankppo ({error}){advice}") from error


def write_state(path: Path, state: msgspec.Struct) -> None:
    write_atomically(path, json.dumps(msgspec.to_builtins(state), indent=1).encode() + b"\n")


def read_choices(store: Store) -> Choices:
    return read_state(store.home / CHOICES_FILE, Choices, _DISPENSABLE) or Choices()


def read_use_history(path: Path) -> UseHistory:
    return read_state(path, UseHistory, _DISPENSABLE) or UseHistory()
