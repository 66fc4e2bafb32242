"""The Python API, which is used as `tankppo.train` and so on. docs/python.md describes it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike, NDArray

from tankppo.bot.plugins.loader import build_plugin
from tankppo.bot.plugins.registry import _loaded, guests, load_plugin
from tankppo.errors import UserError
from tankppo.io.settings import override
from tankppo.ppo.snapshot import Part, Snapshot
from tankppo.store.catalogue import Store, Weights
from tankppo.training.config import PRESETS
from tankppo.training.evaluation import examine, protocol
from tankppo.training.evaluation.games import Exam, find_opponents
from tankppo.training.evaluation.records import keep_evaluations
from tankppo.training.mean_actions import MeanActions
from tankppo.training.runs.request import Request
from tankppo.training.runs.run import Run
from tankppo.training.workers.local import open_workers


class PluginSources:
    """The text of the loaded plugins that some players use. Unpickling it loads them, so it must come first."""

    def __init__(self, players: Iterable[Snapshot | str]) -> None:
        parts: list[Part] = []
        for player in players:
            if isinstance(player, Snapshot):
                parts += player.plugin.parts if player.plugin else ()
            elif player in guests():
                parts.append(guests()[player].part)
        owners = {each.part: (plugin.path, plugin.source) for plugin in reversed(_loaded) for each in plugin.functions}
        self._sources = sorted({owners[part] for part in parts if part in owners})

    def __getstate__(self) -> tuple[list[tuple[Path, str]]]:
        return (self._sources,)

    def __setstate__(self, state: tuple[list[tuple[Path, str]]]) -> None:
        (self._sources,) = state
        known = {(plugin.path, plugin.source) for plugin in _loaded}
        # They go last, so as to hide nothing that this process has loaded for itself.
        _loaded.extend([build_plugin(*source) for source in self._sources if source not in known])


class Policy:
    """Frozen weights. Get one from `load` or `train`."""

    def __init__(self, weights: Weights) -> None:
        self._weights, self._actor = weights, MeanActions(weights.snapshot.model)
        self.name, self.path = weights.label, weights.path
        self.digest, self.steps = weights.snapshot.model.digest(), weights.snapshot.model.steps
        self.features, self.mapping = weights.snapshot.features, weights.snapshot.mapping

    def __repr__(self) -> str:
        return f"<Policy {self.name!r}, digest {self.digest}, {self.steps:,} steps>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Policy, (self._weights,), {"_plugins": PluginSources([self._weights.snapshot])}

    def act(self, observation: ArrayLike) -> NDArray[np.float32]:
        """The mean action, six numbers from -1 to 1, for an observation or for each of a batch of them."""
        inputs = np.array(observation, np.float32, order="C")
        if inputs.shape[-1:] != (len(self.features),):
            raise UserError(
                f"{self.name} takes {len(self.features)} inputs, not an array of shape {inputs.shape}; "
                "make the environment with like=policy"
            )
        if not np.isfinite(inputs).all():
            raise UserError("the observation holds NaN or infinity")
        means = self._actor(inputs.reshape(-1, inputs.shape[-1]))
        actions: NDArray[np.float32] = np.tanh(means).reshape(*inputs.shape[:-1], means.shape[-1])
        return actions


PathLike = str | os.PathLike[str]
WeightsLike = PathLike | Policy


@dataclass(frozen=True)
class _Limits:
    minutes: Annotated[float, Meta(description="of training", gt=0)] = 1.0
    rounds: Annotated[int, Meta(description="against each opponent", ge=1, le=protocol.MAX_ROUNDS)] = protocol.ROUNDS
    starts: Annotated[int, Meta(description="which set of starts", ge=0, le=2**31)] = protocol.FIXED_STARTS


def load(weights: WeightsLike = "default", *, plugin: PathLike | None = None) -> Policy:
    """The snapshot at a path, or with a name in the store such as `RUN@best`. `plugin` is run, for it to use."""
    if plugin is not None:
        load_plugin(plugin)
    return weights if isinstance(weights, Policy) else Policy(Store().load(os.fspath(weights)))


def train(
    run: str | None = None,
    *,
    preset: str | None = None,
    start_from: PathLike | None = None,
    minutes: float | None = None,
    plugin: PathLike | None = None,
    against: PathLike | Iterable[PathLike] = (),
    **settings: object,
) -> Policy:
    """Start or resume a run, as `tankppo train` does, and return its final weights."""
    if preset is not None and preset not in PRESETS:
        raise UserError(f"there is no preset {preset!r}; choose from {', '.join(PRESETS)}")
    if minutes is not None:
        minutes = override(_Limits(), {"minutes": minutes}, "train").minutes
    start = None if start_from is None else os.fspath(start_from)
    loaded = None if plugin is None else load_plugin(plugin)
    job = Run(Store(), Request(run, preset, start, minutes, settings, loaded, _names(against)))
    job.train(lambda *_: None, lambda: False)
    return load(job.name)


def evaluate(
    *weights: WeightsLike,
    against: PathLike | Iterable[PathLike] = protocol.OPPONENTS,
    rounds: int = protocol.ROUNDS,
    starts: int = protocol.FIXED_STARTS,
    plugin: PathLike | None = None,
) -> dict[str, Any]:
    """What `tankppo eval --json` prints for these weights."""
    if not weights:
        raise UserError("evaluate needs some weights, such as 'default'")
    limits = override(_Limits(), {"rounds": rounds, "starts": starts}, "evaluate")
    entrants = [load(each, plugin=plugin)._weights for each in weights]
    opponents = find_opponents(Store(), _names(against), directories=True)
    with open_workers() as workers:
        outcome = examine.evaluate(entrants, Exam(opponents, limits.rounds, limits.starts), workers)
    keep_evaluations(Store(), outcome)
    return msgspec.json.decode(msgspec.json.encode(outcome), type=dict[str, Any])


def _names(given: PathLike | Iterable[PathLike]) -> list[str]:
    return [os.fspath(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]
