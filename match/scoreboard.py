"""A battle's running scores, without the rounds in which an opponent failed."""

import logging
from collections.abc import Callable, Mapping, Sequence

from tankppo.bot.client.live_seat import GameResult
from tankppo.errors import printable
from tankppo.game import messages as m
from tankppo.match.botdir.process import OpponentError, Process
from tankppo.match.entrants import Entrant
from tankppo.match.scores import Scores, Tally

log = logging.getLogger(__name__)

MAX_FAILED_ROUNDS = 3
"""A battle is given up after this many in a row."""
_MAX_NAMES_IN_A_LINE = 6

Commentator = Callable[[str], None]
"""Is given a line a round, or a line a game when there are several."""


class Scoreboard:
    def __init__(self, entrants: Sequence[Entrant], games: int, rounds: int, commentator: Commentator) -> None:
        self.totals, self.failed_rounds = [Tally()] * len(entrants), [0] * len(entrants)
        self._entrants, self._games, self._rounds, self._commentator = entrants, games, rounds, commentator
        self._game = self._failed_in_a_row = 0

    def follow(self, message: m.Message | None, failures: Mapping[Process, OpponentError]) -> None:
        """`failures` are those of the current round. Raises when too many rounds in a row have had one."""
        if isinstance(message, m.GameStartedEventForObserver):
            self._scores = Scores([entrant.sessions for entrant in self._entrants], message.participants)
            self._game, self._before_game, self._counted_rounds = self._game + 1, self.totals, 0
        elif isinstance(message, m.RoundEndedEventForObserver):
            self._take_failures(failures)
            self._counted_rounds += not failures
            self._add(message.results)
            if self._games == 1:
                self._say(f"round {message.round_number}/{self._rounds}{' (not counted)' if failures else ''}")
        elif isinstance(message, m.GameEndedEventForObserver):
            self._add(message.results)
            self._tell_entrants()
            if self._games > 1:
                self._say(f"game {self._game}/{self._games}")

    def _take_failures(self, failures: Mapping[Process, OpponentError]) -> None:
        self._failed_in_a_row = self._failed_in_a_row + 1 if failures else 0
        if self._failed_in_a_row >= min(MAX_FAILED_ROUNDS, self._games * self._rounds):
            raise OpponentError("there is no result: " + "\n".join(dict.fromkeys(map(str, failures.values()))))
        for index, entrant in enumerate(self._entrants):
            self.failed_rounds[index] += any(process in failures for process in entrant.processes)
        for process, error in failures.items():
            if process.program.is_news(str(error)):
                log.warning("a round is not counted: %s", error)

    def _add(self, results: Sequence[m.Results]) -> None:
        gains = self._scores.gains(results)
        if not self._failed_in_a_row:
            self.totals = [total + gain for total, gain in zip(self.totals, gains, strict=True)]

    def _in_game(self) -> list[Tally]:
        return [now - before for now, before in zip(self.totals, self._before_game, strict=True)]

    def _tell_entrants(self) -> None:
        tallies = self._in_game()
        whole = sum(tally.score for tally in tallies)
        for entrant, tally in zip(self._entrants, tallies, strict=True):
            entrant.take_result(GameResult(self._counted_rounds, tally.wins, tally.score, whole - tally.score))

    def _say(self, stage: str) -> None:
        scores = (round(tally.score) for tally in self._in_game())
        rows = sorted(zip(self._entrants, scores, strict=True), key=lambda row: -row[1])[:_MAX_NAMES_IN_A_LINE]
        self._commentator(f"{stage}: {', '.join(f'{printable(entrant.name)} {score}' for entrant, score in rows)}")
