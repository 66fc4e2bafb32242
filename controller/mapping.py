"""Action mappings: how the six raw outputs become orders, given the points that they are relative to.

Outputs 0 and 1 are goto, 2 and 3 aimTo, 4 fire and 5 power.
"""

import math

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record
from tankppo.controller.orbit import orbit_point
from tankppo.controller.orders import Orders
from tankppo.game import rules
from tankppo.game.geometry import Point
from tankppo.game.quick_trig import decay, unit

OUTPUTS = 6
PREDICTOR = 3
FIRE = 4
POWER = 5

# A snapshot names its mapping. One that a released preset used keeps its name and meaning for good.
ARENA = 0
RELATIVE = 1
ORBIT = 2
PRICED = 3
CROWD = 4
MAPPINGS = {"arena.1": ARENA, "relative.1": RELATIVE, "orbit.1": ORBIT, "priced.1": PRICED, "crowd.1": CROWD}

GOTO_REACH = 150.0
AIM_OFFSET = 0.25
"""How far output 2 can move the aim off the chosen predictor, in guess factors."""
MAX_LEAN = 75.0
_FULL_POWER_OUTPUT = 0.85  # In the priced mapping. The least power is at about -0.85.
_CROWD_SHIFT = 0.5  # Outputs of 0 fire, at a power of 1.5, since shots pay more often in a crowd.
_MIDDLE_CHOICE = 0.5  # A raw output within this of 0 picks the second of three.


class References(Record):
    """What the relative and orbit mappings measure from."""

    x: float  # The tank.
    y: float
    towards_x: float  # The unit vector to the enemy.
    towards_y: float
    orbit: float  # +1 if the tank last moved counter-clockwise round the enemy, else -1.
    distance: float
    predicted_angle: float  # The firing angle of the predictor that output 3 picks.
    escape_angle: float  # One guess factor in degrees, signed by the way that the enemy is going.


@kernel
def _tanh(x: float) -> float:
    return math.copysign(2.0 / (1.0 + decay(2.0 * abs(x))) - 1.0, x)


@kernel
def chosen_power(outputs: Floats, mapping: int) -> float:
    if mapping == PRICED:  # On a logarithmic scale, whose ends are in reach.
        weakening = decay(2.0 * rules.clamp(_FULL_POWER_OUTPUT - outputs[POWER], 0.0, 2.0))
        return max(rules.MAX_POWER * weakening, rules.MIN_POWER)
    return rules.MIN_POWER + (rules.MAX_POWER - rules.MIN_POWER) * (_tanh(outputs[POWER]) + 1.0) / 2.0


@kernel
def wants_to_fire(outputs: Floats) -> bool:
    return bool(outputs[FIRE] >= 0.0)  # tanh keeps the sign.


@kernel
def map_to_arena(outputs: Floats, size: Point, orders: Orders) -> None:
    """goto and aimTo are points of the arena, with -1 and 1 at its walls."""
    orders.goto_x = size[0] * (_tanh(outputs[0]) + 1.0) / 2.0
    orders.goto_y = size[1] * (_tanh(outputs[1]) + 1.0) / 2.0
    orders.aim_x = size[0] * (_tanh(outputs[2]) + 1.0) / 2.0
    orders.aim_y = size[1] * (_tanh(outputs[3]) + 1.0) / 2.0


@kernel
def map_relative(outputs: Floats, references: References, orders: Orders) -> None:
    """goto is (onwards round the enemy, towards it); aimTo is (offset, predictor: statistical if positive)."""
    r = references
    onwards, towards = GOTO_REACH * _tanh(outputs[0]) * r.orbit, GOTO_REACH * _tanh(outputs[1])
    orders.goto_x = r.x + towards * r.towards_x + onwards * r.towards_y
    orders.goto_y = r.y + towards * r.towards_y - onwards * r.towards_x
    _aim(r, AIM_OFFSET * _tanh(outputs[2]), orders)


@kernel
def one_of_three(output: float) -> int:
    return 0 if output < -_MIDDLE_CHOICE else 2 if output > _MIDDLE_CHOICE else 1


@kernel
def chosen_lean(outputs: Floats) -> float:
    return MAX_LEAN * _tanh(outputs[1])


@kernel
def map_orbit(outputs: Floats, references: References, size: Point, orders: Orders) -> None:
    """goto is (back, stop or onwards round the enemy; lean towards it); aimTo is (offset, one of three predictors)."""
    r = references
    way, lean = r.orbit * (one_of_three(outputs[0]) - 1), unit(chosen_lean(outputs))
    orders.goto_x, orders.goto_y = orbit_point((r.x, r.y), (r.towards_x, r.towards_y), way, lean, size)
    offset = _tanh(outputs[2])
    _aim(r, 0.05 * offset + 0.45 * offset**3, orders)  # Fine near the prediction, so that exploring seldom spoils it.


@kernel
def trade_and_mixing(outputs: Floats) -> tuple[float, float]:
    """The priced mapping's aimTo: the weight of shelter beside a hit, and how far chance may sway the choice."""
    return math.exp(2.0 * rules.clamp(outputs[2], -3.0, 3.0)), rules.clamp(0.2 + 0.5 * outputs[3], 0.0, 1.0)


class Leanings(Record):
    """What the crowd mapping makes of the outputs: weights, by which a destination and a target are chosen."""

    caution: float  # Of the bullets in flight, beside a destination's exposure.
    pursuit: float  # The cost of each unit of distance from the target; negative to keep away.
    for_weak: float  # Of a target's weakness, beside the logarithm of the chance of a hit.
    for_attentive: float  # Of the chance that it is aiming at us.
    fire: bool
    power: float


@kernel
def map_crowd(outputs: Floats, takes_stance: bool, leanings: Leanings) -> None:
    if takes_stance:
        leanings.caution = 4.0 * math.exp(1.5 * rules.clamp(outputs[0], -3.0, 3.0))
        leanings.pursuit = 0.016 * math.exp(1.4 * rules.clamp(outputs[1], -3.0, 3.0)) - 0.003
    leanings.for_weak, leanings.for_attentive = 3.0 * (1.0 + outputs[2]), outputs[3]
    weakening = decay(2.0 * rules.clamp(_FULL_POWER_OUTPUT - _CROWD_SHIFT - outputs[POWER], 0.0, 2.0))
    leanings.fire, leanings.power = outputs[FIRE] >= -_CROWD_SHIFT, max(rules.MAX_POWER * weakening, rules.MIN_POWER)


@kernel
def _aim(r: References, offset: float, orders: Orders) -> None:
    cos, sin = unit(r.predicted_angle + offset * r.escape_angle)
    orders.aim_x, orders.aim_y = r.x + r.distance * cos, r.y + r.distance * sin
