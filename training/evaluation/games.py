"""An exam: its opponents, its rounds and its starts."""

import difflib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tankppo.bot.config import SPARRING_BOTS
from tankppo.bot.plugins.marks import PLAYING
from tankppo.bot.plugins.registry import guests, require
from tankppo.errors import UserError
from tankppo.io.files import user_path
from tankppo.match.botdir.directory import BotDirectory, read_bot_directory
from tankppo.match.botdir.files import may_be_a_bot
from tankppo.match.names import distinct
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import Store
from tankppo.store.snapshot_file import decode_snapshot, encode_snapshot
from tankppo.training.evaluation import protocol

Tallies = NDArray[np.float64]
"""A row for each game: rounds, rounds won, our score, the opponent's score."""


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
    wanted, scripts = set(names), (*SPARRING_BOTS, *sorted(guests()))
    if not 1 <= len(wanted) <= protocol.MAX_OPPONENTS:
        raise UserError(f"name from 1 to {protocol.MAX_OPPONENTS} opponents, not {len(wanted)}")
    bots = [Opponent(name) for name in scripts if name in wanted]
    bots += [_stored_opponent(store, name, scripts, directories) for name in sorted(wanted - set(scripts))]
    taken: set[str] = set()
    return tuple(replace(bot, name=distinct(bot.name, taken, max_chars=None)) for bot in bots)


def _stored_opponent(store: Store, name: str, scripts: Sequence[str], directories: bool) -> Opponent:
    path = user_path(name)
    if name and name not in store.catalogue() and may_be_a_bot(path):
        if not directories:
            kind = "a directory" if path.is_dir() else "not a snapshot"
            raise UserError(f"{name} is {kind}, and only `battle`, `train` and `eval` can play a bot directory")
        return Opponent(name, directory=read_bot_directory(path))
    try:
        snapshot = store.load(name).snapshot
    except UserError as error:
        if nearest := difflib.get_close_matches(name[:80], scripts, n=1):
            raise UserError(f"there is no opponent {name!r}; did you mean {nearest[0]!r}?") from error
        raise UserError(f"{error}. The sparring bots are {', '.join(scripts)}") from error
    require(snapshot, PLAYING, name)
    return Opponent(name, encode_snapshot(snapshot), snapshot.model.digest())


def rounds_in(game: int, exam_rounds: int) -> int:
    """An exam's last game may be short."""
    return min(protocol.ROUNDS_PER_GAME, exam_rounds - game * protocol.ROUNDS_PER_GAME)
