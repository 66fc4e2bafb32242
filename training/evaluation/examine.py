"""Giving snapshots an exam."""

import itertools
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from tankppo.bot.plugins.marks import PLAYING
from tankppo.bot.plugins.registry import require
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import Weights
from tankppo.store.snapshot_file import encode_snapshot
from tankppo.training.evaluation import protocol
from tankppo.training.evaluation.games import Exam
from tankppo.training.evaluation.live import play_live
from tankppo.training.evaluation.scores import Sheet, lead_of, score_of
from tankppo.training.evaluation.simulated import Batch, play_batch
from tankppo.training.workers.local import Workers

_BATCHES_PER_OPPONENT = 5
_MAX_BATCH_GAMES = 50


def examine(snapshot: Snapshot, exam: Exam, workers: Workers) -> Sheet:
    """The players get a copy of the weights, so nothing that they do can change `snapshot`."""
    data, size = encode_snapshot(snapshot), min(-(-exam.games // _BATCHES_PER_OPPONENT), _MAX_BATCH_GAMES)
    parts = [range(exam.games)[first : first + size] for first in range(0, exam.games, size)]
    simulated = [opponent for opponent in exam.opponents if opponent.directory is None]
    batches = [Batch(data, opponent, games, exam.rounds, exam.starts) for opponent in simulated for games in parts]
    played = iter(workers.play(play_batch, batches) if batches else ())
    return {
        opponent.name: play_live(snapshot, opponent.directory, exam)
        if opponent.directory
        else np.concatenate([next(played) for _ in parts])
        for opponent in exam.opponents
    }


def evaluate(entrants: Sequence[Weights], exam: Exam, workers: Workers) -> dict[str, Any]:
    """What `eval --json` prints."""
    for weights in entrants:
        require(weights.snapshot, PLAYING, weights.label)
    sheets = [examine(weights.snapshot, exam, workers) for weights in entrants]
    results, overall = [], []
    for weights, sheet in zip(entrants, sheets, strict=True):
        score, who = msgspec.to_builtins(score_of(sheet)), {"weights": weights.label}
        results += [who | {"opponent": name} | figures for name, figures in score.pop("opponents").items()]
        overall.append(who | {"digest": weights.snapshot.model.digest()} | score)
    comparisons = [
        {"weights": one.label, "other": other.label} | msgspec.to_builtins(lead_of(sheet, other_sheet))
        for (one, sheet), (other, other_sheet) in itertools.combinations(zip(entrants, sheets, strict=True), 2)
    ]
    about = {"version": protocol.VERSION, "rounds": exam.rounds, "games": exam.games, "starts": exam.starts}
    return {"protocol": about, "results": results, "overall": overall, "comparisons": comparisons}
