"""What a policy or a script decides on each tick, and the controller's entry point that carries it out."""

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Record
from tankppo.controller.driving import drive_to
from tankppo.controller.turret import safe_firepower, turn_towards
from tankppo.game import rules
from tankppo.game.geometry import Point
from tankppo.game.quick_trig import unit
from tankppo.game.tick import Intent, Setup, TankState


class Orders(Record):
    goto_x: float
    goto_y: float
    aim_x: float
    aim_y: float
    fire: bool
    power: float


@kernel
def carry_out(orders: Orders, me: TankState, setup: Setup, intent: Intent) -> None:
    """Fill in all of `intent` but the radar's turn."""
    intent.target_speed, intent.turn_rate = drive_to(me, (orders.goto_x, orders.goto_y), (setup.width, setup.height))
    work_gun(orders, me, intent)


@kernel
def work_gun(orders: Orders, me: TankState, intent: Intent) -> None:
    """The gun's part of `carry_out`, for an intent whose speed is already chosen."""
    muzzle = next_position(me, intent.target_speed)
    intent.gun_turn_rate = turn_towards(muzzle, me.gun_direction, (orders.aim_x, orders.aim_y))
    intent.firepower = safe_firepower(me, orders.power) if orders.fire else 0.0
    # Body, gun and radar turn independently, and the server must not redirect a shot that leads its target.
    intent.adjust_gun_for_body_turn = intent.adjust_radar_for_body_turn = intent.adjust_radar_for_gun_turn = True
    intent.rescan, intent.fire_assist = True, False


@kernel
def next_position(me: TankState, target_speed: float) -> Point:
    """Where the tank will be after this turn: it moves along its old heading before it turns."""
    speed = rules.next_speed(me.speed, target_speed)
    cos, sin = unit(me.direction)
    return me.x + cos * speed, me.y + sin * speed
