"""The league's members, and a rating of every opponent by which the next one is drawn."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from tankppo.compiled.records import Floats

BY_RATING, AMONG_PAST = range(2)
"""The rows of `League.odds`."""

_MEMORY_ROUNDS = 200.0
_LEAST_INTEREST, _LEAST_THREAT = 0.02, 0.15  # No opponent is ever forgotten.
_PAST_WEIGHT = 2.0  # All the members together count as this many sparring bots,
_MEMBER_WEIGHT = 0.5  # or each as this many, if the hardest are favoured.


class League:
    """Everything is by player. A rating is that opponent's recent share of the score.

    The players after those that have a weight in `listed` are slots for members, which are past snapshots and
    exploiters, with their weights in `policies`. There are more than `size`, so that one who leaves can finish its
    games.
    """

    def __init__(self, listed: Floats, policies: Floats, size: int, favours_hardest: bool = False) -> None:
        self.ratings = np.full(len(policies), 0.5)
        self.labels: dict[int, str] = {}  # By slot.
        self._listed, self._policies, self._favours_hardest = listed, policies, favours_hardest
        policies[len(listed) :] = 0.0  # So that unused slots pack down to nothing.
        self._members = np.full(size, -1)  # Slots, the oldest first, after a -1 for each vacancy.

    @property
    def past(self) -> list[int]:
        return [slot for slot in self._members.tolist() if slot >= 0]

    def memory(self) -> list[Any]:
        """The arrays that games under way refer to."""
        return [self._members, self._policies[len(self._listed) :]]

    def odds(self) -> Floats:
        """Of being drawn: the more often the worse it beats the learner, or else the more even the match."""
        odds = np.zeros((2, len(self.ratings)))
        odds[BY_RATING, : len(self._listed)] = self._listed
        if self._favours_hardest:
            odds[:, self.past] = _MEMBER_WEIGHT
            odds *= (_LEAST_THREAT + self.ratings) ** 2
        else:
            odds[:, self.past] = _PAST_WEIGHT / len(self.past)
            odds[BY_RATING] *= _LEAST_INTEREST + self.ratings * (1.0 - self.ratings)
        shares: Floats = odds / odds.sum(axis=1, keepdims=True)
        return shares

    def rate(self, tallies: Any) -> None:
        """Take in a rollout's tallies, [game, player]."""
        rounds, ours, theirs = (tallies[name].sum(axis=0) for name in ("rounds", "score", "opponent_score"))
        shares = np.divide(theirs, ours + theirs, out=self.ratings.copy(), where=ours + theirs > 0.0)
        self.ratings += -np.expm1(-rounds / _MEMORY_ROUNDS) * (shares - self.ratings)

    def admit(self, policy: Floats, label: str, in_play: Collection[int] = ()) -> None:
        """If the league is full its weakest or its oldest leaves, unless every spare slot is still `in_play`."""
        members = self._members.tolist()
        is_chosen = self._favours_hardest and members[0] >= 0
        del members[int(self.ratings[members].argmin()) if is_chosen else 0]
        taken = {*members, *in_play}
        if free := [slot for slot in range(len(self._listed), len(self.ratings)) if slot not in taken]:
            self._members[:] = *members, free[0]
            self._policies[free[0], : len(policy)], self.ratings[free[0]], self.labels[free[0]] = policy, 0.5, label

    def saved_ratings(self, scripts: Sequence[int]) -> list[float]:
        """The sparring bots come last, because a later release may have more."""
        return [float(self.ratings[player]) for player in (*self.past, *scripts)]

    def restore(self, scripts: Sequence[int], ratings: Sequence[float], labels: Sequence[str]) -> None:
        for player, rating in zip((*self.past, *scripts), ratings, strict=False):
            self.ratings[player] = min(max(rating, 0.0), 1.0)
        self.labels = dict.fromkeys(self.past, "earlier") | dict(zip(self.past, labels, strict=False))
