"""A picture of a game, for the render mode `rgb_array`. It shows what is really there, hidden bullets included."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from tankppo.game import rules
from tankppo.game.geometry import Point

Frame = NDArray[np.uint8]

_FLOOR, _GRID, _GUN, _NO_ENERGY = "#141c2e", "#1c263b", "#f1f5f9", "#475569"
_COLOURS = ("#14b8a6", "#fb923c")  # By tank.
_GRID_STEP = 100
_FINENESS = 2  # Pillow does not smooth edges, so it draws this much larger and shrinks the result.


class _Canvas:
    """In the arena's coordinates, with y up."""

    def __init__(self, width: int, height: int) -> None:
        self._image, self._height = Image.new("RGB", (width * _FINENESS, height * _FINENESS), _FLOOR), height
        self._pen = ImageDraw.Draw(self._image)

    def _pixel(self, point: Point) -> Point:
        return point[0] * _FINENESS, (self._height - point[1]) * _FINENESS

    def line(self, start: Point, end: Point, colour: str, width: int) -> None:
        self._pen.line([self._pixel(start), self._pixel(end)], colour, width * _FINENESS)

    def disc(self, centre: Point, radius: float, colour: str) -> None:
        self._pen.circle(self._pixel(centre), radius * _FINENESS, colour)

    def frame(self) -> Frame:
        return np.array(self._image.reduce(_FINENESS))


def draw_frame(arena: Any, tanks: Any, bullets: Any) -> Frame:
    """[height, width, 3], at a pixel for each unit."""
    width, height = round(arena.setup.width), round(arena.setup.height)
    canvas = _Canvas(width, height)
    for x in range(_GRID_STEP, width, _GRID_STEP):
        canvas.line((x, 0), (x, height), _GRID, 1)
    for y in range(_GRID_STEP, height, _GRID_STEP):
        canvas.line((0, y), (width, y), _GRID, 1)
    for tank, colour in zip(tanks, _COLOURS, strict=True):
        if tank.state.energy >= 0.0:
            _draw_tank(canvas, tank.state, colour, height)
    for bullet in bullets[: arena.bullet_count]:
        canvas.disc((bullet.state.x, bullet.state.y), 2.0 + bullet.state.power, _COLOURS[bullet.owner])
    return canvas.frame()


def _draw_tank(canvas: _Canvas, state: Any, colour: str, height: int) -> None:
    centre, radius = (state.x, state.y), rules.TANK_RADIUS

    def towards(degrees: float, distance: float) -> Point:
        angle = math.radians(degrees)
        return state.x + distance * math.cos(angle), state.y + distance * math.sin(angle)

    canvas.line(towards(state.direction, -radius), towards(state.direction, radius), colour, 28)
    canvas.disc(centre, 8.0, _GUN)
    canvas.line(centre, towards(state.gun_direction, 1.5 * radius), _GUN, 4)
    left, y = state.x - radius, state.y + (32.0 if state.y + 36.0 < height else -32.0)
    energy = min(state.energy / rules.START_ENERGY, 1.0)
    canvas.line((left, y), (left + 2.0 * radius, y), _NO_ENERGY, 4)
    canvas.line((left, y), (left + 2.0 * radius * energy, y), colour, 4)
