"""Who enters a tournament, its games, and resuming it."""

import json
import logging
import shutil

import pytest
from bot_rigs import SITTER
from rigs import FIXTURES, eventually, is_running, make_bot, random_snapshot, running

from tankppo.bot.plugins.registry import PluginSources
from tankppo.cli.main import build_parser
from tankppo.errors import UserError
from tankppo.match import practice
from tankppo.match.botdir import process
from tankppo.store.snapshot_file import write_snapshot
from tankppo.training.tournament.entries import find_entries
from tankppo.training.tournament.folder import TournamentFolder
from tankppo.training.tournament.games import Job, Outcome, play_live
from tankppo.training.tournament.play import Tournament
from tankppo.training.tournament.rules import Rules
from tankppo.training.tournament.schedule import Result, schedule

STILL = SITTER.replace("TROUBLE", "pass")


def run_command(*arguments):
    args = build_parser()[0].parse_args(["tournament", *map(str, arguments)])
    args.handler(args)


@pytest.fixture
def command(capsys):
    def run(*arguments):
        run_command(*arguments, "--json")
        return json.loads(capsys.readouterr().out)

    return run


def played(home, name="cup"):
    path = home / "tournaments" / name / "games.jsonl"
    return path.read_text().splitlines() if path.exists() else []


def one_game(store, names, game_type, rounds=1):
    entries = {entry.name: entry for entry in find_entries(store, list(map(str, names)), game_type)}
    (game,) = schedule(list(entries.values()), Rules(game_type, rounds, rounds))
    return play_live(Job(PluginSources([]), game, [entries[name].opponent for name in game.names], game_type))


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "my bots"
    make_bot(root, "walls", STILL)
    make_bot(root / "Zip-main", "Zip", STILL, gameTypes=["classic", "melee"])
    make_bot(root, "Crowds", STILL, gameTypes=["melee"])
    make_bot(root, "Two", None, teamMembers=["walls", "Crowds"])
    make_bot(root, "Three", None, teamMembers=["walls"] * 3)
    (make_bot(root, "Bad", STILL) / "Bad.json").write_text("{oops")
    (root / "deploy").mkdir()
    (root / "deploy" / "deploy.sh").write_text("echo not a bot")
    return root


@pytest.mark.parametrize(
    ("game_type", "names"),
    [
        ("1v1", ["Bad", "Zip", "walls-2", "walls"]),
        ("classic", ["Bad", "Three", "Two", "Zip", "walls-2", "walls"]),
        ("melee", ["Bad", "Crowds", "Zip", "walls-2", "walls"]),
        ("twinduel", ["Bad", "Two", "walls-2", "walls"]),
    ],
)
def test_a_root_folder_enters_its_bots_that_suit_the_game(game_type, names, root, store, caplog):
    with caplog.at_level(logging.INFO, "tankppo"):
        entries = find_entries(store, [str(root), "walls", str(root / "walls")], game_type)
    assert [entry.name for entry in entries] == names
    assert [entry.name for entry in entries if entry.error] == ["Bad"] and "not a valid bot" in entries[0].error
    assert f"Not bot directories, in {root}: deploy" in caplog.text


def test_bad_requests_are_refused_and_leave_nothing(root, command, home):
    for arguments, cause in [
        (["walls", "walls", "--name", "cup"], "two entrants or more, not 1"),
        (["walls", "sufrer", "--name", "cup"], "did you mean 'surfer'"),
        (["walls", root / "Two"], "teams play only with --game-type classic or twinduel"),
        (["walls", "crazy", "--name", "../cup"], "cannot be a name"),
        (["--name", "cup"], "no tournament 'cup' to resume"),
    ]:
        with pytest.raises(UserError, match=cause):
            command(*arguments)
    assert not (home / "tournaments").exists()


def test_a_bot_changes_with_its_source_but_not_with_its_data(root, store):
    def fingerprint():
        return find_entries(store, [str(root / "walls"), "crazy"], "1v1")[0].fingerprint

    first = fingerprint()
    (root / "walls" / "learned.json").write_text("[1]")
    assert fingerprint() == first
    (root / "walls" / "gun.py").write_text("POWER = 3")
    assert fingerprint() != first


def test_simulated_games_repeat_in_any_order_and_on_any_number_of_cores(command):
    one = command("sitter", "champion", "walls", "--rounds", 4, "--matches", 1)
    other = command("walls", "champion", "sitter", "--rounds", 4, "--matches", 3)
    assert [row["name"] for row in one["entrants"]] == ["champion", "walls", "sitter"]
    for row, same in zip(one["entrants"], other["entrants"], strict=True):
        assert row["aps"] == pytest.approx(same["aps"]) and row["rounds"] == 8
    assert [(pair["a"], pair["b"], pair["share"] > 0.5) for pair in one["pairs"]] == [
        ("sitter", "champion", False),
        ("sitter", "walls", False),
        ("champion", "walls", True),
    ]


def test_a_named_tournament_plays_only_what_is_new_changed_or_lost(command, home, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_snapshot(tmp_path / "mine.tppo", random_snapshot(1))
    first = command("walls", "crazy", "mine.tppo", "--rounds", 2, "--name", "cup")
    monkeypatch.chdir(home)
    assert command("--name", "cup") == first and len(played(home)) == 6
    games = home / "tournaments" / "cup" / "games.jsonl"
    games.write_bytes(games.read_bytes()[:-20])
    assert command("--name", "cup") == first and len(played(home)) == 7
    write_snapshot(tmp_path / "mine.tppo", random_snapshot(2))
    command("--name", "cup")
    assert len(played(home)) == 7 + 4
    command("walls", "crazy", "rammer", "--rounds", 3, "--name", "cup")
    assert len(played(home)) == 11 + 1 + 6
    with pytest.raises(UserError, match="cup is 1v1"):
        command("--name", "cup", "--game-type", "melee")
    with TournamentFolder(store, "cup").locked(), pytest.raises(UserError, match="another process"):
        command("--name", "cup")


def test_a_stored_tournament_opens_whole(command, home):
    shutil.copytree(FIXTURES / "tournament-1", home / "tournaments" / "cup")
    before, found = played(home), command("--name", "cup")
    scores = [json.loads(line)["scores"] for line in before]
    assert found["pairs"][0]["share"] == pytest.approx(sum(crazy for crazy, _ in scores) / sum(map(sum, scores)))
    assert played(home) == before


def test_a_bot_that_fails_late_takes_its_earlier_games_with_it(store, monkeypatch):
    def play(job):
        if job.game.names == ("crazy", "walls"):
            return Outcome(failures={"crazy": "it broke"})
        return Outcome(Result([1.0, 2.0], [0, 0], [0, 0], 0.1))

    monkeypatch.setattr("tankppo.training.tournament.play.play_simulated", play)
    tournament, kept, shown = Tournament(find_entries(store, ["crazy", "sitter", "walls"], "1v1"), Rules()), [], []
    tournament.play(1, lambda game, _: kept.append(game.names), shown.append)
    assert ("crazy", "sitter") in kept and tournament.failures == {"crazy": "it broke"}
    assert {game.names for game in tournament.results()} == {("sitter", "walls")}
    assert shown[-1][:4] == (4, 4, 1, 1)


def test_of_two_bot_directories_the_one_that_fails_is_blamed(store, tmp_path, monkeypatch):
    monkeypatch.setattr(practice, "MAX_SETBACKS", 2)
    monkeypatch.setattr(process, "_LAST_WORDS_SECONDS", 0.05)
    quitter = make_bot(tmp_path, "Quits", SITTER.replace("TROUBLE", "if ticks > 3: os._exit(3)"))
    outcome = one_game(store, [make_bot(tmp_path, "Calm", STILL), quitter], "1v1")
    assert outcome.result is None and list(outcome.failures) == ["Quits"]
    assert "left in the middle" in outcome.failures["Quits"]


def test_a_melee_has_a_score_for_each_and_replays_a_round_that_was_cut_short(store, tmp_path):
    flaky = make_bot(tmp_path, "Flaky", SITTER.replace("TROUBLE", "if lives == 1: os._exit(3)"))
    found = one_game(store, ["rammer", flaky, "champion"], "melee").result
    assert (found.restarts, found.idle_rounds) == ([1, 0, 0], [1, 0, 0])
    assert found.scores[0] < max(found.scores[1:])


def test_a_twinduel_has_two_of_each(store, tmp_path):
    found = one_game(store, ["champion", make_bot(tmp_path, "Calm", STILL)], "twinduel").result
    assert len((tmp_path / "Calm" / "pids").read_text().split()) == 2
    assert found.scores[1] > 200 > found.scores[0]


def test_a_killed_tournament_resumes_and_shows_failures_and_hostile_names_as_text(home, tmp_path, capsys, caplog):
    name, gate = "=[bold]<i>\x1b[2J", tmp_path / "bots" / "Odd" / "gate"
    waits = "import os, time\nwhile os.path.exists('pids') and len(open('pids').readlines()) == 2 and not "
    waits += "os.path.exists('gate'):\n    open('waiting', 'w').write(str(os.getpid())); time.sleep(9)\n"
    odd = make_bot(tmp_path / "bots", "Odd", waits + STILL)
    (odd / "Odd.json").write_text(json.dumps({"name": name}))
    make_bot(tmp_path / "bots", "Stops", "print('model.bin is missing')")
    with running("tournament", tmp_path / "bots", "champion", "rammer", "--rounds", 1, "--name", "cup", "--matches", 1):
        eventually(lambda: (odd / "waiting").exists())
    (finished,) = played(home)
    gate.touch()
    with caplog.at_level(logging.INFO, "tankppo"):
        run_command("--name", "cup", "--csv", tmp_path / "out.csv", "--matches", 1)
    shown = capsys.readouterr().out + "\n".join(caplog.messages)
    assert played(home)[0] == finished and len(played(home)) == 3
    assert "Resuming: 1 of 6" in shown and "3 of 3 pairs" in shown and "\x1b" not in shown
    assert "3  =[bold]<i>\ufffd[2J" in shown and "did not move, turn or fire in 2 of its rounds" in shown
    assert "Stops failed, and none of its games count" in shown and "model.bin is missing" in shown
    assert "\"'=[bold]" in (tmp_path / "out.csv").read_text("utf-8")
    assert "&lt;i&gt;" in (home / "tournaments" / "cup" / "report.html").read_text("utf-8")
    eventually(lambda: not is_running((odd / "waiting").read_text() or "none"))
