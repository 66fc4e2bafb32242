"""Melees and team games, through the commands."""

import json

import pytest
from rigs import cli, cli_json

from tankppo.game.game_types import trained_for

QUICK = ("--rounds", 1, "--turn-timeout", 5000, "--seed", 1)
TINY = ("--arenas", 4, "--rollout-steps", 64, "--minibatch-size", 256, "--steps", 2000)


def test_a_bot_given_no_weights_picks_them_by_the_game_and_learns_each_type_apart(store):
    cli("battle", "crazy", "walls", "spinner", *QUICK)
    cli("battle", "crazy", "--game-type", "twinduel", *QUICK)
    for name, game_type in (("melee", "melee"), ("twin", "twinduel")):
        learned, shipped = store.load(f"latest@tankppo:{game_type}").snapshot, store.load(name).snapshot
        assert trained_for(learned.config) == game_type
        assert learned.model.steps > shipped.model.steps
        assert learned.duellist.model.digest() == shipped.duellist.model.digest()
    assert "latest@tankppo" not in store.catalogue()


@pytest.mark.parametrize(("game_type", "preset"), [("melee", "melee"), ("twinduel", "twin")])
def test_a_run_learns_its_game_type_and_resumes(game_type, preset, store):
    assert f"preset {preset}" in cli("train", "--game-type", game_type, "--run", "mine", *TINY).stdout
    cli("train", "--run", "mine", "--steps", 4000)
    snapshot = store.load("mine").snapshot
    assert (trained_for(snapshot.config), trained_for(snapshot.duellist.config)) == (game_type, "1v1")
    assert snapshot.model.steps >= 4000


def test_eval_puts_a_melees_opponents_in_one_arena():
    outcome = cli_json("eval", "melee", "--game-type", "melee", "--against", "crazy", "walls", "walls", "--rounds", 10)
    (ours,), field = outcome["results"], outcome["field"]
    assert len(field) == len({each["name"] for each in field}) == 3
    assert ours["share"] + sum(each["share"] for each in field) == pytest.approx(1)
    assert ours["share"] > 0.5
    assert 1 <= ours["mean_rank"] < 1.5


def test_eval_plays_two_against_two_of_each_opponent():
    outcome = cli_json("eval", "twin", "--game-type", "twinduel", "--against", "walls", "default", "--rounds", 20)
    walls, duellists = (row["share"] for row in outcome["results"])
    assert walls > duellists > 0.5


@pytest.mark.parametrize(
    ("game_type", "entrants"),
    [("twinduel", ["twin", "crazy", "walls"]), ("melee", ["melee", "crazy", "walls", "spinner", "sitter"])],
)
def test_a_tournament_takes_the_game_type(game_type, entrants):
    outcome = cli_json("tournament", *entrants, "--game-type", game_type, "--rounds", 10)
    assert max(outcome["entrants"], key=lambda each: each["aps"])["name"] == entrants[0]
    assert len(outcome["pairs"]) == len(entrants) * (len(entrants) - 1) // 2


def test_bot_dir_writes_a_team_of_two_and_leaves_someone_elses_alone(tmp_path):
    cli("bot-dir", tmp_path, "--name", "Pair", "--game-type", "twinduel")
    about = tmp_path / "PairTeam" / "PairTeam.json"
    assert json.loads(about.read_text())["teamMembers"] == ["Pair", "Pair"]
    about.write_text("{}")
    assert "left alone" in cli("bot-dir", tmp_path, "--name", "Pair", "--game-type", "twinduel", code=2).stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("battle", "crazy", "walls", "--game-type", "twinduel"), "takes four tanks, not 3"),
        (("battle", "crazy", "walls", "--game-type", "1v1"), "takes one opponent, not 2"),
        (("eval", "melee", "--game-type", "melee", "--against", "crazy"), "from 2 to 31"),
        (("train", "--preset", "league", "--game-type", "melee"), "for duels, not melee"),
    ],
)
def test_a_wrong_number_of_bots_or_a_wrong_setting_is_refused(arguments, complaint):
    assert complaint in cli(*arguments, code=2).stderr
