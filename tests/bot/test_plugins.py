"""A user's file of features, reward terms, a mapping and a sparring bot."""

import json
import re
from dataclasses import asdict, replace

import numpy as np
import pytest
from plugin_rigs import EVERYTHING, HEAD, TWO_FEATURES, extended, write_plugin
from rigs import FIXTURES, ROOT, TINY_RUN, cli, cli_json, random_snapshot

import tankppo
from tankppo.bot.plugins import registry
from tankppo.bot.plugins.registry import load_plugin
from tankppo.bot.plugins.view import Tank, View
from tankppo.compiled.threads import ThreadPool
from tankppo.errors import UserError
from tankppo.store.bot_weights import BotWeights
from tankppo.store.catalogue import Weights
from tankppo.store.choices import use
from tankppo.training.config import PRESETS
from tankppo.training.league.arenas import Arenas
from tankppo.training.runs.metrics import read_metrics
from tankppo.training.runs.request import Request
from tankppo.training.runs.run import Run

TINY = {"arenas": 16, "rollout_steps": 64, "minibatch_size": 512, "threads": 2}


@pytest.fixture(autouse=True)
def nothing_loaded():
    registry._loaded.clear()
    registry._warned.clear()


def feature_of(body):
    return f"{HEAD}@feature\ndef odd(view):\n    {body}\n"


def play(snapshot, steps=600, **settings):
    config, policy = replace(PRESETS["fast"], arenas=8, rollout_steps=steps, **settings), snapshot.model.policy()
    return Arenas(config, snapshot, ThreadPool(1)).play(policy)


@pytest.mark.parametrize("start", ["default", "narrow"])
@pytest.mark.parametrize("source", [TWO_FEATURES, feature_of("return view.me.x")], ids=["two", "one"])
def test_added_features_change_no_action_before_the_first_update(start, source, store, tmp_path):
    store.save(random_snapshot(0, hidden=(24, 24)), "narrow")
    request = Request("run", start_from=start, settings=TINY, plugin=load_plugin(write_plugin(tmp_path, source)))
    Run(store, request).train(lambda *_: None, lambda: True)
    before, after = (store.load(name).snapshot for name in (start, "run"))
    assert len(after.features) > len(before.features)
    old, new = play(before), play(after)
    for name in ("actions", "values", "rewards"):
        np.testing.assert_array_equal(getattr(old, name), getattr(new, name), err_msg=name)
    added = new.observations[..., len(before.features)]
    moments = after.model.observation_moments
    assert 0.5 < added.std() / np.sqrt(moments.variance[len(before.features)]) < 2.0 < added.std()


def test_a_run_with_a_plugin_learns_from_all_its_parts_and_resumes_exactly(store, tmp_path):
    path, settings = write_plugin(tmp_path, EVERYTHING), TINY | {"reward_clumsy": -0.25}
    whole = tankppo.train("whole", plugin=path, steps=12_000, **settings)
    tankppo.train("parts", plugin=path, steps=5000, **settings)
    registry._loaded.clear()
    with pytest.raises(UserError, match=r"`near` of the plugin my plugin\.py; give that file with --plugin"):
        tankppo.train("parts", steps=12_000)
    assert tankppo.train("parts", plugin=path, steps=12_000).digest == whole.digest

    snapshot, updates = store.load("whole").snapshot, read_metrics(store.run_folder("whole"))
    assert snapshot.features[-2:] == ("plugin.near", "plugin.ticks_seen")
    assert snapshot.model.architecture.parts(snapshot.model.parameters).actor[0].weights[-2:].all()
    assert snapshot.config["reward_clumsy"] == -0.25
    assert sum(update.rewards["clumsy"] for update in updates) < 0.0
    assert "darter" in updates[-1].results


def test_a_reward_term_is_paid_at_its_weight_and_a_mapping_has_the_last_word(store, tmp_path):
    source = f"{HEAD}@reward(weight=0.5)\ndef alive(view):\n    return 2\n"
    source += "@mapping\ndef peaceful(view, outputs, orders):\n    orders.fire = False\n"
    unpaid = {key: 0.0 for key in asdict(PRESETS["fast"]) if key.startswith("reward_")}
    config = replace(PRESETS["fast"], arenas=4, league_play=0.0, sparring=("sitter",), **unpaid)
    snapshot, config = extended(store.load("default").snapshot, config, write_plugin(tmp_path, source))
    arenas, policy = Arenas(config, snapshot, ThreadPool(1)), snapshot.model.policy()
    assert (arenas.play(policy).rewards == 1.0).all()
    assert arenas.rewards()["alive"] == 1.0
    assert all(ours.mind.standing.shots == 0 < theirs.mind.standing.shots for ours, theirs in arenas.games.seats)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (feature_of("return 1 +"), "line 5: SyntaxError"),
        (f"{HEAD}x = 1 / 0\n", "line 3: ZeroDivisionError"),
        (f"{HEAD}raise SystemExit(0)\n", "line 3: SystemExit"),
        (feature_of("x = 1\n    return view.me.enrgy"), "line 6: odd does not compile: .* did you mean 'energy'"),
        (feature_of("return missing(1)"), "line 5: odd does not compile: name 'missing' is not defined"),
        (feature_of("x = 1\n    return math.sin('a')"), "line 6: odd does not compile: numba cannot do sin"),
        (feature_of("return view.me.x, view.me.y"), "odd must return one number, and returns a tuple"),
        (feature_of("return view.memory"), "odd must return one number, and returns an array"),
        (feature_of("if view.turn:\n        return 1.0"), "returns nothing on some paths"),
        ("import random\n" + feature_of("return random.random()"), "odd must repeat itself; use view.random"),
        (f"{HEAD}@mapping\ndef odd(view):\n    pass\n", r"odd must take exactly \(view, outputs, orders\)"),
        (f"{HEAD}@sparring_bot\ndef odd(view, orders):\n    return 1\n", "odd must set the fields of `orders`"),
        (f"{HEAD}@reward\ndef odd(view):\n    return 1\n", "line 3: TypeError: a reward term needs a finite weight"),
        (f"{HEAD}@reward(1)\ndef share(view):\n    return 1\n", "the name share is built in"),
        (feature_of("return 1") + feature_of("return 2"), "there is another function called odd"),
        (HEAD + "".join(f"@feature\ndef f{n}(view):\n    return 1\n" for n in range(33)), "the limit is 32"),
        (HEAD, "marks no function"),
        ("#" * 2**20 + "\n", "the limit for a plugin is 1 MiB"),
    ],
    ids=lambda text: text[-24:],
)
def test_a_bad_plugin_is_named_with_its_line(source, cause, tmp_path):
    with pytest.raises(UserError, match=rf"my plugin\.py.*{cause}"):
        load_plugin(write_plugin(tmp_path, source))


@pytest.mark.parametrize(
    ("source", "part"),
    [
        (feature_of("return math.sqrt(200.0 - view.turn)"), "feature"),
        (feature_of("return view.memory[view.turn]"), "feature"),
        (f"{HEAD}@reward(1)\ndef odd(view):\n    return 1.0 / view.me.speed\n", "reward term"),
        (f"{HEAD}@mapping\ndef odd(view, outputs, orders):\n    orders.aim_x = math.nan\n", "mapping"),
        (f"{HEAD}@sparring_bot\ndef odd(view, orders):\n    orders.goto_y = math.inf\n", "sparring bot"),
    ],
    ids=["nan", "index", "reward", "mapping", "bot"],
)
def test_a_function_that_fails_in_play_is_named_before_anything_is_written(source, part, tmp_path, home):
    with pytest.raises(UserError, match=rf"my plugin\.py, line 3: the {part} `odd` gave NaN"):
        tankppo.train("run", plugin=write_plugin(tmp_path, source), steps=1, **TINY)
    assert not home.exists()


def test_a_failure_that_the_trial_missed_stops_the_run_at_its_last_checkpoint(store, tmp_path):
    path = write_plugin(tmp_path, feature_of("view.memory[0] += 1\n    return math.sqrt(1600 - view.memory[0])"))
    with pytest.raises(UserError, match="the feature `odd` gave NaN"):
        tankppo.train("run", plugin=path, steps=10**6, checkpoint_seconds=1e-9, **TINY)
    assert store.load("run").snapshot.model.steps >= 1536 * 16


def test_only_what_a_function_does_decides_its_fingerprint(tmp_path):
    def prints(source, encoding="utf-8"):
        (tmp_path / "p.py").write_bytes(source.encode(encoding))
        return [part.fingerprint for part in load_plugin(tmp_path / "p.py").note.parts]

    source = f"{HEAD}K = 2.0\ndef twice(x):\n    return K * x\n" + feature_of("return twice(view.distance)")
    (usual,) = prints(source)
    dressed = source.replace("def odd(view):", 'def odd(view) -> float:  # Hm.\n    """Odd."""\n')
    assert prints(dressed.replace("\n", "\r\n"), "utf-8-sig") == prints(source, "utf-16") == [usual]
    assert prints(source + "@feature\ndef other(view):\n    return 1\n")[0] == usual
    changes = ("2.0", "3.0"), ("K * x", "K + x"), ("distance", "bearing")
    assert len({usual, *(prints(source.replace(*change))[0] for change in changes)}) == 4


def test_a_missing_or_changed_plugin_is_named_and_its_file_is_never_run_unasked(store, tmp_path, home):
    path = write_plugin(tmp_path, TWO_FEATURES + "open('ran', 'w').close()\n")
    cli("train", "--run", "mine", "--steps", 1, "--plugin", path, *TINY_RUN, cwd=tmp_path)
    (tmp_path / "ran").unlink()
    for command in (["eval", "mine"], ["battle", "--weights", "mine"], ["battle", "mine"], ["train", "--from", "mine"]):
        error = cli(*command, code=2, cwd=tmp_path).stderr
        assert "mine needs the feature `far` of the plugin my plugin.py; give that file with --plugin" in error
    assert cli_json("weights", "show", "mine", cwd=tmp_path)["plugin"]["file"] == "my plugin.py"
    assert not (tmp_path / "ran").exists()
    assert not list(home.glob("bots/*/*.tppo"))

    write_plugin(tmp_path, TWO_FEATURES.replace("view.random", "-view.random"))
    with pytest.raises(UserError, match=r"line 6: the feature `dice` has changed since mine was trained"):
        tankppo.evaluate("mine", plugin=path)
    with pytest.raises(UserError, match="has changed"):
        tankppo.train("mine", plugin=path)
    assert (
        tankppo.train("next", start_from="mine", plugin=path, steps=1, **TINY).steps
        > store.load("mine").snapshot.model.steps
    )


def test_a_running_bot_keeps_its_weights_if_a_use_needs_a_plugin(store, tmp_path):
    snapshot, _ = extended(random_snapshot(0), PRESETS["fast"], write_plugin(tmp_path, TWO_FEATURES))
    registry._loaded.clear()
    line = BotWeights(store, "bot", store.load("default"), learn=True)
    use(store, Weights("mine", snapshot, None), None)
    with pytest.raises(UserError, match="needs the feature `far`"):
        line.change()
    line.close()
    assert line.weights.label == "default"
    assert store.load("latest").snapshot.plugin is None


def test_a_reward_term_is_needed_only_to_learn(store, tmp_path):
    path = write_plugin(tmp_path, f"{HEAD}@reward(1)\ndef alive(view):\n    return 1\n")
    snapshot, _ = extended(random_snapshot(0), PRESETS["fast"], path)
    registry._loaded.clear()
    assert BotWeights(store, "bot", Weights("mine", snapshot, None), learn=False).weights.snapshot is snapshot
    with pytest.raises(UserError, match=r"the reward term `alive` .* --plugin, or play it with --no-learn"):
        BotWeights(store, "bot", Weights("mine", snapshot, None), learn=True)


def test_a_stored_snapshot_plays_and_learns_live_against_its_plugins_bot(store):
    stored, plugin = FIXTURES / "plugin-1.tppo", FIXTURES / "plugin-1.py"
    battle = cli_json("battle", "darter", "--weights", stored, "--plugin", plugin, "--rounds", 2, "--rollout-steps", 64)
    assert {row["name"] for row in battle["results"]} == {"tankppo", "darter"}
    before, after = (store.load(name).snapshot for name in (str(stored), "latest"))
    assert after.model.updates > before.model.updates
    assert (after.plugin, after.config["reward_clumsy"]) == (before.plugin, -0.5)
    (result,) = tankppo.evaluate(stored, against="darter", rounds=5, plugin=plugin)["results"]
    assert 0.0 < result["share"] < 1.0


def test_a_terms_weight_is_a_flag_and_a_key_and_a_misspelt_one_is_named(store, tmp_path):
    plugin = ["--plugin", FIXTURES / "plugin-1.py"]
    (tmp_path / "c.toml").write_text("reward_clumsy = -2\n")
    assert "did you mean 'reward_clumsy'" in cli("train", *plugin, "--reward-clumsey", 1, code=2).stderr
    assert "unknown setting 'reward_clumsy'" in cli("train", "--config", tmp_path / "c.toml", code=2).stderr
    cli("train", "--run", "a", *plugin, "--steps", 1, "--config", tmp_path / "c.toml", *TINY_RUN)
    assert store.load("a").snapshot.config["reward_clumsy"] == -2
    assert "only the critic learns" in cli("train", "--run", "a", *plugin, "--steps", 2000, "--reward-clumsy=-3").stdout
    assert json.loads((store.run_folder("a") / "metrics.jsonl").read_text().splitlines()[-1])["rewards"]["clumsy"] <= 0


def test_the_docs_name_every_field_of_the_view_and_their_example_trains(tmp_path):
    text = (ROOT / "docs" / "plugins.md").read_text()
    assert {*View.dtype.names, *Tank.dtype.names} <= set(re.findall(r"`(\w+)`", text))
    (example,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert tankppo.train(plugin=write_plugin(tmp_path, example), steps=1, **TINY).features[-1] == "plugin.wall_hits"
