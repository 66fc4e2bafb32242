"""`weights export`, `import` and `show`."""

import os
import shutil
from dataclasses import replace

import pytest
from rigs import FIXTURES, cli, cli_json, random_snapshot

import tankppo
from tankppo.store.sharing import lineage
from tankppo.store.snapshot_file import read_snapshot
from tankppo.training.evaluation.records import last_evaluation

TINY = {"arenas": 8, "rollout_steps": 64, "threads": 1, "steps": 1}
QUICK = ["--against", "surfer", "rammer", "--rounds", 20]


def test_an_export_is_small_private_and_evaluates_alike_in_an_empty_store(store, tmp_path):
    trained = store.load(tankppo.train("run", start_from="default", **TINY).name).snapshot
    store.save(replace(trained, config=trained.config | {"note": str(tmp_path)}), "mine")
    file, friend = tmp_path / "for a friend.tppo", os.environ | {"TANKPPO_HOME": str(tmp_path / "friend")}
    exported = cli_json("weights", "export", "mine", file)
    assert exported["bytes"] == file.stat().st_size < 0.4 * store.load("mine").path.stat().st_size
    assert str(tmp_path).encode() not in file.read_bytes()
    imported = cli_json("weights", "import", file, "mine", env=friend)
    assert imported["digest"] == exported["digest"] == trained.model.digest()
    assert cli("eval", "mine", *QUICK, env=friend).stdout == cli("eval", "mine", *QUICK).stdout
    assert [each["name"] for each in cli_json("weights", "show", "mine", env=friend)["lineage"]] == ["default"]


@pytest.mark.parametrize("name", ["hard", "expert", "twin"])
def test_an_import_may_take_a_name_that_the_first_release_left_free(name, store):
    imported = cli_json("weights", "import", store.load("easy").path, name)
    assert imported["digest"] == store.load("easy").snapshot.model.digest()


def test_neither_import_nor_export_overwrites(store, tmp_path):
    file = tmp_path / "a.tppo"
    cli("weights", "export", "easy", file)
    cli("weights", "export", "easy", file)
    assert "--force" in cli("weights", "export", "medium", file, code=2).stderr
    store.save(random_snapshot(0), "kept")
    for name in ("kept", "medium", "default", "../out"):
        assert repr(name) in cli("weights", "import", file, name, code=2).stderr
    assert store.load("kept").snapshot.model.steps == 0
    assert read_snapshot(file).model.digest() == store.load("easy").snapshot.model.digest()
    cli("weights", "export", "medium", file, "--force")
    assert read_snapshot(file).model.digest() == store.load("medium").snapshot.model.digest()


@pytest.mark.parametrize("content", [b"", b"not weights", (FIXTURES / "export-1.tppo").read_bytes()[:-9]], ids=len)
def test_a_damaged_file_is_not_imported(content, store, tmp_path):
    (tmp_path / "a").write_bytes(content)
    assert "damaged" in cli("weights", "import", tmp_path / "a", "gift", code=2).stderr
    assert "gift" not in store.catalogue()


def test_a_stored_export_opens_and_trains_on(store):
    gift = FIXTURES / "export-1.tppo"
    assert tankppo.load(gift).digest == "b6b98660cd417db2"
    assert tankppo.train(start_from=gift, **TINY).steps > tankppo.load(gift).steps


def test_show_gives_lineage_reward_features_and_the_last_evaluation(store):
    child = tankppo.train("child", start_from="default", **TINY)
    tankppo.train("grandchild", start_from="child", reward_outcome=2.0, **TINY)
    shutil.rmtree(store.run_folder("child"))
    assert cli_json("weights", "show", "grandchild")["evaluation"] is None
    tankppo.evaluate("grandchild", against="walls", rounds=5)
    outcome = tankppo.evaluate("grandchild", against="sitter", rounds=5)

    shown = cli_json("weights", "show", "grandchild")
    assert shown["lineage"][0] == {"digest": child.digest, "steps": child.steps, "name": None}
    assert [each["name"] for each in shown["lineage"]] == [None, "default"]
    assert shown["reward"]["outcome"] == 2.0
    assert list(shown["evaluation"]["score"]["opponents"]) == ["sitter"]
    assert shown["evaluation"]["score"]["share"] == outcome["overall"][0]["share"]
    text = cli("weights", "show", "grandchild").stdout
    assert all(word in text for word in ("here called default", "outcome=2.0", "safest_move", "sitter"))


def test_a_long_lineage_keeps_its_root_and_early_snapshots_are_traced_through_the_store(store):
    root = snapshot = random_snapshot(0, hidden=(1,))
    for seed in range(1, 50):
        snapshot = replace(snapshot.child(), model=random_snapshot(seed, hidden=(1,)).model)
    assert (len(snapshot.ancestors), snapshot.ancestors[-1].digest) == (32, root.model.digest())
    store.save(replace(root, parent=store.load("easy").snapshot.model.digest()), "root")
    assert [each.name for each in lineage(store, snapshot)][-3:] == [None, "root", "easy"]


def test_a_stored_record_of_an_evaluation_opens(store, home):
    (home / "evaluations").mkdir(parents=True)
    shutil.copy(FIXTURES / "last-evaluation-1.json", home / "evaluations" / "digest.json")
    assert last_evaluation(store, "digest").score.opponents["darter"].rounds == 20
