"""Against the official Java server, and the code that fetches it."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from rigs import FIXTURES, ROOT, cli, cli_json, needs

from tankppo.bot.sparring.agent import SparringAgent
from tankppo.errors import UserError
from tankppo.files import cache_folder
from tankppo.game.messages import GameSetup
from tankppo.match.children import child_process
from tankppo.match.entrants import HostedBot
from tankppo.match.official import official_jar, official_server
from tankppo.match.referee import referee_at
from tankppo.server_mock.replay import verify


@pytest.fixture
def official():
    needs(shutil.which("java"), "Java")
    if not (os.environ.get("TANKROYALE_JAR") or any(cache_folder().glob("official/runner-*.jar"))):
        pytest.skip("needs the official server: set TANKROYALE_JAR, or run `battle --server official` once with Maven")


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
        venue = await stack.enter_async_context(official_server())
        referee = await stack.enter_async_context(referee_at(venue))
        await HostedBot("walls", SparringAgent("walls", 0), ours=False).join(venue, referee, stack, private=True)
        commands, keep_open = os.pipe()  # The booter leaves when its input ends.
        stack.callback(os.close, keep_open)
        stack.callback(os.close, commands)
        command = [booter[0], f"-Dserver.url={venue.url}", *booter[1:], "boot", str(tmp_path / root / "Ada")]
        await stack.enter_async_context(child_process(command, None, os.environ | {"SERVER_URL": venue.url}, commands))
        async with asyncio.timeout(200):
            while len(referee.bots) < 2:
                await referee.receive()
            result = await referee.play(GameSetup(number_of_rounds=2), list(referee.bots))
    assert {row.name: row.first_places for row in result.by_session.values()} == {"Ada": 2, "walls": 0}


def test_the_newest_runner_that_maven_has_is_fetched_once_and_unpacked(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "runner.zip", "w") as runner:
        runner.writestr("robocode-tankroyale-server.jar", "the server")
    maven = tmp_path / "mvn"
    maven.write_text(
        f'#!/bin/sh\necho "$4" >>{tmp_path}/asked\ncase $4 in *:1.3.1) cp {tmp_path}/runner.zip r.jar;; esac\n'
    )
    maven.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    monkeypatch.setenv("TANKPPO_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("TANKROYALE_JAR", raising=False)
    assert official_jar().read_text() == official_jar().read_text() == "the server"
    assert [line.rpartition(":")[2] for line in (tmp_path / "asked").read_text().split()] == ["1.4.0", "1.3.1"]

    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "runner.zip").unlink()
    with pytest.raises(UserError, match=r"Maven could not supply.*TANKROYALE_JAR"):
        official_jar()
