"""From a server's running totals to what each entrant has gained. A side is one row of those: a bot or a team."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

from tankppo.game.messages import Participant, Results

Side = tuple[int | None, bool]
"""An id, and whether it is a team's."""


@dataclass(frozen=True)
class Gain:
    score: int = 0
    rounds_won: int = 0

    def __add__(self, other: "Gain") -> "Gain":
        return Gain(self.score + other.score, self.rounds_won + other.rounds_won)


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
        self._totals: dict[Side, Gain] = {}

    def gains(self, results: Sequence[Results]) -> list[Gain]:
        """Each entrant's, since the last call."""
        gained = {}
        for side, row in rows_by_side(results).items():
            before, self._totals[side] = self._totals.get(side, Gain()), Gain(row.total_score, row.first_places)
            gained[side] = Gain(row.total_score - before.score, row.first_places - before.rounds_won)
        return [sum((gained.get(side, Gain()) for side in sides), Gain()) for sides in self._sides]


@dataclass
class Tally:
    """Finished rounds, from one player's point of view. A run's metrics store these fields by name."""

    rounds: int = 0
    wins: int = 0
    score: float = 0.0
    opponent_score: float = 0.0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(operator.add, vars(self).values(), vars(other).values()))

    @property
    def share(self) -> float | None:
        """None if nobody has scored."""
        return self.score / total if (total := self.score + self.opponent_score) else None
