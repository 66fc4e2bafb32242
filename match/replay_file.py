"""The official GUI's `.battle.gz` replays: gzipped JSON Lines of one game's observer messages."""

import contextlib
import gzip
import logging
import sys
from pathlib import Path
from typing import Self, TextIO

from tankppo.errors import UserError
from tankppo.files import MAX_LINES_BYTES, CutOffError, exists, read_lines, too_many_lines, user_path
from tankppo.game import messages as m
from tankppo.game.protocol import ProtocolError, decode, encode

log = logging.getLogger(__name__)

_ENDINGS = (m.GameEndedEventForObserver, m.GameAbortedEvent)
REPLAYED = (m.GameStartedEventForObserver, m.TickEventForObserver, m.RoundEndedEventForObserver, *_ENDINGS)


class ReplayWriter:
    """A spectator that writes each game to its own file, and never over an existing one."""

    def __init__(self, path: Path, games: int) -> None:
        self._first = user_path(path)
        self._games = 0
        self._file: TextIO | None = None
        if not (exists(self._first.parent) and self._first.parent.is_dir()):
            raise UserError(f"cannot record to {path}: there is no folder {self._first.parent}")
        for number in range(1, min(games, 10_000) + 1):
            if exists(self._path(number)):
                raise UserError(f"{self._path(number)} exists; delete it, or record under another name")

    def _path(self, game: int) -> Path:
        stem, dot, suffixes = self._first.name.partition(".")
        return self._first if game == 1 else self._first.with_name(f"{stem}-{game}{dot}{suffixes}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self(m.GameAbortedEvent(), encode(m.GameAbortedEvent()))  # An interrupted game is still a whole replay.

    def __call__(self, message: m.Message, frame: str) -> None:
        try:
            if isinstance(message, m.GameStartedEventForObserver) and self._file is None:
                self._games += 1
                self._file = gzip.open(self._path(self._games), "xt", 3, "utf-8", newline="\n")  # noqa: SIM115
            if self._file and isinstance(message, REPLAYED):
                self._file.write(frame.replace("\n", " ") + "\n")
                if isinstance(message, _ENDINGS):
                    self._file.close()
                    self._file = None
        except OSError as error:
            if self._file:
                with contextlib.suppress(OSError):
                    self._file.close()
            self._file = None
            raise UserError(f"cannot write {self._path(self._games)}: {error.strerror}") from error


def read_replay(path: Path) -> list[str]:
    """Its frames. A replay that is cut off gives those before the cut, with a warning."""
    frames: list[str] = []
    ticks, memory, problem, last = 0, 0, None, None
    try:
        for number, line in enumerate(read_lines(path, "replay"), start=1):
            try:
                message = decode(line)
            except ProtocolError as error:
                problem = f"{path} is cut off or damaged at line {number} ({error})"
                break
            if isinstance(message, REPLAYED):
                frames.append(line.decode(errors="replace"))
                ticks, last = ticks + isinstance(message, m.TickEventForObserver), message
                memory += sys.getsizeof(frames[-1])  # One wide character makes a whole line four times the size.
                if memory > MAX_LINES_BYTES:
                    raise too_many_lines(path, "replay")
    except CutOffError as error:
        problem = str(error)
    if not ticks:
        raise UserError(f"{problem or f'{path} has no turns'}, so there is nothing to show. Is it a .battle.gz replay?")
    if problem or not isinstance(last, _ENDINGS):
        log.warning("%s; showing the first %d turns", problem or f"{path} is cut off before the game's end", ticks)
    return frames
