"""A seat whose outputs come from outside: what the environments, and a wrapped function, are shown and must answer."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tankppo.bot.policy.player import PlayerSettings
from tankppo.controller.mapping import OUTPUTS
from tankppo.errors import UserError
from tankppo.ppo.snapshot import Snapshot

OBSERVATION_LIMIT = 10.0
_ACTION_LIMIT = 1.0 - 1e-7  # Where the inverse of tanh is still finite.

Observations = NDArray[np.float32]
Act = Callable[[Observations], ArrayLike]


def observations_of(seats: Any, inputs: int) -> Observations:
    """A copy, with a row for each of an array of seats."""
    observations: Observations = seats["observation"][..., 0, :inputs].clip(-OBSERVATION_LIMIT, OBSERVATION_LIMIT)
    return observations


def outputs_for(actions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Actions are from -1 to 1, and a mapping takes them as they were before tanh."""
    outputs: NDArray[np.float64] = np.arctanh(actions.clip(-_ACTION_LIMIT, _ACTION_LIMIT))
    return outputs


@dataclass(frozen=True)
class Caller:
    """A user's function in a network's place."""

    label: str
    act: Act
    snapshot: Snapshot  # It only fixes the inputs and the mapping.

    def player(self) -> PlayerSettings:
        return PlayerSettings(self.snapshot, is_caller=True)

    def answer(self, seats: Any, asked: NDArray[np.bool_] | slice = slice(None)) -> None:
        """Write the outputs of those of an array of seats that are `asked`."""
        observations = observations_of(seats, len(self.snapshot.features))[asked]
        if len(observations):
            seats["outputs"]["action"][asked] = outputs_for(self.actions(observations))

    def actions(self, observations: Observations) -> NDArray[np.float64]:
        """The function's own errors pass through, since their tracebacks are what its author needs."""
        shape, wanted = observations.shape, (len(observations), OUTPUTS)
        try:
            returned = self.act(observations)
        except Exception as error:
            error.add_note(f"The policy {self.label!r} raised this, on observations of shape {shape}.")
            raise
        try:
            actions = np.asarray(returned).astype(np.float64, casting="same_kind")
        except (TypeError, ValueError, RuntimeError) as error:
            hint = "take the actions out of the tuple" if isinstance(returned, tuple) else str(error)[:200]
            what = "None" if returned is None else f"{reprlib.repr(returned)} ({hint})"
            raise UserError(f"the policy {self.label!r} must return an array of numbers, not {what}") from error
        if actions.shape != wanted:
            raise UserError(
                f"the policy {self.label!r} returned actions of shape {actions.shape} for observations of shape "
                f"{shape}; they must have shape {wanted}"
            )
        if not np.isfinite(actions).all():
            raise UserError(f"the policy {self.label!r} returned NaN or infinity")
        return actions
