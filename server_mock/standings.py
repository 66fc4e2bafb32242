"""A game's running totals, rounded and ranked as the official server reports them."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tankppo.compiled.records import Table, as_array
from tankppo.game.messages import Participant, Results
from tankppo.server_mock.sim.world import Tank

# A row is a `Score`, in its order, then first, second and third places.
_BULLET_KILL_BONUS = 3
_TOTAL = 6
_COLUMNS = 10


class Standings:
    def __init__(self, participants: Sequence[Participant]) -> None:
        self._participants = participants
        self._rows = np.zeros((len(participants), _COLUMNS))
        self._first_round_order: list[int] = []

    def add_round(self, tanks: Table[Tank]) -> None:
        self._rows[:, : _TOTAL + 1] += as_array(tanks)["score"].tolist()
        for row, tank in zip(self._rows, tanks, strict=True):
            if 1 <= tank.rank <= 3:
                row[_TOTAL + tank.rank] += 1
        if not self._first_round_order:
            self._first_round_order = sorted(range(len(tanks)), key=lambda index: -self._rows[index, _TOTAL])

    def for_bot(self, index: int) -> Results:
        """The official server ranks a bot by its first round, and never again."""
        return _results(self._first_round_order.index(index) + 1, self._rows[index])

    def for_observers(self) -> list[Results]:
        """One row per bot or team, best first."""
        sides: dict[tuple[int, str, bool], NDArray[np.float64]] = {}
        versions = {}
        for participant, row in zip(self._participants, self._rows, strict=True):
            if participant.team_id is None:
                side, version = (participant.id, participant.name, False), participant.version
            else:
                side = participant.team_id, participant.team_name or participant.name, True
                version = participant.team_version or participant.version
            sides[side], versions[side] = sides.get(side, 0.0) + row, version
        totals = [row[_TOTAL] for row in sides.values()]
        table = []
        for side, row in sorted(sides.items(), key=lambda item: (-item[1][_TOTAL], item[0][0])):
            results = _results(1 + sum(bool(total > row[_TOTAL]) for total in totals) if any(totals) else 0, row)
            (results.id, results.name, results.is_team), results.version = side, versions[side]
            table.append(results)
        return table


def _results(rank: int, row: NDArray[np.float64]) -> Results:
    rounded = [
        int(value) if column == _BULLET_KILL_BONUS else math.floor(value + 0.5) for column, value in enumerate(row)
    ]
    return Results(rank, *rounded)  # type: ignore[arg-type]
