"""Playing the games that a tournament still lacks, on every core."""

import asyncio
import contextlib
import logging
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait

from tankppo.bot.plugins.registry import PluginSources
from tankppo.errors import UserError
from tankppo.game.messages import GameSetup
from tankppo.match.entrants import BootedBot
from tankppo.match.practice import Series
from tankppo.training.tournament.entries import Entry
from tankppo.training.tournament.games import Job, Outcome, compile_for, play_live, play_simulated
from tankppo.training.tournament.pace import Pace, Progress
from tankppo.training.tournament.rules import Rules
from tankppo.training.tournament.schedule import Game, Result, schedule
from tankppo.training.workers.local import LocalWorkers

log = logging.getLogger(__name__)

_PROGRESS_SECONDS = 0.5
_MAX_LOSSES = 3


class Tournament:
    """An entrant that fails leaves the schedule, and the games that it has played leave with it."""

    def __init__(self, entries: Sequence[Entry], rules: Rules) -> None:
        self.entries, self.rules = entries, rules
        self.failures = {entry.name: entry.error for entry in entries if entry.error}
        self._opponents = {entry.name: entry.opponent for entry in entries if entry.opponent}
        self._results: dict[Game, Result] = {}
        self._warned, self._losses = set[str](), Counter[Game]()
        players = (each.player() for each in self._opponents.values() if not each.directory)
        self._plugins = PluginSources(part for player in players for part in player.parts)
        self._draw_up()

    def results(self) -> dict[Game, Result]:
        """Those that count."""
        return {game: self._results[game] for game in self._games if game in self._results}

    def resume(self, earlier: Mapping[Game, Result]) -> None:
        self._results |= earlier
        played = {pair for game in earlier for pair in zip(game.names, game.fingerprints, strict=True)}
        for entry in self.entries:
            if entry.opponent and (entry.name, entry.fingerprint) not in played and entry.name in dict(played):
                log.info("%s has changed, so its games are played again.", entry.name)
        if done := len(self.results()):
            log.info("Resuming: %d of %d games have been played.", done, len(self._games))

    def play(self, matches: int, keep: Callable[[Game, Result], None], show: Callable[[Progress], None]) -> None:
        """`matches` games at a time. `keep` is given each result before `show` is told of it."""
        kinds = {self._is_simulated(game) for game in self._unplayed()}
        compile_for(simulated=True in kinds, live=False in kinds)
        asyncio.run(self._try_directories(matches))
        self._running: dict[Future[Outcome], Game] = {}
        self._line_up(matches)
        with ThreadPoolExecutor(matches) as threads, contextlib.closing(LocalWorkers(slots=matches)) as processes:
            while self._waiting or self._running:
                show(self._pace.progress())
                while self._waiting and len(self._running) < matches:
                    job = self._job(game := self._waiting.popleft())
                    if self._is_simulated(game):
                        self._running[threads.submit(play_simulated, job)] = game
                    else:
                        self._running[processes.train(play_live, job, threads=1)] = game
                for future in wait(self._running, _PROGRESS_SECONDS, FIRST_COMPLETED).done:
                    if not self._take_outcome(future, keep):
                        self._line_up(matches)
                    if not (self._waiting or self._running):
                        show(self._pace.progress())

    def _line_up(self, matches: int) -> None:
        self._waiting = deque(game for game in self._unplayed() if game not in self._running.values())
        self._pace = Pace(self._games, self._results, self._directories_in, matches)

    def _job(self, game: Game) -> Job:
        return Job(self._plugins, game, [self._opponents[name] for name in game.names], self.rules.game_type)

    def _take_outcome(self, future: Future[Outcome], keep: Callable[[Game, Result], None]) -> bool:
        """Whether the game has a result."""
        game = self._running.pop(future)
        try:
            outcome = future.result()
        except BrokenExecutor:
            self._losses[game] += 1
            if self._losses[game] >= _MAX_LOSSES:
                raise UserError("the worker processes keep dying; if memory is short, lower --matches") from None
            return False
        self._warn(outcome.warnings)
        if outcome.result is None:
            self._take_failures(outcome.failures)
            return False
        keep(game, outcome.result)
        self._results[game] = outcome.result
        self._pace.add(game, outcome.result)
        return True

    def _draw_up(self) -> None:
        self._games = schedule([entry for entry in self.entries if entry.name not in self.failures], self.rules)

    def _unplayed(self) -> list[Game]:
        """Those in the simulator come last: they are short, and fill the cores while the last long ones end."""
        return sorted((game for game in self._games if game not in self._results), key=self._is_simulated)

    def _is_simulated(self, game: Game) -> bool:
        return not self._directories_in(game)

    def _directories_in(self, game: Game) -> tuple[str, ...]:
        return tuple(name for name in game.names if self._opponents[name].directory)

    async def _try_directories(self, at_once: int) -> None:
        """Each starts once with no copy of it running, since its script may build or install into its folder."""
        wanted, places = {name for game in self._unplayed() for name in game.names}, asyncio.Semaphore(at_once)

        async def try_one(entry: Entry) -> None:
            if entry.name in wanted and (directory := entry.directory):
                series = Series(lambda: [BootedBot(directory, entry.name)], GameSetup(), lambda _: None)
                async with places:
                    try:
                        await series.start()
                    except UserError as error:
                        self._take_failures({entry.name: str(error)})
                    finally:
                        await series.close()

        await asyncio.gather(*map(try_one, self.entries))

    def _take_failures(self, failures: Mapping[str, str]) -> None:
        for name in failures.keys() - self.failures.keys():
            log.info("%s has failed, so none of its games will count.", name)
            self.failures[name] = failures[name]
        self._draw_up()

    def _warn(self, warnings: Sequence[str]) -> None:
        for text in warnings:
            if text not in self._warned:
                self._warned.add(text)
                log.warning("%s", text)
