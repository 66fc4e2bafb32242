"""Record fresh wire traffic of the official server, in the form that `tankppo verify` reads.

Our bots play through a proxy. It passes a tick on only once the observer's copy is in the log, so that every intent is
logged between the two observer ticks that it lies between.
"""

import argparse
import asyncio
import contextlib
import gzip
import itertools
import json
from collections.abc import Callable
from pathlib import Path

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

from tankppo.bot.client.connection import connection
from tankppo.bot.client.live_seat import LiveSeat
from tankppo.game.messages import GameSetup, Message, TickEventForObserver
from tankppo.match.entrants import HostedBot
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.official import official_server
from tankppo.match.servers.referee import referee_at

_TURN_TIMEOUT = 300_000  # Microseconds. Long, since a late intent would be logged in the wrong turn.


class Wiretap:
    def __init__(self, server_url: str, write: Callable[[str], object]) -> None:
        self._server_url, self._write = server_url, write
        self._names = (f"bot{number}" for number in itertools.count(1))
        self._observed = (0, 0)
        self._progress = asyncio.Event()

    def _log(self, name: str, direction: str, frame: str | bytes) -> None:
        self._write(json.dumps({"conn": name, "dir": direction, "msg": json.loads(frame)}) + "\n")

    def observe(self, message: Message, frame: str) -> None:
        self._log("observer", "out", frame)
        if isinstance(message, TickEventForObserver):
            self._observed = message.round_number, message.turn_number
            self._progress.set()

    async def relay(self, bot: ServerConnection) -> None:
        name = next(self._names)
        async with connection(self._server_url) as server:

            async def downstream() -> None:
                async for frame in server:
                    message = json.loads(frame)
                    while "botState" in message and self._observed < (message["roundNumber"], message["turnNumber"]):
                        self._progress.clear()
                        await self._progress.wait()
                    self._log(name, "out", frame)
                    await bot.send(frame)

            task = asyncio.create_task(downstream())
            with contextlib.suppress(ConnectionClosed):
                async for frame in bot:
                    self._log(name, "in", frame)
                    await server.send(frame)
            task.cancel()


async def record(path: Path, names: list[str], rounds: int) -> None:
    bots = [HostedBot(name, LiveSeat(name, seed), ours=False) for seed, name in enumerate(names)]
    async with contextlib.AsyncExitStack() as stack:
        file = stack.enter_context(gzip.open(path, "wt", encoding="utf-8"))  # noqa: SIM115
        endpoint = await stack.enter_async_context(official_server())
        tap = Wiretap(endpoint.url, file.write)
        proxy = await stack.enter_async_context(serve(tap.relay, "127.0.0.1", 0))
        referee = await stack.enter_async_context(referee_at(endpoint, [tap.observe]))
        through_proxy = Endpoint(f"ws://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        for bot in bots:
            await bot.join(through_proxy, referee, stack, private=True)
        setup = GameSetup(number_of_rounds=rounds, turn_timeout=_TURN_TIMEOUT)
        await referee.play(setup, [session for bot in bots for session in bot.sessions])
        for bot in bots:
            await bot.finish(games=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("bots", nargs="+", help="sparring bots")
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    asyncio.run(record(args.file, args.bots, args.rounds))
