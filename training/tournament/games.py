"""Playing one game of a tournament: in the simulator where that can be, or else on a mock server."""

import asyncio
import contextlib
import itertools
import logging
import logging.handlers
import sys
import time
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tankppo.bot.client.identity import MAX_NAME_CHARS
from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.plugins.registry import PluginSources
from tankppo.compiled.rng import seed_state
from tankppo.game.game_types import team_size
from tankppo.game.protocol import GAME_TYPES
from tankppo.match.entrants import FIRST_TEAM_ID, BootedBot, Entrant, hosted_side
from tankppo.match.names import visible
from tankppo.match.practice import GivenUpError, Series
from tankppo.match.scores import Tally
from tankppo.server_mock.server import warm_up
from tankppo.training.evaluation import protocol
from tankppo.training.evaluation.games import Opponent
from tankppo.training.evaluation.simulated import begin
from tankppo.training.rollout.among import games_among
from tankppo.training.rollout.games import Games, GamesConfig
from tankppo.training.tournament.schedule import Game, Result


@dataclass(frozen=True)
class Job:
    """A game, with all that another process needs to play it."""

    plugins: PluginSources
    game: Game
    opponents: Sequence[Opponent]  # One for each of its names.
    game_type: str

    def keys(self) -> tuple[int, ...]:
        """They decide the starts."""
        return protocol.STREAM, zlib.crc32("\n".join(self.game.names).encode()), self.game.number


@dataclass(frozen=True)
class Outcome:
    result: Result | None = None
    failures: dict[str, str] = field(default_factory=dict)  # The error, by name. With any, there is no result.
    warnings: Sequence[str] = ()


def compile_for(simulated: bool, live: bool) -> None:
    """Here and once, where Ctrl-C can stop it, rather than in every worker."""
    sitter = Opponent("sitter").player()
    if simulated:
        Games([sitter, sitter], [(0, 1)], GamesConfig()).play(1)
    if live:
        LiveSeat(sitter)
        warm_up()


def play_simulated(job: Job) -> Outcome:
    began = time.monotonic()
    games, sides = games_among([each.player() for each in job.opponents], job.game_type, 1), len(job.opponents)
    begin(games, 0, job.keys(), job.game.number, job.game.rounds)
    games.play_out()
    tallies = games.tallies[0, 1:sides]
    scores = [float(tallies["score"][0]), *tallies["opponent_score"].tolist()]
    return Outcome(Result(scores, [0] * sides, [0] * sides, time.monotonic() - began))


def play_live(job: Job) -> Outcome:
    """In a worker process, whose warnings are handed back."""
    with _kept_warnings() as records:
        try:
            return Outcome(asyncio.run(_play_series(job)), warnings=[record.getMessage() for record in records])
        except GivenUpError as error:
            if error.entrant is None:
                raise
            return Outcome(failures={job.game.names[error.entrant]: str(error)})


async def _play_series(job: Job) -> Result:
    """A round that is cut short by a restart is not counted, and another is played in its place."""
    began, scores, places = time.monotonic(), [0.0] * len(job.opponents), range(len(job.opponents))
    starts = itertools.count()

    def enter() -> list[Entrant]:
        seed = int(seed_state(*job.keys(), next(starts)))
        return [_entrant(job, place, seed) for place in places]

    def count(gains: list[Tally]) -> None:
        scores[:] = [score + gain.score for score, gain in zip(scores, gains, strict=True)]

    series = Series(enter, GAME_TYPES[job.game_type], count)
    try:
        while left := job.game.rounds - series.rounds:  # From other starts, as the last may be what broke a bot.
            await series.play(left, int(seed_state(*job.keys(), series.restarts.total())))
    finally:
        await series.close()
    restarts, idle_rounds = ([counts[place] for place in places] for counts in (series.restarts, series.idle_rounds))
    return Result(scores, restarts, idle_rounds, time.monotonic() - began)


def _entrant(job: Job, place: int, seed: int) -> Entrant:
    name, opponent, size = job.game.names[place], job.opponents[place], team_size(job.game_type)
    if opponent.directory:
        return BootedBot(opponent.directory.as_side(FIRST_TEAM_ID + place, size), name)
    seats = [LiveSeat(opponent.player(), int(seed_state(seed, place, copy))) for copy in range(size)]
    return hosted_side(visible(name)[:MAX_NAME_CHARS], seats, FIRST_TEAM_ID + place)


@contextlib.contextmanager
def _kept_warnings() -> Iterator[list[logging.LogRecord]]:
    handler, logger = logging.handlers.BufferingHandler(capacity=sys.maxsize), logging.getLogger("tankppo")
    handler.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logger.removeHandler(handler)
