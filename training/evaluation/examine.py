"""Giving snapshots an exam."""

import numpy as np

from tankppo.bot.client.caller_seat import CallerSeat
from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.policy.caller import Caller
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.snapshot_file import encode_snapshot
from tankppo.training.evaluation.games import Exam
from tankppo.training.evaluation.live import play_live
from tankppo.training.evaluation.scores import ExamTallies
from tankppo.training.evaluation.simulated import Batch, play_batch
from tankppo.training.workers.local import Workers

_BATCHES_PER_OPPONENT = 5
_MAX_BATCH_GAMES = 50


def examine(who: Snapshot | Caller, exam: Exam, workers: Workers) -> ExamTallies:
    """The players get a copy of the weights, so nothing that they do can change a snapshot.

    A caller need not be thread-safe or picklable, and is quickest on large batches, so it does without `workers`.
    """
    is_caller = isinstance(who, Caller)
    data = who if isinstance(who, Caller) else encode_snapshot(who)
    size = min(exam.games if is_caller else -(-exam.games // _BATCHES_PER_OPPONENT), _MAX_BATCH_GAMES)
    parts = [range(exam.games)[first : first + size] for first in range(0, exam.games, size)]
    lineups, lengths = exam.lineups(), [{game: exam.rounds_in(game) for game in part} for part in parts]
    simulated = [name for name, opponents in lineups.items() if not any(each.directory for each in opponents)]
    batches = [
        Batch(data, lineups[name], games, exam.starts, exam.game_type) for name in simulated for games in lengths
    ]
    played = iter(map(play_batch, batches) if is_caller or not batches else workers.play(play_batch, batches))
    return {
        name: np.concatenate([next(played) for _ in parts])
        if name in simulated
        else play_live(lambda: CallerSeat(who) if isinstance(who, Caller) else LiveSeat(who), opponents, exam)
        for name, opponents in lineups.items()
    }
