"""A replay's messages, sorted into games and rounds in one pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tankppo.errors import UserError
from tankppo.game import messages as m
from tankppo.game import rules
from tankppo.match.analysis.figures import Score
from tankppo.match.analysis.roster import Profile, Roster
from tankppo.match.analysis.rounds import Round, RoundCounter
from tankppo.match.replay_file import read_replay
from tankppo.match.scores import Side

MAX_BOTS = 100
"""In one game."""
_MAX_SCORE = 2**53


@dataclass(frozen=True)
class Game:
    replay: Path
    bots: dict[int, Profile]
    sides: dict[Side, Profile]  # It may lack those that are one bot.
    side_of: dict[int, Side]
    rounds: list[Round]


def read_games(path: Path) -> Iterator[Game]:
    """A replay is one game, but several may have been joined end to end."""
    reader = _GameReader(path)
    for message, _ in read_replay(path):
        if isinstance(message, m.GameStartedEventForObserver):
            yield from reader.finish()
            reader = _GameReader(path, message.participants)
        elif isinstance(message, m.TickEventForObserver):
            if reader.is_over or (message.round_number, message.turn_number) < reader.time:
                yield from reader.finish()
                reader = _GameReader(path)
            reader.add_tick(message)
        elif isinstance(message, m.RoundEndedEventForObserver | m.GameEndedEventForObserver):
            reader.add_results(message.results)
        reader.is_over |= isinstance(message, m.GameEndedEventForObserver | m.GameAbortedEvent)
    yield from reader.finish()


class _GameReader:
    def __init__(self, path: Path, participants: Sequence[m.Participant] = ()) -> None:
        self.time, self.is_over = (-1, -1), False  # The round and the turn.
        self._path, self._roster = path, Roster(participants)
        self._rounds: list[Round] = []
        self._counter: RoundCounter | None = None
        self._totals: dict[Side, Score] = {}

    def add_tick(self, tick: m.TickEventForObserver) -> None:
        if self.time == (tick.round_number, tick.turn_number):
            return
        if tick.round_number != self.time[0]:
            self._finish_round()
        self._counter = self._counter or RoundCounter(tick.round_number)
        self.time = tick.round_number, tick.turn_number
        states = {state.id: state for state in tick.bot_states if state.id is not None}
        self._counter.add(tick, states)
        self._check_size(len(self._counter.counts))
        self._roster.watch(states)

    def add_results(self, results: Sequence[m.Results]) -> None:
        """They are running totals. Whatever those at the game's end add goes to its last round."""
        self._finish_round()
        self._check_size(max(len(results), len(self._totals)))
        for side, total in self._roster.take_results(results).items() if self._rounds else ():
            if max(map(abs, vars(total).values())) > _MAX_SCORE:
                raise UserError(f"{self._path} is damaged: it has a score beyond {_MAX_SCORE:,}")
            scores, gain = self._rounds[-1].scores, total - self._totals.get(side, Score())
            scores[side], self._totals[side] = Score.total((scores.get(side, Score()), gain)), total

    def _finish_round(self) -> None:
        if counter := self._counter:
            for bot in counter.counts:
                self._roster.meet(bot)
            self._check_size(len(self._roster.teams))
            self._rounds.append(counter.finish(self._roster.teams))
            self._counter = None

    def _check_size(self, bots: int) -> None:
        if bots > MAX_BOTS:
            raise UserError(f"{self._path} is too large: the limit for an analysis is {MAX_BOTS} bots in a game")

    def finish(self) -> Iterator[Game]:
        """Unless it has no turn."""
        self._finish_round()
        if self._rounds:
            roster = self._roster
            bots = {bot: roster.bots.get(bot, Profile(f"bot {bot}", "")) for bot in sorted(roster.teams)}
            sides = roster.side_of_each(self._totals, _damage_scored(self._rounds))
            yield Game(self._path, bots, roster.sides, sides, self._rounds)


def _damage_scored(rounds: Sequence[Round]) -> dict[int, float]:
    """By each bot, near enough, in the rounds that ended."""
    scored: dict[int, float] = {}
    for bot, counts in (item for each in rounds if each.scores for item in each.counts.items()):
        rammed = counts.rams * rules.RAM_DAMAGE * rules.RAM_SCORE_FACTOR
        scored[bot] = scored.get(bot, 0.0) + counts.damage_dealt + rammed
    return scored
