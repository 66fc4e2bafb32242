"""Working out the features from a mind."""

import math

from tankppo.bot.perception.features import Features
from tankppo.bot.perception.histograms.dodging import REACH_POINTS
from tankppo.bot.perception.mind import NOISE_INPUTS, Mind
from tankppo.bot.perception.neighbours.aiming import HABIT, PREDICTORS, RECENT
from tankppo.bot.perception.neighbours.forecast import EXPERTS
from tankppo.bot.perception.neighbours.routes import BACK, ONWARDS, OPTIONS, STOP
from tankppo.bot.perception.observe_crowd import observe_crowd
from tankppo.bot.perception.pricing.prices import ARMED, DECIDING
from tankppo.bot.perception.pricing.profiles import say_of
from tankppo.bot.perception.scene import THREATS
from tankppo.bot.perception.shots import shot_prospects
from tankppo.bot.perception.standing import hit_rates, share_so_far
from tankppo.bot.perception.tracking import has_lock
from tankppo.compiled.jit import kernel, vector_kernel
from tankppo.controller.turret import bearing_from
from tankppo.game import rules
from tankppo.game.geometry import room_along
from tankppo.game.quick_trig import unit

_FAR = 400.0  # The unit of distance.
_NEAR = 200.0  # Walls further than twice this all look alike.
_DIAGONAL = math.sqrt(0.5)


@vector_kernel
def _wall(room: float) -> float:
    return min(room / _NEAR, 2.0)


@vector_kernel
def _age(turns: int) -> float:
    return min(turns / 30.0, 2.0)


@kernel
def _reload(mind: Mind, gun_heat: float) -> float:
    return min(gun_heat / max(mind.setup.gun_cooling_rate, 1e-9) / 15.0, 2.0)


@kernel
def _aim_left(mind: Mind) -> float:
    turn = bearing_from((mind.me.x, mind.me.y), mind.me.gun_direction, (mind.orders.aim_x, mind.orders.aim_y))
    return rules.clamp(turn / rules.MAX_GUN_TURN, -2.0, 2.0)


@kernel
def observe(mind: Mind, f: Features) -> None:
    _observe_common(mind, f)
    if mind.needs.plain:
        _observe_plain(mind, f)
    if mind.needs.frame:
        _observe_frame(mind, f)
    if mind.needs.histograms:
        _observe_histograms(mind, f)
    if mind.needs.neighbours:
        _observe_routes(mind, f)
        _observe_game(mind, f)
    if mind.needs.prices:
        _observe_prices(mind, f)
    if mind.needs.crowd:
        observe_crowd(mind, f)


@vector_kernel
def _observe_common(mind: Mind, f: Features) -> None:
    me, enemy, setup = mind.me, mind.enemy, mind.setup
    f.energy, f.enemy_energy = me.energy / 100.0, enemy.energy / 100.0
    f.lateral, f.advancing = mind.now.course.lateral / 8.0, mind.now.course.advancing / 8.0
    f.enemy_lateral, f.enemy_advancing = enemy.course.lateral / 8.0, enemy.course.advancing / 8.0
    f.wall_nearest = _wall(min(me.x, me.y, setup.width - me.x, setup.height - me.y) - rules.TANK_RADIUS)
    f.locked, f.distance = has_lock(mind), min(enemy.distance / _FAR, 2.5)
    f.enemy_power = enemy.last_power / rules.MAX_POWER
    for index in range(NOISE_INPUTS):
        f.noise[index] = mind.noise[index]


@vector_kernel
def _observe_plain(mind: Mind, f: Features) -> None:
    me, pose, enemy, size = mind.me, mind.now.pose, mind.enemy, (mind.setup.width, mind.setup.height)
    f.speed, f.turn_rate, f.gun_heat = me.speed / 8.0, me.turn_rate / 10.0, me.gun_heat
    f.round_time = min(mind.turn / 1000.0, 2.0)
    f.position[0], f.position[1] = 2.0 * me.x / size[0] - 1.0, 2.0 * me.y / size[1] - 1.0
    f.heading[0], f.heading[1] = pose.heading_x, pose.heading_y
    f.gun[0], f.gun[1] = unit(me.gun_direction)
    f.radar[0], f.radar[1] = unit(me.radar_direction)
    f.wall_ahead = _wall(room_along((me.x, me.y), (pose.heading_x, pose.heading_y), size))
    f.wall_behind = _wall(room_along((me.x, me.y), (-pose.heading_x, -pose.heading_y), size))
    f.goto_left[0], f.goto_left[1] = (mind.orders.goto_x - me.x) / _FAR, (mind.orders.goto_y - me.y) / _FAR
    f.aim_left = _aim_left(mind)

    f.scan_age, f.enemy_shot_age = _age(mind.turn - enemy.seen_turn), _age(mind.turn - enemy.shot_turn)
    f.enemy_offset[0], f.enemy_offset[1] = (enemy.pose.x - me.x) / _FAR, (enemy.pose.y - me.y) / _FAR
    f.enemy_position[0], f.enemy_position[1] = 2.0 * enemy.pose.x / size[0] - 1.0, 2.0 * enemy.pose.y / size[1] - 1.0
    f.enemy_heading[0], f.enemy_heading[1] = enemy.pose.heading_x, enemy.pose.heading_y
    f.enemy_off_body[0], f.enemy_off_body[1] = unit(enemy.bearing - me.direction)
    f.enemy_off_gun[0], f.enemy_off_gun[1] = unit(enemy.bearing - me.gun_direction)
    f.enemy_speed, f.enemy_turn_rate = enemy.pose.speed / 8.0, enemy.pose.turn_rate / 10.0


@kernel
def _observe_frame(mind: Mind, f: Features) -> None:
    """These are the same however the fight is turned or mirrored, so one lesson serves every orientation."""
    me, enemy = mind.me, mind.enemy
    f.low_energy, f.enemy_low_energy = min(me.energy / 16.0, 1.0), min(enemy.energy / 16.0, 1.0)
    f.closeness = 100.0 / max(enemy.distance, 2.0 * rules.TANK_RADIUS)
    f.inactivity = min(mind.inactive_turns / max(mind.setup.max_inactivity_turns, 1), 1.0)
    f.reload, f.enemy_reload = _reload(mind, me.gun_heat), _reload(mind, enemy.gun_heat)
    f.loaded_power, f.aim_error = mind.loaded_power / rules.MAX_POWER, abs(_aim_left(mind))
    f.reversal_age = _age(mind.turn - mind.now.course.reversal_turn)
    _observe_surroundings(mind, f)

    course = enemy.course
    f.enemy_orbit, f.enemy_curve = course.orbit * mind.now.course.orbit, course.orbit * enemy.pose.turn_rate / 10.0
    f.enemy_acceleration = rules.clamp(course.acceleration, -2.0, 2.0)
    f.enemy_reversal_age = _age(mind.turn - course.reversal_turn)
    f.enemy_room[0] = min(course.room_onwards / enemy.distance, 1.0)
    f.enemy_room[1] = min(course.room_back / enemy.distance, 1.0)
    f.hit_rate, f.enemy_hit_rate = mind.standing.recent_hit_rate, mind.standing.enemy_recent_hit_rate
    in_flight, on_target = shot_prospects(mind)
    f.shots_in_flight, f.shots_on_target = min(in_flight / 32.0, 2.0), min(on_target / 16.0, 2.0)
    for rank in range(THREATS):
        threat = mind.threats[rank]
        f.wave_urgency[rank] = 15.0 / (15.0 + threat.turns_left) if threat.present else 0.0
        f.wave_power[rank] = threat.power / rules.MAX_POWER if threat.present else 0.0


@kernel
def _observe_surroundings(mind: Mind, f: Features) -> None:
    pose, course, enemy = mind.now.pose, mind.now.course, mind.enemy
    here, size = (pose.x, pose.y), (mind.setup.width, mind.setup.height)
    away_x, away_y = -enemy.towards_x, -enemy.towards_y
    on_x, on_y = -course.orbit * away_y, course.orbit * away_x
    onwards, away = pose.heading_x * on_x + pose.heading_y * on_y, pose.heading_x * away_x + pose.heading_y * away_y
    f.body_axis[0], f.body_axis[1] = abs(onwards), -away if onwards >= 0.0 else away
    f.room[0], f.room[1] = _wall(course.room_onwards), _wall(course.room_back)
    f.room[2] = _wall(room_along(here, (away_x, away_y), size))
    f.room[3] = _wall(room_along(here, (_DIAGONAL * (away_x + on_x), _DIAGONAL * (away_y + on_y)), size))
    f.room[4] = _wall(room_along(here, (_DIAGONAL * (away_x - on_x), _DIAGONAL * (away_y - on_y)), size))


@kernel
def _observe_histograms(mind: Mind, f: Features) -> None:
    gunnery = mind.gunnery
    f.predicted_factor[0] = rules.clamp(gunnery.circular_factor, -1.5, 1.5)
    f.predicted_factor[1], f.confidence = gunnery.statistical_factor, gunnery.confidence
    f.predictor_hit_rate[0], f.predictor_hit_rate[1] = gunnery.circular_hit_rate, gunnery.statistical_hit_rate
    for rank in range(THREATS):
        threat, danger, safest = mind.threats[rank], mind.dodging.danger[rank], REACH_POINTS - 1
        for point in range(REACH_POINTS):
            f.wave_danger[rank * REACH_POINTS + point] = danger[point] if threat.present else 0.0
            if danger[point] < danger[safest]:
                safest = point
        f.wave_safest[rank] = 2.0 * safest / (REACH_POINTS - 1) - 1.0 if threat.present else 0.0


@kernel
def _observe_routes(mind: Mind, f: Features) -> None:
    options, course = mind.routes.options, mind.now.course
    least = options[mind.routes.safest].cost
    f.safest_move, f.least_cost, f.lean = mind.routes.safest - STOP, min(4.0 * least, 3.0), mind.routes.lean / 45.0
    for move in range(OPTIONS):
        regret = options[move].cost - least
        f.move_regret[move], f.move_risk[move] = regret / (regret + 0.02), min(5.0 * options[move].risk, 2.0)
        f.move_travel[move] = options[move].travel / 100.0
    f.move_distance[0] = (options[BACK].distance - mind.enemy.distance) / 50.0
    f.move_distance[1] = (options[ONWARDS].distance - mind.enemy.distance) / 50.0
    f.drift[0], f.drift[1] = course.orbit * course.recent_drift / 8.0, course.orbit * course.lasting_drift / 8.0


@kernel
def _observe_game(mind: Mind, f: Features) -> None:
    aiming, standing, energy, enemy_energy = mind.aiming, mind.standing, max(mind.me.energy, 0.0), mind.enemy.energy
    mean_rate = 0.0
    for predictor in range(PREDICTORS):
        mean_rate += aiming.hit_rates[predictor] / PREDICTORS
    for predictor in range(PREDICTORS):
        f.aim_factor[predictor] = rules.clamp(aiming.factors[predictor], -1.5, 1.5)
        f.aim_hit_rate[predictor] = rules.clamp(20.0 * (aiming.hit_rates[predictor] - mean_rate), -2.0, 2.0)
    f.aim_chance[0], f.aim_chance[1] = 2.0 * aiming.chances[HABIT], 2.0 * aiming.chances[RECENT]
    for expert in range(EXPERTS):
        f.gun_trust[expert] = mind.forecasts.trust[expert]
    ours, theirs = hit_rates(standing)
    f.game_hit_rate[0], f.game_hit_rate[1] = 3.0 * math.sqrt(ours), 3.0 * math.sqrt(theirs)
    f.experience, f.share = standing.enemy_shots / (standing.enemy_shots + 150.0), 2.0 * share_so_far(standing) - 1.0
    f.energy_lead = 2.0 * (energy - max(enemy_energy, 0.0)) / (energy + max(enemy_energy, 0.0) + 1.0)


@kernel
def _observe_prices(mind: Mind, f: Features) -> None:
    prices, enemy = mind.prices, mind.enemy
    f.deciding, f.armed = prices.stage == DECIDING, prices.stage >= ARMED
    for shot in range(2):
        hit, saving = prices.offers[2 * shot], prices.offers[2 * shot + 1]
        f.offered_hit[shot], f.offered_shelter[shot] = hit / (hit + 0.15), saving / (saving + 0.15)
    f.log_power[0], f.log_power[1] = math.log(mind.loaded_power), math.log(max(enemy.last_power, 0.05))
    f.spending[0], f.spending[1] = 3.0 * math.sqrt(prices.spending), 3.0 * math.sqrt(prices.enemy_spending)
    silence, lead = mind.turn - enemy.shot_turn, mind.me.energy - enemy.energy
    f.enemy_silence, f.close_lead = silence / (silence + 40.0), lead / (abs(lead) + 3.0)
    f.expected_loss = min(mind.plans.stake * mind.routes.options[mind.routes.safest].cost, 5.0) * (mind.plans.count > 0)
    f.prospects, f.new_wave = mind.standing.prospects, silence == 0
    f.enemy_skill = max(math.log((mind.standing.enemy_hits + 4.0) / (mind.forecasts.blind_hits + 5.0)), -2.0)
    f.scorer_trust[0], f.scorer_trust[1] = say_of(prices.chances.trust), say_of(mind.spotting.trust)
