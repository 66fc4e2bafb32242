"""The Python API, which is used as `tankppo.train` and so on. docs/python.md describes it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike, NDArray

from tankppo.bot.plugins.registry import PluginSources, load_plugin
from tankppo.bot.policy.player import PlayerSettings
from tankppo.controller.mapping import OUTPUTS
from tankppo.errors import UserError
from tankppo.io.settings import override
from tankppo.ppo.inference import Workspace, run_actor
from tankppo.store.catalogue import Store, Weights
from tankppo.training.evaluation import records
from tankppo.training.evaluation.games import choose_exam
from tankppo.training.evaluation.protocol import DEFAULT_VERSION, FIXED_STARTS, MAX_ROUNDS, PROTOCOLS, ROUNDS
from tankppo.training.runs.request import Request
from tankppo.training.runs.run import Run
from tankppo.training.workers.local import open_workers


class Policy:
    """Frozen weights. Get one from `load` or `train`."""

    def __init__(self, weights: Weights) -> None:
        self._weights, self._policy = weights, weights.snapshot.model.policy()
        self.name, self.path = weights.label, weights.path
        self.digest, self.steps = weights.snapshot.model.digest(), weights.snapshot.model.steps
        self.features, self.mapping = weights.snapshot.features, weights.snapshot.mapping

    def __repr__(self) -> str:
        return f"<Policy {self.name!r}, digest {self.digest}, {self.steps:,} steps>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Policy, (self._weights,), {"_plugins": PluginSources(PlayerSettings(self._weights.snapshot).parts)}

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
        means = np.empty((*inputs.shape[:-1], OUTPUTS), np.float32)
        layout, rows = self._weights.snapshot.model.architecture.layout, inputs.reshape(-1, inputs.shape[-1])
        run_actor(layout, self._policy, rows, Workspace.new(), means.reshape(-1, OUTPUTS))
        actions: NDArray[np.float32] = np.tanh(means)
        return actions


PathLike = str | os.PathLike[str]
WeightsLike = PathLike | Policy


@dataclass(frozen=True)
class _Limits:
    minutes: Annotated[float, Meta(description="of training", gt=0)] = 1.0
    rounds: Annotated[int, Meta(description="against each opponent", ge=1, le=MAX_ROUNDS)] = ROUNDS
    starts: Annotated[int, Meta(description="which set of starts", ge=0, le=2**31)] = FIXED_STARTS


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
    exploit: PathLike | None = None,
    **settings: object,
) -> Policy:
    """Start or resume a run, as `tankppo train` does, and return its final weights."""
    if minutes is not None:
        minutes = override(_Limits(), {"minutes": minutes}, "train").minutes
    start, target = (None if each is None else os.fspath(each) for each in (start_from, exploit))
    loaded = None if plugin is None else load_plugin(plugin)
    job = Run(Store(), Request(run, preset, start, minutes, settings, loaded, _names(against), target))
    job.train(lambda *_: None, lambda: False)
    return load(job.name)


def evaluate(
    *weights: WeightsLike,
    against: PathLike | Iterable[PathLike] | None = None,
    rounds: int | None = None,
    starts: int = FIXED_STARTS,
    plugin: PathLike | None = None,
    protocol: int = DEFAULT_VERSION,
) -> dict[str, Any]:
    """What `tankppo eval --json` prints for these weights."""
    if not weights:
        raise UserError("evaluate needs some weights, such as 'default'")
    if protocol not in PROTOCOLS:
        raise UserError(f"there is no protocol {protocol!r}; choose from {', '.join(map(str, PROTOCOLS))}")
    rounds = PROTOCOLS[protocol].rounds if rounds is None else rounds
    limits = override(_Limits(), {"rounds": rounds, "starts": starts}, "evaluate")
    entrants = [load(each, plugin=plugin)._weights for each in weights]
    exam = choose_exam(Store(), protocol, None if against is None else _names(against), limits.rounds, limits.starts)
    with open_workers() as workers:
        outcome = records.evaluate(Store(), entrants, exam, workers)
    return msgspec.json.decode(msgspec.json.encode(outcome), type=dict[str, Any])


def _names(given: PathLike | Iterable[PathLike]) -> list[str]:
    return [os.fspath(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]
