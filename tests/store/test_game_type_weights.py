"""A bot's weights for each game type."""

import json
from dataclasses import replace

import pytest
from rigs import random_snapshot

from tankppo.errors import UserError
from tankppo.game.game_types import RANKED_TYPES
from tankppo.store.bot_weights import BotWeights
from tankppo.store.catalogue import Weights
from tankppo.store.choices import rollback, use
from tankppo.store.game_type_weights import GameTypeWeights
from tankppo.store.snapshot_file import decode_snapshot, encode_snapshot


def digest(weights):
    return weights.snapshot.model.digest()


def digests(store, *names):
    return [digest(store.load(name)) for name in names]


def by_type(store, asked=None):
    general = BotWeights(store, "bot", asked, learn=False)
    return [digest(GameTypeWeights(general).weights(game_type)) for game_type in RANKED_TYPES]


def test_a_bot_given_no_weights_has_the_shipped_ones_of_each_type_and_one_given_some_keeps_them(store):
    assert by_type(store) == digests(store, "default", "melee", "twin")
    assert by_type(store, store.load("easy")) == digests(store, "easy") * 3


def test_weights_that_a_user_saved_under_a_shipped_name_do_not_play_unasked(store):
    usual = by_type(store)
    store.save(random_snapshot(1), "melee")
    assert digest(store.load("melee")) not in usual
    assert by_type(store) == usual


def test_weights_chosen_for_a_crowd_reach_only_their_own_type_until_a_rollback(store):
    mine = Weights("mine", replace(random_snapshot(1, "melee"), config={"game_type": "melee"}), None)
    use(store, mine, None)
    assert by_type(store) == [*digests(store, "default"), digest(mine), *digests(store, "twin")]
    assert json.loads((store.home / "choices.json").read_text())["format_version"] == 2
    rollback(store)
    assert by_type(store) == digests(store, "default", "melee", "twin")


def test_duel_weights_that_were_chosen_play_every_type_as_they_did_when_released(store):
    use(store, store.load("easy"), None)
    assert by_type(store) == digests(store, "easy") * 3


def test_a_snapshot_holds_its_duellist_but_a_duellist_holds_none(store):
    melee = store.load("melee").snapshot
    assert decode_snapshot(encode_snapshot(melee), "x").duellist.model.digest() == digest(store.load("default"))
    with pytest.raises(UserError, match="duellist in x"):
        decode_snapshot(encode_snapshot(replace(melee, duellist=melee)), "x")
