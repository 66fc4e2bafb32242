"""aimTo and the trigger."""

from tankppo.compiled.jit import kernel
from tankppo.game import rules
from tankppo.game.geometry import Point
from tankppo.game.quick_trig import angle_of, relative_angle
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
