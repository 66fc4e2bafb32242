"""goto: the speed and turn rate that take a tank to a point."""

import math

from tankppo.compiled.jit import kernel
from tankppo.game import rules
from tankppo.game.geometry import Point, keep_inside, length, room_along
from tankppo.game.quick_trig import angle_of, unit
from tankppo.game.tick import TankState

WALL_MARGIN = rules.TANK_RADIUS + 7.0
"""A goto point nearer to a wall than this is moved in."""
ARRIVED_WITHIN = 0.5
_WALL_CLEARANCE = 0.01


@kernel
def drive_to(me: TankState, point: Point, size: Point) -> tuple[float, float]:
    """(target speed, turn rate), forwards or backwards, whichever needs less turning."""
    x, y = keep_inside(point, size, WALL_MARGIN)
    distance = length(x - me.x, y - me.y)
    if distance <= ARRIVED_WITHIN:
        return 0.0, 0.0
    cos, sin = unit(me.direction)
    ahead, left = (x - me.x) * cos + (y - me.y) * sin, (y - me.y) * cos - (x - me.x) * sin
    gear = math.copysign(1.0, ahead)
    turn = angle_of(gear * ahead, gear * left)
    speed = min(_approach_speed(abs(ahead)), _cornering_speed(distance, abs(left)))
    room = room_along((me.x, me.y), (gear * cos, gear * sin), size) - _WALL_CLEARANCE
    target = gear * _reachable_speed(gear * me.speed, speed, min(room, distance))
    limit = rules.max_turn_rate(rules.next_speed(me.speed, target))
    return target, rules.clamp(turn, -limit, limit)


@kernel
def _approach_speed(distance: float) -> float:
    """The highest speed v from which steps of v, v - 2, v - 4, ... add up to exactly `distance`."""
    steps = max(1.0, math.ceil((math.sqrt(1.0 + 4.0 * distance) - 1.0) / 2.0))
    return min(rules.MAX_SPEED, distance / steps + steps - 1.0)


@kernel
def _cornering_speed(distance: float, aside: float) -> float:
    """The highest speed whose turning circle still reaches a point `aside` off the heading."""
    reach = math.radians(distance * distance)
    return 10.0 * reach / (2.0 * aside + 0.75 * reach)


@kernel
def _reachable_speed(speed: float, wanted: float, limit: float) -> float:
    """A target speed in the chosen gear that moves the tank at most `limit`.

    The server brakes by at most 2 a turn but obeys a target of exactly 0 at once, which is also the quickest way
    to reverse from a speed above 2.
    """
    target = max(min(wanted, limit), 0.0)
    return target * ((speed >= -rules.DECELERATION) & (rules.next_speed(speed, target) <= limit))
