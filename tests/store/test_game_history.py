"""The file of a bot's games."""

import pytest
from history_rigs import game, record

from tankppo.errors import UserError
from tankppo.store import game_history
from tankppo.store.game_history import MAX_HISTORY_BYTES, read_games


def test_a_torn_line_costs_only_its_own_game(store):
    path = record(store, [game(score=1), game(score=2)])
    path.write_bytes(path.read_bytes()[:-20])
    record(store, [game(["戦"], score=3)])
    assert read_games(path) == [game(score=1), game(["戦"], score=3)]


def test_a_history_that_an_editor_has_saved_is_read_and_added_to(store):
    path = record(store, [game(score=1), game(score=2)])
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert [each.score for each in read_games(record(store, [game(score=3)]))] == [1, 2, 3]


def test_a_full_history_loses_its_older_half(store, monkeypatch):
    monkeypatch.setattr(game_history, "MAX_HISTORY_BYTES", 3000)
    path = record(store, [game(score=score) for score in range(40)])
    scores = [each.score for each in read_games(path)]
    assert 1300 < path.stat().st_size <= 3000
    assert scores == list(range(40 - len(scores), 40))


def test_a_later_format_and_an_oversized_file_are_refused(store):
    path = record(store, [game()])
    path.write_text('{"format_version": 2}\n')
    with pytest.raises(UserError, match="later tankppo"):
        read_games(path)
    with path.open("wb") as file:
        file.truncate(MAX_HISTORY_BYTES + 1)
    with pytest.raises(UserError, match="16 MiB"):
        read_games(path)
