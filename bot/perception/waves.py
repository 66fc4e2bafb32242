"""Waves, guess factors and straight or circular prediction, for shots in either direction."""

import math

from tankppo.bot.perception.scene import BINS, Pose, Wave
from tankppo.compiled.jit import kernel
from tankppo.game import rules
from tankppo.game.geometry import Point, keep_inside
from tankppo.game.quick_trig import angle_of, relative_angle, unit

MIDDLE_BIN = (BINS - 1) / 2.0


@kernel
def max_escape_angle(bullet_speed: float) -> float:
    return angle_of(math.sqrt(bullet_speed**2 - rules.MAX_SPEED**2), rules.MAX_SPEED)


@kernel
def start_wave(wave: Wave, origin: Point, target: Pose, orbit: float, power: float, aimed_turn: int) -> None:
    wave.active, wave.aimed_turn, wave.speed = True, aimed_turn, rules.bullet_speed(power)
    wave.x, wave.y = origin
    wave.bearing = angle_of(target.x - wave.x, target.y - wave.y)
    wave.escape_angle = orbit * max_escape_angle(wave.speed)


@kernel
def front(wave: Wave, turn: int) -> float:
    """How far from its origin the wave has been tested for hits by the end of `turn`."""
    return wave.speed * (turn - wave.aimed_turn)


@kernel
def has_reached(wave: Wave, point: Point, turn: int) -> bool:
    """A late bot's wave may be aimed on a turn that is yet to come."""
    return max(front(wave, turn), 0.0) ** 2 >= (point[0] - wave.x) ** 2 + (point[1] - wave.y) ** 2


@kernel
def guess_factor(wave: Wave, angle: float) -> float:
    """0 is straight at the target and 1 as far onwards as it could get."""
    return relative_angle(angle - wave.bearing) / wave.escape_angle


@kernel
def factor_at(wave: Wave, point: Point) -> float:
    return guess_factor(wave, angle_of(point[0] - wave.x, point[1] - wave.y))


@kernel
def half_width(wave: Wave, distance: float) -> float:
    """Of a tank at `distance`, in guess factors."""
    return math.degrees(rules.TANK_RADIUS) / (max(distance, rules.TANK_RADIUS) * abs(wave.escape_angle))


@kernel
def distance_covered(speed: float, turns: float) -> float:
    """At full throttle, from `speed`."""
    speeding_up = min(turns, (rules.MAX_SPEED - speed) / rules.ACCELERATION)
    gained = rules.ACCELERATION * speeding_up * (speeding_up + 1.0) / 2.0
    return speed * speeding_up + gained + rules.MAX_SPEED * (turns - speeding_up)


@kernel
def bin_factor(index: int) -> float:
    return index / MIDDLE_BIN - 1.0


@kernel
def intercept(target: Pose, turn_rate: float, origin: Point, bullet_speed: float, size: Point) -> Point:
    """Where a shot aimed on this tick meets a target that keeps its speed and turns at `turn_rate`, up to a wall."""
    x, y = target.x, target.y
    dx, dy = target.heading_x * target.speed, target.heading_y * target.speed
    cos, sin = unit(turn_rate)
    reach = rules.TANK_RADIUS / 2.0
    while (x - origin[0]) ** 2 + (y - origin[1]) ** 2 > reach * reach:
        inside = keep_inside((x + dx, y + dy), size, rules.TANK_RADIUS - 1e-6)
        if inside != (x + dx, y + dy):
            return inside
        x, y = inside
        dx, dy = dx * cos - dy * sin, dx * sin + dy * cos
        reach += bullet_speed
    return x, y
