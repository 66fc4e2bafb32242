"""How an intent moves one tank. The simulator plays by this, and a late bot foresees its own tank by it."""

from tankppo.compiled.jit import kernel
from tankppo.game import rules
from tankppo.game.geometry import absolute_angle, unit
from tankppo.game.tick import Intent, TankState


@kernel
def drive(state: TankState, intent: Intent) -> None:
    """Move along the old heading, then turn body, gun and radar."""
    state.speed = rules.next_speed(state.speed, intent.target_speed)
    cos, sin = unit(state.direction)
    state.x += cos * state.speed
    state.y += sin * state.speed

    limit = rules.max_turn_rate(state.speed)
    state.turn_rate = body = rules.clamp(intent.turn_rate, -limit, limit)
    state.gun_turn_rate = gun = rules.clamp(intent.gun_turn_rate, -rules.MAX_GUN_TURN, rules.MAX_GUN_TURN)
    state.radar_turn_rate = rules.clamp(intent.radar_turn_rate, -rules.MAX_RADAR_TURN, rules.MAX_RADAR_TURN)

    # Adding and taking away again is not a no-op in floating point, and fire assist tests exact equality.
    gun_turn = body + gun
    if intent.adjust_gun_for_body_turn:
        gun_turn -= body
    radar_turn = gun_turn + state.radar_turn_rate
    if intent.adjust_radar_for_gun_turn:
        radar_turn -= gun
        if intent.adjust_gun_for_body_turn:
            radar_turn += body
    if intent.adjust_radar_for_body_turn:
        radar_turn -= body
    state.direction = absolute_angle(state.direction + body)
    state.gun_direction = absolute_angle(state.gun_direction + gun_turn)
    state.radar_direction = absolute_angle(state.radar_direction + radar_turn)
    state.radar_sweep = radar_turn
