"""The bullets of many tanks. Each may be meant for us, or for the shooter's nearest other enemy and in our way."""

from typing import Annotated

from tankppo.bot.perception.crowd.tracks import NOBODY, TRACKS, Track
from tankppo.bot.perception.scene import BINS, Scene, Wave
from tankppo.bot.perception.waves import guess_factor, max_escape_angle
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record, Table
from tankppo.game import rules
from tankppo.game.geometry import Point, length
from tankppo.game.quick_trig import angle_of, relative_angle
from tankppo.game.tick import BulletState, Event

VOLLEYS = 48
_TRAIL = 16
_HEAD_ON, _LINEAR, _HITS, _VISITS, _RANDOM = range(_MODELS := 5)
_FIRST_TRUST = (0.2, 0.2, 0.1, 0.2, 0.3)
_TRUST_STEP = 0.15
_BLUR = 0.16  # Guess factors.
_HIT_MEMORY, _VISIT_MEMORY = 0.85, 0.97
_ROUNDING = 1e-6


class Volley(Record):
    """One bullet, as a wave. Its guess factors are measured from us."""

    wave: Wave
    shooter: int  # Its place among the enemies; NOBODY for a teammate.
    power: float
    attention: float
    linear_factor: float
    stray_bearing: float  # If it is not meant for us, it lies within `stray_spread` degrees of this.
    stray_spread: float
    below: Annotated[Floats, BINS + 1]  # If it is, the chance that it lies below each bin.


class Gun(Record):
    """What is known of how one enemy aims at us."""

    trust: Annotated[Floats, _MODELS]
    hits: Annotated[Floats, BINS]  # Where its bullets have been seen. This sums to 1, as does the next.
    visits: Annotated[Floats, BINS]  # Where its waves have found us, which is where a gun that learns will aim.


class Footprint(Record):
    x: float
    y: float
    heading_x: float  # The way that we last drove.
    heading_y: float
    speed: float


class Crossfire(Record):
    count: int  # The nth volley of the round is at n, modulo their number.
    first: int  # No earlier one is active.
    gear: float
    trail: Annotated[Table[Footprint], _TRAIL]  # Ours, by turn.
    guns: Annotated[Table[Gun], TRACKS]
    volleys: Annotated[Table[Volley], VOLLEYS]


@kernel
def forget_gun(gun: Gun) -> None:
    for model in range(_MODELS):
        gun.trust[model] = _FIRST_TRUST[model]
    gun.hits[:] = 1.0 / BINS
    gun.visits[:] = 1.0 / BINS


@kernel
def note_own_turn(crossfire: Crossfire, scene: Scene, turns: int) -> None:
    """`turns` have passed since the last call. Waves that have gone by are ended."""
    pose = scene.now.pose
    crossfire.gear = -1.0 if pose.speed < 0.0 else 1.0 if pose.speed > 0.0 else crossfire.gear
    for back in range(min(turns, _TRAIL)):
        step = crossfire.trail[(scene.turn - back) % _TRAIL]
        step.x, step.y, step.speed = pose.x, pose.y, abs(pose.speed)
        step.heading_x, step.heading_y = crossfire.gear * pose.heading_x, crossfire.gear * pose.heading_y
    for number in range(crossfire.first, crossfire.count):
        volley = crossfire.volleys[number % VOLLEYS]
        wave = volley.wave
        if wave.active and gap(wave, (pose.x, pose.y), scene.turn) < -2.0 * rules.TANK_RADIUS:
            wave.active = False
            if volley.shooter != NOBODY:
                factor = guess_factor(wave, angle_of(pose.x - wave.x, pose.y - wave.y))
                _blend(crossfire.guns[volley.shooter].visits[:], factor, (1.0 - _VISIT_MEMORY) * volley.attention)
        if number == crossfire.first and not wave.active:
            crossfire.first += 1


@kernel
def gap(wave: Wave, point: Point, turn: int) -> float:
    return length(point[0] - wave.x, point[1] - wave.y) - wave.speed * (turn - wave.aimed_turn)


@kernel
def _bump(index: int, factor: float) -> float:
    """A triangle round `factor`, which sums to about 1 over the bins."""
    width = 2.0 / BINS
    return max(1.0 - abs((index + 0.5) * width - 1.0 - factor) / _BLUR, 0.0) * width / _BLUR


@kernel
def _blend(histogram: Floats, factor: float, step: float) -> None:
    for index in range(BINS):
        histogram[index] += step * (_bump(index, rules.clamp(factor, -0.95, 0.95)) - histogram[index])


@kernel
def _expected(gun: Gun, volley: Volley, model: int, index: int) -> float:
    """The chance of that bin, by one model."""
    if model in (_HEAD_ON, _LINEAR):
        return _bump(index, volley.linear_factor if model == _LINEAR else 0.0)
    return float(gun.hits[index] if model == _HITS else gun.visits[index] if model == _VISITS else 1.0 / BINS)


@kernel
def _add_volley(crossfire: Crossfire, origin: Point, power: float, aimed_turn: int) -> Volley:
    volley = crossfire.volleys[crossfire.count % VOLLEYS]
    crossfire.count += 1
    crossfire.first = max(crossfire.first, crossfire.count - VOLLEYS)
    wave = volley.wave
    wave.active, wave.aimed_turn, wave.speed, volley.power = True, aimed_turn, rules.bullet_speed(power), power
    wave.x, wave.y = origin
    return volley


@kernel
def note_friendly_shot(crossfire: Crossfire, bullet: BulletState, turn: int) -> None:
    volley = _add_volley(crossfire, (bullet.x, bullet.y), rules.clamp(bullet.power, 0.0, rules.MAX_POWER), turn - 2)
    volley.shooter, volley.attention, volley.stray_bearing, volley.stray_spread = NOBODY, 0.0, bullet.direction, 1.0


@kernel
def read_shot(
    crossfire: Crossfire, scene: Scene, place: int, track: Track, scan: Event, news: tuple[int, float]
) -> bool:
    """Whether the enemy has fired since it was last seen. `news` is the scan's turn, and the energy that is missing.

    It may as well have been hit by a third tank's light bullet, and nothing tells the two apart.
    """
    (turn, drop), pose, setup = news, track.pose, scene.setup
    at_wall = min(scan.x, scan.y, setup.width - scan.x, setup.height - scan.y) <= rules.TANK_RADIUS + _ROUNDING
    earliest = max(track.seen_turn + 1, track.cool_turn, turn - _TRAIL // 2)
    if not rules.MIN_POWER - _ROUNDING <= drop <= rules.MAX_POWER + _ROUNDING or earliest > turn:
        return False
    if at_wall and scan.speed == 0.0 and abs(pose.speed) > 2.0:
        return False
    fired_turn = (earliest + turn + 1) // 2
    track.cool_turn = earliest + int(rules.gun_heat(drop) / max(setup.gun_cooling_rate, 1e-3))
    part = (fired_turn - 1 - track.seen_turn) / (turn - track.seen_turn)
    origin = pose.x + part * (scan.x - pose.x), pose.y + part * (scan.y - pose.y)
    volley = _add_volley(crossfire, origin, drop, fired_turn - 2)
    wave, then = volley.wave, crossfire.trail[max(fired_turn - 2, scene.turn - _TRAIL + 1, 1) % _TRAIL]
    dx, dy = then.x - wave.x, then.y - wave.y
    across = (dx * then.heading_y - dy * then.heading_x) / max(length(dx, dy), 1.0)
    wave.bearing, wave.escape_angle = angle_of(dx, dy), max_escape_angle(wave.speed) * (1.0 if across >= 0.0 else -1.0)
    volley.shooter, volley.attention = place, track.attention
    volley.linear_factor = min(abs(across) * then.speed / rules.MAX_SPEED, 0.9)
    volley.stray_bearing = angle_of(track.rival_x - wave.x, track.rival_y - wave.y)
    volley.stray_spread, volley.below[0], gun = 0.7 * abs(wave.escape_angle), 0.0, crossfire.guns[place]
    for index in range(BINS):
        chance = 0.0
        for model in range(_MODELS):
            chance += gun.trust[model] * _expected(gun, volley, model, index)
        volley.below[index + 1] = volley.below[index] + chance
    return True


@kernel
def note_bullet(crossfire: Crossfire, place: int, bullet: BulletState, turn: int, is_ours_to_learn: bool) -> None:
    """That enemy's bullet has shown itself by hitting something, so its wave is spent."""
    found, least = -1, 6.0 * rules.bullet_speed(bullet.power)
    for number in range(crossfire.first, crossfire.count):
        volley = crossfire.volleys[number % VOLLEYS]
        error = abs(gap(volley.wave, (bullet.x, bullet.y), turn - 1))
        if volley.wave.active and volley.shooter == place and error < least:
            found, least = number % VOLLEYS, error
    if found < 0:
        return
    volley, gun = crossfire.volleys[found], crossfire.guns[place]
    volley.wave.active, factor = False, guess_factor(volley.wave, bullet.direction)
    if is_ours_to_learn and abs(factor) < 1.1:
        index, total = min(max(int((factor + 1.0) * BINS / 2.0), 0), BINS - 1), 1e-9
        for model in range(_MODELS):
            total += gun.trust[model] * _expected(gun, volley, model, index)
        for model in range(_MODELS):
            posterior = gun.trust[model] * _expected(gun, volley, model, index) / total
            gun.trust[model] += _TRUST_STEP * (0.9 * posterior + 0.1 / _MODELS - gun.trust[model])
        _blend(gun.hits[:], factor, 1.0 - _HIT_MEMORY)


@kernel
def _below(volley: Volley, factor: float) -> float:
    at = rules.clamp((factor + 1.0) * BINS / 2.0, 0.0, BINS - _ROUNDING)
    index = int(at)
    return float(volley.below[index] + (at - index) * (volley.below[index + 1] - volley.below[index]))


@kernel
def hit_chance(volley: Volley, point: Point) -> float:
    """If the wave meets us there."""
    wave = volley.wave
    dx, dy = point[0] - wave.x, point[1] - wave.y
    bearing, width = angle_of(dx, dy), min(57.3 * 1.25 * rules.TANK_RADIUS / max(length(dx, dy), 1.0), 45.0)
    spread = volley.stray_spread + width
    stray = max(1.0 - abs(relative_angle(bearing - volley.stray_bearing)) / spread, 0.0) * min(
        2.0 * width / spread, 1.0
    )
    if volley.attention == 0.0:
        return stray
    factor, reach = relative_angle(bearing - wave.bearing) / wave.escape_angle, width / abs(wave.escape_angle)
    meant = _below(volley, factor + reach) - _below(volley, factor - reach)
    return volley.attention * meant + (1.0 - volley.attention) * stray
