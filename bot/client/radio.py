"""Reports to and from teammates, as the text of team messages. It needs only the standard library."""

import json
from collections.abc import Iterable
from typing import Any

from tankppo.bot.perception.crowd.crowd import INBOX, REPORT_EVENTS
from tankppo.game.rules import possible_speed

MESSAGE_TYPE = "java.lang.String"
"""The official Java API fails on a class that its bot lacks, and every Java bot has this one."""

_MARK = "tankppo 1 "
_MAX_CHARS = 4096  # Servers before 1.4.0 drop a longer message,
_MAX_MESSAGES = 5  # and any after this many.
_GREETING_TURNS, _GREETINGS = 2, 6
_LARGEST = 1e6
_IDS = ("kind", "bot_id", "other_id")
_NUMBERS = ("energy", "x", "y", "direction", "speed", "damage")
_BULLET_NUMBERS = ("power", "x", "y", "direction")
_ROW = len(_IDS) + len(_NUMBERS) + 1 + len(_BULLET_NUMBERS)


class Radio:
    """For one game. A teammate may be a stranger's bot, so one that never answers is sent only a few reports."""

    def __init__(self, teammates: Iterable[int], crowd: Any) -> None:
        self._teammates, self._crowd = sorted(teammates), crowd
        self._heard: set[int] = set()
        self._greetings_left = _GREETINGS

    def messages(self, turn: int) -> list[tuple[int, str]]:
        """The latest report, for each teammate that should get it: (its id, the text)."""
        greets = turn <= _GREETING_TURNS and self._greetings_left > 0
        self._greetings_left -= greets
        receivers = [mate for mate in self._teammates if greets or mate in self._heard][:_MAX_MESSAGES]
        if not receivers:
            return []
        report = self._crowd.report
        rows = [_row(report.events[index]) for index in range(report.event_count)]
        text = _MARK + json.dumps([int(report.turn), int(report.target_id), *rows], separators=(",", ":"))
        return [(mate, text) for mate in receivers]

    def hear(self, sender: Any, text: Any) -> None:
        """Anything but a teammate's report of itself is passed over."""
        is_report = isinstance(text, str) and len(text) <= _MAX_CHARS and text.startswith(_MARK)
        if sender not in self._teammates or not is_report:
            return
        try:
            turn, target_id, *rows = json.loads(text.removeprefix(_MARK))
            numbers = [turn, target_id, *(number for row in rows for number in row)]
            is_whole = 1 <= len(rows) <= REPORT_EVENTS and all(len(row) == _ROW for row in rows)
            if not (is_whole and all(abs(number) < _LARGEST for number in numbers) and rows[0][2] == sender):
                return
        except (ValueError, TypeError, RecursionError):
            return
        self._heard.add(sender)
        if self._crowd.inbox_count < INBOX:
            report = self._crowd.inbox[self._crowd.inbox_count]
            report.turn, report.target_id, report.event_count = int(turn), int(target_id), len(rows)
            for index, row in enumerate(rows):
                _fill(report.events[index], row)
            self._crowd.inbox_count += 1


def _row(event: Any) -> list[float]:
    ids, numbers = [int(getattr(event, name)) for name in _IDS], [float(getattr(event, name)) for name in _NUMBERS]
    return [
        *ids,
        *numbers,
        int(event.bullet.owner_id),
        *(float(getattr(event.bullet, name)) for name in _BULLET_NUMBERS),
    ]


def _fill(event: Any, row: list[float]) -> None:
    values = iter(row)
    for name in _IDS:
        setattr(event, name, int(next(values)))
    for name in _NUMBERS:
        setattr(event, name, float(next(values)))
    event.speed = possible_speed(event.speed)
    event.bullet.owner_id = int(next(values))
    for name in _BULLET_NUMBERS:
        setattr(event.bullet, name, float(next(values)))
