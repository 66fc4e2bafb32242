"""Chance in the bot's dodging. A gun that has learned the planner's ways knows where the safest place will be.

A whim is a random broken line that is added to a wave's forecast. It decides among places that are about equally safe,
and costs little where the forecast is sure. The policy says how strong each wave's is.
"""

from tankppo.bot.perception.neighbours.cases import FINE_BINS
from tankppo.bot.perception.neighbours.forecast import Forecast
from tankppo.compiled.jit import kernel
from tankppo.compiled.rng import Rng, uniform

_BINS_PER_KNOT = 20.0


@kernel
def draw_whim(forecast: Forecast, strength: float, rng: Rng) -> None:
    """At a `strength` of 1, its highest point can be as high as a forecast that has all bins alike."""
    gone, last, following = uniform(rng), uniform(rng), uniform(rng)
    for at in range(FINE_BINS):
        forecast.whim[at] = strength * (last + gone * (following - last)) / FINE_BINS
        gone += 1.0 / _BINS_PER_KNOT
        if gone >= 1.0:
            gone, last, following = gone - 1.0, following, uniform(rng)
