"""Those who fight in a battle: our own seats, hosted in this process, and bot directories, each in its own."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

from tankppo.bot.client.connection import run_bot
from tankppo.bot.client.identity import COLOURS, handshake
from tankppo.bot.client.live_seat import GameReport, GameResult, LiveSeat
from tankppo.bot.client.session import BotSession
from tankppo.errors import UserError
from tankppo.game.messages import GameSetup, Message
from tankppo.match.botdir.directory import BotDirectory, team_variables
from tankppo.match.botdir.process import OpponentError, Process, boot
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.referee import BotLeftError, NotStartedError, Referee
from tankppo.server_mock.peer import Peer

FIRST_TEAM_ID = 1001


class Entrant(ABC):
    """One row of the results: a bot or a team."""

    def __init__(self, name: str, ours: bool) -> None:
        self.name, self.ours = name, ours
        self.processes: list[Process] = []  # Those of its bots that run in their own,
        self.hosted: list[HostedBot] = []  # and those that run in this one.

    @property
    @abstractmethod
    def sessions(self) -> list[str]:
        """Those of its bots that have joined."""

    async def join(self, endpoint: Endpoint, referee: Referee, stack: contextlib.AsyncExitStack, private: bool) -> None:
        """Connect those of its bots that run in this process."""
        return

    def expect(self, opponents: Sequence[str]) -> None:
        """The others' names. `take_result` follows each game against them."""
        return

    def take_result(self, result: GameResult) -> None:
        return

    @abstractmethod
    async def why_gone(self, session: str) -> UserError: ...


class HostedBot(Entrant):
    def __init__(self, name: str, seat: LiveSeat, ours: bool, team: Mapping[str, str] = {}) -> None:
        """`team` has the booter's variables for a team's member."""
        super().__init__(name, ours)
        self._seat, self._team, self.hosted = seat, team, [self]
        self._joined: list[str] = []
        self.reports: list[GameReport] = []

    @property
    def sessions(self) -> list[str]:
        return self._joined

    async def join(self, endpoint: Endpoint, referee: Referee, stack: contextlib.AsyncExitStack, private: bool) -> None:
        hello, colours = handshake(self.name, endpoint.bot_secret, self._team), COLOURS if self.ours else None
        self.client = BotSession(self._seat, hello, colours, self.reports.append)
        self._task = asyncio.create_task(run_bot(self.client, endpoint.url))
        stack.push_async_callback(self._stop)
        while self.client.session_id not in referee.bots:
            if self._task.done():
                raise await self.why_gone("")
            await referee.hear_news()
        self._joined = [self.client.session_id]

    def expect(self, opponents: Sequence[str]) -> None:
        self._seat.expect(opponents, results_follow=True)

    def take_result(self, result: GameResult) -> None:
        self._seat.take_result(result)

    async def why_gone(self, session: str) -> UserError:
        await self._task  # Raises what went wrong, if anything did.
        return UserError(f"{self.name} left the server")

    async def finish(self, games: int) -> None:
        """Let it take in the end of the last of `games`."""
        while self.client.games_finished < games and not self._task.done():
            await asyncio.sleep(0.005)

    async def _stop(self) -> None:
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)


class HostedTeam(Entrant):
    def __init__(self, name: str, seats: Sequence[LiveSeat], team_id: int, ours: bool = False) -> None:
        super().__init__(name, ours)
        self.hosted = [HostedBot(name, seat, ours, team_variables(team_id, name)) for seat in seats]

    @property
    def sessions(self) -> list[str]:
        return [session for member in self.hosted for session in member.sessions]

    async def join(self, endpoint: Endpoint, referee: Referee, stack: contextlib.AsyncExitStack, private: bool) -> None:
        for member in self.hosted:
            await member.join(endpoint, referee, stack, private)

    def expect(self, opponents: Sequence[str]) -> None:
        for member in self.hosted:
            member.expect(opponents)

    def take_result(self, result: GameResult) -> None:
        for member in self.hosted:
            member.take_result(result)

    async def why_gone(self, session: str) -> UserError:
        return await self.hosted[self.sessions.index(session)].why_gone(session)


def hosted_side(name: str, seats: Sequence[LiveSeat], team_id: int, ours: bool = False) -> Entrant:
    return HostedTeam(name, seats, team_id, ours) if len(seats) > 1 else HostedBot(name, seats[0], ours)


class BootedBot(Entrant):
    def __init__(self, directory: BotDirectory, name: str | None = None) -> None:
        super().__init__(name or directory.name, ours=False)
        self.processes = [
            Process(program, f"{program.name} of {self.name}" if "TEAM_ID" in program.variables else self.name)
            for program in directory.programs
        ]

    @property
    def sessions(self) -> list[str]:
        return [process.session for process in self.processes if process.session]

    async def why_gone(self, session: str) -> UserError:
        return await self.processes[self.sessions.index(session)].failure("left in the middle of the battle")


async def gather(
    entrants: Sequence[Entrant],
    endpoint: Endpoint,
    referee: Referee,
    stack: contextlib.AsyncExitStack,
    private: bool,
    peers: Sequence[Peer] = (),
) -> None:
    """Have them all join. The processes of all bot directories start at once.

    On a `private` server there are no strangers. `peers` is the mock server's own list of its clients.
    """
    for entrant in entrants:
        await entrant.join(endpoint, referee, stack, private)
    await boot(processes_of(entrants), endpoint, referee, stack, private)
    for process in processes_of(entrants):
        process.peer = next((peer for peer in peers if peer.session_id == process.session), None)


def processes_of(entrants: Sequence[Entrant]) -> list[Process]:
    return [process for entrant in entrants for process in entrant.processes]


async def play_game(
    referee: Referee,
    setup: GameSetup,
    entrants: Sequence[Entrant],
    follow: Callable[[Message | None], None],
    abort: Callable[[], None] = lambda: None,
) -> int:
    """As `Referee.play`, but raises OpponentError, with the bot's own words, if a bot directory is to blame."""
    owners = {session: entrant for entrant in entrants for session in entrant.sessions}
    try:
        try:
            return await referee.play(setup, list(owners), follow)
        finally:  # At once, or our seat would play on against a tank with no driver.
            abort()
    except BotLeftError as left:
        raise await owners[left.session_id].why_gone(left.session_id) from None
    except NotStartedError as error:
        late = [process for process in processes_of(entrants) if process.peer and process.peer.missed_start]
        suspects = list({process.title: process for process in late or processes_of(entrants)}.values())
        if not suspects:
            raise
        what = "was not ready for a game in time" if late or len(suspects) == 1 else "may not have been ready"
        reports = [await process.failure(what) for process in suspects]
        raise OpponentError("\n".join(map(str, [error, *reports])), late[0] if late else None) from None
