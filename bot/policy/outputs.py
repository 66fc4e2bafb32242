"""From a network's six outputs to orders, and which of the outputs could make a difference."""

from typing import Annotated

from tankppo.bot.perception.crowd import targets
from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.pricing.prices import DECIDING
from tankppo.bot.perception.shots import turns_to_cool
from tankppo.bot.perception.steering import find_references, note_move, steer_in_crowd, work_trigger
from tankppo.bot.perception.tracking import has_lock
from tankppo.bot.plugins.hooks import remap
from tankppo.bot.plugins.view import PluginState
from tankppo.bot.policy.exploration import Exploration, hold_noise
from tankppo.bot.policy.player import Player
from tankppo.bot.policy.search import steer_search
from tankppo.bot.policy.styles import PLAIN, restyle
from tankppo.bot.sparring.movers import Habits
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record
from tankppo.controller import mapping
from tankppo.controller.mapping import OUTPUTS, Leanings, References
from tankppo.controller.orders import carry_out
from tankppo.game.tick import Intent

_AIM_MATTERS_TURNS = 1.5


class Outputs(Record):
    """The latest decision."""

    means: Annotated[Floats, OUTPUTS]
    action: Annotated[Floats, OUTPUTS]  # The means, or a sample.
    counted: Annotated[Floats, OUTPUTS]
    exploration: Exploration
    references: References
    leanings: Leanings


@kernel
def follow_in_crowd(outputs: Outputs, player: Player, mind: Mind, plugin: PluginState, intent: Intent) -> None:
    """As `follow_outputs`, for the crowd mapping."""
    crowd, counted, leanings = mind.crowd, outputs.counted, outputs.leanings
    deciding = crowd.targets.stage == targets.DECIDING
    mapping.map_crowd(outputs.action[:], crowd.destinations.takes_stance, leanings)
    steer_in_crowd(mind, leanings)
    searching = crowd.tracks.present == 0 and steer_search(mind)
    counted[0] = counted[1] = crowd.destinations.takes_stance and not searching
    counted[2] = counted[3] = deciding and crowd.tracks.present > 1
    counted[mapping.FIRE], counted[mapping.POWER] = deciding, deciding and leanings.fire
    if player.hooks.mapping:
        remap(mind, plugin, player.hooks.mapping, outputs.action[:])
        counted[:] = 1.0
    carry_out(mind.orders, mind.me, mind.setup, intent)


@kernel
def follow_outputs(
    outputs: Outputs, player: Player, mind: Mind, plugin: PluginState, habits: Habits, intent: Intent
) -> None:
    """Fill in all of `intent` but the radar's turn."""
    orders, action, size = mind.orders, outputs.action[:], (mind.setup.width, mind.setup.height)
    is_priced, deciding = player.mapping == mapping.PRICED, mind.prices.stage == DECIDING
    drawn = True, True
    if is_priced and player.samples and not player.hooks.mapping:
        drawn = hold_noise(outputs.exploration, outputs.means[:], action)
    fire, power = mapping.wants_to_fire(action), mapping.chosen_power(action, player.mapping)
    if player.style != PLAIN:
        fire, power = restyle(player.style, mind, habits, (fire, power), action)
    if player.mapping == mapping.ARENA:
        orders.power = power
        mapping.map_to_arena(action, size, orders)
    else:
        # A bullet leaves along the direction that the previous tick chose, so it must have that tick's power too.
        orders.power = mind.loaded_power
        find_references(mind, player.mapping, action, power, outputs.references)
        if player.mapping == mapping.RELATIVE:
            mapping.map_relative(action, outputs.references, orders)
        else:
            mapping.map_orbit(action, outputs.references, size, orders)
            note_move(mind, mapping.one_of_three(action[0]), mapping.chosen_lean(action))
    if is_priced:
        work_trigger(mind, fire, power, mapping.trade_and_mixing(action) if deciding else (0.0, 0.0))
    else:
        orders.fire, mind.loaded_power = fire and has_lock(mind), power
    searching = steer_search(mind)
    if searching:
        mind.regret = 0.0
    if player.hooks.mapping:
        remap(mind, plugin, player.hooks.mapping, action)
    carry_out(orders, mind.me, mind.setup, intent)
    _mark_counted(mind, player, intent, searching, outputs.counted[:])
    if is_priced and not player.hooks.mapping:
        outputs.counted[2:], outputs.counted[mapping.FIRE] = deciding and fire, deciding
        outputs.counted[0], outputs.counted[1] = drawn[0] and not searching, drawn[1] and not searching


@kernel
def _mark_counted(mind: Mind, player: Player, intent: Intent, searching: bool, counted: Floats) -> None:
    """Except in arena coordinates, aim and power count only if a shot can follow, and fire only with a cool gun.

    The goto outputs do not count during a search. A plugin's mapping may make any use of any output, so then all count.
    """
    counted[:] = 1.0
    if searching and not player.hooks.mapping:
        counted[0] = counted[1] = 0.0
    if player.mapping != mapping.ARENA and not player.hooks.mapping:
        heat = mind.me.gun_heat
        nearly_cool = heat <= _AIM_MATTERS_TURNS * mind.setup.gun_cooling_rate
        if player.mapping == mapping.ORBIT:
            nearly_cool = turns_to_cool(mind) <= 1
        counted[2] = counted[mapping.PREDICTOR] = counted[mapping.POWER] = nearly_cool and intent.firepower == 0.0
        counted[mapping.FIRE] = heat == 0.0
