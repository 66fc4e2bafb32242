"""A file that stays unreadable may be sound, so nothing takes its place."""

import contextlib
import errno
from pathlib import Path

import pytest
from rigs import random_snapshot

from tankppo.io.files import ReadError
from tankppo.store.bot_weights import BotWeights
from tankppo.store.catalogue import Weights
from tankppo.store.choices import use
from tankppo.store.run_folder import RunFolder
from tankppo.store.snapshot_file import write_snapshot
from tankppo.training.evaluation import milestones
from tankppo.training.evaluation.records import last_evaluation
from tankppo.training.evaluation.scores import Score

A, B = (Weights(name, random_snapshot(seed, hidden=(8,)), None) for seed, name in enumerate("AB"))


@contextlib.contextmanager
def unreadable(path, times=1000):
    opener, failures = Path.open, iter(range(times))

    def failing_open(self, mode="r", *rest, **options):
        if (self, mode) == (path, "rb") and next(failures, None) is not None:
            raise OSError(errno.EIO, "input/output error")
        return opener(self, mode, *rest, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "open", failing_open)
        yield


def digest(weights):
    return weights.snapshot.model.digest()


@pytest.fixture
def folder(store, monkeypatch):
    """A run whose best is A, which scores 0.9. Any other snapshot scores 0.1."""

    def evaluation_of(steps, milestone, snapshot, _):
        share = 0.9 if snapshot.model.digest() == digest(A) else 0.1
        score = Score(100, share, (0.0, 1.0), share, (0.0, 1.0), {})
        return milestones.Evaluation(steps, milestone, snapshot.model.digest(), score)

    monkeypatch.setattr(milestones, "evaluation_of", evaluation_of)
    folder = RunFolder(store, "run")
    write_snapshot(folder.snapshot, A.snapshot)
    milestones.Milestones(folder, None).reach(milestones.SPACING, A.snapshot)
    return folder


def test_a_latest_that_fails_one_read_is_not_set_aside(store):
    BotWeights(store, "bot", A, learn=True).close()
    with unreadable(store.latest_path("bot"), times=1):
        assert "cannot read" in BotWeights(store, "bot", B, learn=True).why_frozen
    assert digest(store.load("latest")) == digest(A)


def test_a_use_whose_snapshot_cannot_be_read_is_taken_up_once_it_can(store):
    with contextlib.closing(BotWeights(store, "bot", A, learn=True)) as bot:
        with unreadable(store.archive_path(use(store, B, None).digest)), pytest.raises(ReadError):
            bot.change()
        assert (digest(bot.weights), bot.change_is_due()) == (digest(A), True)
        bot.change()
        assert digest(bot.weights) == digest(B)


def test_a_best_that_cannot_be_read_is_not_overwritten(folder, store, caplog):
    with unreadable(folder.best):
        milestones.Milestones(folder, None).reach(2 * milestones.SPACING, B.snapshot)
    assert digest(store.load("run@best")) == digest(A)
    assert "left as it is" in caplog.text


def test_evaluations_that_cannot_be_read_are_not_started_afresh(folder, store):
    with unreadable(milestones.evaluations_path(folder.path)):
        with pytest.raises(ReadError, match=r"evaluations-2\.json"):
            milestones.Milestones(folder, None)
        assert last_evaluation(store, digest(A)) is None
    assert last_evaluation(store, digest(A)).score.share == 0.9
