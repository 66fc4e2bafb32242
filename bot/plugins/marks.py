"""The decorators by which a plugin says what each of its functions is."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from types import FunctionType
from typing import Any, TypeVar

from tankppo.bot.plugins.view import MAX_FEATURES, MAX_REWARDS
from tankppo.ppo.snapshot import Kind

F = TypeVar("F", bound=Callable[..., Any])

# The kinds of function that a snapshot needs for each.
PLAYING: tuple[Kind, ...] = ("feature", "mapping")
LEARNING: tuple[Kind, ...] = (*PLAYING, "reward")
TRAINING: tuple[Kind, ...] = (*LEARNING, "sparring_bot")
LIMITS: dict[Kind, int] = {"feature": MAX_FEATURES, "reward": MAX_REWARDS, "mapping": 1, "sparring_bot": 1}
_ATTRIBUTE = "_tankppo_mark"


@dataclass(frozen=True)
class Mark:
    kind: Kind
    weight: float = 0.0


def mark_of(value: object) -> Mark | None:
    return getattr(value, _ATTRIBUTE, None) if isinstance(value, FunctionType) else None


def _marked(function: F, mark: Mark) -> F:
    plain: object = function
    if not isinstance(plain, FunctionType):
        raise TypeError(f"@{mark.kind} goes straight above a plain `def`")
    if earlier := mark_of(function):
        raise TypeError(f"{plain.__name__} is already marked @{earlier.kind}; write a second function that calls it")
    setattr(function, _ATTRIBUTE, mark)
    return function


def feature(function: F) -> F:
    """`function(view)` returns one more input for the network."""
    return _marked(function, Mark("feature"))


def reward(weight: float) -> Callable[[F], F]:
    """`function(view)` returns a term of each tick's reward. `weight` is the default of the setting `reward_NAME`."""
    if not (isinstance(weight, Real) and math.isfinite(weight)):
        raise TypeError("a reward term needs a finite weight, as in @reward(weight=0.01)")
    return lambda function: _marked(function, Mark("reward", float(weight)))


def mapping(function: F) -> F:
    """`function(view, outputs, orders)` changes the orders that the built-in mapping has made of the six outputs."""
    return _marked(function, Mark("mapping"))


def sparring_bot(function: F) -> F:
    """`function(view, orders)` gives an opponent's orders on each tick."""
    return _marked(function, Mark("sparring_bot"))
