"""Is a run getting better? Snapshots from along it play each other, and are rated as in a tournament."""

import itertools
import logging
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tankppo.errors import UserError
from tankppo.game.game_types import DUEL, MELEE, GameType, trained_for
from tankppo.ppo.model import Model
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import Store, load_playable
from tankppo.store.run_folder import RunFolder, step_label
from tankppo.store.sharing import name_of
from tankppo.store.snapshot_file import encode_snapshot
from tankppo.training.evaluation.early import ENOUGH_MILESTONES, early_snapshots
from tankppo.training.evaluation.examine import examine
from tankppo.training.evaluation.field import FIELD, scores_by_tank
from tankppo.training.evaluation.games import Exam, Opponent, Tallies, standard_exam
from tankppo.training.evaluation.protocol import DEFAULT_VERSION, protocol_for
from tankppo.training.evaluation.scores import Figures, score_of, share_of_sums
from tankppo.training.evaluation.statistics import Interval, Values, mean_interval, verdict
from tankppo.training.evaluation.wording import with_interval
from tankppo.training.tournament.standings import ratings
from tankppo.training.workers.local import Workers

log = logging.getLogger(__name__)

MAX_STAGES = 6
ROUNDS = 40
"""For each pair, in protocol 1's games."""


@dataclass(frozen=True)
class Stage:
    """The run's weights at some point."""

    name: str
    steps: int  # The run's.
    snapshot: Snapshot


@dataclass(frozen=True)
class Progress:
    stages: list[Stage]  # In order of steps. There are two or more.
    figures: dict[tuple[int, int], Figures]  # Of the first stage of a pair against the second, by their places.
    ratings: list[float]
    rating_intervals: list[Interval]

    @property
    def halfway(self) -> int:
        """The place of the earlier stage that is nearest to it."""
        return min(range(len(self.stages) - 1), key=lambda at: abs(2 * self.stages[at].steps - self.stages[-1].steps))

    @property
    def trend(self) -> str:
        """better or worse than halfway; else level, if better than at first; else worse or undecided."""
        lately, overall = self._verdict(self.halfway), self._verdict(0)
        return lately if lately != "undecided" else "level" if overall == "better" else overall

    def answer(self) -> str:
        openings = {
            "better": "Yes, it is getting better.",
            "level": "It has got better, but not clearly in its second half.",
            "worse": "No, it has got worse.",
            "undecided": "It is not clearly getting better.",
        }
        shares = " and ".join(map(self._latest_share, dict.fromkeys((self.halfway, 0))))
        return f"{openings[self.trend]} The latest weights take {shares}."

    def as_json(self) -> dict[str, object]:
        places = range(len(self.stages))
        rated = zip(self.stages, self.ratings, self.rating_intervals, strict=True)
        return {
            "trend": self.trend,
            "snapshots": [{"name": s.name, "steps": s.steps, "rating": r, "rating_interval": i} for s, r, i in rated],
            "shares": [[None if a == b else self.figures[a, b].share for b in places] for a in places],
        }

    def _verdict(self, against: int) -> str:
        low, high = self.figures[len(self.stages) - 1, against].share_interval
        return verdict((low - 0.5, high - 0.5))

    def _latest_share(self, against: int) -> str:
        figures, steps = self.figures[len(self.stages) - 1, against], self.stages[against].steps
        which = f"those at {rough_steps(steps)} steps" if steps else "those that it started from"
        return f"{with_interval(figures.share, figures.share_interval)} against {which}"


def rough_steps(steps: int) -> str:
    """20M, 1.25M or 66.6k."""
    return f"{steps / 1e6:.4g}M" if steps >= 10**6 else f"{steps / 1e3:.4g}k" if steps >= 10**3 else str(steps)


def choose_stages(store: Store, folder: RunFolder, latest: Stage) -> list[Stage]:
    """Evenly spread, ending with `latest`. Early snapshots make up for a lack of milestones."""
    milestones = folder.milestones()
    is_young = len(milestones) < ENOUGH_MILESTONES
    paths = (early_snapshots(folder) if is_young else {}) | milestones
    stages = {latest.snapshot.model.digest(): latest}
    for steps in _spread([at for at in paths if at < latest.steps], latest.steps, milestones):
        name = f"{folder.run}@{step_label(steps)}" if steps in milestones else "early snapshot" if steps else "start"
        if snapshot := _readable(paths[steps]):
            stages.setdefault(snapshot.model.digest(), Stage(name, steps, snapshot))
    if is_young and 0 not in paths and latest.steps and (start := _start_of(store, latest.snapshot)):
        stages.setdefault(start.model.digest(), Stage("start", 0, start))
    return sorted(stages.values(), key=lambda stage: stage.steps)


def _spread(marks: Sequence[int], end: int, milestones: Container[int]) -> list[int]:
    """The nearest to even steps from the first to `end`. A milestone has a name, so it may be a little further."""
    if len(marks) < MAX_STAGES:
        return list(marks)
    aims, gap = np.linspace(min(marks), end, MAX_STAGES, retstep=True)
    chosen = [min(marks)]
    for aim in aims[1:-1]:
        misses = {mark: abs(mark - aim) - gap / 2.0 * (mark in milestones) for mark in marks if mark not in chosen}
        chosen.append(min(misses, key=misses.__getitem__))
    return chosen


def _readable(path: Path) -> Snapshot | None:
    try:
        return load_playable(path)
    except UserError as error:
        log.warning("%s; going on without it", error)
        return None


def _start_of(store: Store, snapshot: Snapshot) -> Snapshot | None:
    """For a run that did not keep it. Fresh weights follow from the seed, and the store may still have a parent."""
    if snapshot.parent:
        name = name_of(store, snapshot.parent)
        return store.load(name).snapshot if name else None
    match snapshot.config:
        case {"seed": int(seed), "initial_std": float(spread)} if seed >= 0 and spread > 0.0 and not snapshot.plugin:
            return replace(snapshot, model=Model.fresh(snapshot.model.architecture, seed, spread))
    return None


def rounds_for_a_pair(game_type: GameType) -> int:
    return ROUNDS if game_type == DUEL else protocol_for(DEFAULT_VERSION, game_type).rounds


def cross_play(stages: list[Stage], workers: Workers) -> Progress:
    opponents = [Opponent(str(at), encode_snapshot(stage.snapshot)) for at, stage in enumerate(stages)]
    play = _play_melees if trained_for(stages[-1].snapshot.config) == MELEE else _play_pairs
    tallies, figures = play(stages, opponents, workers), dict[tuple[int, int], Figures]()
    for (later, earlier), games in tallies.items():
        figures[later, earlier], figures[earlier, later] = score_of({"": games}), score_of({"": _mirrored(games)})
    return Progress(stages, figures, *rate(len(stages), tallies))


def _play_pairs(stages: list[Stage], opponents: list[Opponent], workers: Workers) -> dict[tuple[int, int], Tallies]:
    tallies, game_type = dict[tuple[int, int], Tallies](), trained_for(stages[-1].snapshot.config)
    rounds = rounds_for_a_pair(game_type)
    for later in range(1, len(stages)):
        played = examine(stages[later].snapshot, Exam(tuple(opponents[:later]), rounds, game_type=game_type), workers)
        tallies |= {(later, earlier): games for earlier, games in enumerate(played.values())}
    return tallies


def _play_melees(stages: list[Stage], opponents: list[Opponent], workers: Workers) -> dict[tuple[int, int], Tallies]:
    """All share one arena, which the exam's field fills up. Each game counts as one round between every two."""
    exam = standard_exam(DEFAULT_VERSION, MELEE)
    exam = replace(exam, opponents=(*opponents[1:], *exam.opponents)[: len(exam.opponents)])
    scores = scores_by_tank(examine(stages[0].snapshot, exam, workers)[FIELD]).T
    return {
        (a, b): np.column_stack([np.ones(exam.games), scores[a] > scores[b], scores[a], scores[b]])
        for b, a in itertools.combinations(range(len(stages)), 2)
    }


def _mirrored(games: Tallies) -> Tallies:
    rounds, wins, ours, theirs = games.T
    return np.stack([rounds, rounds - wins, theirs, ours], axis=1)


def rate(count: int, tallies: Mapping[tuple[int, int], Tallies]) -> tuple[list[float], list[Interval]]:
    """Ratings, and their intervals by the jackknife: game i of every pair is left out in turn."""
    games = len(next(iter(tallies.values())))

    def without(left_out: Sequence[int]) -> Values:
        shares = np.full((count, count), 0.5)
        for a, b in tallies:
            shares[a, b] = share_of_sums(np.delete(tallies[a, b], left_out, axis=0).sum(axis=0))
            shares[b, a] = 1.0 - shares[a, b]
        return np.array(ratings(shares))

    whole, partial = without([]), np.array([without([game]) for game in range(games)])
    pseudo_values = whole + (games - 1) * (partial.mean(axis=0) - partial)
    return whole.tolist(), [mean_interval(column) for column in pseudo_values.T]
