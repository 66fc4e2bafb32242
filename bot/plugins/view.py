"""What a plugin's functions are handed. docs/plugins.md offers these fields, so none may go or change its meaning."""

from typing import Annotated

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Record, Table
from tankppo.controller.mapping import OUTPUTS
from tankppo.controller.orders import Orders

MAX_FEATURES = 32
MAX_REWARDS = 8
MEMORY = 8


class Tank(Record):
    x: float
    y: float
    direction: float
    speed: float
    turn_rate: float
    energy: float
    gun_heat: float


class View(Record):
    """What the bot knows on one tick."""

    turn: int
    width: float
    height: float
    me: Tank
    gun_direction: float
    enemy: Tank
    scan_age: int
    distance: float
    bearing: float
    lead_x: float
    lead_y: float
    enemy_power: float
    enemy_shot_age: int
    wave_turns: float
    wave_power: float
    fired: float
    hit_wall: bool
    damage_dealt: float
    damage_taken: float
    random: float
    memory: Annotated[Table[float], MEMORY]


class Call(Record):
    """The arguments of one call. The view is a copy, so that no function can change what another sees."""

    sight: View
    outputs: Annotated[Table[float], OUTPUTS]
    orders: Orders


class Slot(Record):
    """What is kept for one function."""

    value: float
    memory: Annotated[Table[float], MEMORY]


class PluginState(Record):
    """A seat's share of its plugin."""

    fault: int  # The address of a function that has failed, or 0. It is only ever a name, and is never called.
    sight: View
    call: Call
    features: Annotated[Table[Slot], MAX_FEATURES]
    rewards: Annotated[Table[Slot], MAX_REWARDS]
    steering: Slot  # Of the mapping or of the sparring bot.


@kernel
def forget_memories(state: PluginState) -> None:
    for index in range(MEMORY):
        state.steering.memory[index] = 0.0
        for slot in range(MAX_FEATURES):
            state.features[slot].memory[index] = 0.0
        for slot in range(MAX_REWARDS):
            state.rewards[slot].memory[index] = 0.0
