"""The commands, as processes, over real websockets."""

import asyncio
import contextlib
import gzip
import json
import os
import shutil
import signal
import socket
import sys

import pytest
from rigs import FIXTURES, cli, cli_json, is_running, line_with, make_bot, random_snapshot, running
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.game import messages as m
from tankppo.game.protocol import encode
from tankppo.match.entrants import HostedBot
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.referee import referee_at
from tankppo.server_mock import server as server_module
from tankppo.server_mock.lobby import ServerOptions
from tankppo.server_mock.server import mock_server

PATIENT = ["--turn-timeout", "5000"]  # So that a busy test machine skips no turns.
TURRET = FIXTURES / "bots" / "Turret"


def test_a_battle_plays_learns_checkpoints_and_prints_the_scores(store):
    shipped = store.load("default")
    before = shipped.path.read_bytes()
    done = cli("battle", "walls", "--rounds", 3, "--rollout-steps", 128, *PATIENT)
    assert done.stderr == ""
    assert all(text in done.stdout for text in (shipped.snapshot.model.digest(), "latest.tppo", "round 3/3", "share"))
    first = store.load("latest").snapshot
    assert first.model.updates >= shipped.snapshot.model.updates + 2
    assert (first.parent, shipped.path.read_bytes()) == (shipped.snapshot.model.digest(), before)

    assert first.model.digest() in cli("battle", "sitter", "--rounds", 1, *PATIENT).stdout
    assert store.load("latest").snapshot.model.steps > first.model.steps


def test_a_battle_keeps_weights_and_shares_by_opponent(store):
    report = cli_json("battle", "walls", "--per-opponent", "--games", 2, "--rounds", 1, *PATIENT)
    ours = next(row for row in report["results"] if row["ours"])
    games = [json.loads(line) for line in (store.home / "bots/tankppo/games.jsonl").read_text().splitlines()]
    games = [game for game in games if "opponents" in game]
    assert [(game["opponents"], game["rounds"], game["separate"]) for game in games] == [(["walls"], 1, True)] * 2
    assert sum(game["score"] for game in games) == pytest.approx(ours["score"], abs=1)
    assert cli_json("report", "tankppo")["opponents"][0]["share"] == pytest.approx(ours["share"], abs=0.02)
    assert store.load("latest@tankppo@walls").snapshot.model.steps > store.load("default").snapshot.model.steps


def test_a_frozen_seeded_melee_repeats_and_writes_nothing(home):
    arguments = "battle", "crazy", "--no-learn", "untrained", "crazy", "--seed", 4, "--games", 2, "--rounds", 2
    first, second = (cli_json(*arguments, "--arena", "500x400", "--gun-cooling-rate", 0.3, *PATIENT) for _ in range(2))
    assert (first["turns"], first["results"]) == (second["turns"], second["results"])
    rows = first["results"]
    assert {row["name"]: row["ours"] for row in rows} == {
        "tankppo": True,
        "crazy": False,
        "untrained": False,
        "crazy-2": False,
    }
    assert [sum(row[key] for row in rows) for key in ("share", "rounds_won", "skipped_turns")] == pytest.approx(
        [1, 4, 0]
    )
    assert not home.exists()


def test_a_snapshot_opponent_plays_in_the_style_that_it_is_given(home):
    arguments = "--weights", "hard", "--no-learn", "--seed", 1, "--rounds", 1, *PATIENT
    plain, ramming = (cli_json("battle", opponent, *arguments) for opponent in ("hard+plain", "hard+ramming"))
    assert {row["name"] for row in ramming["results"]} == {"tankppo", "hard+ramming"}
    assert 2 * ramming["turns"] < plain["turns"]


def test_two_learning_bots_play_each_other(store):
    cli("battle", "untrained", "--opponents-learn", "--rounds", 2, *PATIENT)
    assert store.load("latest@rival").snapshot.parent == store.load("untrained").snapshot.model.digest()
    assert store.load("latest@tankppo").snapshot.parent == store.load("default").snapshot.model.digest()


def test_a_bot_on_the_official_python_api_plays_a_whole_game(tmp_path):
    folder = shutil.copytree(TURRET, tmp_path / "my bots" / "Turret")
    (folder / "Turret.json").write_bytes(
        b"\xef\xbb\xbf" + (TURRET / "Turret.json").read_bytes().replace(b"\n", b"\r\n")
    )
    rows = cli_json("battle", folder, "--rounds", 3, "--weights", "untrained", "--no-learn")["results"]
    assert next(row for row in rows if row["name"] == "Turret")["score"] > 0


def test_a_team_directory_is_one_row_of_the_results(tmp_path):
    shutil.copytree(TURRET, tmp_path / "Turret")
    team = make_bot(tmp_path, "Pair", None, teamMembers=["Turret", "Turret"])
    rows = cli_json("battle", team, "--rounds", 1, "--no-learn")["results"]
    assert sorted(row["name"] for row in rows) == ["Pair", "tankppo"]


def test_a_failed_bot_is_shown_with_the_fix_and_leaves_no_process(tmp_path):
    script = "sleep 600 &\necho $! >pid\nprintf \"\\033[2JNo module named 'robocode_tank_royale'\" >&2\nexit 1\n"
    folder = make_bot(tmp_path, "Broken", script, ".sh")
    errors = cli("battle", folder, "--no-learn", code=2).stderr
    assert all(text in errors for text in ("Broken", "No module named", "pip install robocode-tank-royale"))
    assert "\x1b" not in errors
    assert not is_running((folder / "pid").read_text().strip())


def test_a_missing_java_api_is_named_although_other_errors_bury_it(tmp_path):
    script = "echo 'error: package dev.robocode.tankroyale.botapi does not exist' >&2\nseq 5000 >&2\nexit 1\n"
    assert "official Java bot API" in cli("battle", make_bot(tmp_path, "J", script, ".sh"), "--no-learn", code=2).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nobody"], "The sparring bots are sitter"),
        (["."], "not a bot directory"),
        (["--arena", "800"], "like 800x600"),
        (["--rounds", "0"], "--rounds"),
        (["--weights", "latest"], "no `latest` yet"),
        (["--game-type", "1v1", "walls", "crazy"], "one opponent"),
        (["--learning-rate", "-1"], "learning_rate"),
        (["--server", "http://127.0.0.1"], "not a server address"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(arguments, cause, home):
    assert cause in cli("battle", *arguments, code=2).stderr
    assert not home.exists()


def test_a_missing_java_is_named(tmp_path):
    assert (
        "needs Java" in cli("battle", "--server", "official", code=2, env=os.environ | {"PATH": str(tmp_path)}).stderr
    )


def test_ctrl_c_in_a_battle_saves_and_leaves_a_whole_replay(store, tmp_path):
    with running(
        "battle", "walls", "--rounds", 1000, "--record", tmp_path / "cut.battle.gz", start_new_session=True
    ) as battle:
        line_with(battle, "round 2/")
        os.killpg(battle.pid, signal.SIGINT)
        assert (battle.communicate(timeout=120)[1], battle.returncode) == ("", 130)
    assert store.load("latest").snapshot.parent == store.load("default").snapshot.model.digest()
    assert gzip.decompress((tmp_path / "cut.battle.gz").read_bytes()).endswith(b'{"type":"GameAbortedEvent"}\n')


def test_replays_are_in_the_official_format_one_game_a_file_and_never_overwritten(tmp_path):
    arguments = "battle", "sitter", "--rounds", 2, "--games", 2, "--no-learn", "--record", tmp_path / "my.battle.gz"
    turns, ticks = cli_json(*arguments)["turns"], []
    for name in ("my.battle.gz", "my-2.battle.gz"):
        start, *middle, end = map(json.loads, gzip.decompress((tmp_path / name).read_bytes()).splitlines())
        assert (start["type"], end["type"]) == ("GameStartedEventForObserver", "GameEndedEventForObserver")
        assert {message["type"] for message in middle} == {"TickEventForObserver", "RoundEndedEventForObserver"}
        assert all({"sessionId", "authors", "countryCodes"} <= set(bot) for bot in start["participants"])
        ticks += [message for message in middle if "botStates" in message]
    assert len(ticks) == turns
    assert all({"isDroid", "sessionId", "enemyCount"} <= set(bot) for tick in ticks for bot in tick["botStates"])
    assert "exists" in cli(*arguments, code=2).stderr


@pytest.fixture
def endpoint():
    with running(
        "serve", "--port", 0, "--tps", -1, "--bot-secrets", "b0t,other", "--controller-secrets", "b0ss"
    ) as server:
        yield Endpoint(line_with(server, "Serving").split()[-1], "b0t", "b0ss")
        server.terminate()
        assert (server.communicate(timeout=60)[1], server.returncode) == ("", 0)


@contextlib.asynccontextmanager
async def against_spinner(endpoint, spectators=()):
    """Yields a function that plays one game between `spinner` and whichever other bot has joined."""
    async with contextlib.AsyncExitStack() as stack, asyncio.timeout(400):
        referee = await stack.enter_async_context(referee_at(endpoint, spectators))
        referee.wants_drawings = lambda _: True
        await HostedBot("spinner", LiveSeat("spinner", 0), ours=False).join(endpoint, referee, stack, private=False)

        async def play_game():
            while len(referee.bots) < 2:
                await referee.receive()
            await referee.play(m.GameSetup(number_of_rounds=2, turn_timeout=5_000_000), list(referee.bots))

        yield play_game


async def test_play_learns_on_a_live_server_and_takes_up_use_without_reconnecting(endpoint, store):
    other = store.save(random_snapshot(3), "other")
    variables = {"SERVER_URL": endpoint.url, "SERVER_SECRET": "b0t", "http_proxy": "not a proxy"}
    with running("play", "--games", 3, "--rollout-steps", 100, "--json", env=os.environ | variables) as bot:
        async with against_spinner(endpoint) as play_game:
            await play_game()
            first = json.loads(await asyncio.to_thread(bot.stdout.readline))
            learned = store.load("latest").snapshot.model.digest()
            await play_game()
            await asyncio.to_thread(cli, "weights", "use", other)
            await play_game()
        output, errors = bot.communicate(timeout=120)
    games = [first, *map(json.loads, output.splitlines())]
    expected = [store.load("default").snapshot.model.digest(), learned, store.load("other").snapshot.model.digest()]
    assert ([game["digest"] for game in games], bot.returncode) == (expected, 0)
    assert all(game["updates"] >= 1 and game["turns"] > 100 and game["skipped_turns"] == 0 for game in games)
    assert "b0t" not in output + errors
    assert b"b0t" not in store.load("latest").path.read_bytes()[-2000:]


def test_battle_joins_a_running_server_and_a_wrong_secret_is_named(endpoint):
    arguments = "battle", "sitter", "--server", endpoint.url, "--rounds", 1, "--no-learn", "--controller-secret", "b0ss"
    assert cli_json(*arguments, "--secret", "b0t")["results"][0]["rounds_won"] == 1
    assert "Invalid secret" in cli(*arguments, code=2).stderr
    assert "Invalid secret" in cli("play", "--url", endpoint.url, "--secret", "wrong", "--no-learn", code=2).stderr


@pytest.mark.parametrize("root", ["bots", "my bots"])
async def test_a_bot_directory_plays_from_anywhere_silently_and_shows_its_thoughts(root, endpoint, store, tmp_path):
    store.save(random_snapshot(3), "mine")
    cli("bot-dir", tmp_path / root, "--name", "Ada", "--authors", "A,B", "--colours", "body=#abc", "--weights", "mine")
    folder, states = tmp_path / root / "Ada", []
    script = folder / ("Ada.sh" if root == "bots" else "Ada")
    assert {path.name for path in folder.iterdir()} == {"Ada.json", "Ada.cmd", script.name}
    assert json.loads((folder / "Ada.json").read_text())["authors"] == ["A", "B"]

    def watch(message, _):
        states.extend(state for state in getattr(message, "bot_states", ()) if state.name == "Ada")

    variables = {"PATH": os.defpath, "SERVER_URL": endpoint.url, "SERVER_SECRET": "b0t", "BOT_VERSION": "7"}
    with running(command=[script], env=variables, cwd="/") as bot:
        async with against_spinner(endpoint, [watch]) as play_game:
            await play_game()
        bot.terminate()
        assert (bot.communicate(timeout=120)[1], bot.returncode) == ("", 0)
    mine = store.load("mine").snapshot.model.digest()
    assert (states[5].body_color, states[5].version, store.load("latest@Ada").snapshot.parent) == ("#AABBCC", "7", mine)
    assert [mine in state.std_out for state in states if state.std_out] == [True]
    assert any(
        all(part in (state.debug_graphics or "") for part in ('"goto"', '"aim"', '"wave"', "value")) for state in states
    )


def test_bot_dir_leaves_someone_elses_folder_alone_and_its_script_names_a_missing_python(tmp_path):
    make_bot(tmp_path, "Theirs", "print()")
    assert "left alone" in cli("bot-dir", tmp_path, "--name", "Theirs", code=2).stderr
    assert "cannot name a folder" in cli("bot-dir", tmp_path, "--name", "../up", code=2).stderr
    cli("bot-dir", tmp_path, "--no-learn", "--weights", "untrained")
    assert len(cli_json("battle", tmp_path / "tankppo", "--rounds", 1, "--no-learn")["results"]) == 2
    script = tmp_path / "tankppo" / "tankppo.sh"
    script.write_text(script.read_text().replace(sys.executable, "/gone/python"))
    with running(command=[script]) as bot:
        assert "Python is missing" in bot.communicate(timeout=60)[1]


def test_a_port_in_use_and_a_server_that_is_not_there_are_named():
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        assert (
            "is a server running" in cli("play", "--url", f"127.0.0.1:{port}", "--no-learn", "--wait", 0, code=2).stderr
        )
        taken.listen()
        assert "already in use" in cli("serve", "--port", port, code=2).stderr


async def test_a_web_page_and_an_oversized_frame_are_turned_away():
    async with mock_server(ServerOptions()) as server:
        assert server.url.startswith("ws://127.0.0.1:")
        with pytest.raises(InvalidStatus, match="403"):
            await connect(server.url, origin="http://example.invalid", proxy=None)
        async with connect(server.url, proxy=None) as client:
            await client.recv()
            with pytest.raises(ConnectionClosed, match="exceeds limit"):
                await client.send("x" * 2**21)
                await client.recv()


async def test_an_observer_that_stops_reading_is_dropped_and_the_game_goes_on(monkeypatch):
    monkeypatch.setattr(server_module, "MAX_BACKLOG_BYTES", 2**16)
    async with mock_server(ServerOptions()) as server, contextlib.AsyncExitStack() as stack:
        idler = await stack.enter_async_context(connect(server.url, proxy=None, close_timeout=0))
        await idler.send(encode(m.ObserverHandshake("idler", "1", json.loads(await idler.recv())["sessionId"])))
        idler.transport.pause_reading()
        (idle_peer,) = server.lobby.peers
        play_game = await stack.enter_async_context(against_spinner(Endpoint(server.url)))
        referee = await stack.enter_async_context(referee_at(Endpoint(server.url)))
        await HostedBot("surfer", LiveSeat("surfer", 0), ours=False).join(Endpoint(server.url), referee, stack, False)
        for _ in range(100):
            await play_game()
            if idle_peer not in server.lobby.peers:
                break
        assert idle_peer not in server.lobby.peers
        await play_game()
