"""Every agent's radar: search until an enemy is found, then lock on to it. Among several, look round now and then."""

from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.tracking import SWEEP_EVERY_TURNS, SWEEP_TURNS, has_lock
from tankppo.controller.orders import next_position
from tankppo.controller.turret import lock_radar, search_radar
from tankppo.game.tick import Intent
from tankppo.jit import kernel


@kernel
def sweep_radar(mind: Mind, intent: Intent) -> None:
    """Fill in the radar's turn, in an intent whose speed is already chosen."""
    enemy = mind.enemy.pose.x, mind.enemy.pose.y
    looking_round = mind.me.enemy_count > 1 and mind.turn % SWEEP_EVERY_TURNS < SWEEP_TURNS
    if has_lock(mind) and not looking_round:
        intent.radar_turn_rate = lock_radar(next_position(mind.me, intent.target_speed), mind.me.radar_direction, enemy)
    else:
        intent.radar_turn_rate = search_radar(mind.me, enemy)
