"""Between a bot's wire messages and its compiled records."""

from typing import Any

from msgspec.structs import astuple

from tankppo.bot.policy.seat import Scratch
from tankppo.compiled.records import Table, as_array
from tankppo.game import tick as kinds
from tankppo.game.messages import BotIntent, Bullet, TickEvent, TickEventForBot
from tankppo.game.rules import possible_speed
from tankppo.game.tick import MAX_TICK_EVENTS, Intent, TankState

_KINDS = {name: kind for kind, name in enumerate(kinds.EVENT_TYPES) if kind != kinds.BOT_DEATH}
_STATE_FIELDS = len(TankState.dtype.names or ())
_INTENT_FIELDS = Intent.dtype.names or ()
_NO_BULLET = (0, 0, 0.0, 0.0, 0.0, 0.0)


class Translator:
    def __init__(self, scratches: Table[Scratch]) -> None:
        tick = as_array(scratches)["tick"]
        self._turn, self._state, self._count = tick["turn"], tick["state"], tick["event_count"]
        self._events, self._intent = tick["events"][0], as_array(scratches)["intent"]
        self._speed = self._state["speed"]

    def write_tick(self, tick: TickEventForBot) -> None:
        """Events arrive in any order, and are put in the simulator's."""
        known = [event for event in tick.events if event.type in _KINDS]
        rows = sorted(map(_row, known), key=lambda row: (row[0], row[-2][0], row[2]))
        rows = rows[-MAX_TICK_EVENTS:]  # In a vast melee, scans are dropped before hits.
        self._turn[0], self._count[0] = tick.turn_number, len(rows)
        self._state[0] = astuple(tick.bot_state)[:_STATE_FIELDS]
        self._speed[0] = possible_speed(tick.bot_state.speed)
        for index, row in enumerate(rows):
            self._events[index] = row

    def read_intent(self) -> BotIntent:
        return BotIntent(**dict(zip(_INTENT_FIELDS, self._intent.item(0), strict=True)))


def _row(event: TickEvent) -> tuple[Any, ...]:
    """The fields of an `Event`, in order."""
    kind = _KINDS[event.type]
    if kind == kinds.SCANNED_BOT:
        ids = event.scanned_by_bot_id, event.scanned_bot_id
    else:
        ids = (event.bot_id, event.victim_id) if kind == kinds.BOT_HIT_BOT else (event.victim_id, 0)
    speed = possible_speed(event.speed or 0.0)
    numbers = *ids, event.energy, event.x, event.y, event.direction, speed, event.damage, event.rammed
    return kind, *[number or 0 for number in numbers], _bullet(event.bullet), _bullet(event.hit_bullet)


def _bullet(bullet: Bullet | None) -> tuple[Any, ...]:
    return astuple(bullet)[: len(_NO_BULLET)] if bullet else _NO_BULLET
