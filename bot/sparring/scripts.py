"""The sparring bots: a mover and a gun each."""

from tankppo.bot.config import SPARRING_BOTS
from tankppo.bot.perception.gunnery import circular_angle, statistical_angle
from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.tracking import has_lock
from tankppo.bot.radar import sweep_radar
from tankppo.bot.sparring import movers
from tankppo.bot.sparring.movers import Habits
from tankppo.controller.orders import work_gun
from tankppo.controller.turret import bearing_from
from tankppo.game import rules
from tankppo.game.quick_trig import unit
from tankppo.game.tick import Intent
from tankppo.jit import kernel
from tankppo.rng import between, uniform

SITTER, SPINNER, WALLS, CRAZY, RAMMER, ORBITER, SURFER = range(len(SPARRING_BOTS))

_POWER_RANGES = ((1.0, 3.0), (2.5, 3.0), (1.5, 2.5), (0.8, 1.5), (2.5, 3.0), (1.5, 2.5), (1.6, 2.2))
_POINT_BLANK = 140.0
_RAMMER_RANGES = (45.0, 300.0)
_ON_TARGET_DEGREES = 8.0


@kernel
def needs_statistics(script: int) -> bool:
    return script == SURFER


@kernel
def draw_habits(script: int, mind: Mind, habits: Habits) -> None:
    """At the start of a game."""
    low, high = _POWER_RANGES[script]
    habits.power = between(mind.rng, low, high)
    habits.preferred_distance = between(mind.rng, 300.0, 550.0)
    habits.temper = uniform(mind.rng)
    habits.way, habits.gear = 1.0 if uniform(mind.rng) < 0.5 else -1.0, 1.0


@kernel
def run_script(script: int, mind: Mind, habits: Habits, intent: Intent) -> None:
    if mind.turn == 1:
        habits.change_turn = 0
    if script == SITTER:
        intent.target_speed = intent.turn_rate = 0.0
    elif script == SPINNER:
        movers.spin(habits, intent)
    elif script == WALLS:
        movers.follow_walls(mind, habits, intent)
    elif script == CRAZY:
        movers.swerve(mind, habits, intent)
    elif script == RAMMER:
        movers.charge(mind, habits, intent)
    elif script == ORBITER:
        movers.orbit(mind, habits, intent)
    else:
        movers.surf(mind, habits, intent)
    _shoot(script, mind, habits, intent)
    sweep_radar(mind, intent)


@kernel
def _shoot(script: int, mind: Mind, habits: Habits, intent: Intent) -> None:
    me, enemy, orders = mind.me, mind.enemy, mind.orders
    on_target = abs(bearing_from((me.x, me.y), me.gun_direction, (orders.aim_x, orders.aim_y))) < _ON_TARGET_DEGREES
    # Some rammers fire on the way in and some only on contact.
    in_range = script != RAMMER or enemy.distance < _RAMMER_RANGES[0 if habits.way > 0.0 else 1]
    orders.fire, orders.power = has_lock(mind) and on_target and in_range, mind.loaded_power

    power = habits.power
    if script >= ORBITER:  # These two mind their energy.
        power = rules.MAX_POWER if enemy.distance < _POINT_BLANK else min(power, me.energy / 12.0)
        power = rules.clamp(min(power, enemy.energy / 4.0 + 0.01), rules.MIN_POWER, rules.MAX_POWER)
    mind.loaded_power = power
    cos, sin = unit(_firing_angle(script, mind, power))
    orders.aim_x, orders.aim_y = me.x + enemy.distance * cos, me.y + enemy.distance * sin
    work_gun(orders, me, intent)


@kernel
def _firing_angle(script: int, mind: Mind, power: float) -> float:
    gunnery = mind.gunnery
    if script == CRAZY:
        return circular_angle(mind, power, 0.0)
    if script == SURFER and gunnery.statistical_hit_rate >= gunnery.circular_hit_rate:
        return statistical_angle(mind, power)
    if script >= ORBITER:
        return circular_angle(mind, power, mind.enemy.pose.turn_rate)
    return mind.enemy.bearing
