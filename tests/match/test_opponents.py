"""Battles with bot directories that are untidy, slow to join, or broken."""

import asyncio
import contextlib
import json
import logging
import os
import shutil
import socket
import sys
import venv

import pytest
from bot_rigs import RAISES, SITTER
from rigs import make_bot

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.client.session import BotSession
from tankppo.bot.online.online_seat import OnlineSeat
from tankppo.cli.main import build_parser
from tankppo.errors import UserError
from tankppo.game import messages as m
from tankppo.match import battle
from tankppo.match.battle import Plan, run_battle
from tankppo.match.botdir import process as booting
from tankppo.match.botdir.directory import read_bot_directory
from tankppo.match.botdir.health import RoundActivity
from tankppo.match.entrants import BootedBot, HostedBot, gather
from tankppo.match.opponents import find_opponent
from tankppo.match.replay_file import ReplayWriter
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.referee import referee_at
from tankppo.server_mock.lobby import ServerOptions
from tankppo.server_mock.server import mock_server

STILL = SITTER.replace("TROUBLE", "pass")
PYTHON_TRACE = 'Traceback (most recent call last):\n  File "b.py", line 1, in {}\n    x()\nKeyError: 1\n'
JAVA_TRACE = "java.lang.NullPointerException\n\tat R.run(R.java:9)\n\tat B.lambda$createRunnable$0(B.java:1)\n"


async def fight(folder, rounds=1, turn_seconds=5.0, lines=None):
    setup = m.GameSetup(number_of_rounds=rounds, turn_timeout=round(turn_seconds * 1e6))
    entrants = [HostedBot("ours", LiveSeat("surfer", 0), ours=True), BootedBot(read_bot_directory(folder))]
    report = await run_battle(Plan(setup, seed=1), entrants, commentator=([] if lines is None else lines).append)
    return sorted(report.results, key=lambda row: not row.ours)


async def join(folder, private=True):
    """The name that it joins under."""
    async with contextlib.AsyncExitStack() as stack:
        endpoint = Endpoint((await stack.enter_async_context(mock_server(ServerOptions()))).url)
        referee, bot = await stack.enter_async_context(referee_at(endpoint)), BootedBot(read_bot_directory(folder))
        await gather([bot], endpoint, referee, stack, private)
        return referee.bots[bot.sessions[0]].name


def command(*arguments):
    args = build_parser()[0].parse_args(["battle", *map(str, arguments), "--no-learn", "--turn-timeout", "5000"])
    args.handler(args)


@pytest.fixture
def activated(tmp_path, monkeypatch):
    """The packages' folder of a bare virtual environment that is first on PATH."""
    venv.create(tmp_path / "mine", symlinks=True)
    monkeypatch.setenv("PATH", f"{tmp_path / 'mine' / 'bin'}{os.pathsep}{os.defpath}")
    return next((tmp_path / "mine").glob("lib/*/site-packages"))


@pytest.mark.parametrize(
    "script",
    [
        '\ufeff#!/bin/sh\r\ncd "$(dirname "$0")"\r\npython S.py\r\n',
        "nohup python S.py >/dev/null 2>&1 &\n",
        "python S.py &\nread -p 'Press Enter to stop'\nkill $!\n",
        "head -c 20000000 /dev/zero\nseq 200000 >&2\npython S.py\n",
    ],
    ids=["saved on Windows", "in the background", "waits for a key", "floods its output"],
)
async def test_an_untidy_script_starts_its_bot(script, activated, tmp_path):
    folder = make_bot(tmp_path / "my bots", "S", STILL)
    (folder / "S.sh").write_bytes(script.encode())
    assert await join(folder) == "S"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo model.bin is missing; exit 3", "exit code 3. Its output ends:\n    model.bin is missing"),
        ("echo crashed >&2\nread -p 'Press Enter'", "(?s)stopped before it joined.*crashed"),
        ("no-such-runtime run", "needs `no-such-runtime`, which is not on PATH"),
        ("ls no-such-file 2>/dev/null", "It printed nothing.\nIts script redirects its output"),
    ],
)
async def test_a_script_that_stops_is_quoted(script, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        await join(make_bot(tmp_path, "S", script, ".sh"))


async def test_a_bot_gets_the_activated_python_and_ours_only_if_that_lacks_a_module(activated, tmp_path):
    (activated / "only_mine.py").write_text(f"import sys\nsys.path += {sys.path!r}")
    assert await join(make_bot(tmp_path, "Own", f"import only_mine\n{STILL}")) == "Own"
    assert await join(make_bot(tmp_path, "Plain", STILL)) == "Plain"
    with pytest.raises(UserError, match=r"(?s)mine/bin/python lacks the official.* lacks the module nowhere"):
        await join(make_bot(tmp_path, "Neither", "import robocode_tank_royale, nowhere"))


async def test_a_script_may_call_python_where_there_is_only_python3(tmp_path, monkeypatch):
    (tmp_path / "python3").write_text("#!/bin/sh\necho I am python3\n")
    (tmp_path / "python3").chmod(0o755)
    (tmp_path / "bash").symlink_to(shutil.which("bash"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("tankppo.match.botdir.pythons.cache_folder", lambda: tmp_path / "cache")
    with pytest.raises(UserError, match="I am python3"):
        await join(make_bot(tmp_path, "S", "python S.py", ".sh"))


async def test_a_name_that_is_only_in_the_code_is_known_on_a_shared_server(tmp_path):
    folder = make_bot(tmp_path, "S", STILL.replace('os.environ["BOT_NAME"]', '"In code"'))
    assert await join(folder, private=False) == "In code"


@pytest.fixture
def reserved():
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield port, f"ws://127.0.0.1:{port.getsockname()[1]}"


async def test_a_fixed_address_where_nothing_answers_is_named(reserved, tmp_path):
    folder = make_bot(tmp_path, "Fixed", RAISES.replace("Raises()", f"Raises(server_url='{reserved[1]}')"))
    with pytest.raises(UserError, match=f"(?s)Fixed.*tried to reach {reserved[1]}, so it probably ignores SERVER_URL"):
        await join(folder)


async def test_a_wait_is_explained_long_before_it_is_given_up(reserved, tmp_path, monkeypatch, caplog):
    reserved[0].listen()
    monkeypatch.setattr(booting, "NOTICE_SECONDS", 0.1)
    caplog.set_level(logging.INFO, "tankppo")
    script = STILL.replace('os.environ["SERVER_URL"]', f'"{reserved[1]}", open_timeout=None')
    joining = asyncio.create_task(join(make_bot(tmp_path, "Fixed", script)))
    while not (joining.done() or "Waiting up to 120 s for Fixed" in caplog.text):
        await asyncio.sleep(0.02)
    assert f"Fixed.py has the address {reserved[1]}, so it probably ignores SERVER_URL" in caplog.text
    monkeypatch.setattr(booting, "JOIN_SECONDS", 0.1)
    with pytest.raises(UserError, match=r"(?s)did not join.*ignores SERVER_URL"):
        await joining


async def test_a_bot_whose_run_raises_gives_no_result_even_if_its_script_hides_the_error(tmp_path):
    folder = make_bot(tmp_path, "Raises", RAISES)
    (folder / "Raises.sh").write_text(f"'{sys.executable}' Raises.py >/dev/null 2>&1")
    with pytest.raises(UserError, match=r"(?s)no result.*ended its run.*no attribute 'set_paint_job'"):
        await fight(folder)


async def test_a_round_in_which_the_opponent_failed_counts_for_nobody(tmp_path, caplog):
    trouble = f"if (message['roundNumber'], message['turnNumber']) == (2, 1): sys.stderr.write({JAVA_TRACE!r})"
    lines = []
    ours, theirs = await fight(make_bot(tmp_path, "S", SITTER.replace("TROUBLE", trouble)), rounds=3, lines=lines)
    assert (ours.rounds_won, ours.failed_rounds, theirs.failed_rounds) == (2, 0, 1)
    assert lines[1] == lines[0].replace("1/3", "2/3 (not counted)")
    assert lines[2] == f"round 3/3: ours {ours.score}, S 0"
    assert "NullPointerException" in caplog.text


@pytest.mark.parametrize(
    ("hang_seconds", "cause"), [(10.0, "answered none of its last 50 turns"), (0.01, "answered none of 10 turns")]
)
async def test_a_bot_that_sends_no_intent_gives_no_result(hang_seconds, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(battle, "_HANG_SECONDS", hang_seconds)
    with pytest.raises(UserError, match=cause):
        await fight(make_bot(tmp_path, "Mute", SITTER.replace("TROUBLE", "continue")), turn_seconds=0.005)


async def test_a_bot_that_sits_still_and_logs_is_remarked_on_but_counts(tmp_path, caplog):
    script = f"import sys\nsys.stderr.write({PYTHON_TRACE.format('load')!r})\n{SITTER}"
    script = script.replace("TROUBLE", "print('Warning: no Exception, only an Error in a log', file=sys.stderr)")
    ours, theirs = await fight(make_bot(tmp_path, "Duck", script), rounds=2)
    assert (ours.rounds_won, theirs.failed_rounds, caplog.text.count("did not move, turn or fire")) == (2, 0, 1)


@pytest.mark.parametrize(
    ("trace", "turn", "moves", "fires", "verdict"),
    [
        (PYTHON_TRACE.format("runnable"), 5, True, True, "ended its run()"),
        (PYTHON_TRACE.format("runnable"), 90, False, False, None),
        (PYTHON_TRACE.format("dispatch_events"), 5, True, False, "never fired"),
        (PYTHON_TRACE.format("dispatch_events"), 5, True, True, None),
        (PYTHON_TRACE.format("load"), 5, True, False, None),
        (PYTHON_TRACE.format("load"), 5, False, False, "did not play on"),
        (JAVA_TRACE, 5, False, False, "did not play on"),
        (JAVA_TRACE, 5, True, True, None),
        (JAVA_TRACE.replace("NullPointer", "ThreadInterrupted"), 1, False, False, None),
        ("System.Exception: x\r\n   at B.<CreateRunnable>b__0()\r\n", 5, True, True, "ended its run()"),
    ],
)
def test_an_error_is_judged_by_what_the_tank_does_after_it(trace, turn, moves, fires, verdict):
    conduct = RoundActivity()
    for now in range(1, 101):
        conduct.take_state(m.BotState(100, *[0] * 6, 0, moves * (now % 3), 0, 0, fires * (now % 10), 1), 0)
        for piece in trace if now == turn else ():
            conduct.take_errors("pipe", piece)
    what, _ = conduct.fatal_error(round_over=True) or (None, None)
    assert what.endswith(verdict) if verdict else what is None


def test_every_row_has_a_name_of_its_own(tmp_path, capsys, caplog):
    caplog.set_level(logging.INFO, "tankppo")
    folders = [make_bot(tmp_path, name, STILL) for name in ("sitter", "tank\u200bppo")]
    command(folders[0], "sitter", folders[0], folders[1], "--rounds", 1)
    expected = ["sitter", "sitter-2", "sitter-3", "tankppo", "tankppo-2"]
    assert sorted(line.split()[0] for line in capsys.readouterr().out.splitlines()[-5:]) == expected
    commentary = next(line for line in caplog.messages if line.startswith("round 1/1: "))
    assert sorted(commentary.split()[2::2]) == expected


@pytest.mark.parametrize(("turns", "lines"), [(None, 0), (0.4, 0), (1.5, 1)])
def test_late_intents_are_reported(turns, lines, capsys, monkeypatch):
    monkeypatch.setattr(BotSession, "latency_turns", turns)
    command("sitter", "--rounds", 1)
    assert capsys.readouterr().out.count("turns late") == lines
    command("sitter", "--rounds", 1, "--json")
    assert json.loads(capsys.readouterr().out)["results"][0]["latency_turns"] == turns


def test_the_scores_are_printed_before_what_could_not_be_saved(tmp_path, capsys, monkeypatch):
    def failing(close, problem):
        def fail(*arguments):
            close(*arguments)
            raise UserError(problem)

        return fail

    monkeypatch.setattr(OnlineSeat, "close", failing(OnlineSeat.close, "no room for weights"))
    monkeypatch.setattr(ReplayWriter, "__exit__", failing(ReplayWriter.__exit__, "no room for the replay"))
    with pytest.raises(UserError, match="no room for weights\nno room for the replay"):
        command("sitter", "--rounds", 1, "--record", tmp_path / "a.battle.gz")
    assert "rounds won" in capsys.readouterr().out


async def test_a_bot_that_the_mock_drops_is_told_why(tmp_path):
    bot = make_bot(tmp_path, "Bossy", SITTER.replace("TROUBLE", 'intent = {"type": "PauseGame"}'))
    with pytest.raises(UserError, match=r"left in the middle.*the server dropped it: A bot may not send PauseGame"):
        await fight(bot)


def test_a_bot_directory_outranks_only_the_weights_that_later_releases_ship(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = make_bot(tmp_path, "expert", STILL)
    make_bot(tmp_path, "medium", STILL)
    assert find_opponent(store, "expert") == read_bot_directory(folder, team_id=1001)
    assert find_opponent(store, "medium").path == store.load("medium").path
