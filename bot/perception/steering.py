"""What the controller needs from a mind: the points that the mappings measure from, and where the radar should look."""

from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.neighbours import routes
from tankppo.bot.perception.shots import circular_angle, escape_angle, factor_angle
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats
from tankppo.controller.mapping import ORBIT, PREDICTOR, References, one_of_three
from tankppo.controller.radar import radar_turn
from tankppo.game.quick_trig import relative_angle
from tankppo.game.tick import Intent


@kernel
def find_references(mind: Mind, mapping: int, outputs: Floats, power: float, references: References) -> None:
    """For the relative or the orbit mapping, and a shot of `power`."""
    enemy = mind.enemy
    references.x, references.y, references.orbit = mind.me.x, mind.me.y, mind.now.course.orbit
    references.towards_x, references.towards_y, references.distance = enemy.towards_x, enemy.towards_y, enemy.distance
    if mapping == ORBIT:
        references.predicted_angle = predicted_angle(mind, one_of_three(outputs[PREDICTOR]), power)
    elif outputs[PREDICTOR] > 0.0:
        references.predicted_angle = factor_angle(mind, mind.gunnery.statistical_factor, power)
    else:
        references.predicted_angle = circular_angle(mind, power, enemy.pose.turn_rate)
    references.escape_angle = escape_angle(mind, power)


@kernel
def predicted_angle(mind: Mind, predictor: int, power: float) -> float:
    """By one of the predictors in `neighbours/aiming.py`."""
    return relative_angle(factor_angle(mind, mind.aiming.factors[predictor], power))


@kernel
def note_move(mind: Mind, move: int, lean: float) -> None:
    """The bot has been ordered back, to stop or onwards, and `lean` degrees towards the enemy."""
    mind.regret = routes.choose(mind.routes, move, lean)


@kernel
def sweep_radar(mind: Mind, intent: Intent) -> None:
    """Fill in the radar's turn, in an intent whose speed is already chosen."""
    enemy, seen_turn = (mind.enemy.pose.x, mind.enemy.pose.y), mind.enemy.seen_turn
    unsteady = mind.latency.unsteady_for > 0
    intent.radar_turn_rate = radar_turn(mind.me, intent.target_speed, enemy, mind.turn, seen_turn, unsteady)
