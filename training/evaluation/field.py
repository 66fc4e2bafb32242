"""A melee's tallies. Its opponents share one arena, and count as one: the field."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from tankppo.training.evaluation.statistics import Values

FIELD = "field"
_RANKS = 4  # The column after a `Tally`'s. Each opponent's score follows it.


def field_tally(scores: ArrayLike) -> Values:
    """Of one round, from [..., tanks] of scores with ours first. A tie counts against us."""
    ours, theirs = np.split(np.asarray(scores, np.float64), [1], axis=-1)
    rank = 1 + (theirs >= ours).sum(axis=-1, keepdims=True)
    return np.concatenate([np.ones_like(ours), rank == 1, ours, theirs.sum(axis=-1, keepdims=True), rank, theirs], -1)


def mean_rank(tallies: Values) -> float:
    return float(tallies[:, _RANKS].sum() / tallies[:, 0].sum())


def scores_by_tank(tallies: Values) -> Values:
    """[games, tanks], with ours first."""
    return np.concatenate([tallies[:, 2:3], tallies[:, _RANKS + 1 :]], axis=1)


def field_shares(tallies: Values, names: Sequence[str]) -> dict[str, float]:
    scores = scores_by_tank(tallies).sum(axis=0)
    return dict(zip(names, (scores[1:] / (scores.sum() or 1.0)).tolist(), strict=True))
