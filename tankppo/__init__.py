"""A Robocode Tank Royale bot with an embedded PPO learner.

The supported interface is the `tankppo` command, the files that it stores, the names in `__all__` here,
`tankppo.envs` and `tankppo.plugin`. Every other module is internal.
"""

from typing import TYPE_CHECKING

from tankppo.errors import UserError

if TYPE_CHECKING:
    from tankppo.api import Policy, battle, evaluate, load, play, train, wrap

__all__ = ["Policy", "UserError", "battle", "evaluate", "load", "play", "train", "wrap"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """The API needs numba, so it is imported at its first use, and the command starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'tankppo' has no attribute {name!r}")
    from tankppo import api

    return getattr(api, name)
