"""A late bot decides for the turn on which its intent will land, as if it had that turn's tick already.

Its own tank is played forward through the intents that are on their way, and the enemy is taken to keep its course.
Plans, aim, inputs and orders are all made from that picture, so weights that were trained with no latency need no
change. Whatever is learned comes from true ticks: the true picture is put back before the next is taken in.
"""

from tankppo.bot.perception.latency import intent_due
from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.scene import Pose
from tankppo.bot.perception.tracking import note_own_state, relate
from tankppo.compiled.jit import kernel
from tankppo.game import rules
from tankppo.game.geometry import Point, stop_at_walls
from tankppo.game.motion import drive
from tankppo.game.quick_trig import unit
from tankppo.game.tick import Intent, Setup, TankState


@kernel
def look_ahead(mind: Mind) -> None:
    if mind.latency.turns == 0 or mind.me.energy < 0.0:
        return
    truth, enemy = mind.truth, mind.enemy
    truth.me, truth.now, truth.enemy = mind.me, mind.now, enemy
    for _ in range(mind.latency.turns):
        mind.turn += 1
        mind.turns_ahead += 1
        speed_before = mind.me.speed
        _play_forward(mind.me, intent_due(mind.latency, mind.turn, mind.latency.turns), mind.setup)
        note_own_state(mind, speed_before)
        _coast(enemy.pose, (mind.setup.width, mind.setup.height))
        enemy.gun_heat = max(0.0, enemy.gun_heat - mind.setup.gun_cooling_rate)
        # News is as fresh as it can be, whatever the latency.
        enemy.seen_turn += enemy.seen_turn > 0
        enemy.shot_turn += enemy.shot_turn > 0
        relate(mind)


@kernel
def look_back(mind: Mind) -> None:
    if mind.turns_ahead:
        mind.me, mind.now, mind.enemy = mind.truth.me, mind.truth.now, mind.truth.enemy
        mind.turn, mind.turns_ahead = mind.turn - mind.turns_ahead, 0


@kernel
def tick_turn(mind: Mind) -> int:
    """The turn of the latest true tick."""
    return mind.turn - mind.turns_ahead


@kernel
def _play_forward(me: TankState, intent: Intent, setup: Setup) -> None:
    """One turn with no hit and no other tank in the way."""
    if me.gun_heat > 0.0:
        me.gun_heat = max(0.0, me.gun_heat - setup.gun_cooling_rate)
    elif rules.MIN_POWER <= intent.firepower < me.energy:
        me.gun_heat, me.energy = rules.gun_heat(intent.firepower), me.energy - intent.firepower
    before = me.x, me.y
    drive(me, intent)
    inside = stop_at_walls(before, (me.x, me.y), (setup.width, setup.height))
    if inside != (me.x, me.y):
        me.x, me.y = inside
        me.speed = 0.0


@kernel
def _coast(pose: Pose, size: Point) -> None:
    ahead = pose.x + pose.speed * pose.heading_x, pose.y + pose.speed * pose.heading_y
    pose.x, pose.y = stop_at_walls((pose.x, pose.y), ahead, size)
    pose.direction = (pose.direction + pose.turn_rate) % 360.0
    pose.heading_x, pose.heading_y = unit(pose.direction)
