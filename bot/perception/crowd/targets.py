"""A shot at each enemy, offered once a reload. The policy chooses the target, the power, and whether to fire at all."""

import math
from typing import Annotated

from tankppo.bot.perception.crowd.paths import Paths, best_shot
from tankppo.bot.perception.crowd.tracks import NOBODY, TRACKS, Track, Tracks
from tankppo.bot.perception.scene import Scene
from tankppo.bot.perception.shots import turns_to_cool
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record
from tankppo.controller.turret import bearing_from
from tankppo.game import rules
from tankppo.game.geometry import Point
from tankppo.game.quick_trig import angle_of, relative_angle, unit

IDLE, DECIDING, ARMED, AIMED = range(4)

_NOTICE_TURNS = 5.0  # The offer comes this long before the gun is cool, which is time to turn it half-way round.
_PAUSE_TURNS = 10  # After a declined offer.
_PRICED_TARGETS = 4  # The nearest. The others are rated by their distance alone.
_FRIENDLY_MARGIN = 2.5 * rules.TANK_RADIUS


class Targets(Record):
    stage: int
    target: int  # A place among the enemies, or NOBODY.
    offer_turn: int  # The next offer comes no sooner.
    chances: Annotated[Floats, TRACKS]  # Of a hit, at the latest offer.


@kernel
def plan(targets: Targets, tracks: Tracks, paths: Paths, scene: Scene) -> None:
    if targets.target != NOBODY and not tracks.enemies[targets.target].is_present:
        targets.stage, targets.target, targets.offer_turn = IDLE, NOBODY, 0
    is_due = scene.me.gun_heat <= _NOTICE_TURNS * scene.setup.gun_cooling_rate or targets.target == NOBODY
    if targets.stage > DECIDING or not (is_due and tracks.present) or scene.turn < targets.offer_turn:
        return
    targets.stage, here = DECIDING, (scene.me.x, scene.me.y)
    for place in range(tracks.used):
        track, nearer = tracks.enemies[place], 0
        if not track.is_present:
            continue
        for other in range(tracks.used):
            nearer += tracks.enemies[other].is_present and tracks.enemies[other].distance < track.distance
        chance = by_distance = min(70.0 / track.distance, 1.0)
        if nearer < _PRICED_TARGETS:  # The best of many angles looks better than it is.
            chance = 0.5 * (by_distance + best_shot(paths, place, track, scene, here, scene.loaded_power)[1])
        is_blocked = endangers_teammate(tracks, scene, angle_of(track.x - here[0], track.y - here[1]), track.distance)
        targets.chances[place] = chance * (0.1 if is_blocked else 1.0)


@kernel
def weakness(track: Track) -> float:
    return 30.0 / (30.0 + max(track.energy, 0.0))


@kernel
def decide(
    targets: Targets, tracks: Tracks, scene: Scene, leaning: tuple[float, float], shot: tuple[bool, float]
) -> None:
    """`leaning` is how much to prefer the weak and those who aim at us. `shot` is whether to fire, and the power."""
    most, before = -math.inf, targets.target
    for place in range(tracks.used):
        track = tracks.enemies[place]
        if track.is_present:
            turn = abs(bearing_from((scene.me.x, scene.me.y), scene.me.gun_direction, (track.x, track.y)))
            wait = max(turn / rules.MAX_GUN_TURN - _NOTICE_TURNS, 0.0) if before != NOBODY else 0.0
            merit = math.log(targets.chances[place]) - 0.07 * wait
            merit += leaning[0] * weakness(track) + leaning[1] * track.attention
            if merit > most:
                targets.target, most = place, merit
    enough = tracks.enemies[targets.target].energy / 4.0 + rules.MIN_POWER
    scene.loaded_power = rules.clamp(min(shot[1], enough), rules.MIN_POWER, rules.MAX_POWER)
    targets.stage, targets.offer_turn = (ARMED, 0) if shot[0] else (IDLE, scene.turn + _PAUSE_TURNS)


@kernel
def work_trigger(targets: Targets, tracks: Tracks, paths: Paths, scene: Scene, muzzle: Point) -> None:
    """Fill in the orders' aim, fire and power. A bullet leaves along the direction that the previous tick chose."""
    orders = scene.orders
    orders.fire, orders.power = targets.stage == AIMED, scene.loaded_power
    if orders.fire:
        targets.stage, targets.offer_turn = IDLE, scene.turn + 2
    if targets.target == NOBODY:
        return
    track = tracks.enemies[targets.target]
    orders.aim_x, orders.aim_y = track.x, track.y
    if targets.stage != ARMED or turns_to_cool(scene) > 1:
        return
    if abs(bearing_from(muzzle, scene.me.gun_direction, (track.x, track.y))) > 3.0 * rules.MAX_GUN_TURN:
        return
    angle = best_shot(paths, targets.target, track, scene, muzzle, scene.loaded_power)[0]
    cos, sin = unit(angle)
    orders.aim_x, orders.aim_y = muzzle[0] + track.distance * cos, muzzle[1] + track.distance * sin
    if abs(relative_angle(angle - scene.me.gun_direction)) <= rules.MAX_GUN_TURN:
        targets.stage = AIMED


@kernel
def endangers_teammate(tracks: Tracks, scene: Scene, angle: float, reach: float) -> bool:
    """Whether one is near that line of fire, and not far beyond `reach`. One that gets our reports can dodge."""
    cos, sin = unit(angle)
    for index in range(scene.teammate_count):
        mate = tracks.teammates[index]
        if mate.is_present:
            dx, dy = mate.x - scene.me.x, mate.y - scene.me.y
            along, spread = dx * cos + dy * sin, 0.03 if mate.report_turn else 0.2
            if 0.0 < along < reach + 200.0 and abs(dy * cos - dx * sin) < _FRIENDLY_MARGIN + spread * along:
                return True
    return False
