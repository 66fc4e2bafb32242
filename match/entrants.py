"""Those who fight in a battle: our own agents, hosted in this process, and bot directories, each in its own."""

import asyncio
import contextlib
import logging
from abc import ABC, abstractmethod

from tankppo.bot.agent import Agent
from tankppo.bot.client import run_bot
from tankppo.bot.identity import COLOURS, handshake
from tankppo.bot.session import BotSession
from tankppo.errors import UserError, printable
from tankppo.match.booter import BotDirectory, Launch
from tankppo.match.children import Child, child_process
from tankppo.match.official import Venue
from tankppo.match.referee import Referee

log = logging.getLogger(__name__)

JOIN_SECONDS = 120.0
_POLL_SECONDS = 0.05


class Entrant(ABC):
    """One row of the results: a bot or a team."""

    def __init__(self, name: str, ours: bool) -> None:
        self.name, self.ours = name, ours
        self.sessions: list[str] = []

    @abstractmethod
    async def join(self, venue: Venue, referee: Referee, stack: contextlib.AsyncExitStack, private: bool) -> None:
        """Connect, and fill in `sessions`. On a `private` server there are no strangers."""

    @abstractmethod
    async def why_gone(self, session: str) -> UserError: ...

    def skipped_turns(self) -> int | None:
        """None if it cannot be known from here: a server tells only the bot."""
        return None

    async def finish(self, games: int) -> None:  # noqa: B027
        """Let it take in the end of the last of `games`."""


async def _hear_news(referee: Referee) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(referee.receive(), _POLL_SECONDS)


class HostedBot(Entrant):
    def __init__(self, name: str, agent: Agent, ours: bool) -> None:
        super().__init__(name, ours)
        self._agent = agent

    async def join(self, venue: Venue, referee: Referee, stack: contextlib.AsyncExitStack, private: bool) -> None:
        self._session = BotSession(self._agent, handshake(self.name, venue.bot_secret), COLOURS if self.ours else None)
        self._task = asyncio.create_task(run_bot(self._session, venue.url))
        stack.push_async_callback(self._stop)
        while self._session.session_id not in referee.bots:
            if self._task.done():
                raise await self.why_gone("")
            await _hear_news(referee)
        self.sessions = [self._session.session_id]

    async def why_gone(self, session: str) -> UserError:
        await self._task  # Raises what went wrong, if anything did.
        return UserError(f"{self.name} left the server")

    def skipped_turns(self) -> int:
        return self._session.skipped_turns

    async def finish(self, games: int) -> None:
        while self._session.games_finished < games and not self._task.done():
            await asyncio.sleep(0.005)

    async def _stop(self) -> None:
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)


class BootedBot(Entrant):
    def __init__(self, directory: BotDirectory) -> None:
        super().__init__(directory.name, ours=False)
        self._launches = directory.launches
        self._children: dict[str, tuple[Launch, Child]] = {}

    async def join(self, venue: Venue, referee: Referee, stack: contextlib.AsyncExitStack, private: bool) -> None:
        """One process at a time, so that each newcomer is known even if it gives another name than its JSON does."""
        for launch in self._launches:
            log.info("Starting %s", printable(launch.name))
            before = set(referee.bots)
            process = child_process(launch.command, launch.folder, launch.environment(venue))
            child = await stack.enter_async_context(process)
            deadline = asyncio.get_running_loop().time() + JOIN_SECONDS
            while not (
                new := [s for s, b in referee.bots.items() if s not in before and (private or b.name == launch.name)]
            ):
                if child.exited.is_set():
                    raise await _failure(launch, child, "stopped before it joined the server")
                if asyncio.get_running_loop().time() > deadline:
                    raise await _failure(launch, child, f"did not join the server within {JOIN_SECONDS:.0f} s")
                await _hear_news(referee)
            self.sessions.append(new[0])
            self._children[new[0]] = launch, child

    async def why_gone(self, session: str) -> UserError:
        return await _failure(*self._children[session], "left in the middle of the battle")


async def _failure(launch: Launch, child: Child, what: str) -> UserError:
    await asyncio.sleep(0.3)  # Its last words may still be in the pipe.
    words = child.last_words()
    output = f"Its error output ends:\n{words}" if words else "It wrote no error output."
    advice = launch.advice(child.first_words() + words)
    return UserError(f"the bot {printable(launch.name)} ({launch.folder}) {what}. {output}\n{advice}".rstrip())
