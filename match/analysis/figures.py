"""The figures that are kept for each round, and that add up over rounds."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from tankppo.game.messages import Results


@dataclass
class _Sums:
    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(sum, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass
class Score(_Sums):
    """A side's points, by the server's names. It rounds each by itself, so the sources may not add up exactly."""

    survival: int = 0
    last_survivor_bonus: int = 0
    bullet_damage: int = 0
    bullet_kill_bonus: int = 0
    ram_damage: int = 0
    ram_kill_bonus: int = 0
    total_score: int = 0
    first_places: int = 0

    @classmethod
    def of(cls, results: Results) -> Self:
        return cls(*(getattr(results, field.name) for field in dataclasses.fields(cls)))

    def __sub__(self, other: "Score") -> "Score":
        return Score(*(ours - theirs for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))


SOURCES = {
    "survival": "survival",
    "last_survivor_bonus": "last survivor",
    "bullet_damage": "bullet damage",
    "bullet_kill_bonus": "bullet kills",
    "ram_damage": "ram damage",
    "ram_kill_bonus": "ram kills",
}
"""What a reader is told for each field of a `Score`."""


@dataclass
class Counts(_Sums):
    """A bot's events."""

    rounds: int = 0
    shots: int = 0
    power: float = 0.0  # Of all its shots together.
    hits: int = 0  # A bullet that hits two tanks counts twice.
    random_hits: float = 0.0  # What a random gun could expect from the same shots.
    damage_dealt: float = 0.0  # All of it, though the server scores none beyond the victim's energy.
    hits_taken: int = 0
    bullets_met: int = 0  # Its bullets that met another.
    wall_hits: int = 0
    collisions: int = 0
    rams: int = 0  # The collisions in which it was driving at the other tank.
    deaths: int = 0

    @property
    def hit_rate(self) -> float | None:
        return self.hits / self.shots if self.shots else None

    @property
    def random_hit_rate(self) -> float | None:
        return self.random_hits / self.shots if self.shots else None

    @property
    def mean_power(self) -> float | None:
        return self.power / self.shots if self.shots else None


@dataclass
class Energy(_Sums):
    """A bot's account: the start and the refunds for its hits, less all the costs, are what is left."""

    start: float = 0.0
    refunds: float = 0.0
    shots: float = 0.0
    hits: float = 0.0
    walls: float = 0.0
    rams: float = 0.0
    inactivity: float = 0.0
    unexplained: float = 0.0  # In turns that the replay lacks.
    left: float = 0.0  # Below zero for a bot that died.


COSTS = {
    "shots": "firing",
    "hits": "being hit",
    "walls": "walls",
    "rams": "rams",
    "inactivity": "inactivity",
    "unexplained": "missing turns",
}
"""What a reader is told for each cost in an `Energy`."""
