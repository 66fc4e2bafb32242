"""The enemy's bullets, which a bot never sees: their waves, where its gun tends to fire, and where is safe."""

import math

from tankppo.bot.perception.mind import (
    BINS,
    ENEMY_WAVES,
    HISTOGRAMS,
    NEIGHBOURS,
    REACH_POINTS,
    SIMPLE_GUNS,
    SPEED_SEGMENTS,
    THREATS,
    Dodging,
    EnemyWave,
    Mind,
    Threat,
    Wave,
)
from tankppo.bot.perception.neighbours.forecast import begin_forecast, note_found_bullet, note_miss, note_passing
from tankppo.bot.perception.waves import (
    add_bump,
    density_at,
    distance_covered,
    factor_at,
    front,
    guess_factor,
    intercept,
    speed_segment,
    start_wave,
)
from tankppo.compiled.jit import kernel
from tankppo.game import rules
from tankppo.game.geometry import Point, keep_inside, length
from tankppo.game.tick import BulletState

_HIT_RATE_MEMORY = 0.95
_BELIEF_MEMORY = 0.7
_HIT_MEMORY = 0.85
_SAME_GUESS = 0.12  # Guess factors.


@kernel
def forget_enemy_gun(dodging: Dodging) -> None:
    dodging.hits[:] = 0.0
    dodging.belief[0], dodging.belief[1], dodging.belief[2] = 0.5, 0.2, 0.2
    dodging.hit_rate = 0.1


@kernel
def add_enemy_wave(mind: Mind, origin: Point, power: float) -> None:
    """The enemy fired in this turn, from `origin`."""
    index = mind.enemy_wave_count % ENEMY_WAVES
    incoming = mind.enemy_waves[index]
    mind.enemy_wave_count += 1
    wave, target, size = incoming.wave, mind.earlier, (mind.setup.width, mind.setup.height)
    start_wave(wave, origin, target.pose, target.course.orbit, power, mind.turn - 2)
    wave.segment, incoming.power = speed_segment(target.course.lateral), power
    incoming.guesses[0] = 0.0
    incoming.guesses[1] = factor_at(wave, intercept(target.pose, 0.0, origin, wave.speed, size))
    incoming.guesses[2] = factor_at(wave, intercept(target.pose, target.pose.turn_rate, origin, wave.speed, size))
    if mind.keeps_statistics & HISTOGRAMS:
        _rate_danger(mind.dodging, incoming)
    if mind.keeps_statistics & NEIGHBOURS:
        begin_forecast(mind, index)


@kernel
def _rate_danger(dodging: Dodging, incoming: EnemyWave) -> None:
    danger = incoming.danger
    for index in range(BINS):
        danger[index] = 0.2 * dodging.hits[incoming.wave.segment, index] + 0.1 * dodging.hits[SPEED_SEGMENTS, index]
    for gun in range(SIMPLE_GUNS):
        add_bump(danger, incoming.guesses[gun], 1.0, dodging.belief[gun])
    peak = 1e-9
    for index in range(BINS):
        peak = max(peak, danger[index])
    for index in range(BINS):
        danger[index] /= peak


@kernel
def learn_from_bullet(mind: Mind, bullet: BulletState, hit_me: bool) -> None:
    """An enemy bullet has shown itself by hitting the bot or one of its bullets. Its wave is spent."""
    dodging = mind.dodging
    index = _wave_of(mind, bullet)
    if index < 0:
        return
    incoming = mind.enemy_waves[index]
    incoming.wave.active = False
    if hit_me:
        dodging.hit_rate = _HIT_RATE_MEMORY * dodging.hit_rate + (1.0 - _HIT_RATE_MEMORY)
    factor = guess_factor(incoming.wave, bullet.direction)
    if mind.keeps_statistics & NEIGHBOURS:
        note_found_bullet(mind, index, factor, hit_me)
    if mind.keeps_statistics & HISTOGRAMS:
        _count_hit(mind, incoming, factor)


@kernel
def _count_hit(mind: Mind, incoming: EnemyWave, factor: float) -> None:
    dodging = mind.dodging
    add_bump(dodging.hits[incoming.wave.segment], factor, _HIT_MEMORY, 1.0)
    add_bump(dodging.hits[SPEED_SEGMENTS], factor, _HIT_MEMORY, 1.0)
    for gun in range(SIMPLE_GUNS):
        match = math.exp(-(((factor - incoming.guesses[gun]) / _SAME_GUESS) ** 2))
        dodging.belief[gun] = _BELIEF_MEMORY * dodging.belief[gun] + 2.0 * (1.0 - _BELIEF_MEMORY) * match
    for other in range(ENEMY_WAVES):
        if mind.enemy_waves[other].wave.active:
            _rate_danger(dodging, mind.enemy_waves[other])


@kernel
def _wave_of(mind: Mind, bullet: BulletState) -> int:
    best, least_error = -1, 30.0
    for index in range(ENEMY_WAVES):
        incoming = mind.enemy_waves[index]
        wave = incoming.wave
        if wave.active and abs(incoming.power - bullet.power) < 0.3:
            error = abs(length(bullet.x - wave.x, bullet.y - wave.y) - front(wave, mind.turn - 1))
            if error < least_error:
                best, least_error = index, error
    return best


@kernel
def _gap_to(mind: Mind, wave: Wave) -> float:
    return length(mind.me.x - wave.x, mind.me.y - wave.y) - front(wave, mind.turn)


@kernel
def retire_waves(mind: Mind) -> None:
    """Those that have passed the bot have missed it."""
    for index in range(ENEMY_WAVES):
        wave = mind.enemy_waves[index].wave
        if not wave.active:
            continue
        gap = _gap_to(mind, wave)
        if gap <= 0.0 and mind.keeps_statistics & NEIGHBOURS:
            note_passing(mind, index)
        if gap < -rules.TANK_RADIUS - rules.MAX_SPEED:
            wave.active = False
            mind.dodging.hit_rate *= _HIT_RATE_MEMORY
            if mind.keeps_statistics & NEIGHBOURS:
                note_miss(mind, index)


@kernel
def assess_threats(mind: Mind) -> None:
    """Judge the next waves to arrive."""
    first = second = -1
    first_turns = second_turns = math.inf
    for index in range(ENEMY_WAVES):
        wave = mind.enemy_waves[index].wave
        turns = _gap_to(mind, wave) / wave.speed if wave.active else 0.0
        if 0.0 < turns < first_turns:
            first, first_turns, second, second_turns = index, turns, first, first_turns
        elif 0.0 < turns < second_turns:
            second, second_turns = index, turns
    for rank in range(THREATS):
        index, turns = (first, first_turns) if rank == 0 else (second, second_turns)
        threat = mind.threats[rank]
        threat.present = index >= 0
        if threat.present:
            threat.index, threat.turns_left, threat.power = index, turns, mind.enemy_waves[index].power
        if threat.present and mind.keeps_statistics & HISTOGRAMS:
            _judge(mind, mind.enemy_waves[index], turns, threat)


@kernel
def _judge(mind: Mind, incoming: EnemyWave, turns: float, threat: Threat) -> None:
    """Any point between the two extremes can be reached and held, because a tank can stop dead."""
    course, enemy, size = mind.now.course, mind.enemy, (mind.setup.width, mind.setup.height)
    moving_turns = max(0.0, turns - 1.0)
    onwards = distance_covered(course.lateral, moving_turns)
    back = distance_covered(0.0, max(0.0, moving_turns - (1.0 if course.lateral > rules.DECELERATION else 0.0)))
    for point in range(REACH_POINTS):
        effort = 2.0 * point / (REACH_POINTS - 1) - 1.0
        travel = effort * (onwards if effort > 0.0 else back)
        x = mind.me.x + travel * course.orbit * enemy.towards_y
        y = mind.me.y - travel * course.orbit * enemy.towards_x
        factor = factor_at(incoming.wave, keep_inside((x, y), size, rules.TANK_RADIUS))
        threat.travel[point], threat.danger[point] = travel, density_at(incoming.danger, factor)
