"""Looking for an enemy that is beyond the radar's range. With no enemy in sight, a policy has nothing to decide by."""

import math

from tankppo.bot.perception.mind import SEARCH_GRID, Mind
from tankppo.compiled.jit import kernel
from tankppo.controller.radar import SWEEP_TURNS
from tankppo.game import rules
from tankppo.game.geometry import length

_SURE_RANGE = rules.RADAR_RANGE - SWEEP_TURNS * rules.MAX_SPEED  # Still in range by the time the radar comes round.


@kernel
def steer_search(mind: Mind) -> bool:
    """After a whole sweep has found nobody, set the goto point to the nearest cell that has not been in range since.

    Returns whether it did, which it never does where the radar covers the whole arena.
    """
    enemy, me, searched = mind.enemy, mind.me, mind.searched
    unseen_turns = mind.turn - enemy.seen_turn
    if unseen_turns <= SWEEP_TURNS + 1:
        return False
    if mind.search_began_turn <= enemy.seen_turn:
        mind.search_began_turn, searched[:] = mind.turn, 0
    width, height, least = mind.setup.width / SEARCH_GRID, mind.setup.height / SEARCH_GRID, math.inf
    for cell in range(SEARCH_GRID**2):
        x, y = (cell % SEARCH_GRID + 0.5) * width, (cell // SEARCH_GRID + 0.5) * height
        if length(abs(x - me.x) + width / 2.0, abs(y - me.y) + height / 2.0) <= _SURE_RANGE:
            searched[cell] = 1
        # An enemy that was lost is likeliest near where it was last seen.
        cost = length(x - me.x, y - me.y) + length(x - enemy.pose.x, y - enemy.pose.y) * (enemy.seen_turn > 0)
        if not searched[cell] and cost < least:
            mind.orders.goto_x, mind.orders.goto_y, least = x, y, cost
    if least == math.inf:  # It has moved into a cell that was searched before.
        mind.search_began_turn = 0
    return least < math.inf
