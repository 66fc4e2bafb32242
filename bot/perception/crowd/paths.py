"""Where an enemy will be: its past paths from situations like the present one, played forward from where it is now.

That needs no scan on any one turn, and does not assume that the enemy moves round us.
"""

from typing import Annotated

import numpy as np

from tankppo.bot.perception.crowd.tracks import MISSED_TURNS, TRACKS, Track
from tankppo.bot.perception.scene import Scene
from tankppo.bot.perception.waves import intercept
from tankppo.compiled.jit import kernel, vector_kernel
from tankppo.compiled.records import Floats, Record, Table
from tankppo.game import rules
from tankppo.game.geometry import Point, length, room_along
from tankppo.game.quick_trig import angle_of, decay, relative_angle

_LOG = 2048  # Entries, which the enemies share equally.
_TRAITS = 8
_NEIGHBOURS = 24
_GUESSES = _NEIGHBOURS + 2
_LEAST_GAP = 3  # Turns between entries.
_RECENT_ENTRIES = 4  # These have too short a future to be of use.
_PRIOR_WEIGHT = 0.5  # Of each simple guess, in neighbours.
_SLACK = 8.0  # A path may leave the arena by this much and still count.


class Paths(Record):
    capacity: int  # Of each enemy's ring.
    clock: int  # The game's turns before this round, and a gap that no path crosses.
    counts: Annotated[Table[int], TRACKS]
    situation: Annotated[Floats, _TRAITS]
    nearest: Annotated[Table[int], _NEIGHBOURS]
    least: Annotated[Floats, _NEIGHBOURS]
    guess_count: int
    angles: Annotated[Floats, _GUESSES]  # From the line to the enemy.
    widths: Annotated[Floats, _GUESSES]  # Half of the tank, in degrees.
    weights: Annotated[Floats, _GUESSES]
    distances: Annotated[Floats, _LOG]
    times: Annotated[Table[np.int32], _LOG]
    x: Annotated[Floats, _LOG]
    y: Annotated[Floats, _LOG]
    ahead_x: Annotated[Floats, _LOG]  # The way that it was going.
    ahead_y: Annotated[Floats, _LOG]
    sides: Annotated[Floats, _LOG]  # +1 if its foe was to the left, else -1.
    traits: Annotated[Floats, _TRAITS, _LOG]


@kernel
def begin_round(paths: Paths, opponents: int, last_turn: int) -> None:
    paths.capacity = _LOG // min(max(opponents, 1), TRACKS)
    paths.clock = (paths.clock + last_turn + 100) % 2**30


@kernel
def _describe(paths: Paths, track: Track, scene: Scene) -> float:
    """Fill in `situation`, and return the side of its foe. Mirroring by that makes both ways round alike."""
    pose, size, traits = track.pose, (scene.setup.width, scene.setup.height), paths.situation
    ahead = track.gear * pose.heading_x, track.gear * pose.heading_y
    foe = (scene.me.x, scene.me.y) if track.attention > 0.5 else (track.rival_x, track.rival_y)
    dx, dy = foe[0] - pose.x, foe[1] - pose.y
    distance, since = max(length(dx, dy), 1.0), track.seen_turn - track.reversal_turn
    side = 1.0 if ahead[0] * dy > ahead[1] * dx else -1.0
    traits[0], traits[1] = abs(pose.speed) / 4.0, rules.clamp(track.acceleration, -1.0, 1.0) * 0.6
    traits[2], traits[3] = side * pose.turn_rate / 5.0, (ahead[0] * dx + ahead[1] * dy) / distance
    traits[4], traits[5] = 2.0 * distance / (distance + 300.0), 1.5 * since / (since + 25.0)
    traits[6] = min(room_along((pose.x, pose.y), ahead, size) / 150.0, 2.0)
    traits[7] = min(room_along((pose.x, pose.y), (-ahead[0], -ahead[1]), size) / 300.0, 0.7)
    return side


@kernel
def remember(paths: Paths, place: int, track: Track, scene: Scene) -> None:
    """The track's latest scan."""
    count, first, time = paths.counts[place], place * paths.capacity, paths.clock + track.seen_turn
    if count and 0 <= time - paths.times[first + (count - 1) % paths.capacity] < _LEAST_GAP:
        return
    at, pose = first + count % paths.capacity, track.pose
    paths.counts[place], paths.times[at], paths.sides[at] = count + 1, np.int32(time), _describe(paths, track, scene)
    paths.x[at], paths.y[at] = pose.x, pose.y
    paths.ahead_x[at], paths.ahead_y[at] = track.gear * pose.heading_x, track.gear * pose.heading_y
    for trait in range(_TRAITS):
        paths.traits[trait, at] = paths.situation[trait]


@vector_kernel
def _measure(paths: Paths, first: int, size: int) -> None:
    situation, traits = paths.situation, paths.traits
    for slot in range(first, first + size):
        distance = np.float32(0.0)
        for trait in range(_TRAITS):
            distance += abs(traits[trait, slot] - situation[trait])
        paths.distances[slot] = distance


@kernel
def _find_neighbours(paths: Paths, place: int) -> int:
    """The nearest in each of some interleaved groups, as numbers of entries. Returns how many there are."""
    count, capacity = paths.counts[place], paths.capacity
    oldest, first = max(count - capacity, 0), place * capacity
    _measure(paths, first, min(count, capacity))
    groups = min(_NEIGHBOURS, max(count - _RECENT_ENTRIES - oldest, 0))
    slot, group = oldest % capacity, 0
    for entry in range(oldest, count - _RECENT_ENTRIES):
        if entry - oldest < groups or paths.distances[first + slot] <= paths.least[group]:
            paths.nearest[group], paths.least[group] = entry, paths.distances[first + slot]
        slot, group = slot + 1 if slot + 1 < capacity else 0, group + 1 if group + 1 < groups else 0
    return groups


@kernel
def _play_forward(
    paths: Paths, place: int, entry: int, start: Track, side: float, shot: tuple[Point, float, int]
) -> Point:
    """Where a bullet meets the path that followed `entry`; (-1, -1) if that breaks off first.

    `shot` is the bullet's origin, its speed, and the turn on which it is aimed.
    """
    (origin_x, origin_y), speed, aimed_turn = shot
    first, pose = place * paths.capacity, start.pose
    at = first + entry % paths.capacity
    then_x, then_y, mirror = paths.ahead_x[at], paths.ahead_y[at], side * paths.sides[at]
    now_x, now_y = start.gear * pose.heading_x, start.gear * pose.heading_y
    x, y, time = pose.x, pose.y, 0
    gap = length(x - origin_x, y - origin_y) - speed * (start.seen_turn - aimed_turn)
    for later in range(entry + 1, paths.counts[place]):
        to = first + later % paths.capacity
        if not 0 < paths.times[to] - paths.times[at] - time <= 2 * MISSED_TURNS:
            break
        dx, dy, time = paths.x[to] - paths.x[at], paths.y[to] - paths.y[at], int(paths.times[to] - paths.times[at])
        along, across = dx * then_x + dy * then_y, mirror * (dy * then_x - dx * then_y)
        next_x, next_y = pose.x + along * now_x - across * now_y, pose.y + along * now_y + across * now_x
        next_gap = length(next_x - origin_x, next_y - origin_y) - speed * (start.seen_turn + time - aimed_turn)
        if next_gap <= 0.0:
            part = gap / max(gap - next_gap, 1e-9)
            return x + part * (next_x - x), y + part * (next_y - y)
        x, y, gap = next_x, next_y, next_gap
    return -1.0, -1.0


@kernel
def best_shot(paths: Paths, place: int, track: Track, scene: Scene, muzzle: Point, power: float) -> tuple[float, float]:
    """The firing angle that most paths cross, and the part of them that do."""
    speed, size = rules.bullet_speed(power), (scene.setup.width, scene.setup.height)
    bearing = angle_of(track.x - muzzle[0], track.y - muzzle[1])
    paths.guess_count = 0
    if track.energy < rules.DISABLED_BELOW:
        return angle_of(track.pose.x - muzzle[0], track.pose.y - muzzle[1]), 1.0
    side, edge = _describe(paths, track, scene), rules.TANK_RADIUS - _SLACK
    _add_guess(paths, (track.x, track.y), muzzle, bearing, _PRIOR_WEIGHT * 0.5)
    circular = intercept(track.pose, track.pose.turn_rate, muzzle, speed, size)
    _add_guess(paths, circular, muzzle, bearing, _PRIOR_WEIGHT * 0.5)
    for group in range(_find_neighbours(paths, place)):
        x, y = _play_forward(paths, place, paths.nearest[group], track, side, (muzzle, speed, scene.turn))
        if edge <= x <= size[0] - edge and edge <= y <= size[1] - edge:
            _add_guess(paths, (x, y), muzzle, bearing, 2.0 * decay(paths.least[group]) + 0.05)
    best, most, total = 0.0, 0.0, 0.0
    for one in range(paths.guess_count):
        cover = centre = 0.0
        for other in range(paths.guess_count):
            off = (paths.angles[other] - paths.angles[one]) / (1.5 * paths.widths[other])
            if abs(off) < 1.0:
                vote = paths.weights[other] * (1.0 - off * off)
                cover, centre = cover + vote, centre + vote * paths.angles[other]
        total += paths.weights[one]
        if cover > most:
            best, most = centre / cover, cover
    return bearing + best, most / (total + 2.0 * _PRIOR_WEIGHT)


@kernel
def _add_guess(paths: Paths, point: Point, muzzle: Point, bearing: float, weight: float) -> None:
    dx, dy, at = point[0] - muzzle[0], point[1] - muzzle[1], paths.guess_count
    paths.angles[at], paths.weights[at] = relative_angle(angle_of(dx, dy) - bearing), weight
    paths.widths[at], paths.guess_count = angle_of(length(dx, dy), rules.TANK_RADIUS), at + 1
