"""Angles and intersections. The origin is bottom left, 0 degrees is east, and angles run counter-clockwise.

The order of operations follows the official server's, because outcomes at the edges depend on the rounding.
"""

import math

import numpy as np

from tankppo.compiled.jit import kernel
from tankppo.game import quick_trig
from tankppo.game.rules import RADAR_RANGE, TANK_RADIUS

Point = tuple[float, float]

_CLOSE_CALL = 0.01


@kernel
def _wrap(degrees: float) -> float:
    """fmod(degrees, 360), which is slow, and exactly a subtraction within two turns."""
    if abs(degrees) >= 720.0:
        return float(np.fmod(degrees, 360.0))
    return degrees if abs(degrees) < 360.0 else degrees - math.copysign(360.0, degrees)


@kernel
def absolute_angle(degrees: float) -> float:
    """The same angle between 0 and 360."""
    wrapped = _wrap(degrees)
    return wrapped + 360.0 if wrapped < 0.0 else wrapped


@kernel
def relative_angle(degrees: float) -> float:
    """The same angle between -180 and 180."""
    wrapped = _wrap(degrees)
    if wrapped >= 180.0:
        return wrapped - 360.0
    return wrapped + 360.0 if wrapped < -180.0 else wrapped


@kernel
def unit(degrees: float) -> Point:
    radians = degrees * (math.pi / 180.0)
    return math.cos(radians), math.sin(radians)


@kernel
def angle_of(dx: float, dy: float) -> float:
    return math.atan2(dy, dx) * (180.0 / math.pi)


@kernel
def length(dx: float, dy: float) -> float:
    return math.sqrt(dx * dx + dy * dy)


@kernel
def keep_inside(point: Point, size: Point, margin: float) -> Point:
    """The nearest point that is at least `margin` from every wall."""
    return min(max(point[0], margin), size[0] - margin), min(max(point[1], margin), size[1] - margin)


@kernel
def room_along(start: Point, heading: Point, size: Point) -> float:
    """How far a tank can drive along the unit vector `heading` before it touches a wall."""
    room = size[0] + size[1]
    for axis in range(2):
        wall = size[axis] / 2.0 + math.copysign(size[axis] / 2.0 - TANK_RADIUS, heading[axis])
        nearer = min(room, (wall - start[axis]) / heading[axis])
        room = nearer if abs(heading[axis]) > 1e-9 else room
    return max(room, 0.0)


@kernel
def stop_at_walls(old: Point, new: Point, size: Point) -> Point:
    """Where a tank driving from `old` to `new` ends up: it stops on its path and never slides along a wall."""
    x, y = new
    dx, dy = new[0] - old[0], new[1] - old[1]
    if new[0] - TANK_RADIUS < 0.0 or new[0] + TANK_RADIUS > size[0]:
        x = TANK_RADIUS if new[0] - TANK_RADIUS < 0.0 else size[0] - TANK_RADIUS
        if dx != 0.0:
            y = old[1] + dy * (x - old[0]) / dx
    if new[1] - TANK_RADIUS < 0.0 or new[1] + TANK_RADIUS > size[1]:
        y = TANK_RADIUS if new[1] - TANK_RADIUS < 0.0 else size[1] - TANK_RADIUS
        if dy != 0.0:
            x = old[0] + dx * (y - old[1]) / dy
    return x, y


@kernel
def _inside_tank(point: Point, centre: Point) -> bool:
    dx, dy = point[0] - centre[0], point[1] - centre[1]
    return dx * dx + dy * dy <= TANK_RADIUS * TANK_RADIUS


@kernel
def _lies_between(value: float, one_end: float, other_end: float) -> bool:
    return min(one_end, other_end) <= value <= max(one_end, other_end)


@kernel
def segment_hits_tank(a: Point, b: Point, centre: Point) -> bool:
    for axis in range(2):  # Most segments are nowhere near.
        if abs(a[axis] + b[axis] - 2.0 * centre[axis]) > abs(a[axis] - b[axis]) + 2.0 * (TANK_RADIUS + _CLOSE_CALL):
            return False
    if _inside_tank(a, centre) or _inside_tank(b, centre):
        return True
    dx, dy = b[0] - a[0], b[1] - a[1]
    along = ((centre[0] - a[0]) * dx + (centre[1] - a[1]) * dy) / (dx * dx + dy * dy)
    nearest = a[0] + along * dx, a[1] + along * dy
    if not _inside_tank(nearest, centre) or abs((nearest[0] - a[0]) * dy - (nearest[1] - a[1]) * dx) >= 1e-6:
        return False
    axis = 0 if abs(dx) >= abs(dy) else 1
    return _lies_between(nearest[axis], a[axis], b[axis])


@kernel
def segments_cross(a1: Point, a2: Point, b1: Point, b2: Point) -> bool:
    ax, ay = a2[0] - a1[0], a2[1] - a1[1]
    bx, by = b1[0] - b2[0], b1[1] - b2[1]
    cx, cy = a1[0] - b1[0], a1[1] - b1[1]
    determinant = ay * bx - ax * by
    if determinant != 0.0:
        return _lies_between(by * cx - bx * cy, 0.0, determinant) and _lies_between(ax * cy - ay * cx, 0.0, determinant)
    if a1[0] * (a2[1] - b1[1]) + a2[0] * (b1[1] - a1[1]) + b1[0] * (a1[1] - a2[1]) != 0.0:
        return False
    for axis in range(2):
        if max(a1[axis], a2[axis]) < min(b1[axis], b2[axis]) or max(b1[axis], b2[axis]) < min(a1[axis], a2[axis]):
            return False
    return True


@kernel
def _depth_in_arc(dx: float, dy: float, low: float, high: float) -> float:
    """The distance inside the nearer of the two lines that bound an arc; negative outside."""
    (low_x, low_y), (high_x, high_y) = quick_trig.unit(low), quick_trig.unit(high)
    return min(low_x * dy - low_y * dx, high_y * dx - high_x * dy)


@kernel
def radar_sees(scanner: Point, radar_direction: float, sweep: float, target: Point) -> bool:
    """Whether the arc that ends at `radar_direction`, after turning by `sweep`, touches the tank at `target`."""
    dx, dy = target[0] - scanner[0], target[1] - scanner[1]
    if 1e-3 < abs(sweep) < 90.0:  # All but close calls can be settled without exact trigonometry.
        inside = _depth_in_arc(dx, dy, radar_direction - max(sweep, 0.0), radar_direction - min(sweep, 0.0))
        if inside < -TANK_RADIUS - _CLOSE_CALL:
            return False
        if inside > _CLOSE_CALL and dx * dx + dy * dy < RADAR_RANGE**2:
            return True
    began = absolute_angle(radar_direction - sweep)
    low, high = (began, radar_direction) if sweep >= 0.0 else (radar_direction, began)
    cos, sin = unit(low)
    low_x, low_y = RADAR_RANGE * cos, RADAR_RANGE * sin
    if low != high:
        if dx * dx + dy * dy > (RADAR_RANGE + TANK_RADIUS) ** 2:
            return False
        cos, sin = unit(high)
        high_x, high_y = RADAR_RANGE * cos, RADAR_RANGE * sin
        if low_x * dy > low_y * dx and high_x * dy <= high_y * dx:
            return True
        if segment_hits_tank(scanner, (scanner[0] + high_x, scanner[1] + high_y), target):
            return True
    return segment_hits_tank(scanner, (scanner[0] + low_x, scanner[1] + low_y), target)
