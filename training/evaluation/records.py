"""`eval`: its figures, and the last evaluation of each snapshot, which is kept by digest for `weights show`."""

import contextlib
import datetime
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from tankppo.bot.plugins.marks import PLAYING
from tankppo.bot.plugins.registry import require
from tankppo.bot.policy.caller import Caller
from tankppo.errors import UserError
from tankppo.game.game_types import DUEL, MELEE, GameType
from tankppo.io.files import modified
from tankppo.store.catalogue import Store, Weights
from tankppo.store.state_files import read_state, write_state
from tankppo.training.evaluation import protocol
from tankppo.training.evaluation.examine import examine
from tankppo.training.evaluation.field import FIELD, field_shares, mean_rank
from tankppo.training.evaluation.games import Exam
from tankppo.training.evaluation.milestones import evaluations_path, read_evaluations
from tankppo.training.evaluation.scores import Score, lead_of, score_of
from tankppo.training.workers.local import Workers


class LastEvaluation(msgspec.Struct):
    date: str
    protocol: int
    starts: int
    score: Score
    format_version: Literal[1] = 1
    game_type: GameType = DUEL


def _path(store: Store, digest: str) -> Path:
    return store.home / "evaluations" / f"{digest}.json"


def evaluate(store: Store, entrants: Sequence[Weights | Caller], exam: Exam, workers: Workers) -> dict[str, Any]:
    """What `eval --json` prints. Each snapshot's score is also kept for `weights show`."""
    for weights in entrants:
        require(weights.snapshot, PLAYING, weights.label)
    examined = [examine(each.snapshot if isinstance(each, Weights) else each, exam, workers) for each in entrants]
    results, overall, today = [], [], datetime.date.today().isoformat()
    for weights, by_opponent in zip(entrants, examined, strict=True):
        score, digest = score_of(by_opponent), None
        if isinstance(weights, Weights):
            digest = weights.snapshot.model.digest()
            with contextlib.suppress(UserError):  # The figures are of use even if the store cannot be written.
                last = LastEvaluation(today, exam.version, exam.starts, score, game_type=exam.game_type)
                write_state(_path(store, digest), last)
        means, who = msgspec.to_builtins(score), {"weights": weights.label}
        results += [who | {"opponent": name} | figures for name, figures in means.pop("opponents").items()]
        worst = score.worst()
        overall.append(who | {"digest": digest} | means | {"worst": worst, "worst_share": score.opponents[worst].share})
    comparisons = [
        {"weights": one.label, "other": other.label} | msgspec.to_builtins(lead_of(by_opponent, others))
        for (one, by_opponent), (other, others) in itertools.combinations(zip(entrants, examined, strict=True), 2)
    ]
    about: dict[str, object] = {
        "version": exam.version,
        "rounds": exam.rounds,
        "games": exam.games,
        "starts": exam.starts,
    }
    outcome: dict[str, Any] = {"protocol": about, "results": results, "overall": overall, "comparisons": comparisons}
    if exam.game_type != DUEL:
        about["game_type"] = exam.game_type
    if exam.game_type == MELEE:
        outcome["field"], names = [], [each.name for each in exam.opponents]
        for row, by_opponent in zip(results, examined, strict=True):
            row["mean_rank"], shares = mean_rank(by_opponent[FIELD]), field_shares(by_opponent[FIELD], names)
            outcome["field"] += [{"name": name, "share": shares[name], "weights": row["weights"]} for name in names]
    return outcome


def last_evaluation(store: Store, digest: str, game_type: GameType = DUEL) -> LastEvaluation | None:
    """By `eval`, or else by the run that it came from. A damaged or unreadable record counts as none."""
    with contextlib.suppress(UserError):
        if found := read_state(_path(store, digest), LastEvaluation):
            return found
    folders = [path.parent for kind, path in store.catalogue().values() if kind == "run"]
    for version, folder in itertools.product(sorted(protocol.PROTOCOLS, reverse=True), folders):
        with contextlib.suppress(UserError):
            if entry := next((entry for entry in read_evaluations(folder, version) if entry.digest == digest), None):
                date = datetime.date.fromtimestamp(modified(evaluations_path(folder, version))).isoformat()
                return LastEvaluation(date, version, protocol.FIXED_STARTS, entry.score, game_type=game_type)
    return None
