import json

import msgspec
import pytest
from rigs import FIXTURES, cli, cli_json, line_with, running
from study_rigs import Inline, files_in, novice, tuning_text, written

from tankppo.errors import UserError
from tankppo.store.catalogue import Store
from tankppo.store.snapshot_file import write_snapshot
from tankppo.store.state_files import read_state
from tankppo.training.evaluation.examine import examine
from tankppo.training.studies import tuning
from tankppo.training.studies.proposals import next_idea
from tankppo.training.studies.tuning import Tuning
from tankppo.training.studies.tuning_plan import read_tuning
from tankppo.training.studies.tuning_state import Diagnostics, TuningState

IDEA = '[[trials]]\nhypothesis = "A shorter horizon is easier."\nchange = { gamma = 0.9 }\n'


def tune(store, path, workers=None):
    return Tuning(store, read_tuning(store, path)).run(workers or Inline())


def test_three_trials_run_unattended_and_end_the_same_after_a_kill(store, tmp_path):
    path = written(tmp_path, tuning_text("target = 1.0\nmax_trials = 3\nsteps = 30_000", IDEA))
    with running("tune", path) as process:
        line_with(process, "study.2: ")
        process.kill()
    stored = read_state(store.home / "tunings" / "study" / "tuning.json", TuningState)
    assert [trial.decision is None for trial in stored.trials] == [False, True]
    resumed, state = cli_json("tune", path), tune(Store(tmp_path / "elsewhere"), path)
    assert resumed.items() >= json.loads(msgspec.json.encode(state)).items()
    assert [len(trial.change) for trial in state.trials] == [0, 1, 1]
    assert (state.trials[1].hypothesis, state.trials[1].change) == ("A shorter horizon is easier.", {"gamma": 0.9})
    best, settings = state.trials[0].start, state.trials[0].settings
    for trial in state.trials:
        assert (trial.settings, trial.start) == (settings | trial.change, best)
        assert (store.load(trial.run).snapshot.parent, len(trial.results), trial.steps) == (best, 2, 30_720)
        assert all((trial.hypothesis, trial.diagnostics, trial.reason))
        if trial.decision == "promoted":
            best, settings = store.load(f"{trial.run}@best").snapshot.model.digest(), trial.settings
    assert store.load("study").snapshot.model.digest() == state.best.digest == best


def with_a_good_milestone(store):
    """Workers for trials of two segments. Before the second, the first trial's milestone turns into strong weights."""

    def swap(segment):
        if segment.checkpoint and segment.spec.run == "study.1":
            write_snapshot(store.run_snapshot("study.1", "4k"), store.load("hard").snapshot)

    return Inline(swap)


def test_a_milestone_is_picked_over_a_worse_final_snapshot_and_the_target_stops_it(store, tmp_path):
    path = written(tmp_path, tuning_text("target = 0.8\nsteps = 8000"))
    state = tune(store, path, with_a_good_milestone(store))
    (trial,) = state.trials
    assert (trial.pick, trial.decision, state.status) == ("study.1@4k", "promoted", "reached")
    assert [result.weights for result in trial.results] == ["study.1@4k", "study.1"]
    assert trial.diagnostics.final_shortfall > 0.1
    assert trial.confirmation.interval[0] > 0
    assert state.best.fresh_share != state.best.score.share
    assert store.load("study").snapshot.model.digest() == store.load("hard").snapshot.model.digest()


def test_a_win_on_the_fixed_starts_alone_is_not_promoted(store, tmp_path, monkeypatch):
    def lucky_on_the_fixed_starts(snapshot, exam, workers):
        used.append(exam.starts)
        return examine(novice() if exam.starts else snapshot, exam, workers)

    used = []
    monkeypatch.setattr(tuning, "examine", lucky_on_the_fixed_starts)
    state = tune(
        store,
        written(tmp_path, tuning_text("target = 0.8\nsteps = 8000\nmax_trials = 1")),
        with_a_good_milestone(store),
    )
    assert (state.trials[0].decision, state.best.digest, state.status) == (
        "rejected",
        state.trials[0].start,
        "exhausted",
    )
    assert "fresh starts do not confirm it" in state.trials[0].reason
    assert used == [0, 1, 0, 0, 2, 2]


def test_it_holds_on_a_plateau_until_it_is_given_more_patience(store, tmp_path):
    """Trials that fail count towards it, and are recorded."""
    text = tuning_text("target = 1.0\nsteps = 2000\npatience = 2").replace(
        "self_play", "reward_energy_lead = 1e300\nself_play"
    )
    state = tune(store, written(tmp_path, text))
    assert (state.status, [trial.decision for trial in state.trials]) == ("plateau", ["failed", "failed"])
    assert "not finite" in state.trials[0].reason
    assert tune(store, written(tmp_path, text)) == state
    before = files_in(store.home)
    with pytest.raises(UserError, match="began with arenas = 16"):
        tune(store, written(tmp_path, text.replace("arenas = 16", "arenas = 8")))
    assert files_in(store.home) == before
    assert len(tune(store, written(tmp_path, text.replace("patience = 2", "patience = 3"))).trials) == 3


def test_a_dry_run_says_what_is_next_and_changes_nothing(store, tmp_path):
    assert "The next trial changes nothing" in cli("tune", written(tmp_path, tuning_text()), "--dry-run").stdout
    assert not store.home.exists()


@pytest.mark.parametrize(
    ("symptom", "setting", "factor"),
    [
        ({"approx_kl": 0.1}, "learning_rate", 0.5),
        ({"approx_kl": 1e-4}, "learning_rate", 2),
        ({"final_shortfall": 0.1}, "learning_rate", 0.5),
        ({"explained_variance": 0.1}, "epochs", 1.5),
        ({"entropy_change": -5.0}, "entropy_coef", 3),
    ],
)
def test_the_diagnostics_choose_the_next_change_in_a_tuning_of_format_1(symptom, setting, factor):
    state = read_state(FIXTURES / "tuning-1.json", TuningState)
    del state.trials[1:]
    healthy = Diagnostics(0.01, 0.1, 0.9, 4.0, -0.5, 0.0)
    state.trials[0].diagnostics = msgspec.structs.replace(healthy, **symptom)
    assert next_idea(state, ()).change == {setting: pytest.approx(state.design[setting] * factor)}


def test_no_change_is_tried_twice_from_the_same_weights():
    state, changes = read_state(FIXTURES / "tuning-1.json", TuningState), []
    del state.trials[1:]
    while idea := next_idea(state, ()):
        assert idea.change not in changes
        changes.append(idea.change)
        state.trials.append(msgspec.structs.replace(state.trials[0], change=idea.change, decision="rejected"))
    assert len(changes) >= 6


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("target = 1.0", "target = 90", "target = 90"),
        ("target = 1.0", "", "`target`.* is missing"),
        ("max_trials", "max_trails", "did you mean 'max_trials'"),
        ("gamma = 0.9", "gamma = 0.9, epochs = 3", "exactly one setting"),
        ("gamma = 0.9", "gama = 0.9", "did you mean 'gamma'"),
        ("gamma = 0.9", "hidden = [8]", "cannot change hidden"),
        ("gamma = 0.9", "steps = 1e9", "cannot change steps"),
        ("gamma = 0.9", 'sparring = ["nobody"]', "no bot 'nobody'"),
        ("gamma = 0.9", 'against = ["sitter"]', "unknown setting 'against'"),
        ('"A shorter horizon is easier."', "3", "hypothesis"),
        ("[[trials]]", "[trials]", r"\[\[trials\]\]"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_any_work(old, new, cause, store, tmp_path):
    with pytest.raises(UserError, match=f"study.toml.*{cause}"):
        tune(store, written(tmp_path, tuning_text(trials=IDEA).replace(old, new)))
    assert not store.home.exists()
