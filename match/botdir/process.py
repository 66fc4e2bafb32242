"""Starting the processes of bot directories, and finding out which newcomer on the server each one is."""

import asyncio
import contextlib
import logging
import re
import subprocess
import time
from collections.abc import Sequence

from tankppo.errors import UserError, printable
from tankppo.game.messages import BotInfo
from tankppo.match.botdir.advice import advice, why_late, wrong_address
from tankppo.match.botdir.directory import BotProgram
from tankppo.match.botdir.start_command import PYTHON
from tankppo.match.processes.children import child_process
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.referee import Referee
from tankppo.server_mock.peer import Peer

log = logging.getLogger(__name__)

JOIN_SECONDS = 120.0
NOTICE_SECONDS = 4.0
_LAST_WORDS_SECONDS = 0.3  # They may still be in the pipe.
_WRONG_PYTHON = re.compile(r"No module named|ImportError|SyntaxError|python3?: (command )?not found|externally-managed")


class OpponentError(UserError):
    """A bot directory has failed."""

    def __init__(self, text: str, culprit: "Process | None" = None) -> None:
        super().__init__(text)
        self.culprit = culprit  # None if it could be any of several.


class Process:
    def __init__(self, program: BotProgram, name: str) -> None:
        self.program, self.title = program, printable(f"{name} ({program.folder})")
        self.session: str | None = None
        self.peer: Peer | None = None  # The mock server's view of it.
        self._running = contextlib.AsyncExitStack()
        self._pythons = list(program.pythons)
        self._earlier_outputs: dict[str, str] = {}  # By the Python that was tried.

    async def start(self, endpoint: Endpoint) -> None:
        program, python, self._endpoint = self.program, self._pythons[0], endpoint
        if program.is_news("start"):
            log.info("Starting %s", self.title)
        executable, *arguments = program.command.words
        command = [python.executable if executable == PYTHON else executable, *arguments]
        # The booter leaves it open, and some bots run only until they read a line.
        stdin = subprocess.DEVNULL if program.command.waits_for_a_key else subprocess.PIPE
        process = child_process(command, program.folder, program.environment(endpoint, python), stdin)
        try:
            self.child = await self._running.enter_async_context(process)
        except UserError as error:
            raise OpponentError(str(error), self) from error

    async def stop(self) -> None:
        await self._running.aclose()

    def take_seat(self, session: str) -> None:
        self.session = session
        self.program.pythons[:] = self._pythons[:1]

    def is_named_as(self, bot: BotInfo) -> bool:
        team = self.program.variables.get("TEAM_ID")
        return bot.name == self.program.name and (bot.team_id is None or str(bot.team_id) == team)

    def may_be(self, bot: BotInfo) -> bool:
        """A bot may give a name that is only in its code."""
        names = f'"{bot.name}"', f"'{bot.name}'"
        return self.is_named_as(bot) or any(name in text for text in self.program.sources.values() for name in names)

    async def check_starting(self) -> None:
        """Raise if it cannot join any more. If another Python might do better, start again with that."""
        command, last_line = self.program.command, self.child.last_words().rpartition("\n")[2]
        if self.child.has_stopped() or (command.uses_background and "ModuleNotFoundError" in last_line):
            await asyncio.sleep(_LAST_WORDS_SECONDS)
            if len(self._pythons) == 1 or not (command.redirects_errors or _WRONG_PYTHON.search(self._output())):
                raise self.error("stopped before it joined the server")
            self._earlier_outputs[self._pythons.pop(0).executable] = self._output()
            await self.stop()
            await self.start(self._endpoint)
        elif wrong_address(self._output(), self._endpoint.url):
            raise await self.failure("did not join the server")

    def why_late(self) -> str:
        return printable(why_late(self.program, self._endpoint.url))

    async def failure(self, what: str) -> OpponentError:
        await asyncio.sleep(_LAST_WORDS_SECONDS)
        return self.error(what)

    def error(self, what: str, words: str = "") -> OpponentError:
        """`words` are shown in place of the end of its output."""
        code, last_words = self.child.exit_code, self.child.last_words()
        ending = "" if not code else f", with exit code {code}" if code > 0 else f", killed by signal {-code}"
        if self.peer and self.peer.why_dropped:
            ending += f", because the server dropped it: {printable(self.peer.why_dropped[:300])}"
        output = words or (f"Its output ends:\n{last_words}" if last_words else "It printed nothing.")
        outputs = self._earlier_outputs | {self._pythons[0].executable: words or self._output()}
        lines = map(printable, advice(self.program, self._endpoint.url, outputs))
        return OpponentError("\n".join([f"the bot {self.title} {what}{ending}. {output}", *lines]), self)

    def _output(self) -> str:
        return f"{self.child.first_words()}\n{self.child.last_words()}"


async def boot(
    processes: Sequence[Process], endpoint: Endpoint, referee: Referee, stack: contextlib.AsyncExitStack, private: bool
) -> None:
    """Start them all at once and set each `session`. On a `private` server there are no strangers.

    A bot need not give the name that its JSON does. Those that cannot be told apart start again, one at a time.
    """
    known = set(referee.bots)
    for process in processes:
        stack.push_async_callback(process.stop)
        await process.start(endpoint)
    newcomers = await _await_arrival(processes, referee, known, private)
    _match_by_name(processes, newcomers)
    unclear = [process for process in processes if process.session is None]
    if len(unclear) == len(newcomers) == 1:
        unclear[0].take_seat(next(iter(newcomers)))
    elif len(processes) == 1 and unclear:
        raise UserError(f"another bot joined {endpoint.url} just as {processes[0].title} did; try again")
    else:
        for process in unclear:
            await process.stop()
        for process in unclear:
            await boot([process], endpoint, referee, stack, private)


async def _await_arrival(
    processes: Sequence[Process], referee: Referee, known: set[str], private: bool
) -> dict[str, BotInfo]:
    """The newcomers, by session, once there are enough of them."""
    since, most = 0.0, -1
    while True:
        fresh = {session: bot for session, bot in referee.bots.items() if session not in known}
        newcomers = {s: bot for s, bot in fresh.items() if private or any(p.may_be(bot) for p in processes)}
        if len(newcomers) >= len(processes):
            return newcomers
        if len(newcomers) > most:  # Many processes that start together are each slower.
            since, most = time.monotonic(), len(newcomers)
        for process in processes:
            await process.check_starting()
        if (seconds := time.monotonic() - since) > NOTICE_SECONDS:
            _report_delay(_not_yet_here(processes, newcomers), seconds)
        await referee.hear_news()


def _not_yet_here(processes: Sequence[Process], newcomers: dict[str, BotInfo]) -> list[Process]:
    absent = list(processes)
    for bot in newcomers.values():
        likeliest = max(absent, key=lambda process: (process.is_named_as(bot), process.may_be(bot)))
        if likeliest.may_be(bot):
            absent.remove(likeliest)
    return absent


def _report_delay(absent: list[Process], seconds: float) -> None:
    if seconds > JOIN_SECONDS:
        error = absent[0].error(f"did not join the server within {JOIN_SECONDS:.0f} s")
        raise OpponentError(f"{error}\n{absent[0].why_late()}", absent[0])
    for process in absent:
        if process.program.is_news("delay"):
            waiting = f"Waiting up to {JOIN_SECONDS:.0f} s for {process.title} to join. {process.why_late()}"
            words = process.child.last_words()
            log.info("%s", f"{waiting} Its output so far ends:\n{words}" if words else waiting)


def _match_by_name(processes: Sequence[Process], newcomers: dict[str, BotInfo]) -> None:
    """Those that are matched leave `newcomers`. Copies of one program are alike, so any order will do for them."""
    for process in processes:
        copies = [other for other in processes if other.program == process.program]
        sessions = [session for session, bot in newcomers.items() if process.is_named_as(bot)]
        rivals = (other for other in processes if other not in copies)
        if len(sessions) == len(copies) and not any(r.is_named_as(newcomers[s]) for r in rivals for s in sessions):
            for copy, session in zip(copies, sessions, strict=True):
                copy.take_seat(session)
                del newcomers[session]
