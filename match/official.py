"""The official Java server: starting it on loopback."""

import asyncio
import contextlib
import logging
import secrets
import shutil
import socket
import subprocess
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass

from tankppo.bot.client.connection import connection
from tankppo.errors import UserError, printable
from tankppo.game.messages import ServerHandshake
from tankppo.game.protocol import ProtocolError, decode
from tankppo.match.children import Child, child_process
from tankppo.match.official_jars import official_jar

__all__ = ["Venue", "java_command", "official_jar", "official_server"]

log = logging.getLogger(__name__)

_START_SECONDS = 60.0


@dataclass(frozen=True)
class Venue:
    """A running server, and how to get in."""

    url: str
    bot_secret: str | None = None
    controller_secret: str | None = None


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
        hello = await _greeting(venue.url, server)
        log.info("Playing on the official server %s", printable(hello.version))
        yield venue


async def _greeting(url: str, server: Child) -> ServerHandshake:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_START_SECONDS):
            while not server.exited.is_set():
                with contextlib.suppress(UserError, ProtocolError):
                    async with connection(url) as probe:
                        if isinstance(hello := decode(await probe.recv()), ServerHandshake):
                            return hello
                await asyncio.sleep(0.2)
    raise UserError(f"the official server did not start:\n{server.last_words()}")
