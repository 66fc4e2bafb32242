"""The simulator's events as wire events, and who is told of each."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from tankppo.game import tick as kinds
from tankppo.game.messages import Bullet, TickEvent


class TurnEvents:
    """One turn's events. Each of `rows` is an `Event`'s fields, and `bullet_colours` is by bullet id."""

    def __init__(
        self,
        turn: int,
        rows: Iterable[tuple[Any, ...]],
        bullet_colours: Mapping[int, str | None],
        told_of_deaths: Collection[int],
    ) -> None:
        self.for_observers: list[TickEvent] = []
        self.for_bots: defaultdict[int, list[TickEvent]] = defaultdict(list)
        self._colours = bullet_colours
        self._turn, self._told_of_deaths = turn, told_of_deaths
        for row in rows:
            self._add(*row)

    def bullet(self, state: tuple[Any, ...]) -> Bullet:
        bullet = Bullet(*state)
        bullet.color = self._colours.get(bullet.bullet_id)
        return bullet

    def _add(self, kind: int, bot_id: int, other_id: int, *details: Any) -> None:
        energy, x, y, direction, speed, damage, rammed, bullet, other_bullet = details
        event = TickEvent(kinds.EVENT_TYPES[kind], self._turn)
        if kind == kinds.SCANNED_BOT:
            event.scanned_by_bot_id, event.scanned_bot_id = bot_id, other_id
            event.energy, event.x, event.y, event.direction, event.speed = energy, x, y, direction, speed
        elif kind == kinds.BOT_HIT_BOT:
            event.bot_id, event.victim_id, event.rammed = bot_id, other_id, rammed
            event.energy, event.x, event.y = energy, x, y
        elif kind in (kinds.BOT_HIT_WALL, kinds.BOT_DEATH):
            event.victim_id = bot_id
        elif kind != kinds.WON_ROUND:
            event.bullet = self.bullet(bullet)
            if kind == kinds.BULLET_HIT_BOT:
                event.victim_id, event.damage, event.energy = bot_id, damage, energy
                self.for_bots[event.bullet.owner_id].append(event)
            elif kind == kinds.BULLET_HIT_BULLET:
                event.hit_bullet = self.bullet(other_bullet)
                mirrored = TickEvent(event.type, self._turn, bullet=event.hit_bullet, hit_bullet=event.bullet)
                self.for_bots[event.hit_bullet.owner_id].append(mirrored)
        if kind != kinds.WON_ROUND:
            self.for_observers.append(event)
        for receiver in self._told_of_deaths if kind == kinds.BOT_DEATH else (bot_id,):
            self.for_bots[receiver].append(event)


def with_late_scans(rows: list[tuple[Any, ...]], energies: Mapping[int, float]) -> list[tuple[Any, ...]]:
    """`rows` as if radars had scanned at the end of the turn, when the bots had `energies`, by id."""
    scans = [row for row in rows if row[0] == kinds.SCANNED_BOT and min(energies[row[1]], energies[row[2]]) >= 0.0]
    others = [row for row in rows if row[0] != kinds.SCANNED_BOT]
    return others + [(*row[:3], energies[row[2]], *row[4:]) for row in scans]
