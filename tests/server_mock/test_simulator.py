import gzip
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rigs import FIXTURES, cli, cli_json, new_world

from tankppo.errors import UserError
from tankppo.game import rules
from tankppo.game.geometry import absolute_angle, relative_angle, segment_hits_tank
from tankppo.server_mock.sim.simulator import play_turn
from tankppo.server_mock.verify import verify

RECORDINGS = sorted((FIXTURES / "recordings").glob("*.jsonl.gz"))
DUEL = FIXTURES / "recordings" / "sample-b.jsonl.gz"


def lines_of(path):
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def save(lines, path):
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()))
    return path


def find(lines, kind, connection="observer", having=lambda _: True):
    messages = (line["msg"] for line in lines if line.get("conn") == connection)
    return next(message for message in messages if message["type"] == kind and having(message))


def test_the_kept_recordings_stay_under_a_megabyte():
    assert len(RECORDINGS) >= 15
    assert sum(path.stat().st_size for path in RECORDINGS) < 10**6


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.name)
def test_the_simulator_follows_the_official_server(path):
    ticks = sum(line.get("conn") == "observer" and "botStates" in line["msg"] for line in lines_of(path))
    verdict = verify(path)
    assert (verdict.difference, verdict.turns) == (None, ticks)


def nudge_position(lines):
    find(lines, "TickEventForObserver", having=lambda tick: tick["turnNumber"] == 100)["botStates"][1]["x"] += 1e-8


def drop_event(lines):
    find(lines, "TickEventForBot", "bot1", lambda tick: tick["events"])["events"].pop()


def alter_damage(lines):
    tick = find(lines, "TickEventForObserver", having=lambda t: any("damage" in event for event in t["events"]))
    next(event for event in tick["events"] if "damage" in event)["damage"] += 1


def alter_score(lines):
    find(lines, "GameEndedEventForBot", "bot2")["results"]["totalScore"] += 1


def alter_controllers_copy(lines):
    find(lines, "RoundEndedEventForObserver", "controller")["results"][0]["survival"] += 1


def drop_results(lines):
    lines[:] = [line for line in lines if line.get("msg", {}).get("type") != "GameEndedEventForObserver"]


@pytest.mark.parametrize(
    ("alter", "named"),
    [
        (nudge_position, r"turn 100, observer's TickEventForObserver: botStates[1].x"),
        (drop_event, "bot1's TickEventForBot: events[0]"),
        (alter_damage, ".damage"),
        (alter_score, "results.totalScore"),
        (alter_controllers_copy, "controller's RoundEndedEventForObserver: results[0].survival"),
        (drop_results, "never sent the simulator's GameEndedEventForObserver"),
    ],
)
def test_an_altered_recording_fails_at_the_alteration(alter, named, tmp_path):
    lines = lines_of(DUEL)
    alter(lines)
    assert named in verify(save(lines, tmp_path / "altered.gz")).difference


def as_version(name, version, tells_deaths):
    """A recording of 1.1.0 in which every bot that died got a last tick, relabelled."""
    lines = lines_of(FIXTURES / "recordings" / f"{name}.jsonl.gz")
    messages = [line["msg"] for line in lines[1:]]
    deaths = {
        (tick["roundNumber"], tick["turnNumber"]): [e for e in tick["events"] if e["type"] == "BotDeathEvent"]
        for tick in messages
        if tick["type"] == "TickEventForObserver"
    }
    for message in messages:
        if message["type"] == "ServerHandshake":
            message["version"] = version
        if message["type"] == "TickEventForBot" and tells_deaths:
            message["events"] += deaths[message["roundNumber"], message["turnNumber"]]
    return lines


@pytest.mark.parametrize(
    ("name", "version", "tells_deaths", "difference"),
    [
        ("sample-b", "1.1.0", True, "events"),
        ("sample-b", "1.4.0", False, "events"),
        ("sample-b", "1.4.0", True, None),
        ("two-kills", "1.3.1", True, None),
        ("two-kills", "1.4.0", True, "survival"),
    ],
)
def test_a_recording_is_held_to_its_own_versions_rules(name, version, tells_deaths, difference, tmp_path):
    found = verify(save(as_version(name, version, tells_deaths), tmp_path / "relabelled.gz")).difference
    assert difference in found if difference else found is None


def test_the_verify_command_counts_and_exits_1_at_a_difference(tmp_path):
    assert cli_json("verify", DUEL) == {"files": 1, "turns": 420, "mismatches": 0, "differences": []}
    lines = lines_of(DUEL)
    nudge_position(lines)
    assert "turn 100" in cli("verify", DUEL, save(lines, tmp_path / "altered.gz"), code=1).stdout


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (DUEL.read_bytes()[:20_000], "cut off"),
        (b"hello\n", "line 1"),
        (b"", "not a recording"),
        (b"[" * 2**25, "too large"),
    ],
    ids=["cut", "text", "empty", "huge"],
)
def test_a_file_that_is_no_recording_is_refused_with_the_cause(content, cause, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        verify(tmp_path / "file")


@pytest.mark.parametrize(
    ("speed", "target", "expected"),
    [(0, 8, 1), (7.5, 9, 8), (8, 0, 0), (8, 1, 6), (8, -1, 3), (0.5, -8, -0.75), (-8, 8, -3), (-3, -2.5, -2.5)],
)
def test_speed_changes_as_on_the_official_server(speed, target, expected):
    assert rules.next_speed(float(speed), float(target)) == expected


@given(st.floats(-1e5, 1e5))
def test_angles_are_wrapped_without_changing_their_direction(degrees):
    assert 0 <= absolute_angle(degrees) <= 360
    assert -180 <= relative_angle(degrees) < 180
    for wrapped in (absolute_angle(degrees), relative_angle(degrees)):
        assert np.exp(1j * np.radians(wrapped)) == pytest.approx(np.exp(1j * np.radians(degrees)), abs=1e-9)


def test_the_hit_test_agrees_with_sampling_the_segment():
    rng, hits = np.random.default_rng(0), 0
    for a, b in rng.uniform(-50, 50, (500, 2, 2)):
        nearest = np.linalg.norm(np.linspace(a, b, 2000), axis=1).min()
        if abs(nearest - 18) > 0.1:
            assert segment_hits_tank(tuple(a), tuple(b), (0.0, 0.0)) == (nearest < 18)
            hits += nearest < 18
    assert 50 < hits < 450


@pytest.mark.parametrize(("tanks", "cooling"), [(2, 0.1), (7, 0.5), (30, 3.0)])
def test_random_play_keeps_tanks_inside_and_ends_the_round(tanks, cooling):
    world, rng = (
        new_world(tanks, seed=tanks, arena_width=400, arena_height=300, gun_cooling_rate=cooling),
        np.random.default_rng(1),
    )
    states, intents = world.tanks["state"], world.tanks["intent"]
    while not world.arena.round_over:
        for name, limit in (("target_speed", 12), ("turn_rate", 15), ("gun_turn_rate", 30), ("firepower", 3)):
            intents[name] = rng.uniform(-limit, limit, tanks)
        play_turn(world)
        assert (np.abs(states["x"] - 200) <= 182).all()
        assert (np.abs(states["y"] - 150) <= 132).all()
        assert (np.abs(states["speed"]) <= 8).all()
        assert world.arena.turn < 5000
    assert world.tanks["rank"][world.tanks["score"]["total"].argmax()] == 1
