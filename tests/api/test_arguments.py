"""The callback of `train`, and arguments of the wrong type."""

import json

import numpy as np
import pytest

import tankppo
from tankppo import UserError, envs

TINY = {"preset": "baseline", "self_play": 0, "arenas": np.int64(4), "rollout_steps": 32, "threads": 1}


def test_the_callback_sees_each_updates_metrics_and_stops_the_run_with_true(store):
    seen = []
    policy = tankppo.train("mine", callback=lambda each: seen.append(each) or [None, 7, True][len(seen) - 1], **TINY)
    lines = (store.run_folder("mine") / "metrics.jsonl").read_text().splitlines()
    assert ([each["steps"] for each in seen], policy.steps) == ([128, 256, 384], 384)
    assert [set(each) for each in seen] == [{"seconds", *json.loads(line)} for line in lines]
    assert seen[2]["report"] == pytest.approx(json.loads(lines[2])["report"], rel=1e-3)
    assert tankppo.train("mine", callback=lambda each: np.True_).steps == 512


def test_an_error_in_the_callback_is_raised_once_the_run_is_saved():
    with pytest.raises(KeyError, match="stepz"):
        tankppo.train("mine", callback=lambda each: each["steps"] > 128 and each["stepz"], **TINY)
    assert tankppo.load("mine").steps == 256


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: tankppo.train(5), "run must be a string, not 5"),
        (lambda: tankppo.train(preset=["fast"]), "preset must be a string"),
        (lambda: tankppo.train(start_from=tankppo.load()), "start_from must be a name or a path"),
        (lambda: tankppo.train(exploit=1), "exploit must be"),
        (lambda: tankppo.train(plugin=print), "plugin must be a path"),
        (lambda: tankppo.train(against=[1]), "against must be"),
        (lambda: tankppo.train(callback=True), "callback must be a function"),
        (lambda: tankppo.train(minutes=[1]), "minutes"),
        (lambda: tankppo.train(steps=None), "steps = None"),
        (lambda: tankppo.train(hidden=64), "hidden = 64"),
        (lambda: tankppo.load(None), "weights must be a name, a path or a Policy, not None"),
        (lambda: tankppo.load(b"default"), "weights must be"),
        (lambda: tankppo.load().act("north"), "array of numbers"),
        (lambda: tankppo.evaluate(["default", "easy"]), "weights must be"),
        (lambda: tankppo.evaluate(print), "`tankppo.wrap` makes one"),
        (lambda: tankppo.evaluate("default", against=3), "against must be"),
        (lambda: tankppo.evaluate("default", protocol=[1]), "no protocol"),
        (lambda: tankppo.evaluate("default", rounds=1.5), "rounds = 1.5"),
        (lambda: tankppo.wrap("default"), "act must be a function"),
        (lambda: tankppo.wrap(print, name=3), "name must be a string"),
        (lambda: tankppo.wrap(print, name="x" * 31), "30 printable"),
        (lambda: tankppo.wrap(print, features=3), "features = 3"),
        (lambda: tankppo.wrap(print, features=["x"]), "no feature 'x'"),
        (lambda: tankppo.wrap(print, features=()), "at least one"),
        (lambda: tankppo.wrap(print, mapping=["arena"]), "mapping = "),
        (lambda: tankppo.wrap(print, like="default", mapping="arena"), "give neither"),
        (lambda: tankppo.battle(against=[]), "needs an opponent"),
        (lambda: tankppo.battle(against=3), "against must be"),
        (lambda: tankppo.battle(arena="800x600"), "arena = "),
        (lambda: tankppo.battle(game_type="duel"), "no game_type"),
        (lambda: tankppo.battle(server=7654), "server must be"),
        (lambda: tankppo.play(url=7654), "url must be a string"),
        (lambda: tankppo.play(games=0), "games = 0"),
        (lambda: envs.TankEnv(opponent=3), "opponent must be"),
        (lambda: envs.TankEnv(opponent=None), "parallel_env"),
        (lambda: envs.TankEnv(like=3), "like must be"),
        (lambda: envs.TankEnv(render_mode="ansi"), "render_mode must be"),
        (lambda: envs.TankEnv(render_mode="rgb_array").render(), "call reset"),
    ],
)
def test_a_wrong_argument_is_named(call, cause, store):
    with pytest.raises(UserError, match=cause):
        call()
    assert not store.home.exists()
