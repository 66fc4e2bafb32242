"""Calling a plugin from kernels.

Its functions are reached by address, so our own kernels stay cached however often a plugin is edited. An address is
good for one process only, and must never be part of what a checkpoint saves.
"""

import math
from typing import Annotated, Any

from llvmlite import ir
from numba import types

from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.scene import Pose
from tankppo.bot.perception.waves import intercept
from tankppo.bot.plugins.view import MAX_FEATURES, MAX_REWARDS, MEMORY, PluginState, Slot, Tank, View
from tankppo.compiled.jit import intrinsic, kernel
from tankppo.compiled.records import Floats, Record, Table
from tankppo.compiled.rng import peek
from tankppo.controller.mapping import OUTPUTS
from tankppo.game import rules

MAX_VALUE = 1e6


class Hooks(Record):
    """Addresses, with 0 for none."""

    feature_count: int
    features: Annotated[Table[int], MAX_FEATURES]
    reward_count: int
    rewards: Annotated[Table[int], MAX_REWARDS]
    mapping: int
    guest: int  # The sparring bot.


@intrinsic
def _call_at(_: Any, address: Any, call: Any) -> Any:
    """Call the C function `double (Call *)` at `address`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = ir.FunctionType(ir.DoubleType(), [arguments[1].type])
        return builder.call(builder.inttoptr(arguments[0], function.as_pointer()), [arguments[1]])

    return types.float64(address, call), emit


@kernel
def consult(mind: Mind, state: PluginState, hooks: Hooks) -> None:
    """Work out the features and reward terms. Call once after each `perceive`, since they may keep memories."""
    if hooks.feature_count or hooks.reward_count or hooks.mapping:
        look_round(mind, state.sight)
    for index in range(hooks.feature_count):
        _run(hooks.features[index], state, state.features[index])
    for index in range(hooks.reward_count):
        _run(hooks.rewards[index], state, state.rewards[index])


@kernel
def remap(mind: Mind, state: PluginState, address: int, outputs: Floats) -> None:
    """Let a mapping change the orders that the built-in one has made of `outputs`."""
    for index in range(OUTPUTS):
        state.call.outputs[index] = math.tanh(outputs[index])
    steer(mind, state, address)


@kernel
def steer(mind: Mind, state: PluginState, address: int) -> None:
    """If the function fails, the orders stay as they were."""
    orders = state.call.orders
    state.call.orders = mind.orders
    if not _run(address, state, state.steering):
        return
    if abs(orders.goto_x) + abs(orders.goto_y) + abs(orders.aim_x) + abs(orders.aim_y) + abs(orders.power) <= MAX_VALUE:
        mind.orders = orders
    else:
        state.fault = address


@kernel
def _run(address: int, state: PluginState, slot: Slot) -> bool:
    """Whether it gave a usable number. If not, its value is 0."""
    state.call.sight = state.sight
    memory = state.call.sight.memory
    for index in range(MEMORY):
        memory[index] = slot.memory[index]
    slot.value = _call_at(address, state.call)
    for index in range(MEMORY):
        slot.memory[index] = memory[index]
    if abs(slot.value) <= MAX_VALUE:
        return True
    slot.value, state.fault = 0.0, address
    return False


@kernel
def look_round(mind: Mind, view: View) -> None:
    """Bring the view up to date."""
    me, enemy, ledger, threat = mind.me, mind.enemy, mind.ledger, mind.threats[0]
    view.turn, view.width, view.height = mind.turn, mind.setup.width, mind.setup.height
    _describe(view.me, mind.now.pose, me.energy, me.gun_heat)
    _describe(view.enemy, enemy.pose, enemy.energy, enemy.gun_heat)
    view.gun_direction, view.scan_age = me.gun_direction, mind.turn - enemy.seen_turn
    view.distance, view.bearing = enemy.distance, enemy.bearing
    speed, size = rules.bullet_speed(mind.loaded_power), (view.width, view.height)
    view.lead_x, view.lead_y = intercept(enemy.pose, enemy.pose.turn_rate, (me.x, me.y), speed, size)
    view.enemy_power, view.enemy_shot_age = enemy.last_power, mind.turn - enemy.shot_turn
    view.wave_turns, view.wave_power = (threat.turns_left, threat.power) if threat.present else (0.0, 0.0)
    view.fired, view.hit_wall = ledger.fired, ledger.hit_wall
    view.damage_dealt, view.damage_taken = ledger.damage_dealt, ledger.damage_taken
    view.random = peek(mind.rng)  # A draw would change the noise inputs, and so how a snapshot plays.


@kernel
def _describe(tank: Tank, pose: Pose, energy: float, gun_heat: float) -> None:
    tank.x, tank.y, tank.direction, tank.speed = pose.x, pose.y, pose.direction, pose.speed
    tank.turn_rate, tank.energy, tank.gun_heat = pose.turn_rate, max(energy, 0.0), gun_heat
