"""Every seat's radar: search until an enemy is found, then lock on to it. Among several, look round now and then."""

from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.tracking import SWEEP_EVERY_TURNS, SWEEP_TURNS, has_lock
from tankppo.compiled.jit import kernel
from tankppo.controller.orders import next_position
from tankppo.controller.turret import lock_radar, search_radar
from tankppo.game import rules
from tankppo.game.tick import Intent

_LOCK_MARGIN = 2.0 * rules.TANK_RADIUS
# Under an unsteady latency:
_PATIENCE_TURNS = 10
_WIDENING = 15.0  # Of the margin, for each turn without a scan after the first.
_SMALL_TURN, _DAMPING = 4.0, 0.7


@kernel
def sweep_radar(mind: Mind, intent: Intent) -> None:
    """Fill in the radar's turn, in an intent whose speed is already chosen."""
    me, enemy = mind.me, (mind.enemy.pose.x, mind.enemy.pose.y)
    origin, unseen_turns = next_position(me, intent.target_speed), mind.turn - mind.enemy.seen_turn
    if me.enemy_count > 1 and mind.turn % SWEEP_EVERY_TURNS < SWEEP_TURNS:
        intent.radar_turn_rate = search_radar(me, enemy)
    elif mind.latency.unsteady_for and mind.enemy.seen_turn > 0 and unseen_turns <= _PATIENCE_TURNS:
        # An intent may be lost or applied twice, which leaves the beam off by that intent's whole turn. A sweep to and
        # fro would then miss two scans in three, so the beam rests on the enemy and corrects itself gently.
        turn = lock_radar(origin, me.radar_direction, enemy, _WIDENING * max(unseen_turns - 1, 0))
        intent.radar_turn_rate = turn * _DAMPING if abs(turn) > _SMALL_TURN else turn
    elif has_lock(mind):
        intent.radar_turn_rate = lock_radar(origin, me.radar_direction, enemy, _LOCK_MARGIN)
    else:
        intent.radar_turn_rate = search_radar(me, enemy)
