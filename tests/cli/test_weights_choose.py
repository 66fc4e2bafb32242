"""What `weights use`, `rollback` and `latest` say."""

import os

import pytest
from history_rigs import game, record
from rigs import random_snapshot

from tankppo.cli.weights_choose import choose, undo
from tankppo.store.bot_weights import BotWeights
from tankppo.store.snapshot_file import write_snapshot


@pytest.fixture
def said(caplog):
    caplog.set_level("INFO", "tankppo")

    def since_last_time():
        text = "\n".join(caplog.messages)
        caplog.clear()
        return text

    return since_last_time


def learned(store, seed, *owner):
    snapshot = random_snapshot(seed)
    write_snapshot(store.latest_path(*owner), snapshot)
    os.utime(store.latest_path(*owner), (seed, seed))
    return snapshot.model.digest()


def test_a_mistyped_bot_or_opponent_is_named_with_the_nearest(store, said):
    record(store, [game(["Walls"]), game(["Crazy"])], bot="Ada")
    record(store, [game(["Fire"])], bot="Grace")
    easy = store.load("easy")
    choose(store, easy, "ADA", None)
    assert "no bot named 'ADA' has played here, unless with --no-learn; the nearest name is 'Ada'" in said()
    choose(store, easy, "Ada", "wals")
    assert "Ada has not met 'wals' yet; the nearest name is 'Walls'" in said()
    choose(store, easy, "Ada", "Walls")
    choose(store, easy, None, "Fire")
    assert "nearest" not in said()
    choose(store, easy, "Grace", None)
    assert said().endswith("The weights kept for these opponents stay: Fire")


def test_latest_says_whose_it_is(store, said):
    learned(store, 1, "Grace")
    learned(store, 2, "Ada")
    choose(store, store.load("latest"), None, None)
    assert said().startswith("`latest` is latest@Ada, the last to be saved\nEvery bot will play latest@Ada")
    newest = learned(store, 3, "Grace", "Walls")
    assert store.load("latest").snapshot.model.digest() == newest
    assert "latest@Grace@Walls" in said()


def test_rollback_says_what_each_bot_goes_back_to(store, said):
    ada, grace = learned(store, 1, "Ada"), learned(store, 2, "Grace")
    choose(store, store.load("easy"), None, None)
    BotWeights(store, "Ada", None, learn=True).close()
    choose(store, store.load("medium"), "Ada", None)
    choose(store, store.load("medium"), "Ada", "Walls")
    said()
    undo(store, None)
    assert "Ada against Walls plays its general weights" in said()
    undo(store, None)
    assert "Ada plays easy (digest" in said()
    assert undo(store, None)["now"] == [{"bot": "Ada", "digest": ada}, {"bot": "Grace", "digest": grace}]
    assert said().splitlines()[1:] == [
        f"  Ada goes back to what it had learned (digest {ada}, 0 steps)",
        f"  Grace keeps what it has learned (digest {grace}, 0 steps)",
        f"  a new bot plays default (digest {store.load('default').snapshot.model.digest()})",
    ]
    assert BotWeights(store, "Ada", None, learn=False).weights.snapshot.model.digest() == ada
