"""aimTo, the trigger and the radar."""

import math

from tankppo.compiled.jit import kernel
from tankppo.game import rules
from tankppo.game.geometry import Point, length, relative_angle
from tankppo.game.quick_trig import angle_of
from tankppo.game.tick import TankState

ENERGY_RESERVE = 0.1
"""A shot never takes the tank below this."""


@kernel
def bearing_from(origin: Point, direction: float, target: Point) -> float:
    """How far something at `origin` that faces `direction` must turn to face `target`."""
    return relative_angle(angle_of(target[0] - origin[0], target[1] - origin[1]) - direction)


@kernel
def turn_towards(muzzle: Point, gun_direction: float, target: Point) -> float:
    return rules.clamp(bearing_from(muzzle, gun_direction, target), -rules.MAX_GUN_TURN, rules.MAX_GUN_TURN)


@kernel
def safe_firepower(me: TankState, power: float) -> float:
    """`power`, lowered if the tank cannot afford it; 0 if the gun is hot or even the weakest shot costs too much."""
    affordable = min(rules.clamp(power, rules.MIN_POWER, rules.MAX_POWER), me.energy - ENERGY_RESERVE)
    return affordable if me.gun_heat == 0.0 and affordable >= rules.MIN_POWER else 0.0


@kernel
def lock_radar(origin: Point, radar_direction: float, target: Point, margin: float) -> float:
    """Sweep across the target and `margin` past it, so that it is scanned wherever it moves."""
    turn = bearing_from(origin, radar_direction, target)
    distance = length(target[0] - origin[0], target[1] - origin[1])
    overshoot = angle_of(distance, margin)
    return rules.clamp(turn + math.copysign(overshoot, turn), -rules.MAX_RADAR_TURN, rules.MAX_RADAR_TURN)


@kernel
def search_radar(me: TankState, likeliest: Point) -> float:
    """Spin at full speed, setting off towards where an enemy is likeliest to be."""
    if abs(me.radar_turn_rate) == rules.MAX_RADAR_TURN:
        return me.radar_turn_rate
    return math.copysign(rules.MAX_RADAR_TURN, bearing_from((me.x, me.y), me.radar_direction, likeliest))
