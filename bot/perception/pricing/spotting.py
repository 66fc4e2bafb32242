"""The spotter's correction to the forecast of each enemy bullet, and how far it is trusted against the present enemy.

A new wave is revised on the turn after it shows, so that no one turn has all the work. A wary bot adds its noise then.
"""

from typing import Annotated

from tankppo.bot.perception.enemy_waves import latest_wave
from tankppo.bot.perception.neighbours.cases import FINE_BINS
from tankppo.bot.perception.neighbours.forecast import Forecast, Forecasts, any_place, factor_position, lower_about, mix
from tankppo.bot.perception.pricing import profiles, wariness
from tankppo.bot.perception.pricing.profiles import Answer, Trust
from tankppo.bot.perception.scene import ENEMY_WAVES, Motion, Scene
from tankppo.bot.perception.waves import guess_factor, half_width
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record, Table
from tankppo.compiled.rng import Rng
from tankppo.ppo.scorer import BINS, PARAMETERS, PROFILE_SIZE, Scorer

_MOST_NOISE = 2.0  # In nats. Protocol 2 depends on it.


class Spotting(Record):
    is_due: bool  # The latest wave awaits its revision.
    has_profile: bool  # The spotter was asked on the latest tick.
    target: Motion  # The bot, when the latest wave was aimed.
    density: Annotated[Floats, FINE_BINS]  # Its first forecast.
    profile: Annotated[Floats, PROFILE_SIZE]
    trust: Trust
    answers: Annotated[Table[Answer], ENEMY_WAVES]


@kernel
def note_wave(spotting: Spotting, forecasts: Forecasts, scene: Scene) -> None:
    """The latest wave has just had its first forecast."""
    spotting.is_due, spotting.target, spotting.answers[latest_wave(scene)].is_given = True, scene.earlier, False
    for at in range(FINE_BINS):
        spotting.density[at] = forecasts.model.density[at]


@kernel
def revise(spotting: Spotting, forecasts: Forecasts, scene: Scene, gunner: Scorer, rng: Rng) -> None:
    """At the start of every turn. The spotter's parameters follow the gunner's."""
    index = latest_wave(scene)
    is_new = spotting.is_due and scene.enemy_waves[index].wave.active
    spotting.has_profile, spotting.is_due = is_new and gunner.start > 0, False
    noise = _MOST_NOISE * wariness.in_dodging(scene, forecasts.blind_hits) if is_new else 0.0
    if spotting.has_profile:
        _show(spotting, forecasts, scene, index)
        spotter = Scorer(gunner.parameters, gunner.start + PARAMETERS, gunner.activity)
        _correct(spotting, forecasts.waves[index], spotting.answers[index], spotter)
    if noise > 0.0:
        _add_noise(spotting, forecasts.waves[index], noise, rng)
    if spotting.has_profile or noise > 0.0:
        forecasts.changed_turn = 0  # The plans wait for this change.
        mix(forecasts, scene, index)


@kernel
def _show(spotting: Spotting, forecasts: Forecasts, scene: Scene, index: int) -> None:
    forecast, wave, profile = forecasts.waves[index], scene.enemy_waves[index].wave, spotting.profile[:]
    pose, size, shots = spotting.target.pose, (scene.setup.width, scene.setup.height), scene.standing.enemy_shots
    profiles.show_curves(profile, spotting.density[:], forecast.evidence, forecast.situation)
    profiles.show_facts(profile, wave, forecast.situation, (pose, spotting.target.course), size, shots)
    for other in range(ENEMY_WAVES):
        if other != index and scene.enemy_waves[other].wave.active and not forecasts.waves[other].passed:
            profiles.show_flight(profile, wave, scene.enemy_waves[other].wave, (pose.x, pose.y))


@kernel
def _correct(spotting: Spotting, forecast: Forecast, answer: Answer, spotter: Scorer) -> None:
    for at in range(FINE_BINS):
        forecast.correction[at] = spotting.density[at]
    profiles.correct(forecast.correction[:], spotting.profile[:], answer, spotting.trust, spotter)
    for at in range(FINE_BINS):
        forecast.correction[at] /= spotting.density[at]


@kernel
def _add_noise(spotting: Spotting, forecast: Forecast, nats: float, rng: Rng) -> None:
    """A random place seems safer, and the others a little less so. What the models learn is not affected."""
    lower_about(forecast.correction[:], any_place(forecast.situation, rng), nats)
    total = 0.0
    for at in range(FINE_BINS):
        total += forecast.correction[at] * spotting.density[at]
    for at in range(FINE_BINS):
        forecast.correction[at] /= total


@kernel
def note_miss(spotting: Spotting, forecast: Forecast, index: int) -> None:
    if spotting.answers[index].is_given:
        for at in range(BINS):
            spotting.trust.possible[at] = forecast.unshadowed[2 * at] + forecast.unshadowed[2 * at + 1]
        profiles.adjust(spotting.trust, spotting.answers[index])


@kernel
def note_bullet(spotting: Spotting, index: int, factor: float) -> None:
    if spotting.answers[index].is_given:
        spotting.trust.possible[:] = 0.0
        spotting.trust.possible[int(factor_position(factor)) // 2] = 1.0
        profiles.adjust(spotting.trust, spotting.answers[index])


@kernel
def label(spotting: Spotting, scene: Scene, direction: float) -> None:
    """With the direction of the latest wave's bullet, which only a simulator can tell."""
    incoming = scene.enemy_waves[latest_wave(scene)]
    factor, width = guess_factor(incoming.wave, direction), half_width(incoming.wave, scene.enemy.distance)
    profiles.label(spotting.profile[:], factor, width, incoming.power)
