"""What each of the three next moves would risk on the next two waves: go back, stop, or go onwards.

The way round the enemy is traced in both directions, by the controller's own rule. Dodging is then a problem in one
dimension: at which place along that route, and at what speed, to meet each wave. A tank can stop dead, so any place
within reach can be held, and one that waits first can still run through it.
"""

import math
from typing import Annotated

import numpy as np

from tankppo.bot.perception.neighbours.forecast import Forecast, Forecasts, chance_between
from tankppo.bot.perception.scene import SIGHTINGS, Scene, Wave
from tankppo.bot.perception.waves import distance_covered, front, half_width
from tankppo.compiled.jit import inlined_kernel, kernel, vector_kernel
from tankppo.compiled.records import Floats, Record, Table
from tankppo.controller.orbit import orbit_heading
from tankppo.controller.radar import SWEEP_EVERY_TURNS, SWEEP_TURNS
from tankppo.game import rules
from tankppo.game.geometry import Point, keep_inside, length
from tankppo.game.quick_trig import unit

BACK, STOP, ONWARDS = range(OPTIONS := 3)
ROUTE_STEPS = 40

_STEP = rules.MAX_SPEED
_HERE = ROUTE_STEPS  # The tank's own place. Onwards is up from here.
_RUNNING_WIDTH = 1.25  # A moving tank sweeps more of a wave than one that stands.
_SECOND_WAVE_WEIGHT = 0.8
_NEARNESS_COST = 50.0  # Over the distance to the enemy: the chance of a hit from waves yet to come.
_OTHERS_COST = 100.0
_STEPS_PER_HEADING = 2
_LEAN_RATE = 0.4
_TURNS_WITHOUT_WAVE = 6.0, 10.0


class Option(Record):
    """The best plan that begins with one move."""

    cost: float  # Expected hits, the second wave and nearness to the enemy included.
    risk: float  # The chance of a hit from the first wave.
    travel: float  # Onwards, to where that wave is met.
    distance: float  # From there to the enemy.


class Routes(Record):
    options: Annotated[Table[Option], OPTIONS]
    safest: int
    lean: float  # Degrees towards the enemy by which the latest orbits have been bent, on average.
    least_later: float
    ends: Annotated[Table[int], 2]  # The first and last places that have been traced.
    x: Annotated[Floats, 2 * ROUTE_STEPS + 1]
    y: Annotated[Floats, 2 * ROUTE_STEPS + 1]
    later: Annotated[Floats, 2 * ROUTE_STEPS + 1]
    later_turns: Annotated[Floats, 2 * ROUTE_STEPS + 1]


@kernel
def choose(routes: Routes, move: int, lean: float) -> float:
    """Returns the move's regret. Routes are traced at the angle at which the bot has lately been ordered to orbit."""
    routes.lean += _LEAN_RATE * (lean - routes.lean)
    return routes.options[move].cost - routes.options[routes.safest].cost


@kernel
def plan(routes: Routes, forecasts: Forecasts, scene: Scene) -> None:
    first, second = scene.threats[0], scene.threats[1]
    horizon = first.turns_left if first.present else _TURNS_WITHOUT_WAVE[0]
    horizon = second.turns_left if second.present else horizon + _TURNS_WITHOUT_WAVE[1]
    speeds = _trace(routes, scene, -1, horizon), _trace(routes, scene, 1, horizon)
    _rate_later(routes, forecasts, scene)
    if scene.me.enemy_count > 1:
        _shun_the_others(routes, scene)
    routes.least_later = math.inf
    for place in range(routes.ends[0], routes.ends[1] + 1):
        routes.least_later = min(routes.least_later, routes.later[place])
    for option in range(OPTIONS):
        routes.options[option].cost = math.inf
    risk, _, turns = _meet(forecasts, scene, (scene.me.x, scene.me.y))
    _consider(routes, scene, STOP, 0.0, 0.0, risk, turns)
    _explore(routes, forecasts, scene, -1, speeds[0], turns)
    _explore(routes, forecasts, scene, 1, speeds[1], turns)
    routes.safest = STOP
    for option in (ONWARDS, BACK):
        if routes.options[option].cost < routes.options[routes.safest].cost:
            routes.safest = option


@vector_kernel
def _trace(routes: Routes, scene: Scene, side: int, horizon: float) -> float:
    """Lay out one half of the route. Returns the tank's speed along it, which is negative if it has to reverse."""
    pose, enemy, size = scene.now.pose, scene.enemy, (scene.setup.width, scene.setup.height)
    way, lean, x, y = side * scene.now.course.orbit, unit(routes.lean), pose.x, pose.y
    wanted = orbit_heading((x, y), (enemy.towards_x, enemy.towards_y), way, lean, size)
    gear = 1.0 if wanted[0] * pose.heading_x + wanted[1] * pose.heading_y >= 0.0 else -1.0
    dx, dy, start = gear * pose.heading_x, gear * pose.heading_y, max(gear * pose.speed, 0.0)
    steps = min(int(distance_covered(start, horizon + 2.0) / _STEP) + 1, ROUTE_STEPS)
    routes.x[_HERE], routes.y[_HERE] = x, y
    for step in range(1, steps + 1):
        speed, limit = rules.MAX_SPEED, math.radians(rules.max_turn_rate(rules.MAX_SPEED))
        if start * start + _STEP * (2 * step - 1) < speed * speed:
            speed = math.sqrt(start * start + _STEP * (2 * step - 1))
            limit = math.radians(rules.max_turn_rate(speed)) * _STEP / speed
        sin = rules.clamp(dx * wanted[1] - dy * wanted[0], -limit, limit)
        cos = 1.0 - sin * sin * (0.5 + 0.125 * sin * sin)
        turned = dx * cos - dy * sin, dx * sin + dy * cos
        lag = speed / _STEP  # A tank moves and then turns, so at full speed a whole step is on the old heading.
        step_x, step_y = lag * dx + (1.0 - lag) * turned[0], lag * dy + (1.0 - lag) * turned[1]
        x, y = keep_inside((x + _STEP * step_x, y + _STEP * step_y), size, rules.TANK_RADIUS)
        routes.x[_HERE + side * step], routes.y[_HERE + side * step] = x, y
        dx, dy = turned
        if step % _STEPS_PER_HEADING == 0:
            scale = 1.0 / max(length(enemy.pose.x - x, enemy.pose.y - y), 1.0)
            wanted = orbit_heading((x, y), ((enemy.pose.x - x) * scale, (enemy.pose.y - y) * scale), way, lean, size)
    routes.ends[(side + 1) // 2] = _HERE + side * steps
    return gear * pose.speed


@inlined_kernel
def _seen_from(wave: Wave, forecast: Forecast, point: Point, turn: int) -> tuple[float, float, float]:
    """A tank's guess factor at `point`, its half width, and the moves left before the wave is there."""
    dx, dy = point[0] - wave.x, point[1] - wave.y
    along, across = dx * forecast.heading_x + dy * forecast.heading_y, dy * forecast.heading_x - dx * forecast.heading_y
    distance = length(dx, dy)
    radians = 3.0 * across / (2.0 * distance + along + 1e-9)  # Cusanus's formula: within 0.3% up to 45 degrees.
    turns = max(np.ceil((distance - front(wave, turn)) / wave.speed), 1.0)
    return radians * (math.degrees(1.0) / wave.escape_angle), half_width(wave, distance), turns


@vector_kernel
def _meet(forecasts: Forecasts, scene: Scene, point: Point) -> tuple[float, float, float]:
    """The first wave's chance of a hit at `point` when standing and when running, and the moves left before it."""
    threat = scene.threats[0]
    if not threat.present:
        return 0.0, 0.0, _TURNS_WITHOUT_WAVE[0]
    forecast = forecasts.waves[threat.index]
    factor, width, turns = _seen_from(scene.enemy_waves[threat.index].wave, forecast, point, scene.turn)
    standing = chance_between(forecast, factor - width, factor + width)
    return standing, chance_between(forecast, factor - _RUNNING_WIDTH * width, factor + _RUNNING_WIDTH * width), turns


@vector_kernel
def _rate_later(routes: Routes, forecasts: Forecasts, scene: Scene) -> None:
    """The cost of being at each place when the second wave comes, in units of a hit from the first."""
    first, second, enemy = scene.threats[0], scene.threats[1], scene.enemy.pose
    low, high = routes.ends[0], routes.ends[1] + 1
    xs, ys, later, turns = routes.x[low:high], routes.y[low:], routes.later[low:], routes.later_turns[low:]
    for place in range(len(xs)):
        later[place] = _NEARNESS_COST / max(length(enemy.x - xs[place], enemy.y - ys[place]), rules.TANK_RADIUS)
    if not second.present:
        return
    weight = _SECOND_WAVE_WEIGHT * rules.bullet_damage(second.power) / rules.bullet_damage(first.power)
    wave, forecast = scene.enemy_waves[second.index].wave, forecasts.waves[second.index]
    for place in range(len(xs)):
        factor, width, turns[place] = _seen_from(wave, forecast, (xs[place], ys[place]), scene.turn)
        width *= (1.0 + _RUNNING_WIDTH) / 2.0
        later[place] += weight * chance_between(forecast, factor - width, factor + width)


@kernel
def _shun_the_others(routes: Routes, scene: Scene) -> None:
    """Their waves are unknown, so each counts by its nearness alone."""
    for index in range(SIGHTINGS):
        other = scene.sightings[index]
        if other.turn > max(scene.turn - SWEEP_EVERY_TURNS - SWEEP_TURNS, 0) and other.id != scene.enemy.id:
            for place in range(routes.ends[0], routes.ends[1] + 1):
                distance = length(other.x - routes.x[place], other.y - routes.y[place])
                routes.later[place] += _OTHERS_COST / max(distance, rules.TANK_RADIUS)


@kernel
def _explore(routes: Routes, forecasts: Forecasts, scene: Scene, side: int, speed: float, turns: float) -> None:
    """Every way of meeting the first wave on one half of the route."""
    option = ONWARDS if side > 0 else BACK
    start, delay = max(speed, 0.0), 1.0 if speed < -1.0 else 0.0
    for step in range(1, abs(routes.ends[(side + 1) // 2] - _HERE) + 1):
        travel = _STEP * step
        standing, running, turns_there = _meet(forecasts, scene, _point_at(routes, side * travel))
        if travel > distance_covered(start, turns_there - delay):
            break
        turns = turns_there
        if travel <= distance_covered(start, turns - delay - 1.0):
            _consider(routes, scene, option, side * travel, 0.0, standing, turns)
        if travel <= distance_covered(0.0, turns - 1.0):
            _consider(
                routes, scene, STOP, side * travel, side * min(math.sqrt(2.0 * travel), rules.MAX_SPEED), running, turns
            )
    travel = side * distance_covered(start, turns - delay)
    running = _meet(forecasts, scene, _point_at(routes, travel))[1]
    _consider(routes, scene, option, travel, side * min(start + turns - delay, rules.MAX_SPEED), running, turns)


@kernel
def _point_at(routes: Routes, travel: float) -> Point:
    position = rules.clamp(_HERE + travel / _STEP, float(routes.ends[0]), routes.ends[1] - 1e-6)
    place = int(position)
    part = position - place
    x, y = float(routes.x[place]), float(routes.y[place])
    return x + part * (routes.x[place + 1] - x), y + part * (routes.y[place + 1] - y)


@vector_kernel
def _consider(
    routes: Routes, scene: Scene, option: int, travel: float, speed: float, risk: float, turns: float
) -> None:
    """A plan that meets the first wave after `travel`, at `speed`, and then makes for the best place in reach."""
    best = routes.options[option]
    if risk + routes.least_later >= best.cost:
        return
    position = rules.clamp(_HERE + travel / _STEP, float(routes.ends[0]), float(routes.ends[1]))
    nearest = int(position + 0.5)
    left = max(routes.later_turns[nearest] - turns, 0.0) if scene.threats[1].present else _TURNS_WITHOUT_WAVE[1]
    down = distance_covered(max(-speed, 0.0), max(left - (speed > 1.0), 0.0)) / _STEP
    up = distance_covered(max(speed, 0.0), max(left - (speed < -1.0), 0.0)) / _STEP
    later = routes.later[nearest]
    for place in range(max(math.ceil(position - down), routes.ends[0]), min(int(position + up), routes.ends[1]) + 1):
        later = min(later, routes.later[place])
    if risk + later < best.cost:
        x, y = routes.x[nearest] - scene.enemy.pose.x, routes.y[nearest] - scene.enemy.pose.y
        best.cost, best.risk, best.travel, best.distance = risk + later, risk, travel, length(x, y)
