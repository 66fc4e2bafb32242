"""Starting the processes of bot directories, and finding out which newcomer on the server each one is."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Sequence

from tankppo.errors import UserError, printable
from tankppo.game.messages import BotInfo
from tankppo.match.booter import Launch
from tankppo.match.children import child_process
from tankppo.match.official import Venue
from tankppo.match.referee import Referee

log = logging.getLogger(__name__)

JOIN_SECONDS = 120.0


class Process:
    def __init__(self, launch: Launch, announce: bool = True) -> None:
        self.launch, self._announce = launch, announce
        self.session: str | None = None
        self._running = contextlib.AsyncExitStack()

    async def start(self, venue: Venue) -> None:
        launch = self.launch
        if self._announce:
            log.info("Starting %s", printable(launch.name))
        process = child_process(launch.command, launch.folder, launch.environment(venue))
        self.child = await self._running.enter_async_context(process)

    async def stop(self) -> None:
        await self._running.aclose()

    def is_named_as(self, bot: BotInfo) -> bool:
        team = self.launch.variables.get("TEAM_ID")
        return bot.name == self.launch.name and (bot.team_id is None or str(bot.team_id) == team)

    async def failure(self, what: str) -> UserError:
        await asyncio.sleep(0.3)  # Its last words may still be in the pipe.
        launch, words = self.launch, self.child.last_words()
        output = f"Its error output ends:\n{words}" if words else "It wrote no error output."
        advice = launch.advice(self.child.first_words() + words)
        return UserError(f"the bot {printable(launch.name)} ({launch.folder}) {what}. {output}\n{advice}".rstrip())


async def boot(
    processes: Sequence[Process], venue: Venue, referee: Referee, stack: contextlib.AsyncExitStack, private: bool
) -> None:
    """Start them all at once and set each `session`. On a `private` server there are no strangers.

    A bot need not give the name that its JSON does. Those that cannot be told apart start again, one at a time.
    """
    known = set(referee.bots)
    for process in processes:
        stack.push_async_callback(process.stop)
        await process.start(venue)
    newcomers = await _await_arrival(processes, referee, known, private)
    _match_by_name(processes, newcomers)
    unclear = [process for process in processes if process.session is None]
    if len(unclear) == len(newcomers) == 1:
        unclear[0].session, _ = newcomers.popitem()
    elif len(processes) == 1 and unclear:
        raise UserError(f"another bot joined {venue.url} just as {printable(processes[0].launch.name)} did; try again")
    else:
        for process in unclear:
            await process.stop()
        for process in unclear:
            await boot([process], venue, referee, stack, private)


async def _await_arrival(
    processes: Sequence[Process], referee: Referee, known: set[str], private: bool
) -> dict[str, BotInfo]:
    """The newcomers, by session, once there are enough of them."""
    deadline, most = 0.0, -1
    while True:
        fresh = {session: bot for session, bot in referee.bots.items() if session not in known}
        newcomers = {s: bot for s, bot in fresh.items() if private or any(p.is_named_as(bot) for p in processes)}
        if len(newcomers) >= len(processes):
            return newcomers
        if len(newcomers) > most:  # Many processes that start together are each slower.
            deadline, most = time.monotonic() + JOIN_SECONDS, len(newcomers)
        for process in processes:
            if process.child.exited.is_set():
                raise await process.failure("stopped before it joined the server")
        if time.monotonic() > deadline:
            late = min(processes, key=lambda process: sum(map(process.is_named_as, newcomers.values())))
            raise await late.failure(f"did not join the server within {JOIN_SECONDS:.0f} s")
        await referee.hear_news()


def _match_by_name(processes: Sequence[Process], newcomers: dict[str, BotInfo]) -> None:
    """Those that are matched leave `newcomers`. Copies of one launch are alike, so any order will do for them."""
    for process in processes:
        copies = [other for other in processes if other.launch == process.launch]
        sessions = [session for session, bot in newcomers.items() if process.is_named_as(bot)]
        rivals = (other for other in processes if other not in copies)
        if len(sessions) == len(copies) and not any(r.is_named_as(newcomers[s]) for r in rivals for s in sessions):
            for copy, session in zip(copies, sessions, strict=True):
                copy.session = session
                del newcomers[session]
