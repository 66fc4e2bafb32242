"""One learning `tankppo play` and one server, through thousands of short rounds and all that can disturb them.

Of every eight games, one has its connection cut, one is aborted, one is paused, and two follow a change of weights.
With --official, the server is the Java one and is restarted midway. Linux only.
"""

import argparse
import asyncio
import collections
import contextlib
import json
import os
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from short_games import abort, await_guest, host, short_rounds

from tankppo.game import messages as m
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.official import official_server
from tankppo.match.servers.referee import Referee
from tankppo.store.catalogue import Store
from tankppo.store.choices import rollback, use

_TANKPPO = (sys.executable, "-m", "tankppo")
_ROUNDS_A_GAME = 5
_CYCLE = ("drop", "plain", "use", "pause", "abort", "rollback", "plain", "plain")
_STALL_SECONDS = 300


class Relay:
    """Between the bot and the server, so that the connection can be cut and a new server has the old address."""

    def __init__(self) -> None:
        self.target = 0
        self._ends: set[asyncio.StreamWriter] = set()

    async def carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError):
            if self.target:
                from_server, to_server = await asyncio.open_connection("127.0.0.1", self.target)
                await asyncio.gather(self._copy(reader, to_server), self._copy(from_server, writer))

    async def _copy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._ends.add(writer)
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(2**16):
                writer.write(data)
        self._ends.discard(writer)

    def cut(self) -> None:
        for end in self._ends:
            end.transport.abort()


def _usage(pid: int) -> dict[str, float]:
    """Of a process and its children."""
    family = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    kilobytes = sum(int(Path(f"/proc/{p}/status").read_text().split("VmRSS:")[1].split()[0]) for p in family)
    files = sum(len(list(Path(f"/proc/{p}/fd").iterdir())) for p in family)
    return {"megabytes": round(kilobytes / 1024, 1), "open_files": files}


@contextlib.asynccontextmanager
async def _process(*arguments: str) -> AsyncIterator[asyncio.subprocess.Process]:
    process = await asyncio.create_subprocess_exec(*_TANKPPO, *arguments, stdout=asyncio.subprocess.PIPE)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()


@contextlib.asynccontextmanager
async def _server(official: bool) -> AsyncIterator[tuple[Endpoint, int | None]]:
    if official:
        async with official_server() as endpoint:
            yield endpoint, None
    else:
        async with _process("serve", "--port", "0", "--tps", "-1") as server:
            while b"Serving" not in (line := await server.stdout.readline()):
                assert line, "the server did not start"
            journal = asyncio.create_task(server.stdout.read())  # A pipe that nobody reads fills up.
            yield Endpoint(line.decode().split()[-1]), server.pid
        await journal


class Soak:
    def __init__(self, official: bool, relay: Relay) -> None:
        self.counts = collections.Counter[str]()
        self.reports: list[dict[str, Any]] = []
        self._official, self._relay, self._store = official, relay, Store()

    def watch(self, message: m.Message, _: str) -> None:
        self.counts["rounds"] += isinstance(message, m.RoundEndedEventForObserver)
        self.counts["turns"] += isinstance(message, m.TickEventForObserver)

    async def play_until(self, referee: Referee, rounds: int) -> None:
        """It stops only where the bot has just finished a whole game, so that every measurement is of a like state."""
        disturbance = None
        while self.counts["rounds"] < rounds or disturbance != "plain":
            disturbance = _CYCLE[self.counts["games"] % len(_CYCLE)]
            async with asyncio.timeout(_STALL_SECONDS):
                await self._play_game(referee, disturbance)
            self.counts.update(("games", disturbance))

    async def _play_game(self, referee: Referee, disturbance: str) -> None:
        if disturbance == "use":
            use(self._store, self._store.load("untrained"), None)
        elif disturbance == "rollback":
            rollback(self._store)
        await asyncio.sleep(1.1 if self._official else 0.0)  # It cleans up for a second after a game.
        sessions = await self.start_game(referee)
        if disturbance == "drop":
            self._relay.cut()
            while set(sessions) <= set(referee.bots):
                await referee.receive()
        elif disturbance == "pause":
            await referee.send(m.PauseGame())
            await asyncio.sleep(0.1)
            await referee.send(m.ResumeGame())
        if disturbance in ("drop", "abort"):
            await abort(referee)
            return
        while not isinstance(message := await referee.receive(), m.GameEndedEventForObserver):
            assert not isinstance(message, m.GameAbortedEvent), "the game was aborted"
        self.counts["finished"] += 1
        while sum(report["score"] is not None for report in self.reports) < self.counts["finished"]:
            await asyncio.sleep(0.002)

    async def start_game(self, referee: Referee) -> list[str]:
        """Returns a few turns into it."""
        sessions = await await_guest(referee)
        setup = short_rounds(_ROUNDS_A_GAME, 30_000) if self._official else short_rounds(_ROUNDS_A_GAME)
        await referee.send(m.StartGame(setup, [m.BotAddress(bot.host, bot.port) for bot in referee.bots.values()]))
        while not (isinstance(tick := await referee.receive(), m.TickEventForObserver) and tick.turn_number == 5):
            assert not isinstance(tick, m.GameAbortedEvent), "the bot was not ready in time"
        return sessions

    async def hear(self, bot: asyncio.subprocess.Process) -> None:
        async for line in bot.stdout:
            self.reports.append(json.loads(line))


async def run(rounds: int, official: bool) -> dict[str, Any]:
    relay, usage, began = Relay(), {}, time.monotonic()
    soak = Soak(official, relay)
    async with await asyncio.start_server(relay.carry, "127.0.0.1", 0) as listener:
        url = f"ws://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        async with _process("play", "--url", url, "--json", "--rollout-steps", "128") as bot:
            listening = asyncio.create_task(soak.hear(bot))
            for stops in ([rounds // 10, rounds // 2], [rounds]) if official else ([rounds // 10, rounds],):
                async with _server(official) as (endpoint, server), host(endpoint, soak.watch) as referee:
                    relay.target = urlsplit(endpoint.url).port
                    for stop in stops:
                        await soak.play_until(referee, stop)
                        pids = {"bot": bot.pid, "server": server}
                        usage[soak.counts["rounds"]] = {who: _usage(pid) for who, pid in pids.items() if pid}
                    await asyncio.sleep(1.1 if official else 0.0)
                    await soak.start_game(referee)  # The server goes away in the middle of it.
                relay.target = 0
        await listening
    totals = {key: sum(report[key] for report in soak.reports) for key in ("updates", "skipped_turns")}
    ending = {"exit_code": bot.returncode, "seconds": round(time.monotonic() - began), "usage_by_round": usage}
    return {**soak.counts, **totals, **ending}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, help="5,000, or 200 with --official")
    parser.add_argument("--official", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as os.environ["TANKPPO_HOME"]:
        print(json.dumps(asyncio.run(run(args.rounds or (200 if args.official else 5000), args.official))))


if __name__ == "__main__":
    main()
