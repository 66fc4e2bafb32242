"""Which games a tournament has. The order in which entrants were named makes no difference."""

import itertools
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import msgspec

from tankppo.errors import UserError
from tankppo.game.game_types import MELEE_SIZE
from tankppo.training.tournament.entries import Entry
from tankppo.training.tournament.rules import MAX_GAMES, Rules

Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class Game(NamedTuple):
    """All that decides whether an earlier result still stands."""

    names: tuple[str, ...]
    fingerprints: tuple[str, ...]
    number: int  # Among the games of these entrants.
    rounds: int


class Result(msgspec.Struct, frozen=True):
    """Of one game. Each list has an item for each of its names."""

    scores: list[Annotated[float, msgspec.Meta(ge=0.0)]]
    restarts: list[Count]
    idle_rounds: list[Count]
    seconds: Annotated[float, msgspec.Meta(ge=0.0, le=1e9)]


def schedule(entries: Sequence[Entry], rules: Rules) -> list[Game]:
    """Pair after pair, or in a melee group after group."""
    ordered, lengths = sorted(entries, key=lambda entry: entry.name), rules.game_lengths()
    groups = melee_groups(len(ordered)) if rules.game_type == "melee" else _pairs(len(ordered))
    if (count := len(groups) * len(lengths)) > MAX_GAMES:
        raise UserError(f"that is {count:,} games, and the limit is {MAX_GAMES:,}; give fewer entrants or --rounds")
    return [
        Game(tuple(ordered[i].name for i in group), tuple(ordered[i].fingerprint for i in group), number, rounds)
        for group in groups
        for number, rounds in enumerate(lengths)
    ]


def _pairs(count: int) -> list[tuple[int, ...]]:
    """Neighbours first, so that everyone has soon played: failures show early, and so does each one's speed."""
    return sorted(itertools.combinations(range(count), 2), key=lambda pair: (pair[1] - pair[0], pair[0] % 2))


def melee_groups(count: int) -> list[tuple[int, ...]]:
    """Full arenas, until every pair has shared one. Each place goes to whoever brings the most new pairs."""
    unmet, groups = [set(range(count)) - {one} for one in range(count)], []
    while any(unmet):
        group: set[int] = set()
        while len(group) < min(count, MELEE_SIZE):
            outside = (one for one in range(count) if one not in group)
            group.add(max(outside, key=lambda one: (len(unmet[one] & group), len(unmet[one]))))
        for one in group:
            unmet[one] -= group
        groups.append(tuple(sorted(group)))
    return groups
