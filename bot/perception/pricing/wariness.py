"""How much noise to add against an enemy that foresees the bot, from 0 to 1.

The safest move and the best angle follow from what the enemy can see too, so it can learn both. Noise spoils that, but
costs hits against any other enemy. So each kind sets in only while the game's hits show that it is needed.
"""

import math

from tankppo.bot.perception.scene import Scene
from tankppo.compiled.jit import kernel
from tankppo.game import rules

# Logarithms of ratios of hits. Protocol 2 depends on all of these.
_DODGING_ONSET, _SHORTFALL_ONSET, _THREAT_ONSET, _RAMP = 0.3, 0.15, 0.05, 0.2
_FIRST_HITS = 10.0  # A game starts as if both counts had this many, so that early luck counts for little.


@kernel
def in_dodging(scene: Scene, blind_hits: float) -> float:
    """It rises as the enemy hits more often than a gun aimed at random would have."""
    return _level(scene, scene.standing.enemy_hits, blind_hits, _DODGING_ONSET)


@kernel
def in_aiming(scene: Scene, expected_hits: float, blind_hits: float) -> float:
    """It rises as our shots hit less often than their chances said.

    Any good surfer causes some of that, so it counts only against an enemy whose gun is better than a random one too.
    """
    shortfall = _level(scene, expected_hits, scene.standing.hits, _SHORTFALL_ONSET)
    return min(shortfall, _level(scene, scene.standing.enemy_hits, blind_hits, _THREAT_ONSET))


@kernel
def _level(scene: Scene, more: float, fewer: float, onset: float) -> float:
    if not scene.needs.wary:
        return 0.0
    excess = math.log((more + _FIRST_HITS) / (fewer + _FIRST_HITS)) - onset
    return rules.clamp(excess / _RAMP, 0.0, 1.0)
