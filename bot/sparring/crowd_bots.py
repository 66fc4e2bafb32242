"""The hand-built bots for crowds. Both drive to the point of least risk, by fixed rules where a network has outputs."""

from tankppo.bot.perception.crowd.targets import DECIDING
from tankppo.bot.perception.crowd.tracks import NOBODY
from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.steering import steer_in_crowd
from tankppo.bot.sparring.scripts import WINGMAN
from tankppo.compiled.jit import kernel
from tankppo.controller.mapping import Leanings
from tankppo.controller.orders import carry_out
from tankppo.game import rules
from tankppo.game.tick import Intent

_WING_DISTANCE = 400.0


@kernel
def run_in_crowd(script: int, mind: Mind, leanings: Leanings, intent: Intent) -> None:
    """A skirmisher keeps out of the way and takes the best shot. Wingmen close in on the weakest enemy together."""
    crowd = mind.crowd
    leanings.caution, leanings.pursuit, leanings.for_weak, leanings.for_attentive = 4.0, 0.0, 1.0, 0.0
    if script == WINGMAN and crowd.targets.target != NOBODY:
        leanings.for_weak = 4.0
        leanings.pursuit = 0.01 * (crowd.tracks.enemies[crowd.targets.target].distance > _WING_DISTANCE)
    if crowd.targets.stage == DECIDING:
        leanings.fire, leanings.power = True, _power(mind)
    steer_in_crowd(mind, leanings)
    carry_out(mind.orders, mind.me, mind.setup, intent)


@kernel
def _power(mind: Mind) -> float:
    """More for a likelier hit, and less as its energy runs out."""
    crowd, chance = mind.crowd, 0.0
    for place in range(crowd.tracks.used):
        chance = max(chance, crowd.targets.chances[place] * crowd.tracks.enemies[place].is_present)
    return rules.clamp(min(12.0 * chance - 1.0, mind.me.energy / 10.0), rules.MIN_POWER, rules.MAX_POWER)
