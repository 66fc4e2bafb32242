"""Who played a game, and on which side. The GUI's replays do not list the participants, so that is worked out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tankppo.game import messages as m
from tankppo.match.analysis.figures import Score
from tankppo.match.scores import Side


class Profile(NamedTuple):
    name: str
    version: str


class Roster:
    def __init__(self, participants: Sequence[m.Participant] = ()) -> None:
        self.bots: dict[int, Profile] = {}
        self.sides: dict[Side, Profile] = {}
        self.teams: dict[int, int] = {}  # For each bot, one of its side, which stands for them all.
        self._stated: dict[int, Side] = {}
        self._mates: dict[int, int] = {}  # How many each had in the last tick.
        firsts: dict[Side, int] = {}
        for each in participants:
            side = self._stated[each.id] = (each.id, False) if each.team_id is None else (each.team_id, True)
            self.bots[each.id], self.teams[each.id] = Profile(each.name, each.version), firsts.setdefault(side, each.id)
            if each.team_id is not None:
                self.sides[side] = Profile(each.team_name or each.name, each.team_version or each.version)

    def meet(self, bot: int, state: m.BotState | None = None) -> None:
        if bot not in self.teams:
            self.teams[bot] = bot
        if state and state.name is not None:
            self.bots.setdefault(bot, Profile(state.name, state.version or ""))

    def watch(self, states: Mapping[int, m.BotState]) -> None:
        """A bot's count of enemies leaves out its team. So when bots die, it shows whether they were its mates."""
        if self._stated:
            return
        living = {bot: state.enemy_count for bot, state in states.items() if state.energy >= 0.0}
        mates = {bot: len(living) - 1 - enemies for bot, enemies in living.items()}
        if mates != self._mates:
            dead = states.keys() - living.keys()
            for bot in (bot for bot in states if bot not in self._mates):
                self.meet(bot, states[bot])
            for bot, count in mates.items():
                if dead and self._mates.get(bot) == count + len(dead):
                    self._join({bot, *dead})
                if count == len(living) - 1 > 0:
                    self._join(set(living))
            self._mates = mates

    def _join(self, bots: set[int]) -> None:
        merged = {self.teams[bot] for bot in bots}
        self.teams = {bot: min(merged) if team in merged else team for bot, team in self.teams.items()}

    def take_results(self, results: Sequence[m.Results]) -> dict[Side, Score]:
        """Servers before 0.36 do not say which rows are teams'."""
        scores = {}
        for row in results:
            side = row.id, (row.id, True) in self.sides if row.is_team is None else row.is_team
            scores[side], profile = Score.of(row), Profile(row.name or f"side {row.id}", row.version or "")
            self.sides.setdefault(side, profile)
            if row.id is not None and not side[1]:
                self.meet(row.id)
                self.bots.setdefault(row.id, profile)
        return scores

    def side_of_each(self, totals: Mapping[Side, Score], damage: Mapping[int, float]) -> dict[int, Side]:
        """Nothing ties a team's row to its bots if the replay does not, so they are paired by the `damage` done."""
        sides = {bot: self._stated.get(bot, (bot, False)) for bot in self.teams}
        members, by_team = (
            [bot for bot in sides if bot not in self._stated and sides[bot] not in totals],
            Counter[int](),
        )
        for bot in members:
            by_team[self.teams[bot]] += round(damage.get(bot, 0.0))
        rows = sorted((side for side in totals if side[1]), key=lambda side: -_damage_scored(totals[side]))
        if len(rows) == len(by_team):
            paired = {team: row for (team, _), row in zip(by_team.most_common(), rows, strict=True)}
            sides |= {bot: paired[self.teams[bot]] for bot in members}
        return sides


def _damage_scored(score: Score) -> int:
    return score.bullet_damage + score.ram_damage
