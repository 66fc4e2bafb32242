"""The turns that the page can jump to."""

import bisect
import operator

from tankppo.game import messages as m

_TURN = operator.itemgetter(0)


class Marks:
    """Each mark begins with the number of its turn in the history, and they are in that order."""

    def __init__(self) -> None:
        self._rounds: list[tuple[int, ...]] = []  # With the game and the round that begin there.
        self._hits: list[tuple[int, ...]] = []  # With the tank that a bullet hit.

    def add(self, turn: int, game: int, tick: m.TickEventForObserver) -> None:
        if not self._rounds or self._rounds[-1][1:] != (game, tick.round_number):
            self._rounds.append((turn, game, tick.round_number))
        victims = {event.victim_id for event in tick.events if event.type == "BulletHitBotEvent"}
        self._hits.extend((turn, victim) for victim in victims if victim is not None)

    def forget_before(self, turn: int) -> None:
        """The round that holds `turn` stays."""
        del self._rounds[: max(bisect.bisect_right(self._rounds, turn, key=_TURN) - 1, 0)]
        del self._hits[: bisect.bisect_left(self._hits, turn, key=_TURN)]

    def since(self, turn: int) -> dict[str, list[tuple[int, ...]]]:
        kinds = {"rounds": self._rounds, "hits": self._hits}
        return {kind: marks[bisect.bisect_left(marks, turn, key=_TURN) :] for kind, marks in kinds.items()}
