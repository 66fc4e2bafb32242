"""`train --against` and `eval --against`, with bot directories that behave and that do not."""

import signal
import time

import numpy as np
import pytest
from bot_rigs import RAISES, SITTER
from rigs import (
    FIXTURES,
    TINY_RUN,
    cli,
    cli_json,
    eventually,
    is_running,
    line_with,
    make_bot,
    random_snapshot,
    running,
)

import tankppo
from tankppo.compiled.threads import ThreadPool
from tankppo.errors import UserError
from tankppo.match import practice
from tankppo.match.botdir.directory import read_bot_directory
from tankppo.ppo.config import PpoConfig
from tankppo.ppo.learner import Learner, Progress
from tankppo.ppo.rollout import CONTINUES, TERMINAL, TRUNCATED, Rollout, new_rollout
from tankppo.training.config import TrainConfig
from tankppo.training.runs.metrics import read_metrics
from tankppo.training.runs.practice import PracticeMatches

TINY = {"arenas": 8, "rollout_steps": 64, "minibatch_size": 256, "threads": 1, "against_steps": 128, "matches": 2}


def sitter(root, trouble="pass", **about):
    return make_bot(root / "my bots", "Sitter", SITTER.replace("TROUBLE", trouble), **about)


def pids(bot):
    return [int(line) for line in (bot / "pids").read_text().split()]


def test_training_mixes_a_bot_directory_with_the_simulator_and_ends_its_processes(store, tmp_path):
    bot = sitter(tmp_path)
    arguments = ["--from", "default", "--against", bot, "--steps", 12_000, "--against-steps", 256, "--matches", 2]
    arguments += ["--self-play", 0]
    output = cli("train", "--run", "run", *arguments, *TINY_RUN).stdout
    assert "2 matches against Sitter play" in output
    assert "more minutes" in output
    updates = read_metrics(store.run_folder("run"))
    assert updates[0].steps == 16 * 64 + 256
    assert {"Sitter", "surfer"} <= updates[0].results.keys()
    played = [update.results["Sitter"] for update in updates]
    assert sum(each.rounds for each in played) == sum(each.wins for each in played) > 0
    assert sum(each.score for each in played) > 100
    assert len(pids(bot)) == 2
    assert not any(map(is_running, pids(bot)))
    assert str(tmp_path).encode() not in (store.run_folder("run") / "run.checkpoint").read_bytes()


def test_a_repeated_lane_teaches_as_its_copies_would_but_counts_once():
    def learned(rollout, repeats):
        config = PpoConfig(epochs=1, normalise_advantages=False, normalise_observations=False, normalise_returns=False)
        learner = Learner(random_snapshot(0, hidden=(8,)).model, config, Progress(0), ThreadPool(1))
        learner.update(rollout, repeats)
        return learner.model

    rollout, rng = new_rollout(2, 16, 80, 6), np.random.default_rng(0)
    for array in (rollout.observations, rollout.actions, rollout.rewards):
        array[:] = rng.normal(size=array.shape)
    rollout.endings[:] = TERMINAL
    repeated, copied = learned(rollout, np.array([1, 3])), learned(Rollout(*(a[[0, 1, 1, 1]] for a in rollout)), None)
    np.testing.assert_allclose(repeated.adam.first_moment, copied.adam.first_moment, atol=1e-7)
    assert not np.allclose(repeated.adam.first_moment, learned(rollout, None).adam.first_moment, atol=1e-5)
    assert (repeated.steps, copied.steps) == (32, 64)


@pytest.mark.parametrize(
    ("trouble", "cause"), [("os._exit(1)", "left in the middle"), ("time.sleep(600)", "answered none")]
)
def test_a_bot_that_crashes_or_hangs_is_restarted_and_its_round_truncated(
    trouble, cause, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(practice, "TURN_SECONDS", 0.2)
    bot, snapshot = sitter(tmp_path, f"if lives == 1 and ticks == 30: {trouble}"), random_snapshot(0)
    config = TrainConfig(rollout_steps=100, against_steps=100, matches=1)
    matches = PracticeMatches([read_bot_directory(bot)], snapshot, config)
    with matches.playing(lambda: False):
        taken = matches.practise(snapshot.model.policy(), lambda: False)
    (lane,) = taken.lanes
    cut, last = np.flatnonzero(lane.endings[0] != CONTINUES)
    assert (27 <= cut < 45, last, lane.endings[0, cut]) == (True, 99, TRUNCATED)
    assert lane.bootstrap[0, cut] != 0.0
    assert taken.results["Sitter"].rounds == 0
    assert "restarting Sitter" in caplog.text
    assert cause in caplog.text
    assert len(pids(bot)) == 2
    assert not any(map(is_running, pids(bot)))


def test_a_bot_that_cannot_start_is_quoted_and_no_run_is_made(store, tmp_path):
    bot = make_bot(tmp_path, "Broken", "raise ValueError('no tracks')")
    with pytest.raises(UserError, match=r"(?s)stopped before it joined.*no tracks"):
        tankppo.train("run", against=bot, steps=1, **TINY)
    assert "run" not in store.catalogue()


def test_a_bot_that_keeps_failing_ends_the_run_with_its_learning_saved(store, tmp_path):
    metrics = str(store.run_folder("run") / "metrics.jsonl")
    has_learned = f"os.path.exists({metrics!r}) and len(open({metrics!r}).readlines()) >= 2"
    bot = sitter(tmp_path, f"if {has_learned}: sys.exit('worn out')")
    with pytest.raises(UserError, match=r"(?s)giving up after 5 failures.*worn out"):
        tankppo.train("run", against=bot, **TINY | {"matches": 1})
    assert store.load("run").snapshot.model.updates == len(read_metrics(store.run_folder("run"))) >= 2


def test_no_game_begins_before_the_learner_asks_for_one(tmp_path):
    bot, snapshot = sitter(tmp_path, "if lives > 1 or ticks == 150: sys.exit()"), random_snapshot(0)
    config = TrainConfig(rollout_steps=100, against_steps=100, matches=1)
    matches = PracticeMatches([read_bot_directory(bot)], snapshot, config)
    with matches.playing(lambda: False):
        time.sleep(0.5)
        assert matches._matches[0].turns == 0
        assert len(matches.practise(snapshot.model.policy(), lambda: False).lanes) == 1


def test_ctrl_c_while_it_waits_for_a_slow_bot_saves_and_ends_the_bot(store, tmp_path):
    bot = sitter(tmp_path, "time.sleep(0.5)")
    with running("train", "--run", "run", "--against", bot, "--matches", 1, *TINY_RUN) as process:
        line_with(process, "Starting Sitter")
        eventually(store.run_snapshot("run").exists)
        process.send_signal(signal.SIGINT)
        assert "--against" in line_with(process, "To go on")
        assert process.wait(120) == 0
    assert not any(map(is_running, pids(bot)))


def test_eval_replays_the_rounds_that_a_crash_cut_short(tmp_path, caplog):
    bot = sitter(tmp_path, "if lives == 1 and message['roundNumber'] == 2: os._exit(1)")
    outcome = tankppo.evaluate("default", against=[bot, "sitter"], rounds=7)
    assert [(row["opponent"], row["rounds"], row["win_rate"]) for row in outcome["results"]] == [
        ("sitter", 7, 1.0),
        (str(bot), 7, 1.0),
    ]
    assert outcome["results"][1]["share"] == 1.0
    assert "restarting Sitter" in caplog.text


@pytest.mark.parametrize("command", ["eval", "train"])
def test_a_bot_whose_run_raises_is_never_a_win(command, store, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(practice, "MAX_SETBACKS", 3)
    bot = make_bot(tmp_path, "Raises", RAISES)
    with pytest.raises(UserError, match=r"(?s)giving up after 3 failures.*ended its run.*set_paint_job"):
        if command == "eval":
            tankppo.evaluate("default", against=bot, rounds=2)
        else:
            tankppo.train("run", against=bot, **TINY | {"matches": 1, "against_steps": 64})
    assert (caplog.text.count("restarting Raises"), caplog.text.count("AttributeError")) == (2, 1)
    if command == "train":
        assert {update.results["Raises"].rounds for update in read_metrics(store.run_folder("run"))} == {0}


def test_a_script_that_builds_its_bot_runs_alone_the_first_time(tmp_path):
    bot = sitter(tmp_path)
    build = "[ -e built ] || { mkdir building || exit 1; sleep 0.5; touch built; }"
    (bot / "Sitter.sh").write_text(f"{build}\nexec python Sitter.py\n")
    matches = PracticeMatches([read_bot_directory(bot)], random_snapshot(0), TrainConfig(matches=2))
    with matches.playing(lambda: False):
        assert len(pids(bot)) == 2


def test_each_game_of_an_eval_meets_a_fresh_process(tmp_path):
    bot = sitter(tmp_path)
    cli("eval", "default", "--against", bot, "--rounds", 11, "--matches", 1)
    assert len(pids(bot)) == 3


def test_a_team_is_one_opponent(tmp_path):
    team = make_bot(sitter(tmp_path).parent, "Pair", None, teamMembers=["Sitter", "Sitter"])
    (result,) = tankppo.evaluate("default", against=team, rounds=2)["results"]
    assert (result["rounds"], result["win_rate"], result["share"] > 0.5) == (2, 1.0, True)


def test_eval_plays_a_bot_of_the_official_api():
    (result,) = cli_json("eval", "default", "--against", FIXTURES / "bots" / "Turret", "--rounds", 2)["results"]
    assert (result["rounds"], result["share"] > 0.5) == (2, True)


@pytest.mark.parametrize(("name", "cause"), [("surfer", "give --sparring surfer"), (".", "not a bot directory")])
def test_what_is_no_bot_directory_is_refused(name, cause, home):
    with pytest.raises(UserError, match=cause):
        tankppo.train(against=name)
    assert not home.exists()
