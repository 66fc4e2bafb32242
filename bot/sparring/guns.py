"""How the sparring bots aim and choose their power."""

from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.neighbours.aiming import CIRCULAR, HABIT, RECENT
from tankppo.bot.perception.shots import circular_angle, factor_angle
from tankppo.bot.perception.standing import hit_rates
from tankppo.bot.perception.steering import predicted_angle
from tankppo.bot.sparring.movers import Habits
from tankppo.compiled.jit import kernel
from tankppo.compiled.rng import between
from tankppo.game import rules

HEAD_ON, LINEAR, CURVED, RANDOM, HISTOGRAM, BEST_HISTOGRAM, BY_HABIT, BY_RECENT, BEST_NEIGHBOURS = range(GUNS := 9)

_POINT_BLANK = 140.0
_SURE_HIT_RATE = 0.3
_RANDOM_HIT_RATE = 0.085


@kernel
def firing_angle(mind: Mind, habits: Habits, power: float) -> float:
    gun, gunnery = habits.gun, mind.gunnery
    if gun == HEAD_ON:
        return mind.enemy.bearing
    if gun == RANDOM or (gun == BEST_NEIGHBOURS and _is_foreseen(mind)):
        if mind.me.gun_heat > 1.0:
            habits.guess = between(mind.rng, -0.75, 0.9)
        return factor_angle(mind, habits.guess, power)
    if gun >= BY_HABIT:
        return predicted_angle(mind, _predictor(mind, gun), power)
    if gun == HISTOGRAM or (gun == BEST_HISTOGRAM and gunnery.statistical_hit_rate >= gunnery.circular_hit_rate):
        return factor_angle(mind, gunnery.statistical_factor, power)
    return circular_angle(mind, power, 0.0 if gun == LINEAR else mind.enemy.pose.turn_rate)


@kernel
def _is_foreseen(mind: Mind) -> bool:
    """Whether the enemy dodges both learning predictors so well that a random guess would do better."""
    return bool(max(mind.aiming.hit_rates[HABIT], mind.aiming.hit_rates[RECENT]) < _RANDOM_HIT_RATE)


@kernel
def _predictor(mind: Mind, gun: int) -> int:
    if gun != BEST_NEIGHBOURS:
        return HABIT if gun == BY_HABIT else RECENT
    rates = mind.aiming.hit_rates
    best = HABIT if rates[HABIT] >= rates[RECENT] else RECENT
    return CIRCULAR if rates[CIRCULAR] > rates[best] + 0.03 else best


@kernel
def careful_power(mind: Mind, habits: Habits) -> float:
    """Full power when a hit is likely, less as energy runs out, and no more than it takes to kill."""
    energy, enemy, power = mind.me.energy, mind.enemy, habits.power
    if enemy.distance < _POINT_BLANK:
        power = rules.MAX_POWER
    elif habits.thrift == 0.0:
        power = min(power, energy / 12.0)
    elif hit_rates(mind.standing)[0] > _SURE_HIT_RATE:
        power = min(rules.MAX_POWER, energy / 5.0)
    else:  # Sparing its energy matters less while it is well ahead.
        limit = habits.thrift * rules.clamp(1.0 - (energy - enemy.energy) / 20.0, 0.5, 1.0)
        power *= min(energy / limit, 1.0) ** 2
    return rules.clamp(min(power, enemy.energy / 4.0 + 0.01), rules.MIN_POWER, rules.MAX_POWER)
