"""The memory that a run's settings ask for, so that no config or checkpoint can claim it without bound."""

from msgspec.structs import replace

from tankppo.bot.config import CROWD_BOTS, SIMPLE_BOTS
from tankppo.bot.perception.crowd.crowd import Crowd
from tankppo.bot.perception.features import feature_set, needs_of
from tankppo.bot.perception.neighbours.aiming import Aiming
from tankppo.bot.perception.neighbours.forecast import Forecasts
from tankppo.bot.perception.pricing.prices import Prices
from tankppo.bot.policy.seat import Seat
from tankppo.errors import UserError
from tankppo.game.game_types import DUEL, tank_count
from tankppo.game.messages import GameSetup
from tankppo.game.tick import setup_record
from tankppo.ppo.network import Architecture
from tankppo.ppo.rollout import STEPS_PER_PROFILE
from tankppo.ppo.scorer import PROFILE_SIZE, SCORERS
from tankppo.server_mock.sim.world import new_worlds
from tankppo.store.checkpoint import MAX_CHECKPOINT_BYTES
from tankppo.training.config import TrainConfig
from tankppo.training.league.arenas import LONGEST_SIDE, league_slots, learners_in

MAX_RUN_BYTES = 2**34

_FLOAT = 4
_MOST_NETWORK_COPIES = 80  # A gradient for each piece of a minibatch, Adam's moments, and copies while saving.
_COLUMNS_BESIDE_INPUTS = 24  # Actions, values, advantages and so on.


def _keeps_cases(config: TrainConfig) -> bool:
    ours = needs_of(feature_set(config.features), f"{config.mapping}.1")
    return bool(ours.neighbours) or not set(config.sparring) <= set(SIMPLE_BOTS)


def check_footprint(config: TrainConfig, architecture: Architecture) -> None:
    least = LONGEST_SIDE if config.varied_arenas else 0
    size = {"arena_width": max(config.arena_width, least), "arena_height": max(config.arena_height, least)}
    setup, seats = replace(GameSetup(), gun_cooling_rate=config.gun_cooling_rate, **size), tank_count(config.game_type)
    world = new_worlds(1, seats, setup_record(setup))
    network = _FLOAT * architecture.size
    one_game = sum(array.nbytes for array in world) + seats * Seat.dtype.itemsize
    arenas = config.arenas * (1.5 if config.exploiter_every else 1.0)
    games = arenas * one_game + league_slots(config) * network
    saved = games + (config.league_size + 3) * network
    if not _keeps_cases(config):  # Then these stay zero, and pack down to nothing.
        saved -= arenas * seats * (Aiming.dtype.itemsize + Forecasts.dtype.itemsize + Prices.dtype.itemsize)
    if config.game_type == DUEL and not set(config.sparring) & set(CROWD_BOTS):
        saved -= arenas * seats * Crowd.dtype.itemsize
    lanes = arenas * learners_in(config.game_type) + config.arenas * config.self_play * (seats - 1)
    rows = lanes * config.rollout_steps + config.against_steps
    # A row is in the rollout and in the batch, and has a place in each epoch's order.
    row = 2 * _FLOAT * (architecture.inputs + _COLUMNS_BESIDE_INPUTS) + 16 * config.epochs
    row += (config.scorers or architecture.has_scorers) * _FLOAT * SCORERS * PROFILE_SIZE // STEPS_PER_PROFILE
    total = games + 2 * saved + rows * row + _MOST_NETWORK_COPIES * network
    for what, wanted, limit in (("memory", total, MAX_RUN_BYTES), ("checkpoint", saved, MAX_CHECKPOINT_BYTES)):
        if wanted > limit:
            raise UserError(
                f"these settings need about {wanted / 2**30:,.1f} GiB of {what}, and the limit is {limit // 2**30} GiB;"
                " lower arenas, rollout_steps, hidden, past_play, league_size or epochs"
            )
