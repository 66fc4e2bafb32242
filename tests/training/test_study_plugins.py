"""Plugins in experiments and tunings, and in the workers that train their runs."""

import re

import pytest
from plugin_rigs import EVERYTHING, write_plugin
from study_rigs import Inline, experiment_text, tuning_text, written

from tankppo.bot.plugins import registry
from tankppo.errors import UserError
from tankppo.training.runs.request import Request
from tankppo.training.runs.run import Run
from tankppo.training.studies.experiment import Experiment
from tankppo.training.studies.experiment_plan import read_experiment
from tankppo.training.studies.tuning import Tuning
from tankppo.training.studies.tuning_plan import read_tuning
from tankppo.training.workers.local import open_workers

PLAIN_AND_MINE = '[variants.plain]\n[variants.mine]\nplugin = "my plugin.py"\nreward_clumsy = -0.25\n'
HEAD = "steps = 3000\nseeds = [0, 1]"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One for all the tests, so that the plugin is compiled once."""
    return write_plugin(tmp_path_factory.mktemp("studies"), EVERYTHING).parent


def test_a_variant_trains_with_its_plugin_in_a_worker_as_train_would(store, folder):
    text = experiment_text(PLAIN_AND_MINE, HEAD).replace('against = ["spinner"]', 'against = ["darter"]')
    plan = read_experiment(store, written(folder, text))
    with open_workers(plugins=plan.plugins) as workers:
        state = Experiment(store, plan).run(workers)
    assert [list(seed.score.opponents) for seed in state.variants["mine"].seeds.values()] == [["darter"]] * 2
    plain, mine = (store.load(f"study.{variant}.1").snapshot for variant in ("plain", "mine"))
    assert (plain.plugin, mine.features[len(plain.features) :]) == (None, ("plugin.near", "plugin.ticks_seen"))
    assert mine.config["reward_clumsy"] == -0.25
    request = Request("alone", "baseline", settings=mine.config | {"milestone_every": 10**6}, plugin=plan.plugins[0])
    Run(store, request).train(lambda *_: None, lambda: False)
    assert store.load("alone").snapshot.model.digest() == mine.model.digest()

    changed = write_plugin(folder, EVERYTHING.replace("400.0", "300.0"), "changed.py").name
    for old, new, cause in [
        ("my plugin.py", changed, "'mine' .* began with a plugin whose functions have since changed"),
        ("[variants.plain]\n", '[variants.plain]\nplugin = "my plugin.py"\n', "'plain' .* began without a plugin"),
    ]:
        with pytest.raises(UserError, match=cause):
            Experiment(store, read_experiment(store, written(folder, text.replace(old, new))))


def test_the_flag_gives_every_variant_the_plugin_unless_it_declines(store, folder, monkeypatch):
    path = written(folder, experiment_text('[variants.plain]\nplugin = ""\n[variants.mine]\n'))
    monkeypatch.chdir(folder.parent)
    plan = read_experiment(store, path, plugin=f"{folder.name}/my plugin.py")
    assert [spec.plugin and spec.plugin.file for spec in plan.variants.values()] == [None, "my plugin.py"]


def test_a_plugin_can_serve_only_the_opponents(store, folder, monkeypatch):
    monkeypatch.setattr(registry, "_loaded", [])
    text = experiment_text().replace('against = ["spinner"]', 'against = ["darter"]\nplugins = ["my plugin.py"]')
    plan = read_experiment(store, written(folder, text))
    assert ([spec.plugin for spec in plan.variants.values()], len(plan.plugins)) == ([None, None], 1)
    assert re.fullmatch(r"darter \(\w{16}\)", *plan.exam.identity()["against"])


def test_a_tuning_changes_the_weight_of_a_plugins_term(store, folder):
    head = 'target = 1.0\nmax_trials = 2\nsteps = 1000\nplugin = "my plugin.py"'
    trials = '[[trials]]\nhypothesis = "It is too timid."\nchange = { reward_clumsy = -0.1 }\n'
    text = tuning_text(head, trials).replace('"sitter", "spinner"', '"sitter", "darter"')
    state = Tuning(store, read_tuning(store, written(folder, text))).run(Inline())
    assert [(trial.change, trial.steps) for trial in state.trials] == [({}, 1024), ({"reward_clumsy": -0.1}, 1024)]
    assert [store.load(trial.run).snapshot.config["reward_clumsy"] for trial in state.trials] == [-0.5, -0.1]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("my plugin.py", "absent.py", r"\[variants.mine\].*absent.py"),
        ('"my plugin.py"', "3", "plugin = 3"),
        ("reward_clumsy", "reward_clumzy", "did you mean 'reward_clumsy'"),
        ("[settings]", "[settings]\nreward_clumsy = 1", r"\[variants.plain\].*unknown setting 'reward_clumsy'"),
    ],
)
def test_a_mistake_with_a_plugin_is_named(old, new, cause, store, folder):
    with pytest.raises(UserError, match=cause):
        read_experiment(store, written(folder, experiment_text(PLAIN_AND_MINE).replace(old, new)))
