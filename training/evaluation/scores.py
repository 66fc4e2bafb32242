"""From games to win rates and shares. The rounds of one game are not independent, so whole games are resampled."""

from collections.abc import Callable

import msgspec
import numpy as np

from tankppo.training.evaluation.protocol import MIN_GAMES
from tankppo.training.evaluation.statistics import (
    TAIL,
    Interval,
    Values,
    percentile_interval,
    resampled_sums,
    verdict,
)

ExamTallies = dict[str, Values]
"""By opponent, a row for each game. Game i has the same starts against every opponent."""


class Figures(msgspec.Struct, frozen=True):
    rounds: int
    win_rate: float
    win_rate_interval: Interval
    share: float
    share_interval: Interval


class Score(Figures, frozen=True):
    """The mean over opponents, and the figures against each."""

    opponents: dict[str, Figures]

    def worst(self) -> str:
        """The opponent against which the share is least."""
        return min(self.opponents, key=lambda name: self.opponents[name].share)


class Lead(msgspec.Struct, frozen=True):
    """One snapshot's mean share less another's, in the same games."""

    difference: float
    interval: Interval
    verdict: str  # better, worse or undecided


def score_of(by_opponent: ExamTallies) -> Score:
    each = {name: _figures({name: tallies}) for name, tallies in by_opponent.items()}
    return Score(**msgspec.structs.asdict(_figures(by_opponent)), opponents=each)


def lead_of(by_opponent: ExamTallies, other: ExamTallies) -> Lead:
    (share, resampled), (other_share, other_resampled) = (
        _estimate(by_opponent, share_of_sums),
        _estimate(other, share_of_sums),
    )
    interval = percentile_interval(resampled - other_resampled) if _games(by_opponent) >= MIN_GAMES else (-1.0, 1.0)
    return Lead(share - other_share, interval, verdict(interval))


def _figures(by_opponent: ExamTallies) -> Figures:
    (win_rate, win_rates), (share, shares) = _estimate(by_opponent, _win_rate), _estimate(by_opponent, share_of_sums)
    rounds, games = int(sum(tallies[:, 0].sum() for tallies in by_opponent.values())), _games(by_opponent)
    if games < MIN_GAMES:
        return Figures(rounds, win_rate, (0.0, 1.0), share, (0.0, 1.0))
    # A clean sweep resamples to itself, so it gets the exact binomial bound for that many games.
    bound = TAIL ** (1.0 / games)
    sweeps = {0.0: (0.0, 1.0 - bound), 1.0: (bound, 1.0)}
    wins = sweeps.get(win_rate) or percentile_interval(win_rates)
    return Figures(rounds, win_rate, wins, share, percentile_interval(shares))


def _estimate(by_opponent: ExamTallies, statistic: Callable[[Values], Values]) -> tuple[float, Values]:
    """The mean over opponents of a statistic of summed tallies, and the same for each resample."""
    tables = [by_opponent[name] for name in sorted(by_opponent)]
    whole = np.mean([statistic(table.sum(axis=0)) for table in tables])
    return float(whole), np.mean([statistic(resampled_sums(table)) for table in tables], axis=0)


def _games(by_opponent: ExamTallies) -> int:
    return len(next(iter(by_opponent.values())))


def _win_rate(sums: Values) -> Values:
    return sums[..., 1] / sums[..., 0]


def share_of_sums(sums: Values) -> Values:
    """A half if nobody scored."""
    ours, total = sums[..., 2], sums[..., 2] + sums[..., 3]
    share: Values = np.divide(ours, total, out=np.full_like(total, 0.5), where=total > 0.0)
    return share
