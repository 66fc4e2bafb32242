"""Who is in a game, under names that tell them apart."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from tankppo.game import messages as m
from tankppo.match.scores import Side

_MAX_TANKS = 200
_MAX_NAME_CHARS = 200
_MAX_ACCENTS = 4  # On one letter.
_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")  # Those of the text's direction too.


@dataclass(frozen=True)
class _Tank:
    name: str
    side: Side
    side_name: str


class Roster:
    """A game's start lists its tanks. The GUI's replays and a game joined late have only the ticks to go by."""

    def __init__(self) -> None:
        self._tanks: dict[int, _Tank] = {}

    def __contains__(self, tank_id: int) -> bool:
        return tank_id in self._tanks

    def add(self, tank_id: int, name: str | None, profile: m.BotProfile | None) -> bool:
        """Returns whether there was room."""
        if len(self._tanks) >= _MAX_TANKS:
            return False
        name = legible(name) or legible(profile.name if profile else None) or f"bot {tank_id}"
        if profile and profile.team_id is not None:
            self._tanks[tank_id] = _Tank(name, (profile.team_id, True), legible(profile.team_name) or name)
        else:
            self._tanks[tank_id] = _Tank(name, (tank_id, False), name)
        self._tanks = dict(sorted(self._tanks.items()))
        return True

    def are_opponents(self, one: int, other: int) -> bool:
        return one in self and other in self and self._tanks[one].side != self._tanks[other].side

    def tank_names(self) -> dict[int, str]:
        return dict(zip(self._tanks, _numbered(tank.name for tank in self._tanks.values()), strict=True))

    def side_names(self) -> dict[Side, str]:
        names = {tank.side: tank.side_name for tank in self._tanks.values()}
        return dict(zip(names, _numbered(names.values()), strict=True))

    def members(self, side: Side) -> list[int]:
        return [tank_id for tank_id, tank in self._tanks.items() if tank.side == side]


def legible(name: str | None) -> str:
    """Without what would let it reverse, break or smear its line."""
    letters, accents = [], 0
    for letter in _CONTROLS.sub(" ", (name or "")[:_MAX_NAME_CHARS]).strip():
        accents = accents + 1 if unicodedata.category(letter).startswith("M") else 0
        if accents <= _MAX_ACCENTS:
            letters.append(letter)
    return "".join(letters)


def _numbered(names: Iterable[str]) -> Iterable[str]:
    """The second `Walls` becomes `Walls (2)`."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"
