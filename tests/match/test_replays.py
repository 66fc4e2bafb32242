"""Writing replays, reading them, and keeping their turns for the viewer."""

import contextlib
import errno
import gzip
import io
import json
import sqlite3
import tracemalloc
from pathlib import Path

import msgspec
import pytest
from rigs import FIXTURES

from tankppo.errors import UserError
from tankppo.game.protocol import decode
from tankppo.io import files
from tankppo.match.replay_file import ReplayWriter, read_replay
from tankppo.match.viewer import history as history_module
from tankppo.match.viewer.history import History
from tankppo.match.viewer.standings import Standing

STORED = FIXTURES / "replay-1.battle.gz"
LINES = gzip.decompress(STORED.read_bytes()).splitlines()
TICKS = [line for line in LINES if b"TickEventForObserver" in line]


def frames(path):
    return [frame for _, frame in read_replay(path)]


def history_of(lines, live=False):
    history = History(live)
    for line in lines:
        history.add(decode(line), line)
    return contextlib.closing(history)


def standing_at(history, number):
    return msgspec.json.decode(history.turn(number).standing, type=Standing)


def ticks_in(history):
    return [bytes(history.turn(number).tick) for number in range(history.first, history.end)]


def test_a_stored_replay_opens_whole(caplog):
    with history_of(frames(STORED)) as history:
        assert (frames(STORED), ticks_in(history)) == (LINES, TICKS)
    assert not caplog.records


def test_each_turn_has_the_scores_and_the_ending_of_its_time():
    start, round_over, game_over = LINES[0], LINES[-2], LINES[-1]
    with history_of([start, *TICKS[:2], round_over, *TICKS[:2], round_over, game_over, start, TICKS[0]]) as history:
        turns = [standing_at(history, number) for number in range(5)]
    assert [turn.ending for turn in turns] == ["", "round", "", "game", ""]
    assert [turn.scores[0].score for turn in turns] == [0, 175, 175, 175, 0]
    assert {turn.setup.arena_width for turn in turns} == {800}


def test_a_replay_past_the_fixed_limits_opens_whole_in_little_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINES_BYTES", 10_000)
    monkeypatch.setattr(files, "MAX_LINES", 10)
    monkeypatch.setattr(history_module, "MAX_LIVE_BYTES", 10_000)
    ticks = TICKS * 12
    (tmp_path / "long").write_bytes(gzip.compress(b"\n".join(ticks), 1))
    tracemalloc.start()
    with history_of(frame for _, frame in read_replay(tmp_path / "long")) as history:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert ticks_in(history) == ticks
    assert peak < sum(map(len, ticks)) / 4


@pytest.mark.parametrize("line", [b"\n", b" " * 5000 + b"\n", b"0" * 2**20], ids=["blank", "padded", "endless"])
def test_a_gzip_bomb_is_refused_at_the_stated_limit(line, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINES_BYTES", 10_000)
    monkeypatch.setattr(files, "MAX_LINES", 100)
    (tmp_path / "bomb").write_bytes(gzip.compress(line * (2**24 // len(line))))
    with pytest.raises(UserError, match=r"too large.* 100 lines, plus 200 times the file's size"):
        frames(tmp_path / "bomb")


def test_a_tick_that_is_repeated_without_end_is_refused(tmp_path):
    (tmp_path / "bomb").write_bytes(gzip.compress((TICKS[0] + b"\n") * 10_002, 1))
    with pytest.raises(UserError, match="10,000 lines a turn"):
        frames(tmp_path / "bomb")


def test_a_live_history_forgets_its_oldest_turns(monkeypatch):
    monkeypatch.setattr(history_module, "MAX_LIVE_BYTES", 100_000)
    with history_of(TICKS * 3, live=True) as history:
        assert 0 < history.first < history.end - 100
        assert ticks_in(history) == (TICKS * 3)[history.first :]
        assert history.turn(0) == history.turn(history.first)
        assert history.marks.since(0)["hits"][0][0] >= history.first


def test_with_no_room_for_its_turns_a_live_viewer_goes_on_and_a_replay_is_refused(monkeypatch, caplog):
    connect = sqlite3.connect

    def cramped(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 30")
        return database

    monkeypatch.setattr(sqlite3, "connect", cramped)
    with history_of(TICKS * 3, live=True) as history:
        assert ticks_in(history) == (TICKS * 3)[history.first :]
    assert "forgets the earlier ones" in caplog.text
    with pytest.raises(UserError, match="disk is full"):
        history_of(TICKS * 3)


def test_an_arena_that_is_not_stated_grows_to_hold_the_tanks():
    tick = json.loads(TICKS[0])
    tick["botStates"][0].update(x=982.0000001, y=760.0)
    with history_of([json.dumps(tick).encode(), *TICKS[:5]]) as history:
        assert (history.reach, standing_at(history, 0).setup) == ((1000, 800), None)


def test_a_cut_off_replay_shows_what_there_is_with_a_warning(tmp_path, caplog):
    data = STORED.read_bytes()
    for content in (data[: len(data) // 2], gzip.decompress(data)[:100_000]):
        (tmp_path / "cut").write_bytes(content)
        part = frames(tmp_path / "cut")
        assert 10 < len(part) < len(LINES)
        assert part == LINES[: len(part)]
        assert "cut off" in caplog.records.pop().getMessage()
    (tmp_path / "cut").write_bytes(data[:100])
    with pytest.raises(UserError, match="cut off"):
        frames(tmp_path / "cut")


def test_a_bad_line_costs_only_itself(tmp_path, caplog):
    (tmp_path / "flawed").write_bytes(b"\r\n".join([*LINES[:9], b'{"type":"TickEventForObserver"}', *LINES[9:]]))
    assert frames(tmp_path / "flawed") == LINES
    assert "line 10" in caplog.text


@pytest.mark.parametrize("room", [0, 200, 50_000])
def test_a_full_disk_ends_the_recording_but_not_the_battle_and_leaves_no_useless_file(
    room, tmp_path, monkeypatch, caplog
):
    class Cramped(io.FileIO):
        def write(self, data):
            if self.tell() == room:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data[: room - self.tell()])

    opener, played = Path.open, []
    monkeypatch.setattr(
        Path, "open", lambda path, mode: io.BufferedWriter(Cramped(path, "x")) if mode == "xb" else opener(path, mode)
    )
    outcome = "opens up to that point" if room > 200 else "has no replay"
    with pytest.raises(UserError, match=f"No space left.*{outcome}"), ReplayWriter(tmp_path / "a.gz", 2) as writer:
        for line in LINES * 2:
            writer(decode(line), line.decode())
            played.append(line)
    assert played == LINES * 2
    assert "goes on unrecorded" in caplog.text
    kept = [frames(path) for path in tmp_path.iterdir()]
    assert [len(part) > 50 and part == LINES[: len(part)] for part in kept] == [True] * (room > 200)


def test_a_file_that_appears_under_the_replays_name_is_left_alone(tmp_path):
    with pytest.raises(UserError, match="exists"), ReplayWriter(tmp_path / "a.gz", 1) as writer:
        (tmp_path / "a.gz").write_text("theirs")
        writer(decode(LINES[0]), LINES[0].decode())
    assert (tmp_path / "a.gz").read_text() == "theirs"
