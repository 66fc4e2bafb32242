"""The way round a point, bent where it would meet a wall."""

import math

from tankppo.compiled.jit import inlined_kernel, kernel
from tankppo.controller.driving import WALL_MARGIN
from tankppo.game.geometry import Point

ORBIT_STRIDE = 115.0
"""The radius of a turn at full speed: steering for a point this far ahead and inside the arena clears the walls."""


@inlined_kernel
def orbit_heading(position: Point, towards: Point, way: float, lean: Point, size: Point) -> Point:
    """A unit vector at right angles to `towards`, counter-clockwise round it if `way` is +1.

    `lean` is the (cosine, sine) of an angle by which it is then turned inwards.
    """
    dx = lean[0] * way * towards[1] + lean[1] * towards[0]
    dy = -lean[0] * way * towards[0] + lean[1] * towards[1]
    for _ in range(2):  # In a corner, clearing one wall leads into the other.
        dx, dy = _clear_wall(dx, dy, position[0], size[0], way)
        before = dy
        dy, dx = _clear_wall(dy, dx, position[1], size[1], -way)
        if dy == before:
            break
    return dx, dy


@inlined_kernel
def _clear_wall(across: float, along: float, place: float, extent: float, way: float) -> Point:
    off_centre, room = place + ORBIT_STRIDE * across - extent / 2.0, extent / 2.0 - WALL_MARGIN
    if abs(off_centre) <= room + 1e-6:
        return across, along
    side = math.copysign(1.0, off_centre)
    across = min(1.0, max(-1.0, (extent / 2.0 + side * room - place) * (1.0 / ORBIT_STRIDE)))
    return across, way * side * math.sqrt(1.0 - across * across)


@kernel
def orbit_point(position: Point, towards: Point, way: float, lean: Point, size: Point) -> Point:
    """The goto point for that heading. A `way` of 0 stays put."""
    if way == 0.0:
        return position
    dx, dy = orbit_heading(position, towards, way, lean, size)
    return position[0] + ORBIT_STRIDE * dx, position[1] + ORBIT_STRIDE * dy
