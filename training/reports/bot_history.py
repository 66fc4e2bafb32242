"""A bot's games, sorted by opponent, with whether its share has risen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tankppo.errors import UserError
from tankppo.store.catalogue import LATEST, Store
from tankppo.store.game_history import Game, history_path, read_games
from tankppo.training.evaluation.statistics import Interval, mean_interval, verdict
from tankppo.training.evaluation.wording import TOO_FEW, in_points, with_interval

FEWEST_GAMES_TO_COMPARE = 6
COLUMNS = "against", "games", "rounds won", "share", "later games less earlier", "verdict"
HOW_TO_LEARN_SHARES = (
    "A server tells a bot neither its opponents' names nor their scores, so some games have no share. "
    "Give `play` the flag --observe."
)


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: Interval | None  # None from a single game.


@dataclass
class Series:
    """The games against one opponent, or one field of them, oldest first."""

    opponents: tuple[str, ...]  # Empty if the bot was not told.
    games: list[Game] = field(default_factory=list)
    restarts: list[int] = field(default_factory=list)  # Games whose weights did not grow from the one before's.

    @property
    def name(self) -> str:
        return " + ".join(self.opponents) or "(not known)"

    @property
    def rounds(self) -> int:
        return sum(game.rounds for game in self.games)

    @property
    def win_rate(self) -> float:
        return sum(game.rounds_won for game in self.games) / self.rounds

    @property
    def share(self) -> Estimate | None:
        return _estimate(self.games)

    @property
    def comparable(self) -> list[Game]:
        """Those with a share, since the last restart: only learning has changed the weights in between."""
        return [game for game in self.games[max(self.restarts, default=0) :] if share_of([game]) is not None]

    @property
    def change(self) -> tuple[float, Interval] | None:
        """The share in the later half of the comparable games, less that in the earlier half."""
        games = self.comparable
        earlier, later = _estimate(games[: len(games) // 2]), _estimate(games[len(games) // 2 :])
        if len(games) < FEWEST_GAMES_TO_COMPARE or not (earlier and earlier.interval and later and later.interval):
            return None
        change = later.value - earlier.value
        reach = math.hypot(earlier.interval[1] - earlier.value, later.interval[1] - later.value)
        return change, (change - reach, change + reach)

    def cells(self) -> list[str]:
        """As `COLUMNS` names them."""
        share, change, shown = self.share, self.change, "-"
        if share:
            shown = with_interval(share.value, _clipped(share.interval)) if share.interval else f"{share.value:.1%}"
        trend = [in_points(*change), verdict(change[1])] if change else ["-", TOO_FEW if share else "-"]
        return [self.name, f"{len(self.games):,}", f"{self.win_rate:.0%} of {self.rounds:,}", shown, *trend]

    def as_json(self) -> dict[str, object]:
        share, change = self.share, self.change
        return {
            "name": self.name if self.opponents else None,
            "games": len(self.games),
            "rounds": self.rounds,
            "win_rate": self.win_rate,
            "share": share and share.value,
            "share_interval": share and share.interval and _clipped(share.interval),
            "change": change and change[0],
            "change_interval": change and change[1],
            "verdict": change and verdict(change[1]),
            "shares": [share_of([game]) for game in self.games],
        }


@dataclass(frozen=True)
class BotHistory:
    bot: str
    series: list[Series]  # The most played first.
    uncounted: int  # Games with no round that counts.

    @property
    def lacks_shares(self) -> bool:
        return any(game.opponent_score is None for series in self.series for game in series.games)


def gather_bot_history(store: Store, bot: str) -> BotHistory:
    games = read_games(history_path(store, bot))
    if not any(game.rounds for game in games):
        raise UserError(f"{bot} has no finished game in its history; `tankppo battle` and `play` add them as it learns")
    found: dict[tuple[str, ...], Series] = {}
    starts: dict[tuple[str, ...] | None, int] = {}  # For each set of weights, the last game that was given new ones.
    last_digests: dict[tuple[str, ...] | None, str] = {}
    last_starts: dict[tuple[str, ...], int] = {}  # That of the weights in each series' last game.
    for number, game in enumerate(games):
        opponents = tuple(game.opponents or ())
        owner = opponents if game.separate else None
        if owner not in starts or (game.weights != LATEST and game.digest != last_digests[owner]):
            starts[owner] = number
        # After a game that taught them, the same weights can only come back by being given again.
        last_digests[owner] = "" if game.updates else game.digest
        if game.rounds:
            series = found.setdefault(opponents, Series(opponents))
            if last_starts.get(opponents, starts[owner]) != starts[owner]:
                series.restarts.append(len(series.games))
            last_starts[opponents] = starts[owner]
            series.games.append(game)
    ordered = sorted(found.values(), key=lambda series: -len(series.games))
    return BotHistory(bot, ordered, sum(not game.rounds for game in games))


def share_of(games: Sequence[Game]) -> float | None:
    """None if no opponent's score is known, or nobody has scored."""
    scores = _scores(games)
    return sum(ours for ours, _ in scores) / sum(whole for _, whole in scores) if scores else None


def _scores(games: Sequence[Game]) -> list[tuple[float, float]]:
    """Ours and everyone's."""
    known = ((game.score, game.score + game.opponent_score) for game in games if game.opponent_score is not None)
    return [(ours, whole) for ours, whole in known if whole]


def _estimate(games: Sequence[Game]) -> Estimate | None:
    """A share is a ratio of sums, so the interval is that of its linearisation: a long game counts for more."""
    if (share := share_of(games)) is None:
        return None
    ours, whole = np.array(_scores(games)).T
    return Estimate(share, mean_interval(share + (ours - share * whole) / whole.mean()) if len(ours) > 1 else None)


def _clipped(interval: Interval) -> Interval:
    return max(0.0, interval[0]), min(1.0, interval[1])
