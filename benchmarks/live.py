"""Measurements of a live, learning bot over websockets. The server and the opponent are in another process."""

import asyncio
import contextlib
import gc
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from harness import empty_store

from tankppo.bot.client.connection import ConnectionLostError, run_bot
from tankppo.bot.client.identity import handshake
from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.client.session import BotSession
from tankppo.bot.online.online_seat import OnlineSeat
from tankppo.game.messages import GameSetup
from tankppo.match.entrants import HostedBot
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.referee import BotLeftError, referee_at
from tankppo.server_mock.lobby import ServerOptions
from tankppo.server_mock.server import mock_server
from tankppo.store.bot_weights import BotWeights
from tankppo.store.catalogue import Store

_TPS = 400
# Far more epochs than usual and a save after every update, so that many ticks overlap one or the other.
_BUSY_LEARNER = {"epochs": 100, "checkpoint_seconds": 1e-6}
_SAVE_SECONDS = 0.02


async def _host_games() -> None:
    """Prints its address, then a line when a bot joins, and plays `surfer` against that bot."""
    async with contextlib.AsyncExitStack() as stack:
        endpoint = Endpoint((await stack.enter_async_context(mock_server(ServerOptions(tps=_TPS)))).url)
        referee = await stack.enter_async_context(referee_at(endpoint))
        await HostedBot("surfer", LiveSeat("surfer", 0), ours=False).join(endpoint, referee, stack, private=True)
        gc.freeze()
        print(endpoint.url, flush=True)
        while len(referee.bots) < 2:
            await referee.receive()
        print("joined", flush=True)
        with contextlib.suppress(BotLeftError):
            await referee.play(GameSetup(number_of_rounds=10**4), list(referee.bots))


@contextlib.contextmanager
def _server() -> Any:
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip(), process
        finally:
            process.kill()


class _TimedSession(BotSession):
    """Times a tick from its frame's arrival until the event loop's next step after the intent is written."""

    def __init__(self, seat: OnlineSeat) -> None:
        super().__init__(seat, handshake(None, None))
        self.delays: list[float] = []
        self._learned, self._first_update, self._rollouts = seat, seat._version, 0
        self._arrived: float | None = None
        self._busy_until = 0.0

    def receive(self, frame: str | bytes) -> None:
        self._arrived = self._arrived or time.perf_counter()
        before = self._learned.state.lane.row
        super().receive(frame)
        self._rollouts += self._learned.state.lane.row < before  # A rollout was handed over.

    def take_replies(self) -> list[str]:
        replies, arrived, self._arrived = super().take_replies(), self._arrived, None
        if self._rollouts > self._learned._version - self._first_update:
            self._busy_until = time.perf_counter() + _SAVE_SECONDS
        if replies and arrived and arrived < self._busy_until:
            asyncio.get_running_loop().call_soon(lambda: self.delays.append(time.perf_counter() - arrived))
        return replies


def tick_latency(seconds: float) -> dict[str, float]:
    """Over the ticks that overlap an update or a save, in milliseconds."""
    with empty_store(), _server() as (url, _):
        seat = OnlineSeat("tankppo", BotWeights(Store(), "tankppo", None, learn=True), settings=_BUSY_LEARNER)
        seat.wait_until_ready()
        gc.collect()
        gc.freeze()
        session = _TimedSession(seat)
        with contextlib.suppress(TimeoutError, ConnectionLostError):
            asyncio.run(asyncio.wait_for(run_bot(session, url), seconds))
        seat.close()
    median, p99 = np.percentile(session.delays, [50, 99]) * 1000
    return {"ticks": len(session.delays), "median": median, "p99": p99}


def start_up(play_seconds: float) -> dict[str, float]:
    """Seconds until `tankppo play` has joined, and the peak megabytes of it and its children after some play."""
    with empty_store(), _server() as (url, server):
        began = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-m", "tankppo", "play", "--url", url], stdout=subprocess.DEVNULL
        ) as bot:
            server.stdout.readline()
            seconds = time.perf_counter() - began
            time.sleep(play_seconds)
            family = [bot.pid, *Path(f"/proc/{bot.pid}/task/{bot.pid}/children").read_text().split()]
            peaks = [Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0] for pid in family]
            bot.terminate()  # It would wait for its server to come back.
            server.kill()
    return {"seconds": seconds, "megabytes": sum(map(int, peaks)) / 1024}


if __name__ == "__main__":
    asyncio.run(_host_games())
