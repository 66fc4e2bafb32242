"""The turns that a viewer can show, in bounded memory however long the game."""

import functools
import logging
import math
import sqlite3
import zlib

import msgspec

from tankppo.errors import UserError
from tankppo.game import messages as m
from tankppo.game import rules
from tankppo.match.viewer.marks import Marks
from tankppo.match.viewer.standings import Standings

log = logging.getLogger(__name__)

MAX_LIVE_BYTES = 2**30
_CHUNK_BYTES = 2**18  # Packing one holds up a battle in the same process for a few milliseconds.
_MEMORY_KIB = 2**15
_ARENA_STEP = 100


class Turn(msgspec.Struct, tag=True):
    """A tick, with the `Standing` of its time."""

    number: int
    tick: msgspec.Raw
    standing: msgspec.Raw


_Chunk = list[tuple[bytes, bytes]]
"""Turns in a row, each as the JSON of its tick and of its standing."""


class History:
    """Chunks are compressed into a temporary database, which moves to disk as it grows and goes with the process.

    A replay is kept whole. A `live` history has no end, so it forgets its oldest turns when it has no more room.
    """

    def __init__(self, live: bool) -> None:
        self.first = self.end = 0  # The range of turns that it holds.
        # The GUI's own replays do not state the arena's size, so it is taken from where the tanks go.
        self.reach = m.GameSetup().arena_width, m.GameSetup().arena_height
        self.marks = Marks()
        self._live = live
        self._standings, self._standing = Standings(), b""
        self._open: _Chunk = []  # It always has the newest turn, which an ending may yet change.
        self._open_bytes = 0
        self._database, self._stored_bytes = _new_database(), 0

    def close(self) -> None:
        self._database.close()

    def add(self, message: m.Message, frame: bytes) -> None:
        has_changed = self._standings.follow(message)
        if has_changed:
            self._standing = msgspec.json.encode(self._standings.now())
        if isinstance(message, m.TickEventForObserver):
            self._add_tick(message, frame)
        elif has_changed and self._standings.has_turn:
            self._open[-1] = self._open[-1][0], self._standing

    def _add_tick(self, tick: m.TickEventForObserver, frame: bytes) -> None:
        if self._open_bytes > _CHUNK_BYTES:
            self._store()
            self._open, self._open_bytes = [], 0
            self.marks.forget_before(self.first)
        self.marks.add(self.end, self._standings.game, tick)
        self._open.append((frame, self._standing))
        self._open_bytes, self.end = self._open_bytes + len(frame) + len(self._standing), self.end + 1
        if self._standings.setup is None:
            for bot in tick.bot_states:
                self.reach = _side_holding(bot.x, self.reach[0]), _side_holding(bot.y, self.reach[1])

    def _store(self) -> None:
        packed = zlib.compress(msgspec.msgpack.encode(self._open), 1)
        try:
            self._database.execute("INSERT INTO chunks VALUES (?, ?)", (self.end, packed))
            self._stored_bytes += len(packed)
            while self._live and self._stored_bytes > MAX_LIVE_BYTES:
                self.first, oldest = self._row(self.first)
                self._database.execute("DELETE FROM chunks WHERE until = ?", (self.first,))
                self._stored_bytes -= len(oldest)
        except sqlite3.Error as error:
            problem = f"the viewer cannot keep more turns in the temporary folder ({error})"
            if not self._live:
                raise UserError(f"{problem}; make room there, or set TMPDIR to another") from error
            log.warning("%s, so it forgets the earlier ones", problem)
            self.close()
            self._database, self._stored_bytes, self.first = _new_database(), 0, self.end

    def _row(self, number: int) -> tuple[int, bytes]:
        query = "SELECT until, packed FROM chunks WHERE until > ? ORDER BY until LIMIT 1"
        row: tuple[int, bytes] = self._database.execute(query, (number,)).fetchone()
        return row

    def turn(self, number: int) -> Turn:
        """That turn, or the nearest that is held. There must be one."""
        number, until, chunk = max(self.first, min(number, self.end - 1)), self.end, self._open
        if number < until - len(chunk):
            until, packed = self._row(number)
            chunk = _unpack(packed)
        tick, standing = chunk[number - until]
        # A message's unknown fields were skipped unread, and a browser drops a socket for text that is not UTF-8.
        return Turn(number, msgspec.Raw(tick.decode(errors="replace")), msgspec.Raw(standing))


def _new_database() -> sqlite3.Connection:
    database = sqlite3.connect("", isolation_level=None)
    database.execute(f"PRAGMA cache_size = -{_MEMORY_KIB}")
    database.execute("PRAGMA journal_mode = OFF")
    database.execute("CREATE TABLE chunks (until INTEGER PRIMARY KEY, packed BLOB)")
    return database


@functools.lru_cache(maxsize=1)
def _unpack(packed: bytes) -> _Chunk:
    return msgspec.msgpack.decode(zlib.decompress(packed), type=_Chunk)


def _side_holding(centre: float, side: int) -> int:
    """`side`, or the next round length that has room for a tank there. One at the wall may pass it by rounding."""
    edge = min(centre + rules.TANK_RADIUS - 0.01, m.MAX_ARENA_SIDE)
    return side if edge <= side else _ARENA_STEP * math.ceil(edge / _ARENA_STEP)
