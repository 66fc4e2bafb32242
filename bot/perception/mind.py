"""A bot's whole memory, as one record. It lasts for a game; `perceive` clears what belongs to a round."""

from typing import Annotated

from tankppo.bot.perception.crowd.crowd import Crowd
from tankppo.bot.perception.histograms.dodging import Dodging
from tankppo.bot.perception.histograms.gunnery import Gunnery
from tankppo.bot.perception.latency import Latency
from tankppo.bot.perception.neighbours.aiming import Aiming
from tankppo.bot.perception.neighbours.forecast import Forecasts
from tankppo.bot.perception.neighbours.routes import Routes
from tankppo.bot.perception.pricing.moves import Progress
from tankppo.bot.perception.pricing.plans import Plans
from tankppo.bot.perception.pricing.prices import Prices
from tankppo.bot.perception.pricing.spotting import Spotting
from tankppo.bot.perception.scene import Enemy, Motion, Scene, Standing
from tankppo.compiled.records import Floats, Record, Table
from tankppo.compiled.rng import Rng
from tankppo.game.tick import TankState

NOISE_INPUTS = 3
SEARCH_GRID = 8


class Truth(Record):
    """What the latest tick showed, kept aside while a late bot looks ahead."""

    me: TankState
    now: Motion
    enemy: Enemy


class Mind(Scene):
    """A predictor is handed its own record, and the mind as no more than a `Scene`."""

    rng: Rng
    turns_ahead: int  # Of the latest tick: `turn`, `me`, `now` and `enemy` are foreseen by this much.
    search_began_turn: int
    regret: float  # How much dearer the plan of the latest move was than the cheapest.
    noise: Annotated[Floats, NOISE_INPUTS]
    dodging: Dodging
    gunnery: Gunnery
    routes: Routes
    progress: Progress
    plans: Plans
    aiming: Aiming
    forecasts: Forecasts
    prices: Prices
    spotting: Spotting
    latency: Latency
    truth: Truth
    searched: Annotated[Floats, SEARCH_GRID**2]  # 1 for a cell that has been within range.
    standings: Annotated[Table[Standing], 2]  # Of the duels and of the crowds in this game, while the other is in use.
    crowd: Crowd
