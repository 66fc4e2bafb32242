"""The constants and formulas of the official server. Lengths are in arena units, angles in degrees, time in turns."""

from tankppo.compiled.jit import kernel

TANK_RADIUS = 18.0
START_ENERGY = 100.0
DROID_START_ENERGY = 120.0
START_GUN_HEAT = 3.0
DISABLED_BELOW = 1e-6

MAX_SPEED = 8.0
ACCELERATION = 1.0
DECELERATION = 2.0
MAX_GUN_TURN = 20.0
MAX_RADAR_TURN = 45.0
RADAR_RANGE = 1200.0

MIN_POWER = 0.1
MAX_POWER = 3.0
RAM_DAMAGE = 0.6
INACTIVITY_DAMAGE = 0.1

SURVIVAL_SCORE = 50.0
LAST_SURVIVOR_SCORE = 10.0
RAM_SCORE_FACTOR = 2.0
BULLET_KILL_BONUS = 0.2
RAM_KILL_BONUS = 0.3


@kernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def next_speed(speed: float, target: float) -> float:
    """The speed after one turn. A target of 0 stops the tank dead; an opposite one gives speed / 2 - 1.

    Every case is worked out before one is picked, which is quicker than a jump that the processor cannot foresee.
    """
    sign = 1.0 if speed > 0.0 else -1.0
    starting, reversing = clamp(target, -ACCELERATION, ACCELERATION), sign * (abs(speed) / 2.0 - 1.0)
    going_on = sign * min(MAX_SPEED, abs(speed) + clamp(sign * target - abs(speed), -DECELERATION, ACCELERATION))
    moving = reversing if sign * target < 0.0 else going_on
    moving = 0.0 if target == 0.0 else moving
    return starting if speed == 0.0 else moving


@kernel
def max_turn_rate(speed: float) -> float:
    return 10.0 - 0.75 * abs(speed)


@kernel
def wall_damage(speed: float) -> float:
    return max(0.0, abs(speed) / 2.0 - 1.0)


@kernel
def bullet_speed(power: float) -> float:
    return 20.0 - 3.0 * power


@kernel
def bullet_damage(power: float) -> float:
    return 4.0 * power + (2.0 * (power - 1.0) if power > 1.0 else 0.0)


@kernel
def hit_refund(power: float) -> float:
    """The energy that the shooter gains when its bullet hits."""
    return 3.0 * power


@kernel
def gun_heat(power: float) -> float:
    return 1.0 + power / 5.0


@kernel
def is_disabled(energy: float) -> bool:
    return 0.0 <= energy < DISABLED_BELOW


def possible_speed(speed: float) -> float:
    """For one from the network. The planners size their tables by the rules, so a greater one must never reach them."""
    return min(max(speed, -MAX_SPEED), MAX_SPEED)
