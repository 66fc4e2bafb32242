import json
import shutil
import signal
from dataclasses import replace

import numpy as np
import pytest
from rigs import FIXTURES, TINY_RUN, cli, cli_json, line_with, random_snapshot, running

from tankppo.bot.config import DUEL_BOTS, SIMPLE_BOTS
from tankppo.compiled.threads import ThreadPool
from tankppo.errors import UserError
from tankppo.io.settings import override, read_toml, settings_of
from tankppo.ppo.rollout import CONTINUES, TRUNCATED
from tankppo.store.checkpoint import read_checkpoint, write_checkpoint
from tankppo.training.config import PRESETS, TrainConfig
from tankppo.training.league.arenas import Arenas
from tankppo.training.runs.request import Request
from tankppo.training.runs.run import Run

TINY = {
    "arenas": 16,
    "rollout_steps": 64,
    "minibatch_size": 512,
    "threads": 2,
    "league_every": 2000,
    "max_game_rounds": 2,
}


def train(store, name, steps, preset=None, start_from=None, **settings):
    run = Run(store, Request(name, preset, start_from, settings=TINY | settings | {"steps": steps}))
    run.train(lambda *_: None, lambda: False)
    return store.load(name).snapshot


def metrics(store, name):
    return (store.run_folder(name) / "metrics.jsonl").read_text()


@pytest.mark.parametrize("schedule", ["anneal", "kl"])
def test_resuming_on_other_threads_gives_the_same_weights_as_never_stopping(schedule, store):
    settings = {"lr_schedule": schedule, "anneal_steps": 30_000, "past_play": 0.5}
    whole = train(store, "whole", 24_000, **settings)
    assert train(store, "parts", 11_000, **settings).model.digest() != whole.model.digest()
    assert train(store, "parts", 24_000, threads=3).model.digest() == whole.model.digest()
    assert metrics(store, "parts") == metrics(store, "whole")
    assert train(store, "other", 24_000, seed=1, **settings).model.digest() != whole.model.digest()


def test_a_short_run_learns_to_beat_the_sparring_bots(store):
    train(store, "run", 700_000, "fast", arenas=64, minibatch_size=512, league_every=100_000, league_play=0.1)
    lines = [json.loads(line)["results"] for line in metrics(store, "run").splitlines()]

    def share(part):
        rows = [results[name] for results in part for name in SIMPLE_BOTS]
        return sum(row["score"] for row in rows) / sum(row["score"] + row["opponent_score"] for row in rows)

    assert share(lines[-30:]) > share(lines[:15]) + 0.3
    assert {"past", *DUEL_BOTS} == set(lines[-1])


def test_milestones_are_kept_under_their_step_counts(store):
    train(store, "run", 5000, milestone_every=2000)
    assert 4000 <= store.load("run@4k").snapshot.model.steps < 4000 + 17 * 64
    with pytest.raises(UserError, match="run@2k, run@4k"):
        store.load("run@3k")


def test_a_warm_start_keeps_the_weights_shape_and_lineage_and_its_league_starts_from_them(store):
    parent = random_snapshot(3, "baseline", hidden=(8,), shared_trunk=True)
    store.save(parent, "parent")
    child = train(store, "child", 1, start_from="parent")
    assert (child.features, child.mapping, child.model.architecture) == (
        parent.features,
        "arena.1",
        parent.model.architecture,
    )
    assert child.parent == parent.model.digest()
    assert read_checkpoint(store.run_folder("child") / "run.checkpoint").league == [parent.model.policy().tobytes()]


def test_a_warm_start_can_add_a_set_of_features_and_then_resumes(store):
    parent = train(store, "parent", 1, features="relative", mapping="relative")
    train(store, "child", 1, start_from="parent", features="surfing")
    child = train(store, "child", 2000)
    assert child.features[:64] == parent.features
    assert ("safest_move.1" in child.features, child.mapping) == (True, "relative.1")


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"hidden": [32]}, "hidden"), ({"preset": "baseline"}, "preset"), ({"start_from": "default"}, "--from")],
)
def test_an_incompatible_resume_is_refused_and_the_run_stays_intact(change, cause, store):
    train(store, "run", 1)
    before = (store.run_folder("run") / "run.checkpoint").read_bytes()
    with pytest.raises(UserError, match=cause):
        train(store, "run", 5000, **change)
    assert (store.run_folder("run") / "run.checkpoint").read_bytes() == before


def test_a_checkpoint_whose_games_have_another_layout_keeps_its_learning(store):
    before, path = train(store, "run", 3000), store.run_folder("run") / "run.checkpoint"
    checkpoint = read_checkpoint(path)
    checkpoint.games_layout, checkpoint.games = "another", b""
    write_checkpoint(path, checkpoint)
    assert train(store, "run", 3000).model.digest() == before.model.digest()
    assert train(store, "run", before.model.steps + 1).model.updates == before.model.updates + 1


def test_a_run_of_format_1_resumes(home, store):
    shutil.copytree(FIXTURES / "store-1", home)
    before = store.load("old").snapshot.model
    Run(store, Request("old", settings={"steps": before.steps + 1})).train(lambda *_: None, lambda: False)
    after = store.load("old").snapshot.model
    assert (after.updates, after.adam.steps > before.adam.steps) == (before.updates + 1, True)
    assert len(metrics(store, "old").splitlines()) == after.updates


def arenas_of(threads=1, **settings):
    config, snapshot = replace(PRESETS["fast"], **{"arenas": 8} | settings), random_snapshot(0)
    return Arenas(config, snapshot, ThreadPool(threads)), snapshot.model.policy()


def test_a_rollout_does_not_depend_on_the_number_of_threads():
    (one, policy), (three, _) = arenas_of(1), arenas_of(3)
    for alone, shared in zip(one.play(policy), three.play(policy), strict=True):
        np.testing.assert_array_equal(alone, shared)


def test_the_turn_cap_and_the_end_of_the_buffer_are_truncations():
    arenas, policy = arenas_of(max_round_turns=21, rollout_steps=30)
    rollout = arenas.play(policy)
    assert rollout.endings[0].tolist() == [CONTINUES] * 19 + [TRUNCATED] + [CONTINUES] * 9 + [TRUNCATED]
    last_bootstrap = rollout.bootstrap[:, -1].copy()
    assert (rollout.bootstrap[:, 19] != rollout.values[:, 20]).all()
    np.testing.assert_array_equal(arenas.play(policy).values[:, 0], last_bootstrap)


def test_a_past_opponent_changes_only_between_games():
    arenas, policy = arenas_of(
        past_play=1.0, self_play=0.0, max_round_turns=41, max_game_rounds=1, rollout_steps=20, league_size=1
    )
    newer = random_snapshot(9).model.policy()
    played = []
    for _ in range(3):
        arenas.play(policy)
        played.append((arenas.games.policies[arenas.games.seats["player"][:, 1], : len(newer)] == newer).all())
        arenas.admit(newer, "newer")
    assert played == [False, False, True]


def test_the_baseline_preset_is_the_fixed_reference():
    config, snapshot = PRESETS["baseline"], random_snapshot(0, "baseline")
    arenas = Arenas(config, snapshot, ThreadPool(1))
    opponents = arenas.games.seats["player"][:, 1].tolist()
    assert (opponents.count(0), max(opponents)) == (128, 7)
    assert {opponents.count(script) for script in range(1, 8)} == {18, 19}
    assert (config.gamma, config.gae_lambda, config.clip_coef, config.minibatch_size, config.epochs) == (
        0.99,
        0.95,
        0.2,
        2048,
        2,
    )
    rollout = arenas.play(snapshot.model.policy())
    assert (rollout.observations.shape, rollout.counted.min(), snapshot.model.architecture.hidden) == (
        (384, 128, 44),
        1,
        (64, 64),
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"lerning_rate": 0.1}, "did you mean 'learning_rate'"),
        ({"gamma": 1.5}, "gamma = 1.5"),
        ({"epochs": "many"}, "epochs = 'many'"),
        ({"epochs": 2.5}, "epochs = 2.5"),
        ({"reward_outcome": float("nan")}, "reward_outcome"),
        ({"reward_outcome": "nan"}, "reward_outcome"),
        ({"hidden": []}, "hidden"),
        ({"sparring": ["champ"]}, "no bot 'champ'"),
        ({"self_play": 0.9, "past_play": 0.2}, "more than 1"),
        ({"arenas": 16384, "rollout_steps": 4096}, "at most"),
    ],
)
def test_a_bad_setting_is_named(changes, cause):
    with pytest.raises(UserError, match=cause):
        override(TrainConfig(), changes, "test").check()


def test_a_config_file_may_have_a_bom_crlf_and_any_spelling_of_a_number(tmp_path):
    (tmp_path / "é f.toml").write_bytes(b"\xef\xbb\xbfsteps = 1e6\r\nanneal_steps = 1_000\r\nhidden = [8, 4]\r\n")
    config = override(TrainConfig(), read_toml(tmp_path / "é f.toml"), "test")
    assert (config.steps, config.anneal_steps, config.hidden) == (10**6, 1000, (8, 4))


def test_every_setting_is_a_flag():
    text = cli("train", "--help").stdout
    assert [name for name in settings_of(TrainConfig) if f"--{name.replace('_', '-')}" not in text] == []


def test_the_train_command_layers_preset_file_and_flags_and_reports_in_json(store, tmp_path):
    (tmp_path / "my.toml").write_text("gamma = 0.9\nepochs = 3\n")
    result = cli_json(
        "train", "--config", tmp_path / "my.toml", "--epochs", 1, "--steps", "2k", "--shared-trunk", *TINY_RUN
    )
    snapshot = store.load(result["snapshot"]).snapshot
    settings = [snapshot.config[key] for key in ("gamma", "epochs", "mapping", "shared_trunk")]
    assert settings == [0.9, 1, "priced", True]
    assert result["steps"] == snapshot.model.steps >= 2000
    assert result["steps_per_second"] == pytest.approx(result["steps"] / result["seconds"])


def test_ctrl_c_saves_and_a_second_trainer_is_kept_out(store):
    with running("train", "--run", "long", *TINY_RUN) as process:
        progress = line_with(process, "steps/s")
        assert "another process" in cli("train", "--run", "long", code=2).stderr
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=120)
    assert (process.returncode, errors) == (0, "")
    assert all(word in progress for word in ("left", "KL", "clip fraction", "entropy", "explained variance", "surfer"))
    assert output.endswith("tankppo battle --weights long\n")
    assert store.load("long").snapshot.model.steps > 0
