"""What the controller needs from a mind: the points that the mappings measure from, and where the radar should look."""

from tankppo.bot.perception.crowd import destinations, sweep, targets
from tankppo.bot.perception.crowd.tracks import NOBODY
from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.neighbours import routes
from tankppo.bot.perception.pricing import chances, prices, wariness
from tankppo.bot.perception.shots import circular_angle, escape_angle, factor_angle, turns_to_cool
from tankppo.bot.perception.tracking import has_lock
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats
from tankppo.controller.driving import drive_to
from tankppo.controller.mapping import ORBIT, PREDICTOR, PRICED, Leanings, References, one_of_three
from tankppo.controller.orders import next_position
from tankppo.controller.radar import radar_turn
from tankppo.controller.turret import safe_firepower
from tankppo.game.quick_trig import relative_angle, unit
from tankppo.game.tick import Intent


@kernel
def find_references(mind: Mind, mapping: int, outputs: Floats, power: float, references: References) -> None:
    """For any mapping but the arena's, and a shot of `power`."""
    enemy = mind.enemy
    references.x, references.y, references.orbit = mind.me.x, mind.me.y, mind.now.course.orbit
    references.towards_x, references.towards_y, references.distance = enemy.towards_x, enemy.towards_y, enemy.distance
    if mapping == PRICED:
        references.predicted_angle = references.escape_angle = 0.0  # `work_trigger` aims.
        return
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
def work_trigger(mind: Mind, fire: bool, power: float, trade_and_mixing: tuple[float, float]) -> None:
    """The priced mapping's aim and fire, in orders whose goto is chosen. The arguments count only while deciding."""
    offer, orders, me = mind.prices, mind.orders, mind.me
    muzzle, orders.fire = (me.x, me.y), offer.stage == prices.AIMED and has_lock(mind)
    if offer.stage == prices.AIMED:
        offer.stage = prices.IDLE
        if orders.fire and safe_firepower(me, orders.power):
            chances.note_firing(offer.chances, offer.chance)
    elif offer.stage == prices.DECIDING and fire:
        least_mixing = wariness.in_aiming(mind, offer.chances.expected_hits, mind.forecasts.blind_hits)
        prices.accept(offer, mind, power, trade_and_mixing[0], max(trade_and_mixing[1], least_mixing), mind.rng)
    elif offer.stage == prices.DECIDING:
        prices.decline(offer, mind)
    elif offer.stage == prices.ARMED and turns_to_cool(mind) <= 1:
        speed = drive_to(me, (orders.goto_x, orders.goto_y), (mind.setup.width, mind.setup.height))[0]
        muzzle = next_position(me, speed)
        prices.take_aim(offer, (mind.aiming, mind.forecasts, mind.plans, mind.progress), mind, muzzle)
    cos, sin = unit(mind.enemy.bearing if offer.stage == prices.IDLE else offer.angle)
    orders.aim_x, orders.aim_y = muzzle[0] + mind.enemy.distance * cos, muzzle[1] + mind.enemy.distance * sin


@kernel
def steer_in_crowd(mind: Mind, leanings: Leanings) -> None:
    """All of the orders. A destination is chosen every few turns, and a target once a reload."""
    crowd, orders, me = mind.crowd, mind.orders, mind.me
    if crowd.targets.stage == targets.DECIDING:
        preferences = leanings.for_weak, leanings.for_attentive
        targets.decide(crowd.targets, crowd.tracks, mind, preferences, (leanings.fire, leanings.power))
    if crowd.destinations.is_due:
        quarry = crowd.tracks.enemies[max(crowd.targets.target, 0)]
        pursuit = 0.0 if crowd.targets.target == NOBODY else leanings.pursuit
        point = destinations.choose(crowd.destinations, leanings.caution, pursuit, (quarry.x, quarry.y))
        orders.goto_x, orders.goto_y = point
    speed = drive_to(me, (orders.goto_x, orders.goto_y), (mind.setup.width, mind.setup.height))[0]
    targets.work_trigger(crowd.targets, crowd.tracks, crowd.paths, mind, next_position(me, speed))


@kernel
def spare_teammates(mind: Mind, intent: Intent) -> None:
    """Hold back a shot that would pass close to one."""
    crowd, reach = mind.crowd, mind.enemy.distance
    if mind.needs.crowd and crowd.targets.target != NOBODY:
        reach = crowd.tracks.enemies[crowd.targets.target].distance
    if intent.firepower and targets.endangers_teammate(crowd.tracks, mind, mind.me.gun_direction, reach):
        intent.firepower = 0.0


@kernel
def note_move(mind: Mind, move: int, lean: float) -> None:
    """The bot has been ordered back, to stop or onwards, and `lean` degrees towards the enemy."""
    mind.regret = routes.choose(mind.routes, move, lean)


@kernel
def sweep_radar(mind: Mind, intent: Intent) -> None:
    """Fill in the radar's turn, in an intent whose speed is already chosen."""
    if mind.needs.crowd:
        intent.radar_turn_rate = sweep.radar_turn(mind.crowd.tracks, mind, intent.target_speed, mind.latency.turns > 0)
        return
    enemy, seen_turn = (mind.enemy.pose.x, mind.enemy.pose.y), mind.enemy.seen_turn
    unsteady = mind.latency.unsteady_for > 0
    intent.radar_turn_rate = radar_turn(mind.me, intent.target_speed, enemy, mind.turn, seen_turn, unsteady)
