"""Weights for one opponent: choosing them, keeping them apart, and going back."""

import json
import shutil

import pytest
from rigs import FIXTURES, random_snapshot

from tankppo.errors import UserError
from tankppo.store import opponent_weights
from tankppo.store.bot_weights import BotWeights
from tankppo.store.catalogue import Owner, Weights
from tankppo.store.choices import rollback, use
from tankppo.store.game_history import history_path, read_games
from tankppo.store.opponent_weights import OpponentWeights, next_weights
from tankppo.store.snapshot_file import write_snapshot

A, B, C = (Weights(name, random_snapshot(seed), None) for seed, name in enumerate("ABC", start=1))


def digest(weights):
    return weights.snapshot.model.digest()


def meets(store, opponent, *, bot="bot", asked=None, per_opponent=False, learns=None):
    """Start a bot for one game, and return the digest that it plays. It `learns` those weights."""
    general = BotWeights(store, bot, asked, learn=True)
    try:
        by_opponent = OpponentWeights(general, per_opponent)
        own = by_opponent.open(opponent if by_opponent.has(opponent) else None)
        if learns:
            write_snapshot(own.path, learns.snapshot)
        return digest(own.weights)
    finally:
        general.close()


def test_a_use_against_an_opponent_reaches_only_that_opponent_and_that_bot(store):
    use(store, A, None)
    use(store, B, "bot", "Walls")
    assert [meets(store, name) for name in ("Walls", "walls", "Crazy")] == [digest(B), digest(A), digest(A)]
    assert meets(store, "Walls", bot="other") == digest(A)
    use(store, C, None)
    assert (meets(store, "Walls"), meets(store, "Crazy")) == (digest(B), digest(C))


def test_chosen_weights_learn_apart_until_a_rollback_returns_to_the_general_ones(store):
    use(store, A, None)
    use(store, B, None, "Walls")
    meets(store, "Walls", learns=C)
    assert (meets(store, "Walls"), meets(store, "Crazy")) == (digest(C), digest(A))
    use(store, A, "other")
    assert rollback(store, "Walls").label == "B"
    assert next_weights(store, Owner("bot", "Walls")) is None
    assert meets(store, "Walls") == digest(A)
    with pytest.raises(UserError, match="against 'Walls'"):
        rollback(store, "Walls")


def test_separate_learning_starts_from_the_general_weights_and_lasts_without_the_flag(store):
    use(store, A, None)
    assert meets(store, "Walls", per_opponent=True, learns=B) == digest(A)
    assert meets(store, "Crazy", per_opponent=True, learns=C) == digest(A)
    assert [meets(store, name) for name in ("Walls", "Crazy", "Fire")] == [digest(B), digest(C), digest(A)]
    assert [digest(store.load(f"latest@bot{end}")) for end in ("", "@Walls")] == [digest(A), digest(B)]

    use(store, C, "bot", "Walls")
    assert meets(store, "Walls") == digest(C)
    rollback(store)
    assert digest(next_weights(store, Owner("bot", "Walls"))) == meets(store, "Walls") == digest(B)


def test_weights_given_at_the_start_outrank_an_opponents_and_lose_none(store):
    meets(store, "Walls", per_opponent=True, learns=B)
    use(store, C, None, "Crazy")
    assert meets(store, "Walls", asked=A) == meets(store, "Crazy", asked=A) == digest(A)
    assert (meets(store, "Walls"), meets(store, "Crazy")) == (digest(B), digest(C))
    assert meets(store, "Walls", asked=A, per_opponent=True) == digest(A)
    assert digest(store.load(digest(B))) == digest(B)


def test_any_opponents_name_stays_inside_the_bots_folder_and_comes_back_whole(store):
    names = ["..", "../../x", "C:\\d", "a@b", "Walls", "walls", "v1.2", "戦" * 30]
    for name in names:
        write_snapshot(store.latest_path("bot", name), A.snapshot)
        assert store.bot_folder("bot", name).resolve().parents[1] == store.bot_folder("bot")
    assert len({store.bot_folder("bot", name).name.lower() for name in names}) == len(names)
    assert set(store.owners().values()) == {Owner("bot", name) for name in names}


def test_a_bot_starts_weights_for_only_so_many_opponents(store, monkeypatch):
    monkeypatch.setattr(opponent_weights, "MAX_OPPONENTS", 1)
    meets(store, "first", per_opponent=True, learns=A)
    with pytest.raises(UserError, match="1 opponents, the limit"):
        meets(store, "second", per_opponent=True)
    assert meets(store, "first", per_opponent=True) == digest(A)


def test_choices_have_version_2_only_while_one_names_an_opponent(store):
    def version():
        return json.loads((store.home / "choices.json").read_text())["format_version"]

    use(store, A, None, "Walls")
    assert version() == 2
    rollback(store)
    assert version() == 1


def test_a_stored_choice_and_history_for_an_opponent_open_whole(home, store):
    shutil.copytree(FIXTURES / "store-1", home)
    shutil.copytree(FIXTURES / "opponents-1", home, dirs_exist_ok=True)
    assert meets(store, "walls", bot="tankppo") == "2b9f2fdce740de83"
    assert meets(store, "crazy", bot="tankppo") == "1a73bb03447d9110"
    games = read_games(history_path(store, "tankppo"))
    assert [(game.opponents, game.separate) for game in games] == [(["walls"], True), (None, False)]
