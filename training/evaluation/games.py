"""An exam: its opponents, its rounds and its starts."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tankppo.bot.config import STYLES
from tankppo.bot.policy.player import PlayerSettings
from tankppo.errors import UserError
from tankppo.io.files import exists, user_path
from tankppo.match.botdir.directory import BotDirectory
from tankppo.match.names import distinct
from tankppo.match.opponents import find_opponent, sparring_bots
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import Store, Weights, load_playable, shipped
from tankppo.store.snapshot_file import decode_snapshot, encode_snapshot
from tankppo.training.evaluation import protocol
from tankppo.training.evaluation.protocol import DEFAULT_VERSION, PROTOCOLS

Tallies = NDArray[np.float64]
"""A row for each game, with the fields of a `Tally`."""


@dataclass(frozen=True)
class Opponent:
    name: str
    snapshot: bytes | None = None  # None for a sparring bot or a directory.
    digest: str | None = None
    directory: BotDirectory | None = None
    style: str = STYLES[0]

    def player(self) -> PlayerSettings:
        who = decode_snapshot(self.snapshot, self.name) if self.snapshot else self.name
        return PlayerSettings(who, style=self.style)


@dataclass(frozen=True)
class Exam:
    opponents: tuple[Opponent, ...] = tuple(map(Opponent, protocol.OPPONENTS))
    rounds: int = protocol.ROUNDS
    starts: int = protocol.FIXED_STARTS
    matches: int = 0  # Played at once against a bot directory; 0 leaves it to the number of cores.
    version: int = DEFAULT_VERSION

    @property
    def games(self) -> int:
        return math.ceil(self.rounds / PROTOCOLS[self.version].rounds_per_game)

    def rounds_in(self, game: int) -> int:
        """The last game may be short."""
        whole = PROTOCOLS[self.version].rounds_per_game
        return min(whole, self.rounds - game * whole)

    def identity(self) -> dict[str, object]:
        """Figures can be compared only if this is the same for both."""
        against = [f"{each.name} ({each.digest})" if each.digest else each.name for each in self.opponents]
        return {"protocol": self.version, "against": sorted(against), "rounds": self.rounds}


def find_opponents(store: Store, names: Iterable[str], directories: bool = False) -> tuple[Opponent, ...]:
    """In one order, however they were given: sparring bots, then snapshots and, if allowed, bot directories."""
    wanted, scripts = set(names), sparring_bots()
    if not 1 <= len(wanted) <= protocol.MAX_OPPONENTS:
        raise UserError(f"name from 1 to {protocol.MAX_OPPONENTS} opponents, not {len(wanted)}")
    opponents, taken = [], set[str]()
    for name in [*(name for name in scripts if name in wanted), *sorted(wanted - set(scripts))]:
        (base, style), label = _split_style(name), distinct(name, taken, max_chars=None)
        found = find_opponent(store, base, directories)
        if isinstance(found, Weights):
            opponents.append(_snapshot_opponent(label, found.snapshot, style))
        elif base != name:
            raise UserError(f"{name}: only a snapshot can be given a style, and {base} is not one")
        else:
            opponents.append(Opponent(label, directory=None if isinstance(found, str) else found))
    return tuple(opponents)


@functools.cache
def standard_exam(version: int) -> Exam:
    """Its snapshots are the shipped ones, whatever a store keeps under their names."""
    opponents = []
    for name in PROTOCOLS[version].opponents:
        base, _, style = name.partition("+")
        path = shipped().get(base)
        opponents.append(_snapshot_opponent(name, load_playable(path), style or STYLES[0]) if path else Opponent(name))
    return Exam(tuple(opponents), PROTOCOLS[version].rounds, version=version)


def choose_exam(store: Store, version: int, against: Sequence[str] | None, rounds: int | None, starts: int) -> Exam:
    """A protocol, with any opponents or rounds that the user gives in place of its own."""
    exam = standard_exam(version)
    opponents = exam.opponents if against is None else find_opponents(store, against, directories=True)
    return replace(exam, opponents=opponents, rounds=rounds or exam.rounds, starts=starts)


def _split_style(name: str) -> tuple[str, str]:
    """`hard+quiet` is `hard` in the style `quiet`, unless a file or a folder has that very name."""
    base, _, style = name.rpartition("+")
    return (base, style) if base and style in STYLES and not exists(user_path(name)) else (name, STYLES[0])


def _snapshot_opponent(name: str, snapshot: Snapshot, style: str) -> Opponent:
    return Opponent(name, encode_snapshot(snapshot), snapshot.model.digest(), style=style)
