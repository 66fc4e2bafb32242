"""The bot's own shots, and its two predictors of where the enemy will be: circular and statistical."""

import math

from tankppo.bot.perception.mind import BINS, GUN_SEGMENTS, GUN_WAVES, SHOTS, SPEED_SEGMENTS, Gunnery, GunWave, Mind
from tankppo.bot.perception.waves import (
    add_bump,
    bin_factor,
    factor_at,
    has_reached,
    intercept,
    max_escape_angle,
    speed_segment,
    start_wave,
)
from tankppo.compiled.jit import kernel
from tankppo.game import rules
from tankppo.game.geometry import Point, length, relative_angle
from tankppo.game.quick_trig import angle_of, unit
from tankppo.game.tick import BulletState

_TURNS_PER_WAVE = 2
_SEGMENTS_PER_SPEED = GUN_SEGMENTS // SPEED_SEGMENTS
_FINE_RATE = 0.02
_COARSE_RATE = 0.005
_VIRTUAL_HIT_RATE = 0.005
_REAL_HIT_RATE = 0.05


@kernel
def forget_enemy_movement(gunnery: Gunnery) -> None:
    gunnery.visits[:] = 0.0
    gunnery.coarse_visits[:] = 0.0
    gunnery.circular_hit_rate = gunnery.statistical_hit_rate = gunnery.hit_rate = 0.2


@kernel
def circular_angle(mind: Mind, power: float, turn_rate: float) -> float:
    """The bearing from the bot to where the enemy will be if it keeps its speed and turns at `turn_rate`."""
    origin, size = (mind.me.x, mind.me.y), (mind.setup.width, mind.setup.height)
    x, y = intercept(mind.enemy.pose, turn_rate, origin, rules.bullet_speed(power), size)
    return angle_of(x - origin[0], y - origin[1])


@kernel
def escape_angle(mind: Mind, power: float) -> float:
    return mind.enemy.course.orbit * max_escape_angle(rules.bullet_speed(power))


@kernel
def statistical_angle(mind: Mind, power: float) -> float:
    """The bearing at which the enemy has most often ended up, from situations like this one."""
    return mind.enemy.bearing + mind.gunnery.statistical_factor * escape_angle(mind, power)


@kernel
def learn_from_gun_waves(mind: Mind) -> None:
    position = mind.enemy.pose.x, mind.enemy.pose.y
    for index in range(GUN_WAVES):
        if mind.gun_waves[index].wave.active and has_reached(mind.gun_waves[index].wave, position, mind.turn):
            _learn_from_wave(mind.gunnery, mind.gun_waves[index], position)


@kernel
def study_enemy(mind: Mind) -> None:
    """On a tick with a scan: predict, and send a new wave."""
    gunnery, enemy, power = mind.gunnery, mind.enemy, mind.loaded_power
    gunnery.segment = _segment(mind)
    _find_likeliest_factor(gunnery)
    lead = relative_angle(circular_angle(mind, power, enemy.pose.turn_rate) - enemy.bearing)
    gunnery.circular_factor = lead / escape_angle(mind, power)
    if mind.turn % _TURNS_PER_WAVE == 0:
        sent = mind.gun_waves[mind.turn // _TURNS_PER_WAVE % GUN_WAVES]
        start_wave(sent.wave, (mind.me.x, mind.me.y), enemy.pose, enemy.course.orbit, power, mind.turn)
        sent.wave.segment = gunnery.segment
        sent.circular_factor, sent.statistical_factor = gunnery.circular_factor, gunnery.statistical_factor


@kernel
def _segment(mind: Mind) -> int:
    course, distance = mind.enemy.course, mind.enemy.distance
    acceleration = 0 if course.acceleration < -0.3 else 2 if course.acceleration > 0.3 else 1
    wall = 0 if course.room_onwards < 0.25 * distance else 1 if course.room_onwards < 0.55 * distance else 2
    reach = 0 if distance < 250.0 else 1 if distance < 500.0 else 2
    return speed_segment(course.lateral) * _SEGMENTS_PER_SPEED + acceleration * 9 + wall * 3 + reach


@kernel
def _learn_from_wave(gunnery: Gunnery, arrived: GunWave, position: Point) -> None:
    wave = arrived.wave
    wave.active = False
    factor = factor_at(wave, position)
    add_bump(gunnery.visits[wave.segment], factor, 1.0 - _FINE_RATE, _FINE_RATE)
    add_bump(gunnery.coarse_visits[wave.segment // _SEGMENTS_PER_SPEED], factor, 1.0 - _COARSE_RATE, _COARSE_RATE)
    distance = max(length(position[0] - wave.x, position[1] - wave.y), rules.TANK_RADIUS)
    half_width = math.degrees(rules.TANK_RADIUS / distance) / abs(wave.escape_angle)
    circular_hit = abs(factor - arrived.circular_factor) < half_width
    statistical_hit = abs(factor - arrived.statistical_factor) < half_width
    gunnery.circular_hit_rate += _VIRTUAL_HIT_RATE * (circular_hit - gunnery.circular_hit_rate)
    gunnery.statistical_hit_rate += _VIRTUAL_HIT_RATE * (statistical_hit - gunnery.statistical_hit_rate)


@kernel
def _find_likeliest_factor(gunnery: Gunnery) -> None:
    fine, coarse = gunnery.visits[gunnery.segment], gunnery.coarse_visits[gunnery.segment // _SEGMENTS_PER_SPEED]
    best, peak = BINS // 2, 0.0
    for index in range(BINS):
        density = fine[index] + 0.25 * coarse[index]
        if density > peak:
            best, peak = index, density
    gunnery.statistical_factor, gunnery.confidence = bin_factor(best), peak


@kernel
def add_shot(mind: Mind, bullet: BulletState) -> int:
    slot = 0
    for index in range(SHOTS):  # A free slot, or failing that the oldest shot's.
        if not mind.shots[index].active:
            slot = index
            break
        if mind.shots[index].fired_turn < mind.shots[slot].fired_turn:
            slot = index
    shot = mind.shots[slot]
    shot.active, shot.bullet_id, shot.fired_turn, shot.power = True, bullet.bullet_id, mind.turn, bullet.power
    shot.x, shot.y, shot.row = bullet.x, bullet.y, -1
    shot.heading_x, shot.heading_y = unit(bullet.direction)
    return slot


@kernel
def end_shot(mind: Mind, bullet: BulletState, hit: bool) -> int:
    """Returns the shot's slot, or -1."""
    mind.gunnery.hit_rate += _REAL_HIT_RATE * (hit - mind.gunnery.hit_rate)
    mind.standing.shots += 1
    mind.standing.hits += hit
    for index in range(SHOTS):
        if mind.shots[index].active and mind.shots[index].bullet_id == bullet.bullet_id:
            mind.shots[index].active = False
            return index
    return -1


@kernel
def shot_prospects(mind: Mind) -> tuple[float, float]:
    """The damage of the shots that have yet to reach the enemy, and a rough guess at how much of it will land."""
    pose = mind.enemy.pose
    in_flight = on_target = 0.0
    for index in range(SHOTS):
        shot = mind.shots[index]
        if not shot.active:
            continue
        speed, dx, dy = rules.bullet_speed(shot.power), pose.x - shot.x, pose.y - shot.y
        turns = (dx * shot.heading_x + dy * shot.heading_y) / speed - (mind.turn - shot.fired_turn + 2)
        if turns > -1.0:
            drift = pose.speed * (pose.heading_y * shot.heading_x - pose.heading_x * shot.heading_y)
            miss = dy * shot.heading_x - dx * shot.heading_y + drift * max(turns, 0.0)
            spread = rules.TANK_RADIUS + 2.0 * max(turns, 0.0)
            in_flight += rules.bullet_damage(shot.power)
            on_target += (
                rules.bullet_damage(shot.power) * rules.TANK_RADIUS / spread * math.exp(-((miss / spread) ** 2))
            )
    return in_flight, on_target
