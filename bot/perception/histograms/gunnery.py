"""Two predictors of where a shot should go: circular, and statistical, which counts where the enemy has ended up."""

from typing import Annotated

from tankppo.bot.perception.histograms.bins import SPEED_SEGMENTS, add_bump, speed_segment
from tankppo.bot.perception.scene import BINS, Scene, Wave
from tankppo.bot.perception.shots import circular_angle, escape_angle
from tankppo.bot.perception.waves import bin_factor, factor_at, half_width, has_reached, start_wave
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record, Table
from tankppo.game.geometry import Point, length
from tankppo.game.quick_trig import relative_angle

_TURNS_PER_WAVE = 2
_WAVES = 48
_SEGMENTS_PER_SPEED = 27
_FINE_RATE = 0.02
_COARSE_RATE = 0.005
_VIRTUAL_HIT_RATE = 0.005


class GunWave(Record):
    """A shot that the bot might have fired, followed to see where it should have aimed."""

    wave: Wave
    segment: int
    circular_factor: float
    statistical_factor: float


class Gunnery(Record):
    circular_factor: float
    statistical_factor: float
    confidence: float
    circular_hit_rate: float
    statistical_hit_rate: float
    wave_count: int  # The nth is at n, modulo their number.
    first_wave: int  # No earlier one is active.
    waves: Annotated[Table[GunWave], _WAVES]
    coarse_visits: Annotated[Floats, SPEED_SEGMENTS, BINS]
    visits: Annotated[Floats, SPEED_SEGMENTS * _SEGMENTS_PER_SPEED, BINS]


@kernel
def forget(gunnery: Gunnery) -> None:
    gunnery.visits[:] = 0.0
    gunnery.coarse_visits[:] = 0.0
    gunnery.circular_hit_rate = gunnery.statistical_hit_rate = 0.2


@kernel
def drop_waves(gunnery: Gunnery) -> None:
    gunnery.first_wave = gunnery.wave_count = 0


@kernel
def learn(gunnery: Gunnery, scene: Scene) -> None:
    position = scene.enemy.pose.x, scene.enemy.pose.y
    for number in range(gunnery.first_wave, gunnery.wave_count):
        sent = gunnery.waves[number % _WAVES]
        if sent.wave.active and has_reached(sent.wave, position, scene.turn):
            _learn_from_wave(gunnery, sent, position)
        gunnery.first_wave += number == gunnery.first_wave and not sent.wave.active


@kernel
def plan(gunnery: Gunnery, scene: Scene) -> None:
    """On a tick with a scan: predict, and send a new wave."""
    enemy, power, segment = scene.enemy, scene.loaded_power, _segment(scene)
    _find_likeliest_factor(gunnery, segment)
    lead = relative_angle(circular_angle(scene, power, enemy.pose.turn_rate) - enemy.bearing)
    gunnery.circular_factor = lead / escape_angle(scene, power)
    if scene.turn % _TURNS_PER_WAVE == 0:
        sent = gunnery.waves[gunnery.wave_count % _WAVES]
        gunnery.wave_count += 1
        gunnery.first_wave = max(gunnery.first_wave, gunnery.wave_count - _WAVES)
        start_wave(sent.wave, (scene.me.x, scene.me.y), enemy.pose, enemy.course.orbit, power, scene.turn)
        sent.segment = segment
        sent.circular_factor, sent.statistical_factor = gunnery.circular_factor, gunnery.statistical_factor


@kernel
def _segment(scene: Scene) -> int:
    course, distance = scene.enemy.course, scene.enemy.distance
    acceleration = 0 if course.acceleration < -0.3 else 2 if course.acceleration > 0.3 else 1
    wall = 0 if course.room_onwards < 0.25 * distance else 1 if course.room_onwards < 0.55 * distance else 2
    reach = 0 if distance < 250.0 else 1 if distance < 500.0 else 2
    return speed_segment(course.lateral) * _SEGMENTS_PER_SPEED + acceleration * 9 + wall * 3 + reach


@kernel
def _learn_from_wave(gunnery: Gunnery, arrived: GunWave, position: Point) -> None:
    wave = arrived.wave
    wave.active = False
    factor = factor_at(wave, position)
    add_bump(gunnery.visits[arrived.segment], factor, 1.0 - _FINE_RATE, _FINE_RATE)
    add_bump(gunnery.coarse_visits[arrived.segment // _SEGMENTS_PER_SPEED], factor, 1.0 - _COARSE_RATE, _COARSE_RATE)
    width = half_width(wave, length(position[0] - wave.x, position[1] - wave.y))
    circular_hit = abs(factor - arrived.circular_factor) < width
    statistical_hit = abs(factor - arrived.statistical_factor) < width
    gunnery.circular_hit_rate += _VIRTUAL_HIT_RATE * (circular_hit - gunnery.circular_hit_rate)
    gunnery.statistical_hit_rate += _VIRTUAL_HIT_RATE * (statistical_hit - gunnery.statistical_hit_rate)


@kernel
def _find_likeliest_factor(gunnery: Gunnery, segment: int) -> None:
    fine, coarse = gunnery.visits[segment], gunnery.coarse_visits[segment // _SEGMENTS_PER_SPEED]
    best, peak = BINS // 2, 0.0
    for index in range(BINS):
        density = fine[index] + 0.25 * coarse[index]
        if density > peak:
            best, peak = index, density
    gunnery.statistical_factor, gunnery.confidence = bin_factor(best), peak
