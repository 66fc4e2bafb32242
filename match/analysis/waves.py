"""Each shot of a round as a wave: at whom it was fired, where that tank went, and which angles would have hit it.

A guess factor of 0 is straight at the target, 1 as far onwards as it could get in time, and -1 as far back.
"""

import inspect
import math
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tankppo.game import messages as m
from tankppo.game import rules

SHOT = np.dtype(
    [
        ("shooter", np.int64),
        ("target", np.int64),  # NOBODY if it had no enemy. The fields from `distance` on are then NaN.
        ("hits", np.int64),
        ("power", np.float64),
        ("chance", np.float64),  # Of a hit on any tank, had its guess factor been drawn evenly from -1 to 1.
        ("distance", np.float64),
        ("fired_at", np.float64),  # This and the rest are guess factors.
        ("dodged_to", np.float64),  # This and the rest are NaN if the wave never reached the target.
        ("lowest_hit", np.float64),  # Between these two it would have hit the target.
        ("highest_hit", np.float64),
    ]
)
NOBODY = -1

Shots = NDArray[np.void]
_Values = NDArray[np.float64]
_Indices = NDArray[np.int64]
_Points = NDArray[np.complex128]

_bullet_speed = inspect.unwrap(rules.bullet_speed)
_LONGEST_FLIGHT = math.ceil(m.MAX_ARENA_SIDE * math.sqrt(2.0) / _bullet_speed(rules.MAX_POWER))


@dataclass
class Track:
    """A tank's path: for each tick its place, and the way in which it last moved, in degrees."""

    first_tick: int
    values: "array[float]" = field(default_factory=lambda: array("d"))

    def add(self, state: m.BotState) -> None:
        stopped = not state.speed and self.values
        course = self.values[-1] if stopped else state.direction + 180.0 * (state.speed < 0.0)
        self.values.extend((state.x, state.y, course))


@dataclass
class Fired:
    tick: int  # Its place among the round's ticks.
    bullet: m.Bullet  # As it left the gun.
    hits: int = 0


class _Paths:
    """All the tracks, end to end. A place in the arena is a complex number."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        x, y, course = np.concatenate([track.values for track in tracks]).reshape(-1, 3).T
        self.places, self.courses = x + 1j * y, np.exp(1j * np.radians(course))
        self._first = np.array([track.first_tick for track in tracks])
        self._lengths = np.array([len(track.values) // 3 for track in tracks])
        self._starts = np.cumsum(self._lengths) - self._lengths

    def find(self, tanks: _Indices | int, ticks: _Indices) -> tuple[_Indices, NDArray[np.bool_]]:
        """The rows of the tanks at those ticks, and whether they were in play."""
        along = ticks - self._first[tanks]
        in_play = (along >= 0) & (along < self._lengths[tanks])
        return self._starts[tanks] + along * in_play, in_play


def follow_waves(fired: Sequence[Fired], tracks: Mapping[int, Track], teams: Mapping[int, int]) -> Shots:
    """`teams` has the same number for the bots of one side, and an entry for every bot."""
    shots = np.array([(f.bullet.owner_id, NOBODY, f.hits, f.bullet.power, 0.0, *[np.nan] * 5) for f in fired], SHOT)
    if not (fired and tracks):
        return shots
    paths, waves = _Paths(list(tracks.values())), _Waves.of(fired)
    shooters_teams = np.array([teams[each.bullet.owner_id] for each in fired])
    tanks = _targets(waves, paths, [shooters_teams != teams[bot] for bot in tracks])
    aimed, bots = np.flatnonzero(tanks != NOBODY), np.array(list(tracks))
    waves, tanks = waves.some(aimed), tanks[aimed]
    rows, _ = paths.find(tanks, waves.aimed_ticks)
    offsets = paths.places[rows] - waves.origins
    to_zero = np.exp(-1j * np.angle(offsets))
    scales = np.where((paths.courses[rows] * to_zero).imag < 0.0, -1.0, 1.0) / waves.escape_angles
    # Each wave is followed past every tank but its shooter's.
    wave, tank = np.nonzero(shots["shooter"][aimed, None] != bots)
    passes = np.full((3, len(aimed), len(bots)), np.nan)
    passes[:, wave, tank] = _follow(waves.some(wave), paths, tank, to_zero[wave], scales[wave])
    for name, values in zip(("dodged_to", "lowest_hit", "highest_hit"), passes, strict=True):
        shots[name][aimed] = values[np.arange(len(aimed)), tanks]
    shots["target"][aimed], shots["distance"][aimed] = bots[tanks], np.abs(offsets)
    shots["fired_at"][aimed] = np.angle(waves.headings * to_zero) * scales
    shots["chance"][aimed] = part_covered(passes[1], passes[2])
    return shots


def part_covered(lows: _Values, highs: _Values) -> _Values:
    """Of the guess factors from -1 to 1, by the intervals in each row. They may overlap, and a NaN is none."""
    order = np.argsort(lows, axis=1)
    lows, highs = (np.take_along_axis(np.nan_to_num(e, nan=1.0).clip(-1.0, 1.0), order, 1) for e in (lows, highs))
    lows[:, 1:] = np.maximum(lows[:, 1:], np.maximum.accumulate(highs, axis=1)[:, :-1])
    part: _Values = (highs - lows).clip(0.0).sum(axis=1) / 2.0
    return part


@dataclass(frozen=True)
class _Waves:
    aimed_ticks: _Indices  # The last before the bullet appeared.
    origins: _Points
    headings: _Points
    speeds: _Values

    @classmethod
    def of(cls, fired: Sequence[Fired]) -> "_Waves":
        bullets = (each.bullet for each in fired)
        x, y, direction, power = np.array([(each.x, each.y, each.direction, each.power) for each in bullets]).T
        speeds = _bullet_speed(np.minimum(power, rules.MAX_POWER))
        return cls(np.array([each.tick - 1 for each in fired]), x + 1j * y, np.exp(1j * np.radians(direction)), speeds)

    def some(self, chosen: _Indices) -> "_Waves":
        return _Waves(*(values[chosen] for values in vars(self).values()))

    @property
    def escape_angles(self) -> _Values:
        return np.arcsin(rules.MAX_SPEED / self.speeds)


def _targets(waves: _Waves, paths: _Paths, is_enemy: Sequence[NDArray[np.bool_]]) -> _Indices:
    """The nearest enemy that could have run into the bullet, or else the one most nearly in its line."""
    targets, least = np.full(len(waves.speeds), NOBODY), np.full(len(waves.speeds), np.inf)
    for tank, may_be_target in enumerate(is_enemy):
        rows, in_play = paths.find(tank, waves.aimed_ticks)
        offsets = paths.places[rows] - waves.origins
        distances, off_line = np.abs(offsets), np.abs(np.angle(offsets / waves.headings))
        in_reach = off_line <= waves.escape_angles + np.arctan2(rules.TANK_RADIUS, distances)
        ranks = np.where(in_reach, -1.0 / (1.0 + distances), off_line)
        is_better = may_be_target & in_play & (ranks < least)
        targets[is_better], least[is_better] = tank, ranks[is_better]
    return targets


def _follow(waves: _Waves, paths: _Paths, tanks: _Indices, to_zero: _Points, scales: _Values) -> list[_Values]:
    """The guess factor of each tank as its wave passes, and the lowest and the highest that would have hit it.

    In its nth turn a bullet is tested from n to n + 1 steps from its origin.
    """
    dodged, lowest, highest = np.full((3, len(tanks)), np.nan)
    flying = np.arange(len(tanks))
    for age in range(1, _LONGEST_FLIGHT):
        rows, in_play = paths.find(tanks[flying], waves.aimed_ticks[flying] + age)
        places, near = paths.places[rows] - waves.origins[flying], waves.speeds[flying] * age
        is_ahead = in_play & (near <= np.abs(places) + rules.TANK_RADIUS)
        flying, places, near = flying[is_ahead], places[is_ahead], near[is_ahead]
        if not len(flying):
            break
        far, distances = near + waves.speeds[flying], np.abs(places)
        touch = far >= distances - rules.TANK_RADIUS
        at = flying[touch]
        factors = np.angle(places[touch] * to_zero[at]) * scales[at]
        reach = _half_widths(distances[touch], near[touch], far[touch]) * np.abs(scales[at])
        lowest[at], highest[at] = np.fmin(lowest[at], factors - reach), np.fmax(highest[at], factors + reach)
        dodged[at] = np.where((near[touch] <= distances[touch]) | np.isnan(dodged[at]), factors, dodged[at])
    return [dodged, lowest, highest]


def _half_widths(distances: _Values, near: _Values, far: _Values) -> _Values:
    """In radians, of the part of a tank that lies between two circles. It is widest where a ray would graze it."""
    tangents_squared = distances**2 - rules.TANK_RADIUS**2
    radii = np.sqrt(np.maximum(tangents_squared, 0.0)).clip(near, far)
    cosines = (tangents_squared + radii**2) / np.maximum(2.0 * distances * radii, 1e-9)
    widths: _Values = np.arccos(cosines.clip(-1.0, 1.0))
    return widths
