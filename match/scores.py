"""Adding up rounds, wins and scores. A side is one row of a server's running totals: a bot or a team."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

from tankppo.game.messages import Participant, Results

Side = tuple[int | None, bool]
"""An id, and whether it is a team's."""


@dataclass(frozen=True)
class Tally:
    """Finished rounds, from one player's point of view. A run's metrics store these fields by name."""

    rounds: int = 0
    wins: int = 0
    score: float = 0.0
    opponent_score: float = 0.0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(operator.add, vars(self).values(), vars(other).values()))

    def __sub__(self, other: "Tally") -> "Tally":
        return Tally(*map(operator.sub, vars(self).values(), vars(other).values()))

    @property
    def share(self) -> float | None:
        """None if nobody has scored."""
        return self.score / total if (total := self.score + self.opponent_score) else None


def sides_by_session(participants: Sequence[Participant]) -> dict[str, Side]:
    return {p.session_id or "": (p.id, False) if p.team_id is None else (p.team_id, True) for p in participants}


def rows_by_side(results: Sequence[Results]) -> dict[Side, Results]:
    """Servers before 0.36 do not say which rows are teams'."""
    return {(row.id, is_team): row for row in results for is_team in (False, True) if row.is_team in (None, is_team)}


class Scores:
    """Of one game. An entrant has several sides if it is a team whose members do not say so."""

    def __init__(self, sessions_by_entrant: Sequence[Sequence[str]], participants: Sequence[Participant]) -> None:
        sides = sides_by_session(participants)
        self._sides = [{sides[s] for s in sessions if s in sides} for sessions in sessions_by_entrant]
        self._totals: dict[Side, Tally] = {}

    def gains(self, results: Sequence[Results]) -> list[Tally]:
        """Each entrant's wins and score since the last call."""
        gained = {}
        for side, row in rows_by_side(results).items():
            before = self._totals.get(side, Tally())
            self._totals[side] = Tally(wins=row.first_places, score=row.total_score)
            gained[side] = Tally(wins=row.first_places - before.wins, score=row.total_score - before.score)
        return [sum((gained.get(side, Tally()) for side in sides), Tally()) for sides in self._sides]
