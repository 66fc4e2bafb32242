"""A learning bot's games, one JSON line each."""

import contextlib
import json
import os
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from tankppo.errors import UserError
from tankppo.io.files import WriteError, exists, read_text, write_atomically
from tankppo.ppo.snapshot import Count
from tankppo.store.catalogue import Store
from tankppo.store.state_files import Digest

HISTORY_FILE = "games.jsonl"
MAX_HISTORY_BYTES = 2**24
_FORMAT_VERSION = 1
_Score = Annotated[float, msgspec.Meta(ge=0, le=1e15)]


class Game(msgspec.Struct, kw_only=True):
    format_version: Literal[1] = 1
    date: str  # When it ended, in UTC.
    opponents: list[str] | None  # One name for each bot or team. None if the bot was not told.
    rounds: Count  # Those that count: none of a game that was cut short, nor any in which an opponent failed.
    rounds_won: Count
    score: _Score
    opponent_score: _Score | None  # Of them all together. None if the bot was not told.
    weights: str  # `latest` if it went on from what it had learned, else the name of the weights that it was given.
    separate: bool  # They were its weights for this opponent, not its general ones.
    digest: Digest
    updates: Count


class _Versioned(msgspec.Struct):
    format_version: int


def history_path(store: Store, bot_name: str) -> Path:
    return store.bot_folder(bot_name) / HISTORY_FILE


def append_game(path: Path, game: Game) -> None:
    """Only the holder of the bot's lock may. A file that would pass its limit first loses its older half."""
    line = json.dumps(msgspec.to_builtins(game)).encode() + b"\n"  # ASCII, so that no tear can split a character.
    try:
        with path.open("ab+") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - 1))
            if file.read(1) not in (b"", b"\n"):  # A kill or a full disk has torn the last line.
                line = b"\n" + line
            if size + len(line) <= MAX_HISTORY_BYTES:
                file.write(line)
                return
            file.seek(max(0, size - MAX_HISTORY_BYTES // 2))
            newer = file.read().partition(b"\n")[2]
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror}") from error
    write_atomically(path, newer + line)


def read_games(path: Path) -> list[Game]:
    """Oldest first. Lines that are not whole are left out: the bot may be writing one."""
    games, decoder = [], msgspec.json.Decoder(Game)
    for line in filter(None, read_text(path, MAX_HISTORY_BYTES, "game history").split("\n")) if exists(path) else ():
        with contextlib.suppress(msgspec.DecodeError, RecursionError):
            if msgspec.json.decode(line, type=_Versioned).format_version > _FORMAT_VERSION:
                raise UserError(f"{path} is from a later tankppo; upgrade to read it")
            games.append(decoder.decode(line))
    return games
