"""What a named tournament keeps in the store, so that it can be resumed."""

import contextlib
import json
import logging
import os
import re
from collections.abc import Sequence
from typing import Literal

import msgspec

from tankppo.errors import UserError
from tankppo.io.files import WriteError, exists, read_lines
from tankppo.io.locks import locked
from tankppo.store.catalogue import Store
from tankppo.store.state_files import read_state, write_state
from tankppo.training.tournament.rules import Rules
from tankppo.training.tournament.schedule import Game, Result

log = logging.getLogger(__name__)

_NAME = re.compile(r"\w([\w.-]{0,62}[\w-])?")
_SETTINGS_FILE = "tournament.json"


class Settings(msgspec.Struct):
    entrants: list[str]  # As on the command line, with absolute paths.
    rules: Rules
    format_version: Literal[1] = 1


class TournamentFolder:
    """Results are only ever added, a line for each game."""

    def __init__(self, store: Store, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise UserError(f"{name!r} cannot be a name: use up to 64 letters, digits, '_', '-' and '.'")
        self.name, self.path = name, store.home / "tournaments" / name
        self._games = self.path / "games.jsonl"

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return locked(self.path / "lock", 0.0, f"the tournament {self.name} is being played by another process")

    def neighbours(self) -> list[str]:
        """The names of the store's tournaments."""
        return sorted(path.parent.name for path in self.path.parent.glob(f"*/{_SETTINGS_FILE}"))

    def read_settings(self) -> Settings | None:
        advice = "; delete it and give the whole command again, which loses no games"
        return read_state(self.path / _SETTINGS_FILE, Settings, advice)

    def write_settings(self, entrants: Sequence[str], rules: Rules) -> None:
        write_state(self.path / _SETTINGS_FILE, Settings(list(entrants), rules))

    def read_results(self) -> dict[Game, Result]:
        """A damaged line, such as a power cut leaves, costs only its own game."""
        lines = read_lines(self._games, "list of games") if exists(self._games) else ()
        found = [_decoded(line) for line in lines]
        if damaged := found.count(None):
            log.warning("%d of the lines in %s cannot be read, and are passed over", damaged, self._games)
        return dict(filter(None, found))

    def add_result(self, game: Game, result: Result) -> None:
        line = json.dumps(game._asdict() | msgspec.structs.asdict(result)).encode()
        try:
            with self._games.open("ab+") as file:
                file.seek(max(file.tell() - 1, 0))
                is_whole = file.read(1) in (b"", b"\n")
                file.write((b"" if is_whole else b"\n") + line + b"\n")
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise WriteError(f"cannot write {self._games}: {error.strerror}") from error


def _decoded(line: bytes) -> tuple[Game, Result] | None:
    try:
        fields = msgspec.json.decode(line, type=dict)
        game, result = msgspec.convert(list(map(fields.get, Game._fields)), Game), msgspec.convert(fields, Result)
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError):
        return None
    lists = game.fingerprints, result.scores, result.restarts, result.idle_rounds
    return (game, result) if {len(each) for each in lists} == {len(game.names)} else None
