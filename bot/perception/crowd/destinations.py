"""Nearby points to drive to, each priced by the bullets on the way and by how exposed it is. The policy weighs them."""

import math
from typing import Annotated

from tankppo.bot.perception.crowd.crossfire import VOLLEYS, Crossfire, Volley, gap, hit_chance
from tankppo.bot.perception.crowd.tracks import Tracks, attention_at
from tankppo.bot.perception.scene import Scene
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record, Table
from tankppo.compiled.rng import Rng, between
from tankppo.game import rules
from tankppo.game.geometry import Point, keep_inside, length
from tankppo.game.quick_trig import unit

PLAN_TURNS = 5
_STANCE_TURNS = 40
"""The policy's weights for them stand this long. Range changes slowly, and noise that is redrawn sooner cancels out."""
STAY, GO_ON = 0, 1
_HEADINGS = 12
_REACHES = (60.0, 150.0)
POINTS = 2 + _HEADINGS * len(_REACHES)

_MARGIN = 35.0
_WEIGHED_VOLLEYS = 6
_SOON = 22.0  # A wave that is this many turns away counts half, since there is still time to dodge it.
_STRAY_ATTENTION = 0.15
_EXPOSURE_ENERGY = 1000.0  # Over the distance: about what an enemy that aims at us takes in two reloads.
_CONTACT = 70.0


class Destination(Record):
    x: float
    y: float
    hits: float  # The energy that bullets now in flight are expected to take on the way.
    exposure: float  # What later ones are, there.
    # The straight way to it:
    heading_x: float
    heading_y: float
    length: float
    delay: float  # Turns that turning costs.
    speed: float  # The part of our speed that is of use.


class Destinations(Record):
    is_due: bool  # They have just been priced, and one is to be chosen on this tick.
    takes_stance: bool  # So are the weights by which they are chosen.
    due_turn: int
    stance_turn: int
    chosen: int
    summary: Annotated[Floats, 5]  # As the features give it.
    urgency: Annotated[Floats, VOLLEYS]
    points: Annotated[Table[Destination], POINTS]


@kernel
def plan(destinations: Destinations, tracks: Tracks, crossfire: Crossfire, scene: Scene, rng: Rng) -> None:
    destinations.is_due = scene.turn >= destinations.due_turn
    destinations.takes_stance = destinations.is_due and scene.turn >= destinations.stance_turn
    if not destinations.is_due:
        return
    if destinations.takes_stance and tracks.present:
        destinations.stance_turn = scene.turn + _STANCE_TURNS
    me, points = scene.me, destinations.points
    destinations.due_turn, first_angle = scene.turn + PLAN_TURNS, between(rng, 0.0, 360.0)
    _lay(points[STAY], (me.x, me.y), scene)
    _lay(points[GO_ON], (scene.orders.goto_x, scene.orders.goto_y), scene)
    for heading in range(_HEADINGS):
        for ring in range(len(_REACHES)):
            cos, sin = unit(first_angle + (heading + 0.5 * ring) * 360.0 / _HEADINGS)
            point = me.x + _REACHES[ring] * cos, me.y + _REACHES[ring] * sin
            _lay(points[2 + heading * len(_REACHES) + ring], point, scene)
    for index in range(POINTS):
        points[index].exposure = _exposure(points[index], tracks, scene)
    _price_hits(destinations, crossfire, scene)


@kernel
def _lay(way: Destination, point: Point, scene: Scene) -> None:
    pose = scene.now.pose
    way.x, way.y = keep_inside(point, (scene.setup.width, scene.setup.height), _MARGIN)
    way.hits, way.length = 0.0, length(way.x - pose.x, way.y - pose.y)
    way.heading_x, way.heading_y = (way.x - pose.x) / max(way.length, 1.0), (way.y - pose.y) / max(way.length, 1.0)
    along = way.heading_x * pose.heading_x + way.heading_y * pose.heading_y
    way.speed = max(along * abs(along) * pose.speed, 0.0)
    way.delay = 5.0 * (1.0 - abs(along)) + (1.0 if along * pose.speed < 0.0 else 0.0)


@kernel
def _position(way: Destination, scene: Scene, turns: float) -> Point:
    driving = max(turns - way.delay, 0.0)
    gaining = min(driving, rules.MAX_SPEED - way.speed)
    done = min(gaining * (way.speed + (gaining + 1.0) / 2.0) + rules.MAX_SPEED * (driving - gaining), way.length)
    return scene.me.x + done * way.heading_x, scene.me.y + done * way.heading_y


@kernel
def _exposure(way: Destination, tracks: Tracks, scene: Scene) -> float:
    """Driving straight at or away from a gun is worse than crossing it, and standing still is worst."""
    total, stillness = 0.0, max(1.0 - way.length / _REACHES[0], 0.0)
    for index in range(tracks.used):
        track = tracks.enemies[index]
        if track.is_present:
            dx, dy = track.x - way.x, track.y - way.y
            distance = max(length(dx, dy), rules.TANK_RADIUS)
            in_line = max(abs(dx * way.heading_x + dy * way.heading_y) / distance, stillness)
            threat = (_STRAY_ATTENTION + attention_at(track, (way.x, way.y))) * min(0.1 + track.energy / 15.0, 1.0)
            total += _EXPOSURE_ENERGY * threat * (0.85 + 0.3 * in_line) / distance
            total += _contact(way, (track.x, track.y), scene)
    for index in range(scene.teammate_count):
        if tracks.teammates[index].is_present:
            total += 3.0 * _contact(way, (tracks.teammates[index].x, tracks.teammates[index].y), scene)
    return total


@kernel
def _contact(way: Destination, tank: Point, scene: Scene) -> float:
    """The cost of passing close to a tank."""
    dx, dy = tank[0] - scene.me.x, tank[1] - scene.me.y
    along = rules.clamp(dx * way.heading_x + dy * way.heading_y, min(rules.TANK_RADIUS, way.length), way.length)
    dx, dy = dx - along * way.heading_x, dy - along * way.heading_y
    nearness = _CONTACT**2 / (dx * dx + dy * dy + rules.TANK_RADIUS**2)
    return nearness * nearness


@kernel
def _price_hits(destinations: Destinations, crossfire: Crossfire, scene: Scene) -> None:
    """Only the few most urgent waves are weighed, so the cost does not grow with their number."""
    here, urgency = (scene.me.x, scene.me.y), destinations.urgency
    for number in range(crossfire.first, crossfire.count):
        volley = crossfire.volleys[number % VOLLEYS]
        concern = (0.2 * volley.attention + hit_chance(volley, here) + 0.005) if volley.wave.active else 0.0
        urgency[number % VOLLEYS] = concern * _weight(volley, gap(volley.wave, here, scene.turn) / volley.wave.speed)
    for _ in range(_WEIGHED_VOLLEYS):
        most = crossfire.first % VOLLEYS
        for number in range(crossfire.first, crossfire.count):
            most = number % VOLLEYS if urgency[number % VOLLEYS] > urgency[most] else most
        if crossfire.first == crossfire.count or urgency[most] <= 0.0:
            return
        volley, urgency[most] = crossfire.volleys[most], 0.0
        turns = gap(volley.wave, here, scene.turn) / volley.wave.speed
        weight = _weight(volley, turns)
        for index in range(POINTS):
            way = destinations.points[index]
            meeting = gap(volley.wave, _position(way, scene, turns), scene.turn) / volley.wave.speed
            way.hits += weight * hit_chance(volley, _position(way, scene, meeting))


@kernel
def _weight(volley: Volley, turns: float) -> float:
    """A hit also refunds the shooter."""
    stake = rules.bullet_damage(volley.power) + 0.5 * rules.hit_refund(volley.power) + 1.0
    return stake / (1.0 + (turns / _SOON) ** 2) if turns > -1.0 else 0.0


@kernel
def choose(destinations: Destinations, caution: float, pursuit: float, quarry: Point) -> Point:
    """The cheapest, with hits weighed by `caution`, and each unit of distance from the quarry costing `pursuit`."""
    least = math.inf
    for index in range(POINTS):
        way = destinations.points[index]
        cost = caution * way.hits + way.exposure + pursuit * length(quarry[0] - way.x, quarry[1] - way.y)
        if cost < least:
            destinations.chosen, least = index, cost
    return destinations.points[destinations.chosen].x, destinations.points[destinations.chosen].y
