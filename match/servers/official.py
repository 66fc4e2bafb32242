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

from tankppo.bot.client.connection import connection
from tankppo.errors import UserError, printable
from tankppo.game.messages import ServerHandshake
from tankppo.game.protocol import ProtocolError, decode
from tankppo.match.processes.children import Child, child_process
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.official_jars import official_jar

log = logging.getLogger(__name__)

_START_SECONDS = 60.0


def java_command() -> str:
    java = shutil.which("java")
    if java is None:
        raise UserError("the official server needs Java 11 or newer, and `java` is not on PATH")
    return java


@contextlib.asynccontextmanager
async def official_server(tps: int = -1) -> AsyncIterator[Endpoint]:
    """Given a port number the server listens on every interface, so it inherits a loopback socket instead.

    Windows cannot pass a socket that way; there the server is closed with random secrets.
    """
    command = [java_command(), "-jar", str(official_jar()), f"--tps={tps}"]
    async with contextlib.AsyncExitStack() as stack:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
            endpoint, stdin = Endpoint(f"ws://127.0.0.1:{port}"), listener.fileno()
            if sys.platform == "win32":
                listener.close()
                endpoint, stdin = (
                    Endpoint(endpoint.url, secrets.token_hex(16), secrets.token_hex(16)),
                    subprocess.DEVNULL,
                )
                command += [f"--port={port}", f"--bot-secrets={endpoint.bot_secret}"]
                command += [f"--controller-secrets={endpoint.controller_secret}"]
            else:
                command += ["--port=inherit"]
            server = await stack.enter_async_context(child_process(command, stdin=stdin))
        hello = await _greeting(endpoint.url, server)
        log.info("Playing on the official server %s", printable(hello.version))
        yield endpoint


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
