"""The official Java server: fetching it through Maven, and starting it on loopback."""

import asyncio
import contextlib
import logging
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from tankppo.bot.client import connection
from tankppo.errors import UserError
from tankppo.files import cache_folder, user_path, write_atomically
from tankppo.match.children import Child, child_process

log = logging.getLogger(__name__)

RUNNER_ARTIFACT = "dev.robocode.tankroyale:robocode-tankroyale-runner"
RUNNER_VERSIONS = ("1.4.0", "1.3.1", "1.0.2")
"""Newest first. The runner's jar embeds the server's and the booter's."""
_MAVEN_SECONDS = 300
_START_SECONDS = 60.0


@dataclass(frozen=True)
class Venue:
    """A running server, and how to get in."""

    url: str
    bot_secret: str | None = None
    controller_secret: str | None = None


def official_jar(part: str = "server") -> Path:
    """The jar of the `server` or the `booter`: from TANKROYALE_JAR, else from the cache, else through Maven."""
    if given := os.environ.get("TANKROYALE_JAR"):
        return _unpack(user_path(given), part)
    folder = cache_folder() / "official"
    for version in RUNNER_VERSIONS:
        if (jar := folder / f"runner-{version}.jar").exists():
            return _unpack(jar, part)
    return _unpack(_fetch_runner(folder), part)


def _fetch_runner(folder: Path) -> Path:
    advice = "set TANKROYALE_JAR to the server's or the runner's jar from the Tank Royale releases"
    maven = shutil.which("mvn")
    if maven is None:
        raise UserError(f"the official server is fetched with Maven, and `mvn` is not on PATH; install it, or {advice}")
    log.info("Fetching the official server through Maven (once)")
    for version in RUNNER_VERSIONS:
        with tempfile.TemporaryDirectory() as scratch, contextlib.suppress(subprocess.TimeoutExpired):
            arguments = [
                "-q",
                "-B",
                "dependency:copy",
                f"-Dartifact={RUNNER_ARTIFACT}:{version}",
                "-DoutputDirectory=.",
            ]
            subprocess.run([maven, *arguments], cwd=scratch, capture_output=True, timeout=_MAVEN_SECONDS, check=False)
            for fetched in Path(scratch).rglob("*.jar"):
                write_atomically(folder / f"runner-{version}.jar", fetched.read_bytes())
                return folder / f"runner-{version}.jar"
    raise UserError(f"Maven could not supply {RUNNER_ARTIFACT} (tried {', '.join(RUNNER_VERSIONS)}); {advice}")


def _unpack(jar: Path, part: str) -> Path:
    """A runner's embedded jar, or `jar` itself if it is a server."""
    try:
        with zipfile.ZipFile(jar) as archive:
            name = f"robocode-tankroyale-{part}.jar"
            if name not in archive.namelist():
                if part != "server":
                    raise UserError(f"{jar} is not the runner's jar, so it holds no {part}")
                return jar.absolute()
            path = cache_folder() / "official" / f"{part}-{archive.getinfo(name).CRC:08x}.jar"
            if not path.exists():
                write_atomically(path, archive.read(name))
            return path
    except (OSError, zipfile.BadZipFile) as error:
        raise UserError(f"cannot use {jar} as the official {part}: {error}") from error


def java_command() -> str:
    java = shutil.which("java")
    if java is None:
        raise UserError("the official server needs Java 11 or newer, and `java` is not on PATH")
    return java


@contextlib.asynccontextmanager
async def official_server(tps: int = -1) -> AsyncIterator[Venue]:
    """Given a port number the server listens on every interface, so it inherits a loopback socket instead.

    Windows cannot pass a socket that way; there the server is closed with random secrets.
    """
    command = [java_command(), "-jar", str(official_jar()), f"--tps={tps}"]
    async with contextlib.AsyncExitStack() as stack:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
            venue, stdin = Venue(f"ws://127.0.0.1:{port}"), listener.fileno()
            if sys.platform == "win32":
                listener.close()
                venue, stdin = Venue(venue.url, secrets.token_hex(16), secrets.token_hex(16)), subprocess.DEVNULL
                command += [f"--port={port}", f"--bot-secrets={venue.bot_secret}"]
                command += [f"--controller-secrets={venue.controller_secret}"]
            else:
                command += ["--port=inherit"]
            server = await stack.enter_async_context(child_process(command, stdin=stdin))
        await _until_it_answers(venue.url, server)
        yield venue


async def _until_it_answers(url: str, server: Child) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_START_SECONDS):
            while not server.exited.is_set():
                with contextlib.suppress(UserError):
                    async with connection(url) as probe:
                        await probe.recv()
                        return
                await asyncio.sleep(0.2)
    raise UserError(f"the official server did not start:\n{server.last_words()}")
