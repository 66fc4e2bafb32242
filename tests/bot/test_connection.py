"""Servers that are late, gone, silent or wrong, and processes that are stopped or killed."""

import asyncio
import contextlib
import gzip
import http
import itertools
import json
import math
import os
import signal
import socket
import sys
import types
from pathlib import Path

import pytest
from rigs import cli, eventually, is_running, line_with, make_bot, running, scripted_server, tick
from websockets.asyncio.server import serve

from tankppo.bot.client import reconnect
from tankppo.bot.client.connection import ConnectionLostError, run_bot, server_url
from tankppo.bot.client.identity import handshake
from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.client.reconnect import keep_playing
from tankppo.bot.client.session import BotSession
from tankppo.errors import UserError
from tankppo.game import messages as m
from tankppo.game.protocol import encode
from tankppo.match.botdir.directory import read_bot_directory
from tankppo.match.entrants import BootedBot, HostedBot, gather
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.referee import referee_at
from tankppo.server_mock.lobby import ServerOptions
from tankppo.server_mock.server import mock_server

START = m.GameStartedEventForBot(1, m.GameSetup())
END = m.GameEndedEventForBot(1, m.Results(*[0] * 11))


@pytest.fixture
def session():
    return BotSession(LiveSeat("spinner", 0), handshake("bot", "wrong"))


@pytest.fixture
def vacant():
    """A port of our own on which nothing listens."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


async def whole_game(connection):
    await connection.play(START)
    await connection.send(encode(END))
    await connection.wait_closed()


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("localhost:7654/", "ws://localhost:7654"),
        ("WS://localhost:7654//", "ws://localhost:7654"),
        ('"ws://localhost:7654"', "ws://localhost:7654"),
        ("7000", "ws://localhost:7000"),
        (":7000", "ws://localhost:7000"),
        ("[::1]", "ws://[::1]:7654"),
        ("wss://tanks.example/arena/", "wss://tanks.example/arena"),
    ],
)
def test_more_addresses_as_people_type_them(text, url):
    assert server_url(text) == url


@pytest.mark.parametrize("text", ["", "ws:/localhost:7654", "local host", "localhost:99999", "localhost;7654", "ws://"])
def test_a_mistyped_address_is_named_rather_than_waited_for(text):
    with pytest.raises(UserError, match="not a server address"):
        server_url(text)


async def test_attempts_to_connect_back_off_until_patience_ends(session, vacant, monkeypatch):
    pauses = []

    async def note(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(reconnect, "asyncio", types.SimpleNamespace(sleep=note))
    monkeypatch.setattr(reconnect, "time", types.SimpleNamespace(monotonic=lambda: sum(pauses)))
    with pytest.raises(UserError, match="is a server running there"):
        await keep_playing(session, f"ws://127.0.0.1:{vacant}", None, patience=60)
    assert sum(pauses) == pytest.approx(60)
    assert pauses[0] <= 0.1 and all(later > 1.4 * pause for pause, later in itertools.pairwise(pauses[:6]))
    assert all(3.7 < pause <= 5 for pause in pauses[6:-1])


async def test_a_connection_that_dies_in_silence_is_replaced(session, monkeypatch):
    async def fall_silent(connection):
        await connection.play(START)
        monkeypatch.setattr(reconnect, "PING_SECONDS", 300)
        connection.transport.pause_reading()
        await done
        connection.transport.abort()

    monkeypatch.setattr(reconnect, "PING_SECONDS", 1.0)
    async with scripted_server(fall_silent, whole_game) as (url, done):
        await keep_playing(session, url, 1, math.inf)
        await done
    assert (session.greetings, session.games_begun, session.games_finished) == (2, 2, 1)


async def test_a_long_pause_is_not_taken_for_a_lost_server(session):
    async def pause(connection):
        await connection.play(START)
        await asyncio.sleep(4.2)  # Longer than a ping's interval and its timeout together.
        await (await connection.ping())
        assert isinstance(await connection.play(tick(1)), m.BotIntent)

    async with scripted_server(pause) as (url, done):
        with pytest.raises(ConnectionLostError):
            await run_bot(session, url, ping_seconds=2.0)
        await done


async def test_a_bot_that_is_behind_takes_in_every_tick_and_answers_only_the_newest(session):
    shot = m.TickEvent("BulletFiredEvent", bullet=m.Bullet(77, 1, 1.0, 400, 300, 0))

    async def burst(connection):
        await connection.play(START)
        for turn in range(1, 51):
            connection.protocol.send_text(encode(tick(turn, [shot] * (turn == 20))).encode())
        connection.transport.write(b"".join(connection.protocol.data_to_send()))  # The bot finds them all waiting.
        await connection.recv()
        assert isinstance(await connection.play(START), m.BotReady)

    shots = []
    session._on_game_end = lambda report: shots.append((report.turns, session._seat.state.mind.shots[0].bullet_id))
    async with scripted_server(burst) as (url, done):
        with pytest.raises(ConnectionLostError):
            await run_bot(session, url)
        await done
    assert shots[0] == (50, 77)


async def test_a_wrong_secret_and_a_web_server_are_not_tried_again(session):
    async with mock_server(ServerOptions(bot_secrets=["right"])) as server:
        with pytest.raises(UserError, match="Invalid secret"):
            await keep_playing(session, server.url, None, math.inf)
    assert session.greetings == 1

    def not_found(connection, _):
        return connection.respond(http.HTTPStatus.NOT_FOUND, "")

    async with serve(None, "127.0.0.1", 0, process_request=not_found) as site:
        url, fresh = (
            f"ws://127.0.0.1:{site.sockets[0].getsockname()[1]}",
            BotSession(session._seat, handshake("b", None)),
        )
        with pytest.raises(UserError, match="HTTP 404"):
            await keep_playing(fresh, url, None, math.inf)


async def play_on(port, rounds):
    """Start a server there, and play one game against whoever joins. Returns its skipped turns."""
    async with contextlib.AsyncExitStack() as stack, asyncio.timeout(400):
        server = await stack.enter_async_context(mock_server(ServerOptions(), port=port))
        referee = await stack.enter_async_context(referee_at(Endpoint(server.url)))
        await HostedBot("spinner", LiveSeat("spinner", 0), False).join(Endpoint(server.url), referee, stack, False)
        while len(referee.bots) < 2:
            await referee.receive()
        guest = next(peer for peer in server.lobby.peers if peer.bot and peer.bot.name == "tankppo")
        await referee.play(m.GameSetup(number_of_rounds=rounds, turn_timeout=60_000_000), list(referee.bots))
        return guest.skipped_turns


def children_of(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


async def test_play_waits_for_its_server_outlasts_a_restart_and_saves_on_sigterm(vacant, store):
    arguments = "--url", f"127.0.0.1:{vacant}/", "--weights", "untrained", "--rollout-steps", 10**5, "--json"
    with running("play", *arguments, env=os.environ | {"all_proxy": "not a proxy"}) as bot:
        assert any("Waiting for the server" in line for line in bot.stderr)
        for _ in range(2):
            await play_on(vacant, rounds=2)
        turns = sum(json.loads(bot.stdout.readline())["turns"] for _ in range(2))
        bot.terminate()
        assert ("warning" in bot.communicate(timeout=300)[1], bot.returncode) == (False, 0)
    assert store.load("latest").snapshot.model.steps >= turns - 4  # All of both games, but for each round's last tick.


COLD_START = """
import sys
from numba.core import event
from tankppo.cli.main import main

class Listener(event.Listener):
    def on_start(self, _): print("numba is at work", flush=True)
    def on_end(self, _): pass

event.register("numba:compiler_lock", Listener())
sys.exit(main())
"""


async def test_with_nowhere_to_write_a_cold_bot_compiles_first_says_so_and_answers_every_tick(vacant, tmp_path):
    (tmp_path / "file").touch()
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("TANKPPO_", "XDG_"))}
    variables |= {"HOME": str(tmp_path / "file"), "NUMBA_OPT": "0"}  # Unoptimised code compiles in half the time.
    arguments = "play", "--url", f"127.0.0.1:{vacant}", "--games", 1
    with running(*arguments, command=[sys.executable, "-B", "-P", "-c", COLD_START], env=variables) as bot:
        before = "".join(itertools.takewhile(lambda line: "Joining" not in line, bot.stdout))
        assert await play_on(vacant, rounds=3) == 0
        after = bot.stdout.read()
        assert (bot.stderr.read(), bot.wait()) == ("", 0)
    assert all(text in before for text in ("Compiling", "numba is at work", "frozen because it cannot save"))
    assert ("numba is at work" in after, "0 skipped" in after) == (False, True)


def test_a_killed_battle_leaves_no_process_and_no_warning(tmp_path):
    folder = make_bot(tmp_path, "Slow", "sleep 600 &\necho $$ $! >pids\nwait\n", ".sh")
    with running("battle", folder) as battle:
        pids = eventually(lambda: (folder / "pids").exists() and (folder / "pids").read_text().split())
        eventually(lambda: any(b"watchdog" in Path(f"/proc/{p}/cmdline").read_bytes() for p in children_of(battle.pid)))
        pids += children_of(battle.pid)
        battle.send_signal(signal.SIGKILL)
        assert battle.communicate(timeout=300)[1] == ""
    assert eventually(lambda: not any(map(is_running, pids)))


SHY_BOT = """
import json, os, pathlib, time
from websockets.sync.client import connect

pathlib.Path("started").touch()
while len(list(pathlib.Path("..").glob("*/started"))) < 4:
    time.sleep(0.01)
with connect(os.environ["SERVER_URL"]) as socket:
    hello = {"type": "BotHandshake", "sessionId": json.loads(socket.recv())["sessionId"]}
    socket.send(json.dumps(hello | {"name": NAME, "version": pathlib.Path.cwd().name}))
    socket.recv()
"""


async def test_bot_directories_start_together_and_are_told_apart_whatever_they_call_themselves(tmp_path, monkeypatch):
    monkeypatch.setenv("http_proxy", "not a proxy")
    names = {"One": "One", "Two": "Two", "Copy": "Two", "Odd": "Stranger"}
    folders = [make_bot(tmp_path, folder, SHY_BOT.replace("NAME", repr(name))) for folder, name in names.items()]
    entrants = [BootedBot(read_bot_directory(folder, 1)) for folder in (*folders, folders[0])]
    async with contextlib.AsyncExitStack() as stack:
        endpoint = Endpoint((await stack.enter_async_context(mock_server(ServerOptions()))).url)
        referee = await stack.enter_async_context(referee_at(endpoint))
        await gather(entrants, endpoint, referee, stack, private=True)
        assert [referee.bots[entrant.sessions[0]].version for entrant in entrants] == [*names, "One"]
        assert len({entrant.sessions[0] for entrant in entrants}) == 5


WITHOUT_POSIX = """
import os, signal
for name in ("fork", "symlink", "link", "nice", "sched_getaffinity", "killpg"):
    delattr(os, name)
for name in ("SIGHUP", "SIGUSR1", "SIGALRM", "SIGQUIT"):
    delattr(signal, name)
"""


def test_a_learning_battle_needs_nothing_that_windows_lacks_and_keeps_secrets_to_itself(store, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WITHOUT_POSIX)
    options = {"env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    with running(
        "serve", "--port", 0, "--tps", -1, "--bot-secrets", "s3cr3t", "--controller-secrets", "s3cr3t2", **options
    ) as server:
        endpoint = (
            "--server",
            line_with(server, "Serving").split()[-1],
            "--secret",
            "s3cr3t",
            "--controller-secret",
            "s3cr3t2",
        )
        done = cli("battle", "sitter", *endpoint, "--rounds", 2, "--record", tmp_path / "a.gz", **options)
    assert (done.stderr, store.load("latest").snapshot.parent) == ("", store.load("default").snapshot.model.digest())
    written = [path.read_bytes() for path in store.home.rglob("*") if path.is_file()]
    written += [done.stdout.encode(), gzip.decompress((tmp_path / "a.gz").read_bytes())]
    assert not any(b"s3cr3t" in data for data in written)
