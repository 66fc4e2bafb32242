"""`report BOT`."""

import re
import shutil
from pathlib import Path

import pytest
from history_rigs import game, record
from rigs import FIXTURES, cli, cli_json

from tankppo.errors import UserError
from tankppo.training.reports.bot_history import gather_bot_history
from tankppo.training.reports.bot_page import bot_page

NAME = "<script>$\\oops$\x1b[2J"


def games_with(*shares, **changes):
    return [game(score=share, opponent_score=100 - share, **changes) for share in shares]


def series_of(store, games):
    record(store, games)
    return gather_bot_history(store, "Ada").series


def test_games_are_sorted_by_opponent_and_a_share_is_of_all_the_points(store):
    games = [game(["Crazy"]), game(score=10, opponent_score=30), game(score=90, opponent_score=70), game(rounds=0)]
    walls, crazy, melee, unknown = series_of(store, [*games, game(["Crazy", "Walls"]), game(None, opponent_score=None)])
    assert (walls.share.value, walls.as_json()["shares"], walls.win_rate) == (0.5, [0.25, 0.5625], 0.7)
    assert (crazy.cells()[3:], melee.name) == (["60.0%", "-", "too few games"], "Crazy + Walls")
    assert unknown.cells() == ["(not known)", "1", "70% of 10", "-", "-", "-"]


@pytest.mark.parametrize(("later", "verdict"), [(60, "better"), (42, "undecided"), (20, "worse")])
def test_the_later_half_is_compared_with_the_earlier(later, verdict, store):
    (series,) = series_of(store, games_with(39, 40, 41, later - 1, later, later + 1))
    change, reach = (later - 40) / 100, 4.303 * 0.01 * (2 / 3) ** 0.5  # Student's t for two degrees of freedom.
    assert series.change[1] == pytest.approx((change - reach, change + reach), abs=1e-5)
    assert series.as_json()["verdict"] == verdict


def test_better_weights_from_a_use_do_not_pass_for_learning(store):
    given = game(["Crazy"], weights="run-1", digest="1" * 16)
    walls, _ = series_of(store, [*games_with(30, 31, 32, 33, 34, 35), given, *games_with(70, 71, 72, 72, 71, 70)])
    assert (walls.restarts, walls.change[0], walls.as_json()["verdict"]) == ([6], 0.0, "undecided")


def test_new_general_weights_do_not_interrupt_separate_learning(store):
    given = game(["Crazy"], weights="run-1", digest="1" * 16)
    walls, _ = series_of(store, [game(), game(separate=True), given, game(separate=True)])
    assert walls.restarts == [1]


def test_a_bot_with_no_finished_game_has_no_report(store):
    with pytest.raises(UserError, match="no finished game"):
        series_of(store, [game(rounds=0)])


def test_the_page_has_a_chart_for_each_opponent_and_names_stay_text(store):
    record(store, [*games_with(*range(30, 50), opponents=[NAME]), *[game(None, opponent_score=None)] * 2], bot="<b>")
    html = bot_page(gather_bot_history(store, "<b>"))
    assert (html.count("<svg"), html.count("&lt;script&gt;"), "--observe" in html) == (2, 2, True)
    assert not re.search("https?:|<script|<b>", html)


def test_the_command_takes_a_bots_name_even_if_a_run_has_it(home, store):
    shutil.copytree(FIXTURES / "store-1", home)
    record(store, games_with(40, 60), bot="old")
    result = cli_json("report", "old", "--bot")
    assert [(row["name"], row["share"], row["shares"]) for row in result["opponents"]] == [("Walls", 0.5, [0.4, 0.6])]
    assert "Against Walls" in Path(result["report"]).read_text()
    assert "the runs are old; the bots are old, tankppo" in cli("report", "Ada", code=2).stderr
