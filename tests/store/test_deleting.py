"""`weights delete`."""

import shutil

import pytest
from rigs import FIXTURES, cli_json, random_snapshot
from study_rigs import files_in

from tankppo.errors import UserError
from tankppo.store.bot_weights import BotWeights
from tankppo.store.choices import rollback, use
from tankppo.store.deleting import delete
from tankppo.store.run_folder import writing_in
from tankppo.store.snapshot_file import write_snapshot


@pytest.fixture(autouse=True)
def _filled(home):
    shutil.copytree(FIXTURES / "store-1", home)
    (home / "choices.json").unlink()


def refused(store, name, cause, **options):
    def contents():
        return {path: data for path, data in files_in(store.home).items() if not str(path).endswith("lock")}

    before = contents()
    with pytest.raises(UserError, match=cause):
        delete(store, name, **options)
    assert contents() == before


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("default", "shipped"),
        ("easy", "shipped"),
        ("untrained", "shipped"),
        ("latest", "latest@tankppo"),
        ("latest@nobody", "there are: latest"),
        ("old", "--whole-run"),
        ("a96c0c3f7616ca67", "a rollback"),
        ("../weights/kept", "not a name in the store"),
    ],
)
def test_what_is_shipped_needed_or_unclear_is_refused(name, cause, store):
    refused(store, name, cause)


def test_no_path_is_deleted(store):
    refused(store, str(store.saved_path("kept")), "not a name in the store")


def test_a_saved_name_goes_and_can_be_taken_again(store):
    assert cli_json("weights", "delete", "kept") == {"deleted": "kept", "path": str(store.saved_path("kept"))}
    store.save(random_snapshot(1), "kept")


def test_a_users_weights_with_a_shipped_name_or_a_damaged_file_can_go(store):
    store.save(random_snapshot(1), "easy")
    store.saved_path("kept").write_bytes(b"ruined")
    delete(store, "easy")
    delete(store, "kept")
    assert (store.catalogue()["easy"][0], "kept" in store.catalogue()) == ("shipped", False)


@pytest.mark.parametrize(
    ("bot", "opponent", "whom"), [(None, None, "every bot"), ("Ada", "Walls", "Ada against Walls")]
)
def test_chosen_weights_stay_until_others_are_and_a_rollback_still_works(bot, opponent, whom, store):
    choice = use(store, store.load("kept"), bot, opponent)
    refused(store, "kept", f"in use: `weights use` gave it to {whom}")
    use(store, store.load("easy"), bot, opponent)
    delete(store, "kept")
    rollback(store)
    refused(store, choice.digest, "in use")


def test_a_bots_weights_go_only_once_it_has_stopped_and_its_others_stay(store):
    write_snapshot(store.latest_path("tankppo", "Walls"), random_snapshot(1))
    write_snapshot(store.latest_path("tankppo", "Crazy"), random_snapshot(2))
    running = BotWeights(store, "tankppo", store.load("kept"), learn=True)
    refused(store, "latest@tankppo@Walls", "tankppo is running")
    running.close()
    delete(store, "latest@tankppo@Walls")
    delete(store, "latest@tankppo")
    assert [owner.weights_name for owner in store.owners().values()] == ["latest@tankppo@Crazy"]
    assert BotWeights(store, "tankppo", None, learn=False).weights.label == "default"


def test_a_run_or_its_milestone_goes_unless_it_is_training_or_chosen(store):
    with writing_in(store.run_folder("old"), "busy"):
        refused(store, "old@1k", "old is training")
    use(store, store.load("old@1k"), None)
    refused(store, "old", "old@1k is in use", whole_run=True)
    rollback(store)
    delete(store, "old@1k")
    assert ("old" in store.catalogue(), "old@1k" in store.catalogue()) == (True, False)
    delete(store, "old", whole_run=True)
    assert not store.run_folder("old").exists()
