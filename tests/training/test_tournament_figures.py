"""A tournament's schedule, figures and time estimate, and how they are shown."""

import csv
import io
import itertools
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest

from tankppo.errors import UserError
from tankppo.training.tournament.entries import Entry
from tankppo.training.tournament.pace import Pace
from tankppo.training.tournament.page import page
from tankppo.training.tournament.rules import Rules, choose_rules
from tankppo.training.tournament.schedule import Game, Result, melee_groups, schedule
from tankppo.training.tournament.spreadsheet import spreadsheet
from tankppo.training.tournament.standings import ratings, standings_of


def entries(names):
    return [Entry(name, name) for name in names]


def result(*scores, seconds=1.0):
    return Result(list(scores), [0] * len(scores), [0] * len(scores), seconds)


def standings(names, scores, failures=None):
    """`scores` has a list of games for each group of names."""
    results = {
        Game(tuple(group), (), number, 10): result(*game)
        for group, games in scores.items()
        for number, game in enumerate(games)
    }
    return standings_of("cup", entries(names), Rules(), results, failures or {})


@pytest.mark.parametrize(("rounds", "lengths"), [(None, [10] * 4), (1, [1]), (10, [3, 3, 3, 1]), (55, [10] * 5 + [5])])
def test_every_pair_plays_its_rounds_whatever_the_order_of_names(rounds, lengths):
    rules = choose_rules(None, rounds, None, None)
    games = schedule(entries("cab"), rules)
    assert games == schedule(entries("abc"), rules) and len(games) == 3 * len(lengths)
    for pair in itertools.combinations("abc", 2):
        assert [game.rounds for game in games if game.names == pair] == lengths


def test_more_rounds_keep_the_length_of_the_games_already_played():
    assert choose_rules(None, 100, None, Rules("melee", 8, 2)) == Rules("melee", 100, 2)


@pytest.mark.parametrize(("count", "most"), [(3, 1), (10, 1), (11, 3), (30, 16)])
def test_in_a_melee_every_pair_shares_a_full_arena(count, most):
    groups = melee_groups(count)
    assert {pair for group in groups for pair in itertools.combinations(group, 2)} == set(
        itertools.combinations(range(count), 2)
    )
    assert set(map(len, groups)) == {min(count, 10)} and len(groups) <= most


def test_too_many_games_are_refused():
    with pytest.raises(UserError, match="limit is 200,000"):
        schedule(entries(map(str, range(100))), Rules(rounds=10_000))


def test_aps_is_the_mean_of_shares_of_summed_scores():
    found = standings("cba", {"ab": [(30, 10), (50, 10)], "ac": [(6, 4), (6, 4)], "bc": [(0, 0), (0, 0)]})
    assert [(p.a, p.b, p.rounds, round(p.share, 9)) for p in found.pairs] == [
        ("c", "b", 20, 0.5),
        ("c", "a", 20, 0.4),
        ("b", "a", 20, 0.2),
    ]
    assert [(row.rank, row.name, round(row.aps, 9)) for row in found.entrants] == [
        (1, "a", 0.7),
        (2, "c", 0.45),
        (3, "b", 0.35),
    ]


def test_an_interval_is_students_over_games_and_one_game_gives_none():
    (pair,) = standings("ab", {"ab": [(50, 50), (60, 40), (70, 30), (60, 40)]}).pairs
    reach = 3.182446 * np.std([0.5, 0.6, 0.7, 0.6], ddof=1) / 2
    assert pair.share_interval == pytest.approx((0.6 - reach, 0.6 + reach))
    assert standings("ab", {"ab": [(60, 40)]}).entrants[0].aps_interval == (0.0, 1.0)


@pytest.mark.parametrize("groups", [["ab", "ac", "bc"], ["abc"]], ids=["duels", "melee"])
def test_intervals_of_aps_hold_the_truth_about_95_times_in_100(groups):
    rng, means, held = np.random.default_rng(0), {"a": 300, "b": 200, "c": 100}, Counter()
    for _ in range(150):
        scores = {group: rng.normal([means[name] for name in group], 25, (4, len(group))) for group in groups}
        low, high = next(row for row in standings("abc", scores).entrants if row.name == "b").aps_interval
        held[low <= (200 / 500 + 200 / 300) / 2 <= high] += 1
    assert 0.9 < held[True] / 150 < 0.99


def test_ratings_are_on_elos_scale_and_finite_for_one_who_never_scores():
    points = np.array([1400.0, 1500.0, 1600.0])
    assert ratings(1 / (1 + 10 ** (-np.subtract.outer(points, points) / 400))) == pytest.approx(points, abs=1.5)
    assert ratings(np.array([[0.5, 1.0], [0.0, 0.5]])) == pytest.approx([1959.8, 1040.2], abs=0.1)


def test_the_estimate_goes_by_the_speed_of_each_bot_directory():
    games = schedule(entries("abXY"), Rules(rounds=20))
    by_names = {"".join(game.names): game for game in games}
    pace = Pace(games, {}, lambda game: tuple(filter(str.isupper, game.names)), at_once=2)
    pace.add(by_names["ab"], result(1, 1, seconds=1.0))
    assert pace.progress() == (1, 12, 0, 6, None)
    pace.add(by_names["Xa"], result(1, 1, seconds=10.0))
    assert pace.progress().seconds_left == pytest.approx((1 + 9 * 10) / 2)
    pace.add(by_names["Ya"], result(1, 1, seconds=30.0))
    assert pace.progress().seconds_left == pytest.approx((1 + 3 * 10 + 3 * 30 + 2 * 20) / 2)


FORMULAS = ["=1+1", " @SUM(A1)", "-2+3", "\N{FULLWIDTH EQUALS SIGN}1"]
MARKUP = ['"><script>alert(1)</script>', "</th><img src=x onerror=alert(1)>", 'a,"b";=c']


def hostile():
    names = [*FORMULAS, *MARKUP]
    scores = dict.fromkeys(itertools.combinations(names, 2), ((2, 1), (3, 1)))
    return standings([*names, "<b>broken"], scores, {"<b>broken": "=cmd()\n\x1b[2J</pre><script>"})


def test_names_and_errors_stay_text_in_the_spreadsheet():
    rows = list(csv.DictReader(io.StringIO(spreadsheet(hostile()).decode("utf-8-sig"))))
    assert [row["name"] for row in rows] == [*(f"'{name}" for name in FORMULAS), *MARKUP, "<b>broken"]
    assert (rows[0][f"against {MARKUP[2]}"], rows[0]["against =1+1"]) == ("0.71429", "")
    assert (rows[-1]["aps"], rows[-1]["error"]) == ("", "'=cmd() \ufffd[2J</pre><script>")


def test_names_and_errors_stay_text_in_the_page():
    tags, attributes, texts, parser = set(), set(), set(), HTMLParser()
    parser.handle_starttag = lambda tag, found: (tags.add(tag), attributes.update(dict(found)))
    parser.handle_data = texts.add
    parser.feed(page(hostile()))
    assert texts >= {*FORMULAS, *MARKUP, "<b>broken", "=cmd()\n\ufffd[2J</pre><script>"}
    assert "table" in tags and not {"script", "img", "b"} & tags and not {"src", "onerror"} & attributes
