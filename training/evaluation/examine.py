"""Giving snapshots an exam."""

import numpy as np

from tankppo.ppo.snapshot import Snapshot
from tankppo.store.snapshot_file import encode_snapshot
from tankppo.training.evaluation.games import Exam
from tankppo.training.evaluation.live import play_live
from tankppo.training.evaluation.scores import ExamTallies
from tankppo.training.evaluation.simulated import Batch, play_batch
from tankppo.training.workers.local import Workers

_BATCHES_PER_OPPONENT = 5
_MAX_BATCH_GAMES = 50


def examine(snapshot: Snapshot, exam: Exam, workers: Workers) -> ExamTallies:
    """The players get a copy of the weights, so nothing that they do can change `snapshot`."""
    data, size = encode_snapshot(snapshot), min(-(-exam.games // _BATCHES_PER_OPPONENT), _MAX_BATCH_GAMES)
    parts = [range(exam.games)[first : first + size] for first in range(0, exam.games, size)]
    simulated = [opponent for opponent in exam.opponents if opponent.directory is None]
    lengths = [{game: exam.rounds_in(game) for game in part} for part in parts]
    batches = [Batch(data, opponent, games, exam.starts) for opponent in simulated for games in lengths]
    played = iter(workers.play(play_batch, batches) if batches else ())
    return {
        opponent.name: play_live(snapshot, opponent.directory, exam)
        if opponent.directory
        else np.concatenate([next(played) for _ in parts])
        for opponent in exam.opponents
    }
