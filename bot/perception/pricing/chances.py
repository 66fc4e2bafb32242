"""The chance that a shot hits, at each guess factor, by a model that is fitted to where real shots found the enemy.

A surfer steers clear of where it has seen bullets. The model is told where that is, and learns how much it matters.
Weights that have a gunner let it correct the model.
"""

from typing import Annotated

from tankppo.bot.perception.neighbours import archive, log_linear
from tankppo.bot.perception.neighbours.aiming import CIRCULAR, Aiming
from tankppo.bot.perception.neighbours.cases import (
    BINS_PER_FACTOR,
    FINE_BINS,
    ZERO_BIN,
    Metric,
    Situation,
    add_vote,
    take_poll,
)
from tankppo.bot.perception.neighbours.forecast import ZERO_POSITION
from tankppo.bot.perception.neighbours.log_linear import Evidence, LogLinear, take_curve, take_curve_of, take_log
from tankppo.bot.perception.pricing import profiles
from tankppo.bot.perception.pricing.profiles import Answer, Trust
from tankppo.bot.perception.scene import Scene, Wave
from tankppo.bot.perception.waves import factor_at, half_width, has_reached
from tankppo.compiled.jit import kernel, vector_kernel
from tankppo.compiled.records import Floats, Record, Table
from tankppo.game import rules
from tankppo.game.geometry import length
from tankppo.ppo.scorer import BINS, PROFILE_SIZE, Scorer, cover

_IN_REACH, _HABIT, _RECENT, _CIRCULAR, _BY_SEGMENT, _BY_NEIGHBOUR = range(6)
_SEEN, _LATELY_SEEN, _LONG_SEEN, _LAST_VISITS = range(6, log_linear.CURVES)
_FIRST_WEIGHTS = 0.8, 0.3, 0.2, 0.5, 0.6, 0.3, -0.25, -0.15, -0.05, 0.05
_RATES = 0.2, 0.1
_SEEN_METRIC: Metric = ((3.0, 8.0, 1.0, 1.5, 0.7, 1.5, 4.0, 1.5, 1.0, 1.0), 0.15, 0.8)
_LATELY_SEEN_METRIC: Metric = ((2.0, 3.0, 0.5, 0.5, 0.5, 0.5, 2.0, 0.5, 0.5, 0.5), 0.8, 0.8)
_LEAST_CHANCE = 0.05
_AIMS = 8


class Aim(Record):
    wave: Wave
    power: float
    chance: float  # Of a hit, at the angle that was chosen.
    evidence: Evidence
    profile: Annotated[Floats, PROFILE_SIZE]
    answer: Answer


class Chances(Record):
    count: int  # Of shots. The nth is at n, modulo their number, and the next is the one being aimed.
    labelled: int  # The aim whose profile was labelled last,
    labelled_turn: int  # and when in this round, or 0.
    expected_hits: float  # Of the shots that have arrived in this game.
    trust: Trust
    width: float  # Of half the enemy, in bins.
    below: Annotated[Floats, FINE_BINS + 1]  # The chance that the enemy will be in a lower bin.
    found: Annotated[Floats, FINE_BINS]
    model: LogLinear
    aims: Annotated[Table[Aim], _AIMS]


@kernel
def forget(chances: Chances) -> None:
    log_linear.forget(chances.model, _FIRST_WEIGHTS)
    profiles.forget(chances.trust)
    chances.count, chances.expected_hits = 0, 0.0
    for index in range(_AIMS):
        chances.aims[index].evidence.curves[:] = 0.0


@kernel
def drop_waves(chances: Chances) -> None:
    chances.labelled_turn = 0
    for index in range(_AIMS):
        chances.aims[index].wave.active = False


@vector_kernel
def predict(chances: Chances, aiming: Aiming, scene: Scene, gunner: Scorer) -> None:
    """For the latest wave about which `aiming` was asked."""
    asked, aim = aiming.waves[aiming.asked], chances.aims[chances.count % _AIMS]
    curves, situation = aim.evidence.curves, asked.situation
    aim.wave = asked.wave
    aim.wave.active, aim.power, aim.answer.is_given = False, scene.loaded_power, False
    chances.width = BINS_PER_FACTOR * half_width(asked.wave, scene.enemy.distance)
    log_linear.note_traits(chances.model, situation, aim.evidence)
    for at in range(FINE_BINS):
        factor = (at - ZERO_BIN) / BINS_PER_FACTOR
        beyond = max(factor - situation.span_onwards, -factor - situation.span_back)
        curves[_IN_REACH, at] = -15.0 * rules.clamp(beyond + 0.1, 0.0, 0.3)
        off = abs(factor - aiming.factors[CIRCULAR]) * BINS_PER_FACTOR / (1.0 + chances.width)
        curves[_CIRCULAR, at] = max(1.0 - off, 0.0)
    take_log(aiming.densities[0], _LEAST_CHANCE, curves[_HABIT])
    take_log(aiming.densities[1], _LEAST_CHANCE, curves[_RECENT])
    if scene.needs.archives:
        archive.consult(aiming.archive, situation, aiming.poll, curves[_BY_SEGMENT], curves[_BY_NEIGHBOUR])
        take_poll(aiming.seen, situation, _SEEN_METRIC, (1.0, 1.0), aiming.poll)
        take_curve(aiming.poll, curves[_SEEN])
        take_poll(aiming.seen, situation, _LATELY_SEEN_METRIC, (1.0, 1.0), aiming.poll)
        take_curve(aiming.poll, curves[_LATELY_SEEN])
        take_curve_of(aiming.long_seen[:], aiming.poll, curves[_LONG_SEEN])
        take_curve_of(aiming.last_visits[:], aiming.poll, curves[_LAST_VISITS])
    log_linear.predict(chances.model, aim.evidence)
    if gunner.start:
        _ask_gunner(chances, aim, situation, scene, gunner)
    chances.below[0] = 0.0
    for at in range(FINE_BINS):
        chances.below[at + 1] = chances.below[at] + chances.model.density[at]


@kernel
def _ask_gunner(chances: Chances, aim: Aim, situation: Situation, scene: Scene, gunner: Scorer) -> None:
    pose, size = scene.enemy.pose, (scene.setup.width, scene.setup.height)
    profiles.show_curves(aim.profile[:], chances.model.density[:], aim.evidence, situation)
    profiles.show_facts(aim.profile[:], aim.wave, situation, (pose, scene.enemy.course), size, chances.count)
    for index in range(_AIMS):
        if chances.aims[index].wave.active:
            profiles.show_flight(aim.profile[:], aim.wave, chances.aims[index].wave, (pose.x, pose.y))
    profiles.correct(chances.model.density[:], aim.profile[:], aim.answer, chances.trust, gunner)


@kernel
def position_of(chances: Chances, lead: float) -> float:
    """Among the bins, of a shot `lead` degrees off the enemy's bearing."""
    return ZERO_POSITION + BINS_PER_FACTOR * lead / chances.aims[chances.count % _AIMS].wave.escape_angle


@kernel
def note_firing(chances: Chances, chance: float) -> None:
    """The latest prediction goes with a bullet."""
    aim = chances.aims[chances.count % _AIMS]
    aim.wave.active, aim.chance = True, chance
    chances.count += 1


@kernel
def learn(chances: Chances, scene: Scene) -> None:
    position = scene.enemy.pose.x, scene.enemy.pose.y
    for index in range(_AIMS):
        aim = chances.aims[index]
        if aim.wave.active and has_reached(aim.wave, position, scene.turn):
            aim.wave.active, chances.found[:], factor = False, 0.0, factor_at(aim.wave, position)
            chances.expected_hits += aim.chance
            add_vote(chances.found[:], factor, 1.0)
            log_linear.learn(chances.model, aim.evidence, chances.found[:], _RATES)
            if aim.answer.is_given:
                width = half_width(aim.wave, length(position[0] - aim.wave.x, position[1] - aim.wave.y))
                profiles.label(aim.profile[:], factor, width, aim.power)
                for at in range(BINS):
                    chances.trust.possible[at] = cover(aim.profile[:], at)
                profiles.adjust(chances.trust, aim.answer)
                chances.labelled, chances.labelled_turn = index, scene.turn
