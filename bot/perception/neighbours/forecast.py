"""Where on its wave an enemy bullet is likely to be: a mixture of experts, each standing for one kind of gun.

Trust in each expert follows the likelihood of what is seen. A bullet that shows itself speaks for the experts that
expected it there, and a miss speaks against those that expected a hit.
"""

import math
from typing import Annotated, Any

import numpy as np

from tankppo.bot.perception.neighbours import archive, log_linear, mirror, plain_guns
from tankppo.bot.perception.neighbours.cases import (
    BINS_PER_FACTOR,
    FINE_BINS,
    ZERO_BIN,
    Cases,
    Metric,
    Poll,
    Situation,
    add_vote,
    blur,
    remember,
    take_poll,
)
from tankppo.bot.perception.neighbours.log_linear import Evidence, LogLinear, take_log
from tankppo.bot.perception.neighbours.mirror import Mirror
from tankppo.bot.perception.neighbours.situations import describe
from tankppo.bot.perception.scene import BINS, ENEMY_WAVES, SHOTS, SIMPLE_GUNS, Scene, Shot
from tankppo.bot.perception.waves import bin_factor, factor_at, front, half_width
from tankppo.compiled.jit import inlined_kernel, kernel, vector_kernel
from tankppo.compiled.records import Floats, Record, Table
from tankppo.compiled.rng import Rng, between
from tankppo.game import rules
from tankppo.game.geometry import length
from tankppo.game.quick_trig import unit

# The simple guns come first.
RANDOM, HITS, RECENT_HITS, VISITS, RECENT_VISITS = range(SIMPLE_GUNS, EXPERTS := SIMPLE_GUNS + 5)
ZERO_POSITION = ZERO_BIN + 0.5  # Bin i covers positions from i to i + 1.
_FIRST_TRUST = (0.2, 0.08, 0.08, 0.15, 0.2, 0.15, 0.07, 0.07)

_HITS: Metric = ((3.0, 4.0, 1.0, 1.5, 1.5, 1.5, 3.0, 1.5, 1.0, 1.0), 0.05, 0.8)
_RECENT_HITS: Metric = ((2.0, 3.0, 0.5, 0.5, 0.5, 0.5, 2.0, 0.5, 0.5, 0.5), 0.7, 0.8)
_VISITS: Metric = ((3.0, 4.0, 2.0, 1.5, 2.0, 2.0, 4.0, 2.0, 2.0, 2.0), 0.01, 1.0)
_RECENT_VISITS: Metric = ((3.0, 4.0, 1.0, 1.0, 1.0, 1.0, 3.0, 1.5, 1.0, 1.0), 0.15, 1.0)
_SIMPLE_BLUR = 3.0  # Bins.
_LEARNED_BLUR = 5.0
_TAILS = 0.25 / 3.0  # So that further from a guess is safer.
_TRUST_RATE = 0.06
_LEAST_TRUST = 0.002
_FAVOUR_REACH = 0.35  # In guess factors. Protocol 2 depends on it.
# The log-linear model's curves are the mixture, these experts, the archive's two, and those of the plain guns.
_REFINING_EXPERTS = RANDOM, HITS, RECENT_HITS, VISITS, RECENT_VISITS
_BY_SEGMENT, _BY_NEIGHBOUR, _FIRST_PLAIN_GUN = 6, 7, 8
_FIRST_WEIGHTS = 0.7, 0.0, 0.0, 0.0, 0.0, 0.0, 0.8, 0.8, 0.15, 0.15
_REFINING_RATES = 0.13, 0.03


class Forecast(Record):
    """For the enemy wave at the same index."""

    situation: Situation
    heading_x: float  # Of guess factor 0.
    heading_y: float
    passed: bool
    below: Annotated[Floats, FINE_BINS + 1]  # The chance that a live bullet is in a lower bin.
    unshadowed: Annotated[Floats, FINE_BINS]
    correction: Annotated[Floats, FINE_BINS]  # The factor for each bin's chance, from a spotter and from noise.
    experts: Annotated[Floats, EXPERTS, FINE_BINS]
    evidence: Evidence


class Forecasts(Record):
    """The enemy's gun in this game, case by case."""

    changed_turn: int  # Of the first change that the plans have yet to take in, or 0.
    blind_hits: float  # How many of its shots would have hit, had they been aimed at random.
    trust: Annotated[Floats, EXPERTS]
    poll: Poll
    model: LogLinear
    hits: Cases  # Where its bullets were found.
    visits: Cases  # Where the bot was when its waves passed.
    waves: Annotated[Table[Forecast], ENEMY_WAVES]
    mirror: Mirror


@kernel
def forget(forecasts: Forecasts) -> None:
    forecasts.hits.count = forecasts.visits.count = 0
    forecasts.blind_hits, forecasts.poll.bias[:] = 0.0, 1.0
    log_linear.forget(forecasts.model, _FIRST_WEIGHTS)
    mirror.forget(forecasts.mirror)
    for index in range(ENEMY_WAVES):
        forecasts.waves[index].evidence.curves[:] = 0.0
    for expert in range(EXPERTS):
        forecasts.trust[expert] = _FIRST_TRUST[expert]


@kernel
def note_wave(forecasts: Forecasts, scene: Scene, index: int) -> None:
    """For the enemy wave that has just been put at `index`."""
    incoming, poll = scene.enemy_waves[index], forecasts.poll
    forecast, target = forecasts.waves[index], scene.earlier
    situation = forecast.situation
    describe(incoming.wave, target.pose, target.course, (scene.setup.width, scene.setup.height), situation)
    forecast.heading_x, forecast.heading_y = unit(incoming.wave.bearing)
    forecast.passed = False
    if scene.needs.refines:
        log_linear.note_traits(forecasts.model, situation, forecast.evidence)
    if scene.needs.archives:
        curves = forecast.evidence.curves
        archive.consult(forecasts.mirror.archive, situation, poll, curves[_BY_SEGMENT], curves[_BY_NEIGHBOUR])
        for grid in range(plain_guns.GRIDS):
            plain_guns.consult(forecasts.mirror.plain_guns, situation, grid, curves[_FIRST_PLAIN_GUN + grid])

    onwards, back = min(situation.span_onwards, 1.0), min(situation.span_back, 1.0)
    for at in range(FINE_BINS):
        factor = (at - ZERO_BIN) / BINS_PER_FACTOR
        poll.density[at] = rules.clamp(0.5 + 5.0 * min(onwards - factor, 0.85 * back + factor), 0.05, 1.0)
    _scale_to_one(poll.density[:], forecast.experts[RANDOM])
    for gun in range(SIMPLE_GUNS):
        poll.votes[:] = 0.0
        add_vote(poll.votes[:], incoming.guesses[gun], 1.0)
        _spread(forecasts.poll, _SIMPLE_BLUR, forecast.experts[gun])
    _consult_hits(forecasts, forecast)
    _consult(forecasts, forecasts.visits, _VISITS, forecast, VISITS)
    _consult(forecasts, forecasts.visits, _RECENT_VISITS, forecast, RECENT_VISITS)

    forecast.unshadowed[:] = forecast.correction[:] = 1.0
    for slot in range(SHOTS):
        if scene.shots[slot].active:
            _cast_shadow(forecasts, scene, scene.shots[slot], index)
    mix(forecasts, scene, index)


@kernel
def _consult_hits(forecasts: Forecasts, forecast: Forecast) -> None:
    _consult(forecasts, forecasts.hits, _HITS, forecast, HITS)
    _consult(forecasts, forecasts.hits, _RECENT_HITS, forecast, RECENT_HITS)


@kernel
def _consult(forecasts: Forecasts, cases: Cases, metric: Metric, forecast: Forecast, expert: int) -> None:
    density = forecast.experts[expert]
    if cases.count == 0:
        for at in range(FINE_BINS):
            density[at] = forecast.experts[RANDOM, at]
        return
    take_poll(cases, forecast.situation, metric, (1.0, 1.0), forecasts.poll)
    _spread(forecasts.poll, _LEARNED_BLUR, density)
    if expert >= VISITS:  # A gun fires at the peak of our visits, not at a sample of them.
        for at in range(FINE_BINS):
            forecasts.poll.density[at] = density[at] * density[at] * density[at]
        _scale_to_one(forecasts.poll.density[:], density)


@kernel
def _spread(poll: Poll, radius: float, density: Floats) -> None:
    blur(poll, radius, _TAILS)
    _scale_to_one(poll.density[:], density)


@vector_kernel
def _scale_to_one(density: Floats, out: Floats) -> None:
    total = np.float32(1e-12)
    for at in range(FINE_BINS):
        total += density[at]
    for at in range(FINE_BINS):
        out[at] = density[at] / total + np.float32(1e-9)  # Never subnormal, which would be slow.


@vector_kernel
def mix(forecasts: Forecasts, scene: Scene, index: int) -> None:
    """Bring that wave's `below` up to date."""
    forecast, density = forecasts.waves[index], forecasts.poll.votes[:]
    density[:] = 0.0
    for expert in range(EXPERTS):
        trust = forecasts.trust[expert]
        for at in range(FINE_BINS):
            density[at] += trust * forecast.experts[expert, at]
    if scene.needs.refines:
        _refine(forecasts.model, forecast, density)
    total, peak = 0.0, 1e-9
    for at in range(FINE_BINS):
        forecast.below[at] = total
        density[at] *= forecast.correction[at] * forecast.unshadowed[at]
        total, peak = total + density[at], max(peak, density[at])
    forecast.below[FINE_BINS], forecasts.changed_turn = total, forecasts.changed_turn or scene.turn
    if not scene.needs.histograms:  # Then only the drawing reads these.
        for at in range(BINS):
            scene.enemy_waves[index].danger[at] = density[int(ZERO_POSITION + BINS_PER_FACTOR * bin_factor(at))] / peak


@kernel
def _refine(model: LogLinear, forecast: Forecast, density: Floats) -> None:
    take_log(density, 1e-4, forecast.evidence.curves[0])
    for curve, expert in enumerate(_REFINING_EXPERTS):
        take_log(forecast.experts[expert], 0.5 / FINE_BINS, forecast.evidence.curves[1 + curve])
    log_linear.predict(model, forecast.evidence)
    for at in range(FINE_BINS):
        density[at] = model.density[at]


@kernel
def factor_position(factor: float) -> float:
    position = ZERO_POSITION + BINS_PER_FACTOR * factor
    return min(position, FINE_BINS - 0.001) if position > 0.0 else 0.0


@vector_kernel
def _below(forecast: Any, position: Any) -> Any:
    position = min(np.float32(FINE_BINS - 0.001), max(np.float32(0.0), position))
    at = np.uint8(np.int32(position))  # Unsigned, since numba would test a signed index for being negative.
    return forecast.below[at] + (position - np.floor(position)) * (forecast.below[at + 1] - forecast.below[at])


@inlined_kernel
def chance_within(forecast: Any, position: float, width: float) -> float:
    """That a live bullet lies within `width` bins of `position`. It serves any record with such a `below`."""
    return float(_below(forecast, np.float32(position + width)) - _below(forecast, np.float32(position - width)))


@kernel
def _rule_out(forecast: Forecast, one: float, other: float) -> None:
    low, high = factor_position(min(one, other)), factor_position(max(one, other))
    for at in range(int(low), int(high) + 1):
        forecast.unshadowed[at] = max(forecast.unshadowed[at] - (min(high, at + 1.0) - max(low, float(at))), 0.0)


@kernel
def _cast_shadow(forecasts: Forecasts, scene: Scene, shot: Shot, index: int) -> None:
    """A bullet that our shot would meet can never arrive. Bullets meet if their stretches cross in the same turn."""
    wave, speed = scene.enemy_waves[index].wave, rules.bullet_speed(shot.power)
    step_x, step_y = speed * shot.heading_x, speed * shot.heading_y
    x, y = shot.x + step_x * (scene.turn - shot.fired_turn + 1), shot.y + step_y * (scene.turn - shot.fired_turn + 1)
    outer, far = front(wave, scene.turn), length(x - wave.x, y - wave.y)
    while far > outer - wave.speed:
        near = length(x + step_x - wave.x, y + step_y - wave.y)
        if near >= far:
            return
        if near < outer:
            enters, leaves = max((far - outer) / (far - near), 0.0), min((far - outer + wave.speed) / (far - near), 1.0)
            one = factor_at(wave, (x + enters * step_x, y + enters * step_y))
            _rule_out(forecasts.waves[index], one, factor_at(wave, (x + leaves * step_x, y + leaves * step_y)))
        x, y, far, outer = x + step_x, y + step_y, near, outer + wave.speed


@kernel
def cast_shadows(forecasts: Forecasts, scene: Scene, shot: Shot) -> None:
    """Of a shot that has just been fired."""
    for index in range(ENEMY_WAVES):
        if scene.enemy_waves[index].wave.active and not forecasts.waves[index].passed:
            _cast_shadow(forecasts, scene, shot, index)
            mix(forecasts, scene, index)


@kernel
def favour(forecasts: Forecasts, scene: Scene, index: int, factor: float, nats: float) -> None:
    """Make the places about `factor` seem safer, as if they lay in a soft shadow."""
    lower_about(forecasts.waves[index].unshadowed[:], factor, nats)
    mix(forecasts, scene, index)


@kernel
def lower_about(bins: Floats, factor: float, nats: float) -> None:
    for at in range(FINE_BINS):
        nearness = max(1.0 - abs((at - ZERO_BIN) / BINS_PER_FACTOR - factor) / _FAVOUR_REACH, 0.0)
        bins[at] *= math.exp(-nats * nearness)


@kernel
def any_place(situation: Situation, rng: Rng) -> float:
    """A random guess factor within reach."""
    return between(rng, -0.85 * min(situation.span_back, 1.0), min(situation.span_onwards, 1.0))


@kernel
def note_passing(forecasts: Forecasts, scene: Scene, index: int) -> None:
    """The wave has reached the bot's centre."""
    wave, forecast = scene.enemy_waves[index].wave, forecasts.waves[index]
    if not forecast.passed:
        forecast.passed, factor = True, factor_at(wave, (scene.me.x, scene.me.y))
        width = half_width(wave, length(scene.me.x - wave.x, scene.me.y - wave.y))
        remember(forecasts.visits, forecast.situation, factor, 1.0)
        if scene.needs.archives:
            mirror.note_visit(forecasts.mirror, forecast.situation, factor, True)
        for at in range(int(factor_position(factor - width) + 0.5), int(factor_position(factor + width) + 0.5)):
            forecasts.blind_hits += forecast.experts[RANDOM, at] * forecast.unshadowed[at]
        _rule_out(forecast, factor - width, factor + width)


@vector_kernel
def note_miss(forecasts: Forecasts, scene: Scene, index: int) -> None:
    """The wave has gone by, so its bullet was neither where the bot stood nor in a shadow."""
    forecast, likelihoods = forecasts.waves[index], forecasts.poll.votes[:]
    for expert in range(EXPERTS):
        likelihood = np.float32(0.0)
        for at in range(FINE_BINS):
            likelihood += forecast.experts[expert, at] * forecast.unshadowed[at]
        likelihoods[expert] = likelihood
    _shift_trust(forecasts, likelihoods)
    if scene.needs.refines:
        log_linear.learn(forecasts.model, forecast.evidence, forecast.unshadowed[:], _REFINING_RATES)


@kernel
def note_bullet(forecasts: Forecasts, scene: Scene, index: int, factor: float, hit_me: bool) -> None:
    likelihoods = forecasts.poll.votes[:]
    if hit_me:
        note_passing(forecasts, scene, index)
    for expert in range(EXPERTS):
        likelihoods[expert] = forecasts.waves[index].experts[expert, int(factor_position(factor))]
    _shift_trust(forecasts, likelihoods)
    if scene.needs.refines:
        found = forecasts.poll.votes[:]
        found[:] = 0.0
        add_vote(found, factor, 1.0)
        log_linear.learn(forecasts.model, forecasts.waves[index].evidence, found, _REFINING_RATES)
    remember(forecasts.hits, forecasts.waves[index].situation, factor, 1.0)
    for other in range(ENEMY_WAVES):
        if scene.enemy_waves[other].wave.active and not forecasts.waves[other].passed:
            _consult_hits(forecasts, forecasts.waves[other])
            mix(forecasts, scene, other)


@kernel
def _shift_trust(forecasts: Forecasts, likelihoods: Floats) -> None:
    """One step of exponentiated gradient ascent on the mixture's log-likelihood, larger while little has been seen."""
    mixture, total = 1e-9, 0.0
    rate = _TRUST_RATE * (1.0 + 20.0 / (4.0 + forecasts.hits.count))
    for expert in range(EXPERTS):
        mixture += forecasts.trust[expert] * likelihoods[expert]
    for expert in range(EXPERTS):
        gain = math.exp(rate * min(likelihoods[expert] / mixture - 1.0, 5.0))
        forecasts.trust[expert] = max(
            forecasts.trust[expert] * gain, _LEAST_TRUST * (10.0 if expert == RANDOM else 1.0)
        )
        total += forecasts.trust[expert]
    for expert in range(EXPERTS):
        forecasts.trust[expert] /= total
