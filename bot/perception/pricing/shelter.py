"""How much damage a shot would spare the bot, by the shadows that it would cast on the next waves.

The bot meets each wave at one of the safer places on its route, so a shadow is worth most where it covers those. With
a soft minimum over the places, a shadow that hides a chance m from a part c of them saves t log(1 + c (e^(m/t) - 1)).
"""

import math
from typing import Annotated

import numpy as np
from numpy import float32 as f32

from tankppo.bot.perception.enemy_waves import gap_to
from tankppo.bot.perception.neighbours.cases import BINS_PER_FACTOR, FINE_BINS
from tankppo.bot.perception.neighbours.forecast import ZERO_POSITION, Forecast, Forecasts, chance_within
from tankppo.bot.perception.neighbours.routes import HERE, PLACES, STEP, Meeting, Routes, meet
from tankppo.bot.perception.scene import ENEMY_WAVES, Scene, Wave
from tankppo.bot.perception.waves import distance_covered, front
from tankppo.compiled.jit import kernel, vector_kernel
from tankppo.compiled.records import Floats, Record
from tankppo.game import rules
from tankppo.game.quick_trig import decay

ANGLES = 64

_WAVES = 3
_SOFTNESS = 0.025
_LEAST_COVER = 1e-3
_USUAL_SPEED = 3.0


class Fan(Record):
    """Shots from one place at one power, in many directions."""

    x: float
    y: float
    speed: float
    aimed_turn: int
    heading_x: Annotated[Floats, ANGLES]
    heading_y: Annotated[Floats, ANGLES]


class Shelter(Record):
    """Scratch space, for one wave at a time."""

    meeting: Meeting
    odds: Annotated[Floats, PLACES]  # That the wave is met at each place.
    odds_below: Annotated[Floats, PLACES + 1]  # Summed, for the wave before.
    cover: Annotated[Floats, FINE_BINS + 1]  # The odds that the tank covers each bin.
    centres: Annotated[Floats, ANGLES]  # Of each shot's shadow, among the bins.
    widths: Annotated[Floats, ANGLES]  # Half of it.


@kernel
def swing(power: float) -> float:
    """What a hit adds to the shooter's lead in energy."""
    return rules.bullet_damage(power) + rules.hit_refund(power)


@kernel
def rate(shelter: Shelter, fan: Fan, routes: Routes, forecasts: Forecasts, scene: Scene, savings: Floats) -> None:
    """Fill in `savings`, the lead in energy that each of the fan's shots is expected to save."""
    savings[:], met = 0.0, 0.0
    for _ in range(_WAVES):
        index, turns = _next_wave(scene, met)
        if index < 0:
            return
        incoming, forecast = scene.enemy_waves[index], forecasts.waves[index]
        meet(routes, incoming.wave, forecast, scene.turn, shelter.meeting)
        _weigh_places(shelter, routes, forecast, met, turns)
        _cast_shadows(shelter, fan, incoming.wave, forecast)
        _add_savings(shelter, forecast, swing(incoming.power), savings)
        met = turns


@kernel
def _next_wave(scene: Scene, after: float) -> tuple[int, float]:
    """The first to arrive in more than `after` turns, or -1, and its turns."""
    first, least = -1, math.inf
    for number in range(scene.first_enemy_wave, scene.enemy_wave_count):
        wave = scene.enemy_waves[number % ENEMY_WAVES].wave
        turns = gap_to(scene, wave) / wave.speed if wave.active else 0.0
        if after < turns < least:
            first, least = number % ENEMY_WAVES, turns
    return first, least


@vector_kernel
def _weigh_places(shelter: Shelter, routes: Routes, forecast: Forecast, met: float, turns: float) -> None:
    """For a wave that comes in `turns`, after one that comes in `met`, or first if that is 0."""
    meeting, first, last, total = shelter.meeting, routes.ends[0], routes.ends[1], 1e-30
    back = int(distance_covered(_USUAL_SPEED if met else max(routes.traces[0].speed, 0.0), turns - met) / STEP)
    onwards = int(distance_covered(_USUAL_SPEED if met else max(routes.traces[1].speed, 0.0), turns - met) / STEP)
    shelter.cover[:] = 0.0
    for place in range(first, last + 1):
        low, high = max(place - onwards, first), min(place + back, last)
        if met:
            arrivals, later = float(shelter.odds_below[high + 1] - shelter.odds_below[low]), 0.0
        else:
            arrivals, later = 1.0 if low <= HERE <= high else 0.0, routes.later[place] - routes.least_later
        if arrivals > 0.0:
            risk = chance_within(forecast, meeting.position[place], meeting.width[place])
            arrivals *= decay(min(max(risk + 0.5 * later, 0.0) / _SOFTNESS, 20.0))
        shelter.odds[place], total = arrivals, total + arrivals
    shelter.odds_below[first] = 0.0
    for place in range(first, last + 1):
        odds, position, width = f32(shelter.odds[place] / total), meeting.position[place], meeting.width[place]
        shelter.odds_below[place + 1] = shelter.odds_below[place] + odds
        shelter.cover[_bin(position - width + f32(0.5))] += odds
        shelter.cover[_bin(position + width + f32(0.5))] -= odds
    for at in range(FINE_BINS):
        shelter.cover[at + 1] += shelter.cover[at]


@kernel
def _bin(position: float) -> int:
    return int(min(position, FINE_BINS)) if position > 0.0 else 0


@vector_kernel
def _cast_shadows(shelter: Shelter, fan: Fan, wave: Wave, forecast: Forecast) -> None:
    """A quadratic gives the turn in which each shot meets the wave. Its stretch within the wave's is the shadow."""
    x, y, cos, sin = f32(fan.x - wave.x), f32(fan.y - wave.y), f32(forecast.heading_x), f32(forecast.heading_y)
    along, across = x * cos + y * sin, y * cos - x * sin  # In the wave's own frame.
    reached, ours, theirs = f32(front(wave, fan.aimed_turn)), f32(fan.speed), f32(wave.speed)
    a, c = ours * ours - theirs * theirs, x * x + y * y - reached * reached
    bins_per_radian = f32(BINS_PER_FACTOR * math.degrees(1.0) / wave.escape_angle)
    zero, one, tiny = f32(0.0), f32(1.0), f32(1e-3)
    for shot in range(ANGLES):
        step_along = ours * (fan.heading_x[shot] * cos + fan.heading_y[shot] * sin)
        step_across = ours * (fan.heading_y[shot] * cos - fan.heading_x[shot] * sin)
        b = reached * theirs - along * step_along - across * step_across
        discriminant = b * b - a * c
        turns = np.floor(c / max(b + np.sqrt(max(discriminant, zero)), tiny))
        u, v = along + turns * step_along, across + turns * step_across
        far, near = np.sqrt(u * u + v * v), np.sqrt((u + step_along) ** 2 + (v + step_across) ** 2)
        closing, inner = max(far - near, tiny), reached + turns * theirs
        enters, leaves = max((far - inner - theirs) / closing, zero), min((far - inner) / closing, one)
        start = _radians(u + enters * step_along, v + enters * step_across, far - enters * closing)
        end = _radians(u + leaves * step_along, v + leaves * step_across, far - leaves * closing)
        meets = (discriminant > zero) & (c > zero) & (near < far) & (u > zero) & (enters < leaves)
        shelter.centres[shot] = f32(ZERO_POSITION) + bins_per_radian * f32(0.5) * (start + end)
        shelter.widths[shot] = abs(bins_per_radian * f32(0.5) * (end - start)) if meets else zero


@vector_kernel
def _radians(along: f32, across: f32, distance: f32) -> f32:
    """Cusanus's formula, as in `routes.meet`."""
    return f32(3.0) * across / max(distance + distance + along, f32(1.0))


@kernel
def _add_savings(shelter: Shelter, forecast: Forecast, stake: float, savings: Floats) -> None:
    for shot in range(ANGLES):
        centre, width = shelter.centres[shot], min(shelter.widths[shot], shelter.meeting.width[HERE])
        cover = shelter.cover[_bin(centre)]
        if width > 0.0 and cover > _LEAST_COVER:
            gain = 1.0 / decay(min(max(chance_within(forecast, centre, width), 0.0) / _SOFTNESS, 20.0)) - 1.0
            savings[shot] += stake * _SOFTNESS * math.log1p(cover * gain)
