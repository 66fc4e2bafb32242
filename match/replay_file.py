"""The official GUI's `.battle.gz` replays: gzipped JSON Lines of one game's observer messages."""

import contextlib
import logging
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from tankppo.errors import UserError
from tankppo.game import messages as m
from tankppo.game.protocol import ProtocolError, decode, encode
from tankppo.io.files import CutOffError, WriteError, exists, read_lines, user_path

log = logging.getLogger(__name__)

_ENDINGS = (m.GameEndedEventForObserver, m.GameAbortedEvent)
_REPLAYED = (m.GameStartedEventForObserver, m.TickEventForObserver, m.RoundEndedEventForObserver, *_ENDINGS)
_LEVEL = 3
_GZIP = 16 + zlib.MAX_WBITS
_MAX_LINES_A_TURN = 10_000


class ReplayWriter(contextlib.AbstractContextManager["ReplayWriter"]):
    """A spectator that writes each game to its own file, and never over an existing one.

    A failed write ends the recording but not the battle: it is warned of at once, and raised on leaving the block.
    """

    def __init__(self, path: Path, games: int) -> None:
        self._first = user_path(path)
        self._games = 0
        self._file: BinaryIO | None = None
        self._failure: str | None = None
        if not (exists(self._first.parent) and self._first.parent.is_dir()):
            raise UserError(f"cannot record to {path}: there is no folder {self._first.parent}")
        if not os.access(self._first.parent, os.W_OK):
            raise UserError(f"cannot record to {path}: the folder {self._first.parent} is read-only")
        for number in range(1, min(games, 10_000) + 1):
            if os.path.lexists(self._path(number)):
                raise UserError(f"{self._path(number)} exists; delete it, or record under another name")

    def _path(self, game: int) -> Path:
        stem, dot, suffixes = self._first.name.partition(".")
        return self._first if game == 1 else self._first.with_name(f"{stem}-{game}{dot}{suffixes}")

    def __exit__(self, error_type: object, *_: object) -> None:
        self(m.GameAbortedEvent(), encode(m.GameAbortedEvent()))  # An interrupted game is still a whole replay.
        if self._failure and error_type is None:
            raise WriteError(self._failure)

    def __call__(self, message: m.Message, frame: str) -> None:
        try:
            if isinstance(message, m.GameStartedEventForObserver) and not (self._file or self._failure):
                self._games += 1
                self._file = self._path(self._games).open("xb")
                # A GzipFile would write on when closed after a failure, and so could leave a gap in the stream.
                self._packer = zlib.compressobj(_LEVEL, wbits=_GZIP)
            if self._file and isinstance(message, _REPLAYED):
                self._file.write(self._packer.compress(frame.replace("\n", " ").encode() + b"\n"))
                if isinstance(message, _ENDINGS):
                    self._file.write(self._packer.flush())
                    self._file.close()
                    self._file = None
        except OSError as error:
            self._failure = f"cannot write {self._path(self._games)}: {error.strerror}; {self._salvage()}"
            log.warning("%s. The battle goes on unrecorded", self._failure)

    def _salvage(self) -> str:
        """Keep the unfinished file if it has a turn to show, and say which it is."""
        file, self._file, path = self._file, None, self._path(self._games)
        if file:
            with contextlib.suppress(OSError):
                file.close()
            with contextlib.suppress(UserError):
                if any(isinstance(message, m.TickEventForObserver) for message, _ in read_replay(path)):
                    return "the replay opens up to that point"
            with contextlib.suppress(OSError):
                path.unlink()
        return "that game has no replay"


def read_replay(path: Path, warn: Callable[[str], None] = log.warning) -> Iterator[tuple[m.Message, bytes]]:
    """Each message with its text. Lines that cannot be read are skipped, and a cut ends it, each with a warning."""
    ticks = bad_lines = turn_began = 0
    damage = cut = last = turn = None
    try:
        for number, line in enumerate(read_lines(path, "replay", any_length=True), start=1):
            is_stuck = number - turn_began > _MAX_LINES_A_TURN
            try:
                message = decode(line)
            except ProtocolError as error:
                damage, bad_lines = damage or f"{path} is cut off or damaged at line {number} ({error})", bad_lines + 1
                if is_stuck:
                    break
                continue
            if is_stuck:
                raise UserError(f"{path} is too large: the limit for a replay is {_MAX_LINES_A_TURN:,} lines a turn")
            if isinstance(message, m.TickEventForObserver) and turn != (message.round_number, message.turn_number):
                ticks, turn, turn_began = ticks + 1, (message.round_number, message.turn_number), number
            if isinstance(message, _REPLAYED):
                last = message
                yield message, line
    except CutOffError as error:
        cut = str(error)
    if not ticks:
        problem = cut or damage or f"{path} has no turns"
        raise UserError(f"{problem}, so there is nothing to show. Is it a .battle.gz replay?")
    if damage:
        warn(f"{damage}; lines left out: {bad_lines}")
    if cut or not isinstance(last, _ENDINGS):
        cut = cut or f"{path} is cut off before the game's end"
        warn(f"{cut}; showing the first {ticks} turns")
