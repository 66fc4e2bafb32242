"""The games of some replays together, with every bot and side under one name throughout."""

import functools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from tankppo.errors import UserError
from tankppo.match.analysis.figures import Counts, Energy, Score
from tankppo.match.analysis.games import Game, read_games
from tankppo.match.analysis.roster import Profile
from tankppo.match.analysis.waves import NOBODY, Shots
from tankppo.match.names import distinct, visible
from tankppo.match.scores import Side

_MAX_NAME_CHARS = 200

T = TypeVar("T")


@dataclass(frozen=True)
class NamedRound:
    game: int  # From 1, over all the replays.
    number: int  # In its game.
    turns: int
    scores: dict[str, Score]  # By side. Empty if it did not end.
    counts: dict[str, Counts]  # By bot, as is the next.
    energy: dict[str, Energy]


@dataclass(frozen=True)
class Totals:
    """Over some rounds."""

    scores: dict[str, Score]  # The highest first.
    counts: dict[str, Counts]
    energy: dict[str, Energy]

    @classmethod
    def of(cls, rounds: Sequence[NamedRound]) -> "Totals":
        scores = {side: Score.total(parts) for side, parts in _grouped(each.scores for each in rounds).items()}
        return cls(
            dict(sorted(scores.items(), key=lambda item: -item[1].total_score)),
            {bot: Counts.total(parts) for bot, parts in _grouped(each.counts for each in rounds).items()},
            {bot: Energy.total(parts) for bot, parts in _grouped(each.energy for each in rounds).items()},
        )


@dataclass(frozen=True)
class Analysis:
    replays: list[Path]  # One for each game.
    side_of: dict[str, str]  # By bot. A shot's shooter and target are places in it.
    rounds: list[NamedRound]
    shots: Shots

    @functools.cached_property
    def totals(self) -> Totals:
        return Totals.of(self.rounds)

    @functools.cached_property
    def bots(self) -> list[str]:
        """Side by side, the highest score first."""
        ranks = {side: rank for rank, side in enumerate(self.totals.scores)}
        return sorted(self.totals.counts, key=lambda bot: (ranks.get(self.side_of[bot], len(ranks)), bot))

    @property
    def has_teams(self) -> bool:
        return any(bot != side for bot, side in self.side_of.items())

    @functools.cached_property
    def shares(self) -> dict[str, float | None]:
        """Each side's part of all the score in the rounds that it played. None if nobody scored."""
        wholes = Counter[str]()
        for each in self.rounds:
            wholes.update(dict.fromkeys(each.scores, sum(score.total_score for score in each.scores.values())))
        return {side: s.total_score / wholes[side] if wholes[side] else None for side, s in self.totals.scores.items()}

    def shots_by(self, bot: str) -> Shots:
        return self._shots_with("shooter", bot)

    def shots_at(self, bot: str) -> Shots:
        return self._shots_with("target", bot)

    def _shots_with(self, role: str, bot: str) -> Shots:
        shots: Shots = self.shots[self.shots[role] == list(self.side_of).index(bot)]
        return shots


class _Identity(NamedTuple):
    """What is the same about a bot or a team from game to game. Its id is not."""

    profile: Profile
    is_team: bool
    team: Hashable  # The `_Identity` of a bot's team, or None.
    namesake: int  # How many that are alike in all else have a lower id.


def analyse(paths: Iterable[Path]) -> Analysis:
    games = [game for path in paths for game in read_games(path)]
    casts = [_identify(game) for game in games]
    everyone = (each for bots, sides in casts for each in (*sides.values(), *bots.values()))
    names, side_of = _names(list(dict.fromkeys(everyone))), dict[str, str]()
    for game, (bots, sides) in zip(games, casts, strict=True):
        if not any(each.counts for each in game.rounds):
            raise UserError(f"{game.replay} has no bot in any of its turns. Is it a .battle.gz replay?")
        side_of |= {names[bots[bot]]: names[sides[game.side_of[bot]]] for bot in bots}
    places, rounds, shots = {name: place for place, name in enumerate(side_of)}, [], []
    for number, (game, (bots, sides)) in enumerate(zip(games, casts, strict=True), start=1):
        for each in game.rounds:
            scores = {names[sides[side]]: score for side, score in each.scores.items()}
            counts = {names[bots[bot]]: counts for bot, counts in each.counts.items()}
            energy = {names[bots[bot]]: energy for bot, energy in each.energy.items()}
            rounds.append(NamedRound(number, each.number, each.turns, scores, counts, energy))
        shots.append(_renumbered(game, {bot: places[names[identity]] for bot, identity in bots.items()}))
    return Analysis([game.replay for game in games], side_of, rounds, np.concatenate(shots))


def _identify(game: Game) -> tuple[dict[int, _Identity], dict[Side, _Identity]]:
    """Its bots and its sides. A bot on its own is its side."""
    seen = Counter[Hashable]()

    def identity(profile: Profile, is_team: bool, team: Hashable) -> _Identity:
        seen[profile, is_team, team] += 1
        return _Identity(profile, is_team, team, seen[profile, is_team, team] - 1)

    others = sorted((side for side in game.sides if side[1] or side[0] not in game.bots), key=lambda side: side[0] or 0)
    teams = {side: identity(game.sides[side], True, None) for side in others}
    bots = {bot: identity(profile, False, teams.get(game.side_of[bot])) for bot, profile in game.bots.items()}
    return bots, teams | {(bot, False): each for bot, each in bots.items()}


def _names(identities: Sequence[_Identity]) -> dict[_Identity, str]:
    """A name gets its version if it has several, and a number if that is not enough."""
    versions, names, taken = defaultdict(set), {}, set[str]()
    for each in identities:
        versions[each.profile.name, each.is_team].add(each.profile.version)
    bot_names = {each.profile.name for each in identities if not each.is_team}
    for each in identities:
        name, version = each.profile
        wish = f"{name} {version}" if len(versions[name, each.is_team]) > 1 else name
        wish += " (team)" if each.is_team and name in bot_names else ""
        names[each] = distinct(visible(wish)[:_MAX_NAME_CHARS], taken, max_chars=None)
    return names


def _renumbered(game: Game, places: Mapping[int, int]) -> Shots:
    shots = np.concatenate([each.shots for each in game.rounds])
    for role in ("shooter", "target"):
        shots[role] = [places.get(bot, NOBODY) for bot in shots[role].tolist()]
    return shots


def _grouped(tables: Iterable[Mapping[str, T]]) -> dict[str, list[T]]:
    groups = defaultdict(list)
    for table in tables:
        for name, value in table.items():
            groups[name].append(value)
    return groups
