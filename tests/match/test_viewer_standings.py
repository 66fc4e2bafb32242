"""The scores and winners that the viewer gives each turn."""

import gzip
import json

import pytest
from rigs import FIXTURES
from viewer_rigs import game, hit, results, start, tick

from tankppo.game import messages as m
from tankppo.game.protocol import decode
from tankppo.match.viewer.standings import Standings

DUEL = ["Ann", "Bob"]


def standing_after(messages):
    standings = Standings()
    for message in messages:
        standings.follow(message)
    return standings.now()


def scores(rows):
    return [(row.name, row.score) for row in rows]


@pytest.mark.parametrize("recording", ["assist", "dead-winner", "double-kill", "inactivity", "ram", "sample-b"])
def test_a_rounds_running_count_ends_at_the_official_servers_score_but_for_the_last_survivors_bonus(recording):
    lines = map(json.loads, gzip.decompress((FIXTURES / f"recordings/{recording}.jsonl.gz").read_bytes()).splitlines())
    standings, bonuses = Standings(), {}
    for message in (decode(json.dumps(line["msg"])) for line in lines if line.get("conn") == "observer"):
        if isinstance(message, m.RoundEndedEventForObserver):
            due = {r.name: r.total_score - r.last_survivor_bonus + bonuses.get(r.name, 0) for r in message.results}
            assert dict(scores(standings.now().scores)) == pytest.approx(due, abs=1)
            bonuses = {row.name: row.last_survivor_bonus for row in message.results}
        standings.follow(message)
    assert len(bonuses) == 2


def test_a_team_is_one_row_and_gains_nothing_by_a_members_death():
    names = ["A", "A", "B", "B"]
    last = tick(names, 1, 1, [hit(1, 3), hit(2, 4), m.TickEvent("BotDeathEvent", victim_id=1)])
    last.bot_states[0].energy = -1.0
    standing = standing_after([start(names, teams=[7, 7, 8, 8]), last])
    assert [(row.name, row.tanks, row.score) for row in standing.scores] == [
        ("team 8", [3, 4], 100),
        ("team 7", [1, 2], 8),
    ]
    assert standing.tanks == [(1, "A"), (2, "A (2)"), (3, "B"), (4, "B (2)")]


def test_teams_whose_members_are_unknown_show_only_the_rounds_that_the_server_has_scored():
    table = results(["Reds"], [70], [1])
    table[0].is_team = True
    messages = [tick(DUEL, 1, 1), m.RoundEndedEventForObserver(1, 1, table), tick(DUEL, 2, 1, [hit(1, 2)])]
    standing = standing_after(messages)
    assert (scores(standing.scores), standing.until_round, standing.is_provisional) == ([("Reds", 70)], 1, False)


def test_a_game_joined_late_says_what_its_scores_cover_and_guesses_no_winner():
    late = game(DUEL, [1, 2, 2], turns=3, hits={(2, 3): (1, 2)})[6:9]
    before, after = standing_after(late[:-1]), standing_after(late)
    assert (before.since, scores(before.scores)) == ((2, 2), [("Ann", 4), ("Bob", 0)])
    assert (after.since, scores(after.scores), after.round_winners) == ((1, 1), [("Ann", 100), ("Bob", 100)], [])


def test_totals_cover_only_games_in_a_row_among_the_same_bots_and_a_tie_is_nobodys_win():
    others = ["Ann", "Cat"]
    assert standing_after([*game(DUEL, [1]), *game(others, [1])]).totals == []
    standing = standing_after([*game(DUEL, [1]), *game(others, [2]), *game(others, [1, 2])])
    assert (standing.game, standing.since_game, standing.game_winners) == (3, 2, others)
    assert [(row.name, row.score, row.won) for row in standing.totals] == [("Cat", 200, 1), ("Ann", 100, 0)]
