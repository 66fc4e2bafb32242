"""Games of very short rounds against whichever bot joins, for measurements that need many of them.

Run as a script, it is a mock server that prints its address and starts such games until its input ends.
"""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.game import messages as m
from tankppo.match.entrants import HostedBot
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.referee import BotLeftError, Referee, Spectator, referee_at
from tankppo.server_mock.lobby import ServerOptions
from tankppo.server_mock.server import mock_server


def short_rounds(rounds: int, turn_timeout: int = 5_000_000) -> m.GameSetup:
    """A small arena and guns that cool at once: a round lasts some tens of turns."""
    size = {"arena_width": 200, "arena_height": 200}
    timeouts = {"turn_timeout": turn_timeout, "ready_timeout": 120_000_000}
    return m.GameSetup(**size, **timeouts, gun_cooling_rate=3.0, number_of_rounds=rounds)


@contextlib.asynccontextmanager
async def host(endpoint: Endpoint, *spectators: Spectator) -> AsyncIterator[Referee]:
    """A referee, with a sparring bot already on the server."""
    async with contextlib.AsyncExitStack() as stack:
        referee = await stack.enter_async_context(referee_at(endpoint, spectators))
        await HostedBot("spinner", LiveSeat("spinner", 0), ours=False).join(endpoint, referee, stack, private=False)
        yield referee


async def await_guest(referee: Referee) -> list[str]:
    """The sessions of the sparring bot and its opponent."""
    while len(referee.bots) != 2:
        await referee.receive()
    return list(referee.bots)


async def abort(referee: Referee) -> None:
    """Stop any game, and take in all that the server sent before it did."""
    await referee.send(m.StopGame())
    for tps in (999, -1):  # A change is always answered, whether or not there was a game to stop.
        await referee.send(m.ChangeTps(tps))
        while await referee.receive() != m.TpsChangedEvent(tps):
            pass


async def _play_for_ever(rounds: int) -> None:
    async with mock_server(ServerOptions()) as server, host(Endpoint(server.url)) as referee:
        print(server.url, flush=True)
        while True:
            try:
                await referee.play(short_rounds(rounds), await await_guest(referee))
            except BotLeftError:
                await abort(referee)


async def _serve(rounds: int) -> None:
    async with asyncio.TaskGroup() as group:
        games = group.create_task(_play_for_ever(rounds))
        await asyncio.to_thread(sys.stdin.read)
        games.cancel()


if __name__ == "__main__":
    asyncio.run(_serve(rounds=3))
