"""Playing the protocol's games. Each depends on its number and its two players, and on no other game."""

import difflib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tankppo.bot.config import SPARRING_BOTS
from tankppo.bot.store import Store
from tankppo.errors import UserError
from tankppo.files import exists
from tankppo.ppo.snapshot import Snapshot, decode_snapshot, encode_snapshot
from tankppo.training.evaluation import protocol
from tankppo.training.ring import TO_THE_END, Ring

Tallies = NDArray[np.float64]
"""A row for each game: rounds, rounds won, our score, the opponent's score."""


@dataclass(frozen=True)
class Opponent:
    name: str
    snapshot: bytes | None = None  # None for a sparring bot.
    digest: str | None = None

    def player(self) -> str | Snapshot:
        return decode_snapshot(self.snapshot, self.name) if self.snapshot else self.name


@dataclass(frozen=True)
class Exam:
    opponents: tuple[Opponent, ...] = tuple(map(Opponent, protocol.OPPONENTS))
    rounds: int = protocol.ROUNDS
    starts: int = protocol.FIXED_STARTS

    @property
    def games(self) -> int:
        return math.ceil(self.rounds / protocol.ROUNDS_PER_GAME)

    def identity(self) -> dict[str, object]:
        """Figures can be compared only if this is the same for both."""
        against = [f"{each.name} ({each.digest})" if each.digest else each.name for each in self.opponents]
        return {"protocol": protocol.VERSION, "against": sorted(against), "rounds": self.rounds}


@dataclass(frozen=True)
class Batch:
    """Some games, with all that another machine needs to play them."""

    snapshot: bytes
    opponent: Opponent
    games: range
    rounds: int  # Of the whole exam: its last game may be short.
    starts: int


def find_opponents(store: Store, names: Iterable[str]) -> tuple[Opponent, ...]:
    """In one order, however they were given: sparring bots, then snapshots."""
    wanted = set(names)
    if not 1 <= len(wanted) <= protocol.MAX_OPPONENTS:
        raise UserError(f"name from 1 to {protocol.MAX_OPPONENTS} opponents, not {len(wanted)}")
    bots = [Opponent(name) for name in SPARRING_BOTS if name in wanted]
    return (*bots, *(_snapshot_opponent(store, name) for name in sorted(wanted - set(SPARRING_BOTS))))


def _snapshot_opponent(store: Store, name: str) -> Opponent:
    try:
        snapshot = store.load(name).snapshot
    except UserError as error:
        if nearest := difflib.get_close_matches(name[:80], SPARRING_BOTS, n=1):
            raise UserError(f"there is no opponent {name!r}; did you mean {nearest[0]!r}?") from error
        if name and exists(Path(name)) and Path(name).is_dir():
            raise UserError(f"{name} is a directory, and only `battle` can play a bot directory") from error
        raise UserError(f"{error}. The sparring bots are {', '.join(SPARRING_BOTS)}") from error
    return Opponent(name, encode_snapshot(snapshot), snapshot.model.digest())


def set_up(batch: Batch) -> Ring:
    ring = Ring(len(batch.games), decode_snapshot(batch.snapshot, "the evaluated snapshot"), batch.opponent.player())
    for index, game in enumerate(batch.games):
        rounds = min(protocol.ROUNDS_PER_GAME, batch.rounds - game * protocol.ROUNDS_PER_GAME)
        # The server moves tanks in order, so the players take turns to be first.
        bout = ring.new_game(index, (protocol.STREAM, batch.starts, game), rounds, our_tank=game % 2)
        bout.radar_offset = protocol.RADAR_OFFSET
    return ring


def play_batch(batch: Batch) -> Tallies:
    ring = set_up(batch)
    ring.play(TO_THE_END)
    rows = [(b.rounds_begun, b.players[0].wins, b.players[0].score, b.players[1].score) for b in ring.bouts]
    return np.array(rows, np.float64)
