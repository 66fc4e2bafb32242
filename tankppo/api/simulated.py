"""`train` and `evaluate`."""

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from tankppo.api import arguments
from tankppo.api.arguments import PathLike
from tankppo.api.policies import Policy, WeightsLike, load, source_of
from tankppo.bot.plugins.registry import load_plugin
from tankppo.errors import UserError
from tankppo.game.game_types import DUEL, GameType
from tankppo.store.catalogue import Store
from tankppo.training.evaluation import records
from tankppo.training.evaluation.games import choose_exam
from tankppo.training.evaluation.protocol import DEFAULT_VERSION, FIXED_STARTS, MAX_ROUNDS, PROTOCOLS, ROUNDS
from tankppo.training.runs.request import Request
from tankppo.training.runs.run import Run
from tankppo.training.runs.trainer import Iteration
from tankppo.training.workers.local import open_workers

Callback = Callable[[dict[str, Any]], object]


@dataclass(frozen=True)
class _Limits:
    minutes: Annotated[float, Meta(description="of training", gt=0)] = 1.0
    rounds: Annotated[int, Meta(description="against each opponent", ge=1, le=MAX_ROUNDS)] = ROUNDS
    starts: Annotated[int, Meta(description="which set of starts", ge=0, le=2**31)] = FIXED_STARTS
    game_type: Annotated[GameType, Meta(description="of the exam")] = DUEL


def train(
    run: str | None = None,
    *,
    preset: str | None = None,
    start_from: PathLike | None = None,
    minutes: float | None = None,
    plugin: PathLike | None = None,
    against: PathLike | Iterable[PathLike] = (),
    exploit: PathLike | None = None,
    callback: Callback | None = None,
    **settings: object,
) -> Policy:
    """Start or resume a run, as `tankppo train` does, and return its final weights.

    `callback` is given the metrics of each update. If it returns True, the run is saved and stops.
    """
    if not (callback is None or callable(callback)):
        raise arguments.wrong_type("callback", "a function that takes the metrics", callback)
    path = arguments.optional_path("plugin", plugin)
    request = Request(
        run=arguments.optional_text("run", run),
        preset=arguments.optional_text("preset", preset),
        start_from=arguments.optional_path("start_from", start_from, "a name or a path"),
        minutes=None if minutes is None else arguments.checked(_Limits(), "train", minutes=minutes).minutes,
        settings=arguments.plain(settings),
        plugin=None if path is None else load_plugin(path),
        against=_names(against),
        exploit=arguments.optional_path("exploit", exploit, "a name or a path"),
    )
    job, listener = Run(Store(), request), _Listener(callback)
    job.train(listener.hear, lambda: listener.stops)
    if listener.error:
        raise listener.error
    return load(job.name)


@dataclass
class _Listener:
    """An error in the callback stops the run as True does, so that nothing is lost."""

    callback: Callback | None
    stops: bool = False
    error: BaseException | None = None

    def hear(self, iteration: Iteration, seconds: float) -> None:
        if self.callback is None:
            return
        try:
            answer = self.callback(dataclasses.asdict(iteration) | {"seconds": seconds})
            self.stops = answer is True or answer is np.True_  # Not the count that a `write` returns.
        except BaseException as error:
            self.stops, self.error = True, error


def evaluate(
    *weights: WeightsLike,
    against: PathLike | Iterable[PathLike] | None = None,
    rounds: int | None = None,
    starts: int = FIXED_STARTS,
    plugin: PathLike | None = None,
    protocol: int = DEFAULT_VERSION,
    game_type: str = DUEL,
) -> dict[str, Any]:
    """What `tankppo eval --json` prints for these weights."""
    if not weights:
        raise UserError("evaluate needs some weights, such as 'default'")
    if not (np.isscalar(protocol) and protocol in PROTOCOLS):
        raise UserError(f"there is no protocol {protocol!r:.80}; choose from {', '.join(map(str, PROTOCOLS))}")
    limits = arguments.checked(_Limits(), "evaluate", rounds=rounds, starts=starts, game_type=game_type)
    if (path := arguments.optional_path("plugin", plugin)) is not None:
        load_plugin(path)
    entrants, names = [source_of("weights", each) for each in weights], None if against is None else _names(against)
    exam = choose_exam(Store(), int(protocol), limits.game_type, names)
    exam = dataclasses.replace(exam, rounds=exam.rounds if rounds is None else limits.rounds, starts=limits.starts)
    with open_workers() as workers:
        outcome = records.evaluate(Store(), entrants, exam, workers)
    return msgspec.json.decode(msgspec.json.encode(outcome), type=dict[str, Any])


def _names(against: object) -> list[str]:
    wanted = "a name or a path, or a list of them"
    return [arguments.name_or_path("against", each, wanted) for each in arguments.one_or_many(against)]
