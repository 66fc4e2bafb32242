"""Every file that a release stored still opens whole. The digests were taken with that release."""

import json
import shutil

import pytest
from rigs import FIXTURES

from tankppo.game.game_types import trained_for
from tankppo.store.catalogue import load_playable
from tankppo.store.checkpoint import read_checkpoint
from tankppo.store.run_folder import RunFolder
from tankppo.store.snapshot_file import decode_snapshot
from tankppo.store.state_files import Choices, UseHistory, read_state, write_state
from tankppo.training.evaluation.milestones import Evaluations
from tankppo.training.evaluation.records import LastEvaluation
from tankppo.training.runs.metrics import read_metrics
from tankppo.training.runs.request import Request
from tankppo.training.runs.run import Run
from tankppo.training.studies.experiment import ExperimentState
from tankppo.training.studies.tuning_state import TuningState

DIGESTS = {
    "crowd-1/archive/d647e11a41cba6ee.tppo": "d647e11a41cba6ee",
    "export-1.tppo": "b6b98660cd417db2",
    "plugin-1.tppo": "ae43c06afb8f73a2",
    "league-1/runs/league/milestones/best.tppo": "ac9d8bcd08b9048e",
    "league-1/runs/league/run.checkpoint": "ac9d8bcd08b9048e",
    "league-1/runs/league/snapshot.tppo": "ac9d8bcd08b9048e",
    "store-1/archive/2b9f2fdce740de83.tppo": "2b9f2fdce740de83",
    "store-1/archive/a96c0c3f7616ca67.tppo": "a96c0c3f7616ca67",
    "store-1/bots/tankppo/latest.tppo": "1a73bb03447d9110",
    "store-1/runs/old/milestones/1k.tppo": "8e51a302fccc092d",
    "store-1/runs/old/run.checkpoint": "2b9f2fdce740de83",
    "store-1/runs/old/snapshot.tppo": "2b9f2fdce740de83",
    "store-1/weights/kept.tppo": "2b9f2fdce740de83",
}
STATES = {
    "crowd-1/choices.json": Choices,
    "evaluations-1.json": Evaluations,
    "experiment-1.json": ExperimentState,
    "last-evaluation-1.json": LastEvaluation,
    "tuning-1.json": TuningState,
    "opponents-1/choices.json": Choices,
    "store-1/choices.json": Choices,
    "store-1/bots/tankppo/line.json": UseHistory,
}


def test_every_stored_snapshot_and_checkpoint_keeps_its_digest():
    found = {path: load_playable(path) for path in FIXTURES.rglob("*.tppo")}
    found |= {path: decode_snapshot(read_checkpoint(path).snapshot, "it") for path in FIXTURES.rglob("*.checkpoint")}
    assert {path.relative_to(FIXTURES).as_posix(): each.model.digest() for path, each in found.items()} == DIGESTS


def test_a_stored_snapshot_keeps_its_duellist():
    snapshot = load_playable(FIXTURES / "crowd-1" / "archive" / "d647e11a41cba6ee.tppo")
    assert (trained_for(snapshot.config), snapshot.duellist.model.digest()) == ("melee", "a1a36805f6d9c76c")


@pytest.mark.parametrize("name", STATES)
def test_a_stored_state_file_is_written_back_with_all_that_it_held(name, tmp_path):
    write_state(tmp_path / "copy.json", read_state(FIXTURES / name, STATES[name]))
    assert json.loads((tmp_path / "copy.json").read_text()).items() >= json.loads((FIXTURES / name).read_text()).items()


def test_a_released_run_resumes_with_its_league(home, store):
    shutil.copytree(FIXTURES / "league-1", home)
    folder = RunFolder(store, "league")
    before, metrics = folder.read_checkpoint(), read_metrics(folder.path)
    run = Run(store, Request("league", settings={"steps": 1601}))
    assert (run.first_step, run.config.past_play, run.config.league_play, len(before.league)) == (1600, 0.25, 0.5, 3)
    run.train(lambda *_: None, lambda: False)
    after = folder.read_checkpoint()
    assert (after.progress.steps, len(after.league), after.league[:3]) == (1920, 4, before.league)
    assert read_metrics(folder.path)[:-1] == metrics
    assert store.load("league").snapshot.model.updates == len(metrics) + 1 == 6
