"""Every bot's radar: search until an enemy is found, then lock on to it. Among several, look round now and then."""

import math

from tankppo.compiled.jit import kernel
from tankppo.controller.orders import next_position
from tankppo.controller.turret import bearing_from
from tankppo.game import rules
from tankppo.game.geometry import Point, length
from tankppo.game.quick_trig import angle_of
from tankppo.game.tick import TankState

SWEEP_TURNS = 8  # A full circle.
SWEEP_EVERY_TURNS = 40
_LOST_AFTER_TURNS = 2
_LOCK_MARGIN = 2.0 * rules.TANK_RADIUS
# Under an unsteady latency:
_PATIENCE_TURNS = 10
_WIDENING = 15.0  # Of the margin, for each turn without a scan after the first.
_SMALL_TURN, _DAMPING = 4.0, 0.7


@kernel
def is_locked(turn: int, seen_turn: int) -> bool:
    """`seen_turn` is that of the enemy's latest scan, or 0."""
    return seen_turn > 0 and turn - seen_turn <= _LOST_AFTER_TURNS


@kernel
def radar_turn(me: TankState, target_speed: float, enemy: Point, turn: int, seen_turn: int, unsteady: bool) -> float:
    """`unsteady` says that the bot's latency has changed of late."""
    origin, unseen_turns = next_position(me, target_speed), turn - seen_turn
    if me.enemy_count > 1 and turn % SWEEP_EVERY_TURNS < SWEEP_TURNS:
        return search_radar(me, enemy)
    if unsteady and seen_turn > 0 and unseen_turns <= _PATIENCE_TURNS:
        # An intent may be lost or applied twice, which leaves the beam off by that intent's whole turn. A sweep to and
        # fro would then miss two scans in three, so the beam rests on the enemy and corrects itself gently.
        rate = lock_radar(origin, me.radar_direction, enemy, _WIDENING * max(unseen_turns - 1, 0))
        return rate * _DAMPING if abs(rate) > _SMALL_TURN else rate
    if is_locked(turn, seen_turn):
        return lock_radar(origin, me.radar_direction, enemy, _LOCK_MARGIN)
    return search_radar(me, enemy)


@kernel
def lock_radar(origin: Point, radar_direction: float, target: Point, margin: float) -> float:
    """Sweep across the target and `margin` past it, so that it is scanned wherever it moves."""
    turn = bearing_from(origin, radar_direction, target)
    distance = length(target[0] - origin[0], target[1] - origin[1])
    overshoot = angle_of(distance, margin)
    return rules.clamp(turn + math.copysign(overshoot, turn), -rules.MAX_RADAR_TURN, rules.MAX_RADAR_TURN)


@kernel
def search_radar(me: TankState, likeliest: Point) -> float:
    """Spin at full speed, setting off towards where an enemy is likeliest to be."""
    if abs(me.radar_turn_rate) == rules.MAX_RADAR_TURN:
        return me.radar_turn_rate
    return math.copysign(rules.MAX_RADAR_TURN, bearing_from((me.x, me.y), me.radar_direction, likeliest))
