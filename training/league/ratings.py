"""The learner's past selves, and a rating of every opponent by which the next one is drawn."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tankppo.bot.config import GUEST, script_of
from tankppo.compiled.records import Floats
from tankppo.training.config import TrainConfig
from tankppo.training.rollout.arena import FIRST_PAST

_MEMORY_ROUNDS = 200.0
_LEAST_INTEREST = 0.02  # No opponent is ever forgotten.
_PAST_WEIGHT = 2.0  # All the past snapshots together count as this many sparring bots.


class League:
    """A rating is the opponent's recent share of the score. Entries are numbered as in `Duel.tallies`."""

    def __init__(self, config: TrainConfig, policies: Floats, saved_ratings: Sequence[float] = ()) -> None:
        self.policies = policies  # Oldest first.
        self._size = config.league_size
        self._listed = np.bincount(np.array([script_of(name) for name in config.sparring], int), minlength=GUEST + 1)
        self.ratings = np.full(FIRST_PAST + len(policies), 0.5)
        for entry, rating in zip(self._saved_entries(), saved_ratings, strict=False):
            self.ratings[entry] = min(max(rating, 0.0), 1.0)

    def _saved_entries(self) -> list[int]:
        """The sparring bots come last, because a later release may have more."""
        return [*range(FIRST_PAST, len(self.ratings)), *range(GUEST + 1)]

    def saved_ratings(self) -> list[float]:
        return [float(self.ratings[entry]) for entry in self._saved_entries()]

    def odds(self) -> Floats:
        """Of being drawn. An even match is likeliest, so the hardest opponents come in as the learner improves."""
        weights = np.zeros(len(self.ratings))
        weights[: GUEST + 1], weights[FIRST_PAST:] = self._listed, _PAST_WEIGHT / len(self.policies)
        weights *= _LEAST_INTEREST + self.ratings * (1.0 - self.ratings)
        odds: Floats = weights / weights.sum()
        return odds

    def rate(self, tallies: Any) -> None:
        """Take in a rollout's `Tally` for each entry."""
        rounds, ours, theirs = (tallies[name][: len(self.ratings)] for name in ("rounds", "score", "opponent_score"))
        shares = np.divide(theirs, ours + theirs, out=self.ratings.copy(), where=ours + theirs > 0.0)
        self.ratings += -np.expm1(-rounds / _MEMORY_ROUNDS) * (shares - self.ratings)

    def admit(self, policy: Floats) -> int:
        """Returns how many of the oldest had to leave."""
        leaving = max(0, len(self.policies) + 1 - self._size)
        self.policies = np.vstack([self.policies[leaving:], policy])
        self.ratings = np.concatenate([self.ratings[:FIRST_PAST], self.ratings[FIRST_PAST + leaving :], [0.5]])
        return leaving
