"""An exam: its opponents, its rounds and its starts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tankppo.errors import UserError
from tankppo.match.botdir.directory import BotDirectory
from tankppo.match.names import distinct
from tankppo.match.opponents import find_opponent, sparring_bots
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import Store, Weights
from tankppo.store.snapshot_file import decode_snapshot, encode_snapshot
from tankppo.training.evaluation import protocol

Tallies = NDArray[np.float64]
"""A row for each game, with the fields of a `Tally`."""


@dataclass(frozen=True)
class Opponent:
    name: str
    snapshot: bytes | None = None  # None for a sparring bot or a directory.
    digest: str | None = None
    directory: BotDirectory | None = None

    def player(self) -> str | Snapshot:
        return decode_snapshot(self.snapshot, self.name) if self.snapshot else self.name


@dataclass(frozen=True)
class Exam:
    opponents: tuple[Opponent, ...] = tuple(map(Opponent, protocol.OPPONENTS))
    rounds: int = protocol.ROUNDS
    starts: int = protocol.FIXED_STARTS
    matches: int = 0  # Played at once against a bot directory; 0 leaves it to the number of cores.

    @property
    def games(self) -> int:
        return math.ceil(self.rounds / protocol.ROUNDS_PER_GAME)

    def identity(self) -> dict[str, object]:
        """Figures can be compared only if this is the same for both."""
        against = [f"{each.name} ({each.digest})" if each.digest else each.name for each in self.opponents]
        return {"protocol": protocol.VERSION, "against": sorted(against), "rounds": self.rounds}


def find_opponents(store: Store, names: Iterable[str], directories: bool = False) -> tuple[Opponent, ...]:
    """In one order, however they were given: sparring bots, then snapshots and, if allowed, bot directories."""
    wanted, scripts = set(names), sparring_bots()
    if not 1 <= len(wanted) <= protocol.MAX_OPPONENTS:
        raise UserError(f"name from 1 to {protocol.MAX_OPPONENTS} opponents, not {len(wanted)}")
    opponents, taken = [], set[str]()
    for name in [*(name for name in scripts if name in wanted), *sorted(wanted - set(scripts))]:
        found, label = find_opponent(store, name, directories), distinct(name, taken, max_chars=None)
        if isinstance(found, Weights):
            opponents.append(Opponent(label, encode_snapshot(found.snapshot), found.snapshot.model.digest()))
        else:
            opponents.append(Opponent(label, directory=None if isinstance(found, str) else found))
    return tuple(opponents)


def rounds_in(game: int, exam_rounds: int) -> int:
    """An exam's last game may be short."""
    return min(protocol.ROUNDS_PER_GAME, exam_rounds - game * protocol.ROUNDS_PER_GAME)
