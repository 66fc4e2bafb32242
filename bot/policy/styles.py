"""Simple rules laid over a network's decisions, which turn one snapshot into opponents of many styles."""

import math

from tankppo.bot.config import STYLES, TRAINING_STYLES
from tankppo.bot.perception.enemy_waves import latest_wave
from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.neighbours import forecast
from tankppo.bot.perception.neighbours.routes import STOP
from tankppo.bot.sparring.guns import careful_power
from tankppo.bot.sparring.movers import Habits, preferred_lean
from tankppo.bot.sparring.scripts import draw_champions_ways, draw_metrics
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats
from tankppo.compiled.rng import between, uniform
from tankppo.controller.mapping import MAX_LEAN
from tankppo.game import rules
from tankppo.game.geometry import room_along

PLAIN, QUIET, LIGHT, STEADY, HEAVY, CLOSE = range(len(TRAINING_STYLES))
BURSTS, ERRATIC, TRAILING, RAMMING, SCRIPTED, FLAT, FLAT_LIGHT, PATIENT, CORNERED = range(CLOSE + 1, len(STYLES))

_QUIET_RANGE, _PATIENT_RANGE = 200.0, 500.0  # Protocol 2 depends on both.
_CORNERED_ROOM = 100.0
_FLAT_FAVOUR, _CORNERED_FAVOUR = 3.0, 1.5  # In nats. Protocol 2 depends on the first.
_BURST_TURNS = 150
_ARCHIVING = 0.4  # The part of the league's styled games. In the rest it aims and dodges more as hand-built bots do.


@kernel
def draw_style(style: int, own_metrics: bool, mind: Mind, habits: Habits) -> None:
    """After `begin_game`."""
    if style in (STEADY, CLOSE):
        habits.power, habits.thrift = between(mind.rng, 0.8, 2.1), between(mind.rng, 20.0, 70.0)
        habits.preferred_distance = between(mind.rng, 150.0, 350.0)
    if style == SCRIPTED:
        draw_champions_ways(mind, habits)
    if own_metrics:
        draw_metrics(mind)
    if own_metrics and style != PLAIN and mind.needs.archives:
        mind.needs.archives = uniform(mind.rng) < _ARCHIVING


@kernel
def restyle(style: int, mind: Mind, habits: Habits, shot: tuple[bool, float], action: Floats) -> tuple[bool, float]:
    """`shot` is whether to fire and at what power, as the network has it. Outputs 0 to 3 may be overwritten."""
    (fire, power), enemy = shot, mind.enemy
    is_easy = enemy.distance < _QUIET_RANGE or rules.is_disabled(max(enemy.energy, 0.0))
    if style in (FLAT, FLAT_LIGHT, CORNERED) and enemy.shot_turn == mind.turn and mind.needs.neighbours:
        _favour_place(style, mind)
    if style in (FLAT, CORNERED):
        return shot
    if style == PATIENT:
        return fire and (is_easy or enemy.distance < _PATIENT_RANGE), power
    if style == QUIET:
        return fire and is_easy, power
    if style == BURSTS:
        return is_easy or mind.turn // _BURST_TURNS % 2 == 0, power
    if style == TRAILING:
        return is_easy or mind.me.energy < enemy.energy, power
    if style in (LIGHT, FLAT_LIGHT):
        return True, power if is_easy else rules.MIN_POWER
    if style == HEAVY:
        return True, rules.clamp(mind.me.energy / 8.0, rules.MIN_POWER, rules.MAX_POWER)
    if style == ERRATIC:
        if mind.me.gun_heat > 1.0:
            habits.power = rules.MIN_POWER * math.exp(between(mind.rng, 0.0, 3.4))
        return True, min(habits.power, max(mind.me.energy / 8.0, rules.MIN_POWER))
    if style == RAMMING:
        action[1] = 1.5
        return True, rules.MAX_POWER if is_easy else power
    if style == SCRIPTED:
        action[0], action[1] = mind.routes.safest - STOP, math.atanh(preferred_lean(mind, habits) / MAX_LEAN)
        action[2], action[3] = 0.0, -1.0  # Shelter at its worth, and nothing left to chance.
    if style == CLOSE:
        action[1] = rules.clamp(enemy.distance / habits.preferred_distance - 1.0, -0.8, 0.6)
    return True, careful_power(mind, habits)


@kernel
def _favour_place(style: int, mind: Mind) -> None:
    """Within reach on the latest wave. No gun can learn a flat tank's, and only a gunner sees what corners a tank."""
    index, enemy = latest_wave(mind), mind.enemy
    situation = mind.forecasts.waves[index].situation
    if style == CORNERED:
        back, onwards = -min(situation.span_back, 1.0), min(situation.span_onwards, 1.0)
        size = mind.setup.width, mind.setup.height
        room = room_along((mind.me.x, mind.me.y), (-enemy.towards_x, -enemy.towards_y), size)
        factor, nats = 0.6 * onwards if room < _CORNERED_ROOM else 0.5 * back, _CORNERED_FAVOUR
    else:
        factor, nats = forecast.any_place(situation, mind.rng), _FLAT_FAVOUR
    forecast.favour(mind.forecasts, mind, index, factor, nats)
