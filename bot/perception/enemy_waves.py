"""The enemy's bullets, which a bot never sees: the wave on which each must lie, and which of them arrive next."""

import math

from tankppo.bot.perception.scene import ENEMY_WAVES, THREATS, Scene, Wave
from tankppo.bot.perception.waves import factor_at, front, intercept, start_wave
from tankppo.compiled.jit import kernel
from tankppo.game.geometry import Point, length
from tankppo.game.tick import BulletState

_HIT_RATE_MEMORY = 0.95


@kernel
def add_enemy_wave(scene: Scene, origin: Point, power: float) -> int:
    """The enemy fired in this turn, from `origin`. Returns the wave's index."""
    index = scene.enemy_wave_count % ENEMY_WAVES
    incoming = scene.enemy_waves[index]
    scene.enemy_wave_count += 1
    scene.first_enemy_wave = max(scene.first_enemy_wave, scene.enemy_wave_count - ENEMY_WAVES)
    wave, target, size = incoming.wave, scene.earlier, (scene.setup.width, scene.setup.height)
    start_wave(wave, origin, target.pose, target.course.orbit, power, scene.turn - 2)
    incoming.power = power
    incoming.guesses[0] = 0.0
    incoming.guesses[1] = factor_at(wave, intercept(target.pose, 0.0, origin, wave.speed, size))
    incoming.guesses[2] = factor_at(wave, intercept(target.pose, target.pose.turn_rate, origin, wave.speed, size))
    return index


@kernel
def latest_wave(scene: Scene) -> int:
    return (scene.enemy_wave_count - 1) % ENEMY_WAVES


@kernel
def end_enemy_wave(scene: Scene, index: int, hit_me: bool) -> None:
    standing = scene.standing
    scene.enemy_waves[index].wave.active = False
    standing.enemy_recent_hit_rate *= _HIT_RATE_MEMORY
    standing.enemy_recent_hit_rate += (1.0 - _HIT_RATE_MEMORY) * hit_me


@kernel
def wave_of(scene: Scene, bullet: BulletState) -> int:
    best, least_error = -1, 30.0
    for index in range(ENEMY_WAVES):
        incoming = scene.enemy_waves[index]
        wave = incoming.wave
        if wave.active and abs(incoming.power - bullet.power) < 0.3:
            error = abs(length(bullet.x - wave.x, bullet.y - wave.y) - front(wave, scene.turn - 1))
            if error < least_error:
                best, least_error = index, error
    return best


@kernel
def gap_to(scene: Scene, wave: Wave) -> float:
    return length(scene.me.x - wave.x, scene.me.y - wave.y) - front(wave, scene.turn)


@kernel
def find_threats(scene: Scene) -> None:
    first = second = -1
    first_turns = second_turns = math.inf
    for number in range(scene.first_enemy_wave, scene.enemy_wave_count):
        index = number % ENEMY_WAVES
        wave = scene.enemy_waves[index].wave
        turns = gap_to(scene, wave) / wave.speed if wave.active else 0.0
        scene.first_enemy_wave += number == scene.first_enemy_wave and not wave.active
        if 0.0 < turns < first_turns:
            first, first_turns, second, second_turns = index, turns, first, first_turns
        elif 0.0 < turns < second_turns:
            second, second_turns = index, turns
    for rank in range(THREATS):
        index, turns = (first, first_turns) if rank == 0 else (second, second_turns)
        threat = scene.threats[rank]
        threat.present = index >= 0
        if threat.present:
            threat.index, threat.turns_left, threat.power = index, turns, scene.enemy_waves[index].power
