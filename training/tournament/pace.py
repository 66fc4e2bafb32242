"""How far a tournament has got, and how long the rest will take."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from tankppo.training.tournament.schedule import Game, Result


class Progress(NamedTuple):
    games_played: int
    games: int
    pairs_finished: int  # Or groups, in a melee.
    pairs: int
    seconds_left: float | None  # None until there is something to go by.


class Pace:
    """A bot directory sets the speed of its games, which can be a hundredth of the simulator's.

    `directories_in` gives the names of those in a game.
    """

    def __init__(
        self,
        games: Sequence[Game],
        results: Mapping[Game, Result],
        directories_in: Callable[[Game], tuple[str, ...]],
        at_once: int,
    ) -> None:
        self._directories_in, self._at_once = directories_in, at_once
        self._unplayed = set(games)
        self._games_left = Counter(game.names for game in games)
        self._totals = len(games), len(self._games_left)
        self._rounds_left = Counter[tuple[str, ...]]()  # By the directories that play them.
        self._rounds, self._seconds = Counter[str](), dict[str, float]()  # By directory; "" is for games with none.
        for game in games:
            self._rounds_left[directories_in(game)] += game.rounds
            if game in results:
                self.add(game, results[game])

    def add(self, game: Game, result: Result) -> None:
        if game in self._unplayed:
            self._unplayed.remove(game)
            directories = self._directories_in(game)
            self._games_left[game.names] -= 1
            self._rounds_left[directories] -= game.rounds
            for name in directories or ("",):
                self._rounds[name] += game.rounds
                self._seconds[name] = self._seconds.get(name, 0.0) + result.seconds

    def progress(self) -> Progress:
        (games, pairs), finished = self._totals, list(self._games_left.values()).count(0)
        return Progress(games - len(self._unplayed), games, finished, pairs, self._seconds_left())

    def _seconds_left(self) -> float | None:
        """A directory that has yet to play is taken to be like the others."""
        rates = {name: seconds / self._rounds[name] for name, seconds in self._seconds.items()}
        known, left = [rate for name, rate in rates.items() if name], +self._rounds_left
        if not rates or (any(left) and not known):
            return None
        usual = fmean(known or [0.0])
        seconds = (
            rounds * (fmean(rates.get(name, usual) for name in names) if names else rates.get("", 0.0))
            for names, rounds in left.items()
        )
        return sum(seconds) / max(1, min(self._at_once, len(self._unplayed)))
