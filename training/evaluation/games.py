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
from tankppo.game.game_types import DUEL, MELEE, MELEE_SIZE, GameType
from tankppo.match.botdir.directory import BotDirectory
from tankppo.match.names import distinct
from tankppo.match.opponents import Styled, find_opponent, sparring_bots
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import Store, Weights, load_playable, shipped
from tankppo.store.snapshot_file import decode_snapshot, encode_snapshot
from tankppo.training.evaluation.field import FIELD
from tankppo.training.evaluation.protocol import (
    DEFAULT_VERSION,
    FIXED_STARTS,
    MAX_FIELD,
    MAX_OPPONENTS,
    OPPONENTS,
    ROUNDS,
    Protocol,
    protocol_for,
)

Tallies = NDArray[np.float64]
"""A row for each game, with the fields of a `Tally`. In a melee, the rest of a `field_tally` follows."""


@dataclass(frozen=True)
class Opponent:
    name: str
    snapshot: bytes | None = None  # None for a sparring bot or a directory.
    digest: str | None = None
    directory: BotDirectory | None = None
    style: str = STYLES[0]
    script: str | None = None  # A sparring bot's own name, if that may not be `name`.

    def player(self) -> PlayerSettings:
        who = decode_snapshot(self.snapshot, self.name) if self.snapshot else self.script or self.name
        return PlayerSettings(who, style=self.style)


@dataclass(frozen=True)
class Exam:
    opponents: tuple[Opponent, ...] = tuple(map(Opponent, OPPONENTS))
    rounds: int = ROUNDS
    starts: int = FIXED_STARTS
    matches: int = 0  # Played at once against a bot directory; 0 leaves it to the number of cores.
    version: int = DEFAULT_VERSION
    game_type: GameType = DUEL

    @property
    def protocol(self) -> Protocol:
        return protocol_for(self.version, self.game_type)

    def lineups(self) -> dict[str, tuple[Opponent, ...]]:
        """Those who meet the examined player together, by the name of their row."""
        return {FIELD: self.opponents} if self.game_type == MELEE else {each.name: (each,) for each in self.opponents}

    @property
    def games(self) -> int:
        return math.ceil(self.rounds / self.protocol.rounds_per_game)

    def rounds_in(self, game: int) -> int:
        """The last game may be short."""
        whole = self.protocol.rounds_per_game
        return min(whole, self.rounds - game * whole)

    def identity(self) -> dict[str, object]:
        """Figures can be compared only if this is the same for both."""
        against = [f"{each.name} ({each.digest})" if each.digest else each.name for each in self.opponents]
        identity = {"protocol": self.version, "against": sorted(against), "rounds": self.rounds}
        return identity if self.game_type == DUEL else identity | {"game_type": self.game_type}


def find_opponents(store: Store, names: Iterable[str], directories: bool = False) -> tuple[Opponent, ...]:
    """In one order, however they were given: sparring bots, then snapshots and, if allowed, bot directories."""
    wanted, scripts = set(names), sparring_bots()
    if not 1 <= len(wanted) <= MAX_OPPONENTS:
        raise UserError(f"name from 1 to {MAX_OPPONENTS} opponents, not {len(wanted)}")
    ordered, taken = [*(name for name in scripts if name in wanted), *sorted(wanted - set(scripts))], set[str]()
    return tuple(_find(store, name, distinct(name, taken, max_chars=None), directories) for name in ordered)


def find_field(store: Store, names: Sequence[str], directories: bool = False) -> tuple[Opponent, ...]:
    """A melee's opponents. A name that is given twice is two tanks."""
    if not 2 <= len(names) <= MAX_FIELD:
        usual = f"an official one has {MELEE_SIZE - 1}"
        raise UserError(f"a melee takes from 2 to {MAX_FIELD} opponents, not {len(names)}; {usual}")
    taken = set[str]()
    return tuple(_find(store, name, distinct(name, taken, max_chars=None), directories) for name in sorted(names))


def _find(store: Store, name: str, label: str, directories: bool) -> Opponent:
    found = find_opponent(store, name, directories)
    if isinstance(found, Styled):
        return _snapshot_opponent(label, found.weights.snapshot, found.style)
    if isinstance(found, Weights):
        return _snapshot_opponent(label, found.snapshot, STYLES[0])
    return Opponent(label, script=found) if isinstance(found, str) else Opponent(label, directory=found)


@functools.cache
def standard_exam(version: int, game_type: GameType = DUEL) -> Exam:
    """Its snapshots are the shipped ones, whatever a store keeps under their names."""
    (names, rounds, _), opponents, taken = protocol_for(version, game_type), [], set[str]()
    for name in names:
        (base, _, style), label = name.partition("+"), distinct(name, taken, max_chars=None)
        if path := shipped().get(base):
            opponents.append(_snapshot_opponent(label, load_playable(path), style or STYLES[0]))
        else:
            opponents.append(Opponent(label, script=name))
    return Exam(tuple(opponents), rounds, version=version, game_type=game_type)


def choose_exam(store: Store, version: int, game_type: GameType, against: Sequence[str] | None) -> Exam:
    """A protocol, with any opponents that the user gives in place of its own."""
    if game_type != DUEL and version != DEFAULT_VERSION:
        raise UserError(f"protocol {version} is for duels, not {game_type}")
    exam = standard_exam(version, game_type)
    if against is None:
        return exam
    opponents = (find_field if game_type == MELEE else find_opponents)(store, against, directories=True)
    for each in opponents if game_type != DUEL else ():
        if each.directory:
            each.directory.check_size(game_type)
    return replace(exam, opponents=opponents)


def _snapshot_opponent(name: str, snapshot: Snapshot, style: str) -> Opponent:
    return Opponent(name, encode_snapshot(snapshot), snapshot.model.digest(), style=style)
