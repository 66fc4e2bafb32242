"""From games to shares, APS and ratings. The rounds of one game are not independent, so intervals come from games."""

import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from tankppo.training.evaluation.statistics import TAIL, Interval, Values
from tankppo.training.tournament.entries import Entry
from tankppo.training.tournament.rules import Rules
from tankppo.training.tournament.schedule import Game, Result

_MEAN_RATING = 1500.0
_POINTS_PER_TENFOLD = 400.0
_DRAWN_PART = 0.01  # Of every pair's score is shared evenly, or one who never scored would have no finite rating.
_MAX_RATING_STEPS = 100_000

Errors = dict[tuple[str, ...], Values]
"""What each game adds to the error of an estimate, by who played it."""


@dataclass(frozen=True)
class Row:
    name: str
    source: str
    aps: float | None = None  # None, as are the next three, for one that has failed or has met nobody.
    aps_interval: Interval | None = None
    rating: float | None = None
    rank: int | None = None
    rounds: int = 0
    restarts: int = 0
    idle_rounds: int = 0
    failed: bool = False
    error: str | None = None


@dataclass(frozen=True)
class Pair:
    a: str  # The one that was named first.
    b: str
    rounds: int
    share: float
    share_interval: Interval


@dataclass(frozen=True)
class Standings:
    """What `tournament --json` prints."""

    name: str | None
    game_type: str
    rounds: int
    rounds_per_game: int
    entrants: list[Row]  # The best first, and those that have failed last.
    pairs: list[Pair]

    @property
    def ranked(self) -> list[Row]:
        return [row for row in self.entrants if row.rank]

    @functools.cached_property
    def matrix(self) -> dict[tuple[str, str], Pair]:
        """Each pair from both sides."""
        mirrored = [
            Pair(p.b, p.a, p.rounds, 1.0 - p.share, (1.0 - p.share_interval[1], 1.0 - p.share_interval[0]))
            for p in self.pairs
        ]
        return {(pair.a, pair.b): pair for pair in [*self.pairs, *mirrored]}


def standings_of(
    name: str | None,
    entries: Sequence[Entry],
    rules: Rules,
    results: Mapping[Game, Result],
    failures: Mapping[str, str],
) -> Standings:
    """`results` are those of a whole schedule among the entries that have not failed."""
    games: dict[str, dict[Game, Result]] = {entry.name: {} for entry in entries}
    for game, result in results.items():
        for each in game.names:
            games[each][game] = result
    names = [each for each in games if games[each]]
    shares, errors, pairs = np.full((len(names), len(names)), 0.5), {each: Errors() for each in names}, []
    for (i, a), (j, b) in itertools.combinations(enumerate(names), 2):
        shared = {game: result for game, result in games[a].items() if b in game.names}
        share, error = _share(a, b, shared)
        shares[i, j], shares[j, i] = share, 1.0 - share
        pairs.append(Pair(a, b, sum(game.rounds for game in shared), share, _interval(share, error.values())))
        for (each, sign), (group, parts) in itertools.product(((a, 1.0), (b, -1.0)), error.items()):
            errors[each][group] = errors[each].get(group, 0.0) + sign * parts / (len(names) - 1)
    means = ((shares.sum(axis=1) - 0.5) / (len(names) - 1)).tolist()
    sources = {entry.name: entry.source for entry in entries}
    rows = [
        Row(
            each,
            sources[each],
            aps,
            _interval(aps, errors[each].values()),
            rating,
            1 + sum(other > aps for other in means),
            *_counts(each, games[each]),
        )
        for each, aps, rating in zip(names, means, ratings(shares), strict=True)
    ]
    rows.sort(key=lambda row: row.rank or 0)
    for each in sorted((each for each in games if not games[each]), key=failures.__contains__):
        rows.append(Row(each, sources[each], failed=each in failures, error=failures.get(each)))
    return Standings(name, rules.game_type, rules.rounds, min(rules.rounds_per_game, rules.rounds), rows, pairs)


def _counts(name: str, results: Mapping[Game, Result]) -> tuple[int, int, int]:
    """Its rounds, restarts and idle rounds."""
    places = [(result, game.names.index(name)) for game, result in results.items()]
    restarts, idle = sum(r.restarts[place] for r, place in places), sum(r.idle_rounds[place] for r, place in places)
    return sum(game.rounds for game in results), restarts, idle


def _share(a: str, b: str, results: Mapping[Game, Result]) -> tuple[float, Errors]:
    """A ratio of sums, whose error is to first order the sum over games of (a's score - share * both's) / total."""
    tables: dict[tuple[str, ...], list[list[float]]] = {}
    for game, result in results.items():
        tables.setdefault(game.names, []).append([result.scores[game.names.index(each)] for each in (a, b)])
    ours, theirs = np.concatenate(list(tables.values())).sum(axis=0).tolist()
    share = ours / total if (total := ours + theirs) else 0.5
    return share, {group: np.dot(table, [1.0 - share, -share]) / (total or 1.0) for group, table in tables.items()}


def _interval(estimate: float, errors: Iterable[Values]) -> Interval:
    """Student's t over independent groups of games, with Welch and Satterthwaite's degrees of freedom."""
    groups = list(errors)
    if min(map(len, groups)) < 2:
        return 0.0, 1.0
    variances = np.array([len(parts) * parts.var(ddof=1) for parts in groups])
    if not (variance := variances.sum()):
        return estimate, estimate
    freedom = 1.0 / ((variances / variance) ** 2 / [len(parts) - 1 for parts in groups]).sum()
    reach = float(stdtrit(freedom, 1.0 - TAIL) * np.sqrt(variance))
    return max(0.0, estimate - reach), min(1.0, estimate + reach)


def ratings(shares: Values) -> list[float]:
    """Bradley-Terry strengths s, for which s_a / (s_a + s_b) best fits shares[a, b], by Zermelo's iteration."""
    if not len(shares):
        return []
    gains = ((1.0 - _DRAWN_PART) * shares + _DRAWN_PART / 2.0).sum(axis=1)
    strengths = np.ones(len(shares))
    for _ in range(_MAX_RATING_STEPS):
        before, strengths = strengths, gains / (1.0 / np.add.outer(strengths, strengths)).sum(axis=1)
        if np.allclose(strengths, before, rtol=1e-9, atol=0.0):
            break
    points = _POINTS_PER_TENFOLD * np.log10(strengths)
    return [round(float(each), 1) for each in points - points.mean() + _MEAN_RATING]
