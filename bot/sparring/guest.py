"""A plugin's sparring bot. It gives the orders, and our controller and radar do the rest."""

from tankppo.bot.config import GUEST
from tankppo.bot.perception.mind import Mind
from tankppo.bot.plugins.hooks import look_round, steer
from tankppo.bot.plugins.view import PluginState
from tankppo.bot.sparring.crowd_bots import run_in_crowd
from tankppo.bot.sparring.movers import Habits
from tankppo.bot.sparring.scripts import SKIRMISHER, run_script
from tankppo.compiled.jit import kernel
from tankppo.controller.orders import carry_out
from tankppo.game import rules
from tankppo.game.tick import Intent


@kernel
def spar(script: int, guest: int, mind: Mind, plugin: PluginState, habits: Habits, intent: Intent) -> None:
    """Any sparring bot's intent, but for the radar's turn. `guest` is the address of the plugin's."""
    if script == GUEST:
        _run_guest(guest, mind, plugin, intent)
    elif script >= SKIRMISHER:
        run_in_crowd(script, mind, habits.leanings, intent)
    else:
        run_script(script, mind, habits, intent)


@kernel
def _run_guest(guest: int, mind: Mind, plugin: PluginState, intent: Intent) -> None:
    look_round(mind, plugin.sight)
    orders = mind.orders
    orders.goto_x, orders.goto_y = mind.me.x, mind.me.y
    orders.aim_x, orders.aim_y = mind.enemy.pose.x, mind.enemy.pose.y
    orders.fire, orders.power = False, mind.loaded_power
    steer(mind, plugin, guest)
    mind.loaded_power = rules.clamp(mind.orders.power, rules.MIN_POWER, rules.MAX_POWER)
    carry_out(mind.orders, mind.me, mind.setup, intent)
