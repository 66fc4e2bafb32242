"""Against the official Java server. These tests never download it."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys

import pytest
from rigs import FIXTURES, ROOT, cli, cli_json, needs

from tankppo.bot.client.connection import connection
from tankppo.bot.client.live_seat import LiveSeat
from tankppo.errors import UserError
from tankppo.game.messages import GameSetup
from tankppo.game.protocol import decode
from tankppo.match.entrants import HostedBot
from tankppo.match.processes.children import child_process
from tankppo.match.servers.official import official_server
from tankppo.match.servers.official_jars import cached_runner, official_jar
from tankppo.match.servers.referee import referee_at
from tankppo.server_mock.verify import verify


@pytest.fixture
def official():
    needs(shutil.which("java"), "Java")
    if not (os.environ.get("TANKROYALE_JAR") or cached_runner().exists()):
        pytest.skip("needs the official server: set TANKROYALE_JAR, or run `battle --server official` once")


def test_the_default_weights_learn_and_win_on_the_official_server(official, store):
    rows = cli_json("battle", FIXTURES / "bots" / "Turret", "--server", "official", "--rounds", 3, "--games", 2)[
        "results"
    ]
    assert (rows[0]["name"], rows[1]["skipped_turns"]) == ("tankppo", None)
    assert rows[0]["share"] > 0.7
    assert store.load("latest").snapshot.parent == store.load("default").snapshot.model.digest()


def test_the_simulator_follows_fresh_traffic(official, tmp_path):
    script = ROOT / "benchmarks" / "record_traffic.py"
    subprocess.run(
        [sys.executable, script, tmp_path / "fresh.gz", "rammer", "crazy", "--rounds", "1"], check=True, timeout=400
    )
    verdict = verify(tmp_path / "fresh.gz")
    assert (verdict.difference, verdict.turns > 50) == (None, True)


@pytest.mark.parametrize("root", ["bots", "my bots"])
async def test_the_official_booter_starts_our_bot_directory(root, official, store, tmp_path):
    try:
        booter = ["java", "-jar", str(official_jar("booter"))]
    except UserError as error:
        pytest.skip(str(error))
    cli("bot-dir", tmp_path / root, "--name", "Ada")
    assert (
        '"Ada"' in subprocess.run([*booter, "info", tmp_path / root], capture_output=True, text=True, check=True).stdout
    )
    async with contextlib.AsyncExitStack() as stack:
        endpoint = await stack.enter_async_context(official_server())
        referee = await stack.enter_async_context(referee_at(endpoint))
        await HostedBot("walls", LiveSeat("walls", 0), ours=False).join(endpoint, referee, stack, private=True)
        commands, keep_open = os.pipe()  # The booter leaves when its input ends.
        stack.callback(os.close, keep_open)
        stack.callback(os.close, commands)
        command = [booter[0], f"-Dserver.url={endpoint.url}", *booter[1:], "boot", str(tmp_path / root / "Ada")]
        await stack.enter_async_context(
            child_process(command, None, os.environ | {"SERVER_URL": endpoint.url}, commands)
        )
        async with asyncio.timeout(200):
            while len(referee.bots) < 2:
                await referee.receive()
            await referee.play(GameSetup(number_of_rounds=2), list(referee.bots), (heard := []).append)
    assert {row.name: row.first_places for row in heard[-1].results} == {"Ada": 2, "walls": 0}


async def test_it_says_which_version_runs(official, monkeypatch):
    said = []
    monkeypatch.setattr("tankppo.match.servers.official.log.info", lambda text, *values: said.append(text % values))
    async with official_server() as endpoint, connection(endpoint.url) as probe:
        assert said == [f"Playing on the official server {decode(await probe.recv()).version}"]
