"""The game as Gymnasium and PettingZoo environments. docs/python.md describes them."""

from typing import TYPE_CHECKING

import gymnasium

from tankppo.envs.single import TankEnv, TankVectorEnv
from tankppo.extras import import_extra
from tankppo.game.game_types import MELEE, TWIN_DUEL

if TYPE_CHECKING:
    from tankppo.envs.multi import env, parallel_env

__all__ = ["TankEnv", "TankVectorEnv", "env", "parallel_env"]

for _name, _options in {"Duel": {}, "Melee": {"game_type": MELEE}, "TwinDuel": {"game_type": TWIN_DUEL}}.items():
    gymnasium.register(
        f"tankppo/{_name}-v0", "tankppo.envs:TankEnv", vector_entry_point="tankppo.envs:TankVectorEnv", kwargs=_options
    )


def __getattr__(name: str) -> object:
    """Those who use only Gymnasium need no PettingZoo."""
    if name not in __all__:
        raise AttributeError(f"module 'tankppo.envs' has no attribute {name!r}")
    return getattr(import_extra("tankppo.envs.multi", "envs"), name)
