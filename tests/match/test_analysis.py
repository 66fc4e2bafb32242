"""`analyse`, against the events and scores of the official server's own games."""

import functools
import gzip
import json
import math
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from rigs import FIXTURES, cli, cli_json

from tankppo.cli.main import build_parser
from tankppo.errors import UserError
from tankppo.game import messages as m
from tankppo.game.protocol import encode
from tankppo.match.analysis.analysis import analyse
from tankppo.match.analysis.as_json import as_json
from tankppo.match.analysis.games import MAX_BOTS
from tankppo.match.analysis.page import analysis_page
from tankppo.match.analysis.reasons import reasons_of

OURS = FIXTURES / "replay-1.battle.gz"
RECORDINGS = sorted((FIXTURES / "recordings").glob("*.gz"))
OF_A_GUI = "TickEventForObserver", "RoundEndedEventForObserver", "GameEndedEventForObserver", "GameAbortedEvent"
START = "GameStartedEventForObserver"


@functools.cache
def observed(recording):
    lines = gzip.decompress(recording.read_bytes()).splitlines()
    messages = (json.loads(line)["msg"] for line in lines[1:] if b'"observer"' in line[:30])
    return [message for message in messages if message["type"] in (START, *OF_A_GUI)]


def official(name, start=False):
    return [each for each in observed(FIXTURES / "recordings" / f"{name}.jsonl.gz") if start or each["type"] != START]


@pytest.fixture
def replay(tmp_path):
    def write(messages, name="a game.battle.gz"):
        lines = (encode(each) if isinstance(each, m.Message) else json.dumps(each) for each in messages)
        (tmp_path / name).write_bytes(gzip.compress("\n".join(lines).encode(), 1))
        return tmp_path / name

    return write


def events_by_bot(messages):
    """The slow and obvious way."""
    counts = {}
    for tick in (each for each in messages if "botStates" in each):
        for state in tick["botStates"]:
            counts.setdefault(state["id"], Counter())
        for event in tick["events"]:
            kind, bullet = event["type"], event.get("bullet", {})
            if kind == "BulletFiredEvent":
                counts[bullet["ownerId"]].update(shots=1)
            elif kind == "BulletHitBotEvent":
                counts[bullet["ownerId"]].update(hits=1, damage_dealt=event["damage"])
                counts[event["victimId"]].update(hits_taken=1)
            elif kind == "BulletHitBulletEvent":
                for each in (bullet, event["hitBullet"]):
                    counts[each["ownerId"]].update(bullets_met=1)
            elif kind == "BotHitBotEvent":
                counts[event["botId"]].update(collisions=1, rams=int(event["rammed"]))
            elif kind in ("BotHitWallEvent", "BotDeathEvent"):
                counts[event["victimId"]].update(["wall_hits" if "Wall" in kind else "deaths"])
    return counts


def server_totals(messages):
    """The last results of each game, added up."""
    games = []
    for each in messages:
        if each.get("roundNumber") == each.get("turnNumber") == 1:
            games.append([])
        games[-1:] = [each["results"]] if "results" in each else games[-1:]
    keys = "totalScore survival lastSurvivorBonus bulletDamage bulletKillBonus ramDamage ramKillBonus firstPlaces"
    totals = {}
    for row in (row for rows in games for row in rows):
        snake_case = {re.sub("[A-Z]", r"_\g<0>", key).lower(): row[key] for key in keys.split()}
        totals.setdefault(row["name"], Counter()).update(snake_case)
    return totals


def check_against_the_server(messages, path):
    result, keys = as_json(analyse([path])), ("shots", "hits", "hits_taken", "bullets_met", "wall_hits", "collisions")
    keys += "rams", "deaths", "damage_dealt"
    expected = sorted([round(counts[key], 6) for key in keys] for counts in events_by_bot(messages).values())
    assert sorted([round(bot[key], 6) for key in keys] for bot in result["bots"]) == expected
    found = {side.pop("name"): side for side in result["sides"]}
    assert {name: {key: side[key] for key in side if key != "share"} for name, side in found.items()} == server_totals(
        messages
    )
    for bot in result["bots"]:
        energy = bot["energy"]
        costs = sum(energy[key] for key in ("shots", "hits", "walls", "rams", "inactivity"))
        assert energy["start"] + energy["refunds"] - costs == pytest.approx(energy["left"], abs=1e-6)
        assert round(energy["start"] / bot["rounds"], 6) in (100.0, 120.0)
        assert -1e-6 <= energy["walls"] <= 3.0 * bot["wall_hits"] + 1e-6
        assert sum(band["shots"] for band in bot["by_distance"]) == sum(bot["fired_at"]) == bot["shots"]
        assert sum(band["hits"] for band in bot["by_distance"]) == bot["hits"]


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.name.partition(".")[0])
def test_counts_are_the_events_and_scores_the_servers_and_all_energy_is_explained(recording, replay):
    messages = [each for each in observed(recording) if each["type"] != START]
    check_against_the_server(messages, replay(messages))


def test_so_they_are_in_a_replay_of_ours():
    check_against_the_server(list(map(json.loads, gzip.decompress(OURS.read_bytes()).splitlines())), OURS)


def test_teams_are_worked_out_where_a_replay_does_not_list_them(replay):
    stated, worked_out = (analyse([replay(official("teams", start))]) for start in (True, False))
    assert sorted(Counter(stated.side_of.values()).values()) == [2, 2]
    assert as_json(worked_out) == as_json(stated)
    sides = np.array(list(stated.side_of.values()))
    assert (sides[stated.shots["shooter"]] != sides[stated.shots["target"]]).all()
    assert analysis_page(stated).count("<svg") == 4


@pytest.mark.parametrize("name", ["assist", "sample-b", "ram", "proto-disconnect"])
def test_a_bullet_hit_exactly_if_it_was_fired_within_the_angles_that_a_random_gun_is_credited_with(name, replay):
    analysis = analyse([replay(official(name))])
    shots, met = analysis.shots, sum(counts.bullets_met for counts in analysis.totals.counts.values())
    on_target = (shots["lowest_hit"] <= shots["fired_at"]) & (shots["fired_at"] <= shots["highest_hit"])
    assert shots["hits"].any() and on_target[shots["hits"] > 0].all()
    assert on_target[shots["hits"] == 0].sum() <= met


def test_inactivity_is_told_from_walls(replay):
    ticks, quiet, zaps = [each for each in official("inactivity") if "botStates" in each], 0, 0
    for tick in ticks:
        is_hit = any(event["type"] == "BulletHitBotEvent" for event in tick["events"])
        quiet = 0 if is_hit or tick["turnNumber"] == 1 else quiet + 1
        zaps += quiet > 450
    zapped = analyse([replay(ticks)]).totals.energy.values()
    assert zaps and [(each.inactivity, each.walls) for each in zapped] == [(pytest.approx(0.1 * zaps), 0.0)] * 2
    bruised = analyse([replay(official("walls"))]).totals.energy.values()
    assert all(each.walls > 0.0 and each.unexplained == 0.0 for each in bruised)


def drive_by(speed, aim, names=("gunner", "runner"), round_number=1):
    """The gunner fires one bullet of power 2 at `aim` degrees. The runner starts 280 to its east and drives north."""
    bullet, ticks = m.Bullet(1, 1, 2.0, 100.0, 300.0, aim), []
    for turn in range(1, 40):
        tanks = (100.0 - 2.0 * (turn > 1), 100.0, 300.0, 0.0), (100.0, 380.0, 300.0 + speed * (turn - 1), speed)
        states = [
            m.BotState(energy, x, y, 90.0, 0, 0, 0, v, 0, 0, 0, 0, 1, id=bot, name=name, version="1")
            for bot, name, (energy, x, y, v) in zip((1, 2), names, tanks, strict=True)
        ]
        events = [m.TickEvent("BulletFiredEvent", bullet=bullet)] * (turn == 2)
        ticks.append(m.TickEventForObserver(round_number, turn, states, [], events))
    return ticks


def results(names, *totals):
    rows = enumerate(zip(names, totals, strict=True), start=1)
    rows = [m.Results(1, total, 0, 0, 0, 0, 0, total, 0, 0, 0, bot, name, "1", False) for bot, (name, total) in rows]
    return m.GameEndedEventForObserver(1, rows)


ESCAPE_ANGLE = math.degrees(math.asin(8 / 14))


@pytest.mark.parametrize(("speed", "fired_at", "dodged_to"), [(8, 0.5, 1), (-8, -0.5, 1), (0, 0.5, 0)])
def test_a_guess_factor_is_positive_the_way_that_the_target_was_going(speed, fired_at, dodged_to, replay):
    (shot,) = analyse([replay(drive_by(speed, ESCAPE_ANGLE / 2))]).shots
    assert (shot["distance"], shot["fired_at"]) == pytest.approx((280.0, fired_at))
    assert shot["dodged_to"] == pytest.approx(dodged_to, abs=0.02)


def test_a_random_gun_hits_a_still_tank_by_its_width_over_the_escape_angle(replay):
    counts = analyse([replay(drive_by(0, 0.0))]).totals.counts
    assert counts["gunner"].random_hit_rate == pytest.approx(math.degrees(math.asin(18 / 280)) / ESCAPE_ANGLE)
    assert (counts["runner"].hit_rate, counts["runner"].mean_power) == (None, None)


def test_a_random_gun_is_credited_with_any_tank_in_its_way_but_once_for_a_shot(replay):
    def rate_with_bystander_at(x, y):
        ticks = drive_by(0, 0.0)
        for tick in ticks:
            tick.bot_states.append(m.BotState(100.0, x, y, *[0] * 9, 2, id=3))
            for state in tick.bot_states:
                state.enemy_count = 2
        return analyse([replay(ticks)]).totals.counts["gunner"].random_hit_rate

    runner, aside = (math.degrees(math.asin(18 / distance)) / ESCAPE_ANGLE for distance in (280, math.hypot(300, 125)))
    assert rate_with_bystander_at(480.0, 300.0) == pytest.approx(runner)
    assert rate_with_bystander_at(400.0, 425.0) == pytest.approx(runner + aside)


def test_a_habit_is_named_among_the_reasons(replay):
    rounds = [tick for number in range(1, 61) for tick in drive_by(0, 30.0, round_number=number)[:24]]
    (reason,) = reasons_of(analyse([replay([*rounds, results(("gunner", "runner"), 70, 20)])]))
    assert reason.headline.startswith("runner lost to gunner, 20 to 70")
    assert reason.details[:2] == ["It fell behind on survival (-50).", "It never fired."]
    assert "100% would have hit if aimed at guess factor" in reason.details[-1]


def test_bots_are_matched_by_name_over_games_and_compared_only_where_they_met(replay):
    games = [(("a", "b"), 30, 10), (("b", "a"), 5, 15), (("c", "a"), 60, 40)]
    paths = [replay([*drive_by(0, 0.0, game[0]), results(*game)], f"{n}.gz") for n, game in enumerate(games)]
    analysis = analyse(paths)
    assert {bot: (each.rounds, each.shots) for bot, each in analysis.totals.counts.items()} == {
        "a": (3, 1),
        "b": (2, 1),
        "c": (1, 1),
    }
    assert analysis.shares == {"a": 85 / 160, "c": 0.6, "b": 0.25}
    headlines = [reason.headline.partition(", and")[0] for reason in reasons_of(analysis)]
    assert headlines == ["b lost to a, 15 to 45", "a lost to c, 40 to 60"]


def test_namesakes_are_kept_apart(replay):
    assert analyse([replay(drive_by(0, 0.0, ("twin", "twin")))]).bots == ["twin", "twin-2"]


def test_energy_lost_in_missing_turns_is_not_blamed_on_anything(replay):
    ticks = drive_by(0, 0.0)
    energy = analyse([replay([ticks[0], *ticks[2:]])]).totals.energy["gunner"]
    assert (energy.shots, energy.inactivity, energy.unexplained, energy.left) == (0.0, 0.0, 2.0, 98.0)


@pytest.mark.filterwarnings("error")
def test_names_in_any_script_stay_text_and_draw_without_warnings(replay):
    names = "<script>alert(1)</script>\x1b[2J $\\x$", "戦車 टैंक دبابة 🤖" * 12
    html = analysis_page(analyse([replay([*drive_by(8, 0.0, names), results(names, 2, 1)])]))
    assert (html.count("<svg"), "&lt;script&gt;" in html, names[1] in html) == (4, True, True)
    assert not re.search("https?:|<script|\x1b", html)


def test_too_many_bots_are_refused(replay):
    states = [m.BotState(*[0] * 13, id=bot) for bot in range(MAX_BOTS + 1)]
    with pytest.raises(UserError, match=f"limit for an analysis is {MAX_BOTS} bots"):
        analyse([replay([m.TickEventForObserver(1, 1, states, [], [])])])


def test_the_command_prints_the_contracts_keys_and_writes_its_page_in_the_store(home):
    result = cli_json("analyse", OURS, OURS)
    assert set(result["bots"][0]) >= {"name", "shots", "hits", "hit_rate", "mean_power", "damage_dealt", "wall_hits"}
    assert (len(result["replays"]), result["page"]) == (1, str(home / "analyses" / "replay-1.html"))
    assert result["reasons"][0]["headline"] in Path(result["page"]).read_text("utf-8")


def run_here(*arguments):
    args = build_parser()[0].parse_args(["analyse", *map(str, arguments)])
    args.handler(args)


def test_a_replay_that_is_cut_off_is_analysed_up_to_the_cut(tmp_path, capsys):
    (tmp_path / "cut.gz").write_bytes(OURS.read_bytes()[: OURS.stat().st_size // 2])
    run_here(tmp_path / "cut.gz", "-o", tmp_path)
    assert "hit rate" in capsys.readouterr().out
    assert "1 round did not end" in (tmp_path / "analysis.html").read_text("utf-8")


def test_bad_input_is_named_and_a_replay_is_never_written_over(tmp_path):
    (tmp_path / "notes").write_text("not a replay")
    with pytest.raises(UserError, match=r"notes is cut off or damaged.*Is it a \.battle\.gz replay"):
        run_here(OURS, tmp_path / "notes")
    with pytest.raises(UserError, match="names a replay"):
        run_here(tmp_path / "notes", "-o", tmp_path / "notes")
    assert "names a replay" in cli("analyse", "-o", tmp_path / "first.battle.gz", OURS, code=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]
