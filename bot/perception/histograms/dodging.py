"""Where the enemy's gun tends to fire, and so how dangerous each point within reach is."""

import math
from typing import Annotated

from tankppo.bot.perception.histograms.bins import SPEED_SEGMENTS, add_bump, density_at, speed_segment
from tankppo.bot.perception.scene import BINS, ENEMY_WAVES, SIMPLE_GUNS, THREATS, EnemyWave, Scene
from tankppo.bot.perception.waves import distance_covered, factor_at
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record, Table
from tankppo.game import rules
from tankppo.game.geometry import keep_inside

REACH_POINTS = 7
"""A threat is judged at evenly spaced points, from full reverse (first) to full speed onwards (last)."""

_BELIEF_MEMORY = 0.7
_HIT_MEMORY = 0.85
_SAME_GUESS = 0.12  # Guess factors.


class Dodging(Record):
    travel: Annotated[Floats, THREATS, REACH_POINTS]  # Signed distance onwards.
    danger: Annotated[Floats, THREATS, REACH_POINTS]
    belief: Annotated[Floats, SIMPLE_GUNS]
    segments: Annotated[Table[int], ENEMY_WAVES]  # Of the enemy wave at the same index.
    hits: Annotated[Floats, SPEED_SEGMENTS + 1, BINS]  # The last row is for every speed.


@kernel
def forget(dodging: Dodging) -> None:
    dodging.hits[:] = 0.0
    dodging.belief[0], dodging.belief[1], dodging.belief[2] = 0.5, 0.2, 0.2


@kernel
def note_wave(dodging: Dodging, scene: Scene, index: int) -> None:
    """The enemy wave at `index` is new."""
    dodging.segments[index] = speed_segment(scene.earlier.course.lateral)
    _rate_danger(dodging, scene.enemy_waves[index], dodging.segments[index])


@kernel
def _rate_danger(dodging: Dodging, incoming: EnemyWave, segment: int) -> None:
    danger = incoming.danger
    for index in range(BINS):
        danger[index] = 0.2 * dodging.hits[segment, index] + 0.1 * dodging.hits[SPEED_SEGMENTS, index]
    for gun in range(SIMPLE_GUNS):
        add_bump(danger, incoming.guesses[gun], 1.0, dodging.belief[gun])
    peak = 1e-9
    for index in range(BINS):
        peak = max(peak, danger[index])
    for index in range(BINS):
        danger[index] /= peak


@kernel
def note_bullet(dodging: Dodging, scene: Scene, index: int, factor: float) -> None:
    """The bullet of the enemy wave at `index` has been found at `factor`."""
    incoming = scene.enemy_waves[index]
    add_bump(dodging.hits[dodging.segments[index]], factor, _HIT_MEMORY, 1.0)
    add_bump(dodging.hits[SPEED_SEGMENTS], factor, _HIT_MEMORY, 1.0)
    for gun in range(SIMPLE_GUNS):
        match = math.exp(-(((factor - incoming.guesses[gun]) / _SAME_GUESS) ** 2))
        dodging.belief[gun] = _BELIEF_MEMORY * dodging.belief[gun] + 2.0 * (1.0 - _BELIEF_MEMORY) * match
    for other in range(ENEMY_WAVES):
        if scene.enemy_waves[other].wave.active:
            _rate_danger(dodging, scene.enemy_waves[other], dodging.segments[other])


@kernel
def plan(dodging: Dodging, scene: Scene) -> None:
    for rank in range(THREATS):
        if scene.threats[rank].present:
            _judge(dodging, scene, rank)


@kernel
def _judge(dodging: Dodging, scene: Scene, rank: int) -> None:
    """Any point between the two extremes can be reached and held, because a tank can stop dead."""
    course, enemy, size = scene.now.course, scene.enemy, (scene.setup.width, scene.setup.height)
    incoming = scene.enemy_waves[scene.threats[rank].index]
    moving_turns = max(0.0, scene.threats[rank].turns_left - 1.0)
    onwards = distance_covered(course.lateral, moving_turns)
    back = distance_covered(0.0, max(0.0, moving_turns - (1.0 if course.lateral > rules.DECELERATION else 0.0)))
    for point in range(REACH_POINTS):
        effort = 2.0 * point / (REACH_POINTS - 1) - 1.0
        travel = effort * (onwards if effort > 0.0 else back)
        x = scene.me.x + travel * course.orbit * enemy.towards_y
        y = scene.me.y - travel * course.orbit * enemy.towards_x
        factor = factor_at(incoming.wave, keep_inside((x, y), size, rules.TANK_RADIUS))
        dodging.travel[rank, point], dodging.danger[rank, point] = travel, density_at(incoming.danger, factor)
