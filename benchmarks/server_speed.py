"""Turns per second of the mock and of the official server, with the same two trivial bots and the same referee.

Each server has a process of its own; the bots and the referee share this one.
"""

import asyncio
import contextlib
import json
import os
import socket
import sys
import time
from collections.abc import AsyncIterator

from tankppo.bot.client.connection import connection
from tankppo.game.messages import GameSetup
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.official import official_server
from tankppo.match.servers.referee import referee_at

INTENT = json.dumps({"type": "BotIntent", "targetSpeed": 5, "turnRate": 5, "gunTurnRate": 9, "firepower": 0.5})


async def trivial_bot(url: str) -> None:
    async with connection(url) as link:
        hello = {"type": "BotHandshake", "name": "trivial", "version": "1", "authors": ["benchmark"]}
        await link.send(json.dumps(hello | {"sessionId": json.loads(await link.recv())["sessionId"]}))
        async for frame in link:
            if "TickEventForBot" in frame:
                await link.send(INTENT)
            elif "GameStartedEventForBot" in frame:
                await link.send('{"type": "BotReady"}')


@contextlib.asynccontextmanager
async def mock_process() -> AsyncIterator[Endpoint]:
    command = sys.executable, "-m", "tankppo", "serve", "--port", "0", "--tps", "-1"
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    try:
        while b"ws://" not in (line := await process.stdout.readline()):
            if not line:
                sys.exit("the mock server did not start")
        yield Endpoint(line.split()[-1].decode())
    finally:
        process.terminate()
        await process.wait()


async def measure(endpoint: Endpoint, games: int, rounds: int) -> list[float]:
    """The first game warms the server up, and is not counted."""
    rates = []
    async with referee_at(endpoint) as referee:
        bots = []
        for _ in range(2):  # One at a time, since the official server can send its bot lists out of order.
            bots.append(asyncio.create_task(trivial_bot(endpoint.url)))
            while len(referee.bots) < len(bots):
                await referee.receive()
        for _ in range(games + 1):
            began = time.perf_counter()
            turns = await referee.play(GameSetup(number_of_rounds=rounds), list(referee.bots))
            rates.append(turns / (time.perf_counter() - began))
            await asyncio.sleep(1.1)
        for bot in bots:
            bot.cancel()
    return rates[1:]


async def _compare(games: int, rounds: int) -> dict[str, list[float]]:
    rates = {}
    for name, server in (("mock", mock_process), ("official", official_server)):
        async with server() as endpoint:
            rates[name] = await measure(endpoint, games, rounds)
    return rates


def compare(games: int, rounds: int) -> dict[str, list[float]]:
    return asyncio.run(_compare(games, rounds))


def socket_ceiling(seconds: float) -> float:
    """Turns a second of a server and bots that do nothing at all: three ticks out and two replies in, over bare TCP."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        clients = [socket.create_connection(listener.getsockname()) for _ in range(3)]
        served = [listener.accept()[0] for _ in clients]
    for end in (*clients, *served):
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if os.fork() == 0:
        for end in served:
            end.close()
        with contextlib.suppress(OSError):
            while all(end.recv(4096) for end in clients[:2]):
                for end in clients[:2]:
                    end.send(bytes(100))
                clients[2].recv(4096)
        os._exit(0)
    began, turns = time.perf_counter(), 0
    while time.perf_counter() - began < seconds:
        for end in served:
            end.send(bytes(700))
        turns += all(end.recv(4096) for end in served[:2])
    return turns / seconds
