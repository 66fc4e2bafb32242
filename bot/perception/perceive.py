"""Taking in a tick. The order of its events does not matter."""

from tankppo.bot.perception.crowd import crowd, score, tracks
from tankppo.bot.perception.enemy_waves import add_enemy_wave, end_enemy_wave, find_threats, gap_to, wave_of
from tankppo.bot.perception.foresight import look_ahead, look_back, tick_turn
from tankppo.bot.perception.histograms import dodging, gunnery
from tankppo.bot.perception.latency import forget_intents, forget_latency, note_echo, note_sent
from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.neighbours import aiming, forecast, mirror, routes
from tankppo.bot.perception.pricing import chances, moves, prices, profiles, spotting
from tankppo.bot.perception.scene import ENEMY_WAVES, HITS, SHOTS, SIGHTINGS, TEAMMATES, THREATS, Course, Needs
from tankppo.bot.perception.shots import add_shot, end_shot
from tankppo.bot.perception.standing import forget_standing, keep_score
from tankppo.bot.perception.tracking import (
    choose_scan,
    energy_before_hits,
    follow,
    is_target,
    note_own_state,
    relate,
    teammate_number,
)
from tankppo.bot.perception.waves import guess_factor
from tankppo.compiled.jit import kernel
from tankppo.compiled.rng import between, uniform
from tankppo.game import rules
from tankppo.game.tick import (
    BOT_HIT_BOT,
    BOT_HIT_WALL,
    BULLET_FIRED,
    BULLET_HIT_BOT,
    BULLET_HIT_BULLET,
    BULLET_HIT_WALL,
    BulletState,
    Event,
    Intent,
    Setup,
    Tick,
)
from tankppo.ppo.scorer import Scorer

_FIRST_POWER = 2.0
_SLOW_NOISE_TURNS = 40.0
_FAST_NOISE_TURNS = 10.0


@kernel
def begin_game(mind: Mind, setup: Setup, my_id: int, needs: Needs) -> None:
    """Forget the previous opponent. Seed `mind.rng` first if the game is to repeat."""
    mind.setup, mind.my_id, mind.needs = setup, my_id, needs
    mind.turn, mind.turns_ahead, mind.scans_follow_hits, mind.teammate_count = 0, 0, False, 0
    dodging.forget(mind.dodging)
    gunnery.forget(mind.gunnery)
    aiming.forget(mind.aiming)
    forecast.forget(mind.forecasts)
    prices.forget(mind.prices)
    profiles.forget(mind.spotting.trust)
    forget_standing(mind.standing)
    mind.standings[0] = mind.standing
    mind.standings[1] = mind.standing
    forget_latency(mind.latency)
    crowd.forget(mind.crowd)


@kernel
def add_teammate(mind: Mind, tank_id: int) -> None:
    """After `begin_game`, in the order of their ids."""
    if mind.teammate_count < TEAMMATES:
        mind.teammate_ids[mind.teammate_count] = tank_id
        mind.teammate_count += 1


@kernel
def change_needs(mind: Mind, needs: Needs) -> None:
    """Between a crowd and a duel. Hit rates in the one say little of the other, so each has its own standing."""
    mind.standings[int(mind.needs.crowd)] = mind.standing
    mind.standing = mind.standings[int(needs.crowd)]
    mind.needs = needs
    mind.standing.round_dealt = mind.standing.round_taken = 0.0


@kernel
def perceive(mind: Mind, tick: Tick, new_round: bool, gunner: Scorer) -> None:
    look_back(mind)
    if new_round:
        _begin_round(mind, tick)
    note_echo(mind.latency, tick.turn, tick.state)
    _begin_turn(mind, tick)
    if mind.needs.refines:
        spotting.revise(mind.spotting, mind.forecasts, mind, gunner, mind.rng)
    for index in range(tick.event_count):  # A scan shows energy after this turn's rams...
        if tick.events[index].kind == BOT_HIT_BOT:
            _note_ram(mind, tick.events[index])
        elif tick.events[index].kind == BOT_HIT_WALL:
            mind.ledger.hit_wall = True
    scan = choose_scan(mind, tick)
    if scan >= 0:
        _note_scan(mind, tick, tick.events[scan])
    for index in range(tick.event_count):  # ...but before its bullet hits and its zap.
        _note_bullet(mind, tick.events[index])
    if mind.inactive_turns > mind.setup.max_inactivity_turns:
        _change_enemy_energy(mind, mind.enemy.id, -rules.INACTIVITY_DAMAGE)
    deaths = crowd.take_in(mind.crowd, mind, tick) if mind.needs.tracks else 0
    mind.inactive_turns += 1
    if mind.needs.crowd and mind.teammate_count:
        score.keep_team_score(mind.crowd.tracks, mind, mind.crowd.mates_dealt, mind.crowd.mates_took)
    elif mind.needs.crowd:
        score.keep_score(mind.crowd.tracks, mind, deaths, mind.crowd.kill_bonus)
    else:
        keep_score(mind)

    relate(mind)
    _learn(mind, scan >= 0)
    look_ahead(mind)
    _plan(mind, scan >= 0, gunner)
    _stir_noise(mind, new_round)


@kernel
def _learn(mind: Mind, scanned: bool) -> None:
    """From the waves that have reached either tank."""
    for number in range(mind.first_enemy_wave, mind.enemy_wave_count):
        if mind.enemy_waves[number % ENEMY_WAVES].wave.active:
            _watch_wave(mind, number % ENEMY_WAVES)
    if scanned and mind.needs.histograms:
        gunnery.learn(mind.gunnery, mind)
    if scanned and mind.needs.neighbours:
        aiming.learn(mind.aiming, mind)
    if scanned and mind.needs.prices:
        chances.learn(mind.prices.chances, mind)
    if scanned and mind.needs.archives:
        mirror.follow(mind.forecasts.mirror, mind)


@kernel
def _plan(mind: Mind, scanned: bool, gunner: Scorer) -> None:
    if mind.first_enemy_wave < mind.enemy_wave_count:
        find_threats(mind)
    if mind.needs.histograms:
        dodging.plan(mind.dodging, mind)
        if scanned:
            gunnery.plan(mind.gunnery, mind)
    if mind.needs.refines:
        moves.rate(mind.progress, mind.plans, mind.routes, mind.forecasts, mind)
    elif mind.needs.neighbours:
        routes.plan(mind.routes, mind.forecasts, mind)
    if scanned and mind.needs.neighbours:
        aiming.plan(mind.aiming, mind)
    if mind.needs.prices:
        prices.plan(mind.prices, (mind.aiming, mind.forecasts, mind.plans, mind.progress), mind, scanned, gunner)
    if mind.needs.tracks:
        tracks.relate(mind.crowd.tracks, mind)
    if mind.needs.crowd:
        crowd.plan(mind.crowd, mind, mind.rng)


@kernel
def _note_scan(mind: Mind, tick: Tick, scan: Event) -> None:
    origin = mind.enemy.pose.x, mind.enemy.pose.y
    if not is_target(mind, scan):
        gunnery.drop_waves(mind.gunnery)
        aiming.drop_waves(mind.aiming)
        prices.drop_waves(mind.prices)
        mirror.drop_waves(mind.forecasts.mirror)
    fired = follow(mind, scan, energy_before_hits(mind, tick, scan))
    if fired and (mind.needs.histograms or mind.needs.neighbours):
        index = add_enemy_wave(mind, origin, mind.enemy.last_power)
        if mind.needs.histograms:
            dodging.note_wave(mind.dodging, mind, index)
        if mind.needs.neighbours:
            forecast.note_wave(mind.forecasts, mind, index)
        if mind.needs.refines:
            spotting.note_wave(mind.spotting, mind.forecasts, mind)


@kernel
def _watch_wave(mind: Mind, index: int) -> None:
    """One that has passed the bot has missed it."""
    gap = gap_to(mind, mind.enemy_waves[index].wave)
    if gap <= 0.0 and mind.needs.neighbours:
        forecast.note_passing(mind.forecasts, mind, index)
    if gap < -rules.TANK_RADIUS - rules.MAX_SPEED:
        end_enemy_wave(mind, index, False)
        if mind.needs.neighbours:
            forecast.note_miss(mind.forecasts, mind, index)
        if mind.needs.refines:
            spotting.note_miss(mind.spotting, mind.forecasts.waves[index], index)


@kernel
def _note_enemy_bullet(mind: Mind, bullet: BulletState, hit_me: bool) -> None:
    """It has shown itself by hitting the bot or one of its bullets, so its wave is spent."""
    index = wave_of(mind, bullet)
    if index < 0:
        return
    wave = mind.enemy_waves[index].wave
    wave.active, factor = False, guess_factor(wave, bullet.direction)
    if hit_me:
        end_enemy_wave(mind, index, True)
    if mind.needs.neighbours:
        forecast.note_bullet(mind.forecasts, mind, index, factor, hit_me)
    if mind.needs.refines:
        spotting.note_bullet(mind.spotting, index, factor)
    if mind.needs.histograms:
        dodging.note_bullet(mind.dodging, mind, index, factor)


@kernel
def note_intent(mind: Mind, intent: Intent) -> None:
    """The answer to the latest tick."""
    note_sent(mind.latency, tick_turn(mind), intent)


@kernel
def _begin_round(mind: Mind, tick: Tick) -> None:
    enemy, pose, standing = mind.enemy, mind.enemy.pose, mind.standing
    mind.turn, mind.inactive_turns, mind.me, mind.loaded_power = 0, 0, tick.state, _FIRST_POWER
    mind.orders.goto_x = mind.orders.aim_x = tick.state.x
    mind.orders.goto_y = mind.orders.aim_y = tick.state.y
    # Until it is found, the enemy is taken to sit in the middle of the arena.
    pose.x, pose.y = mind.setup.width / 2.0, mind.setup.height / 2.0
    pose.direction, pose.heading_x, pose.heading_y, pose.speed, pose.turn_rate = 0.0, 1.0, 0.0, 0.0, 0.0
    enemy.id = enemy.seen_turn = enemy.shot_turn = mind.first_enemy_wave = mind.enemy_wave_count = (
        mind.search_began_turn
    ) = 0
    enemy.energy, enemy.gun_heat, enemy.last_power = rules.START_ENERGY, rules.START_GUN_HEAT, 0.0
    mind.gunnery.circular_factor = mind.gunnery.statistical_factor = mind.gunnery.confidence = 0.0
    mind.routes.lean = mind.regret = standing.prospects = standing.round_dealt = standing.round_taken = 0.0
    aiming.drop_waves(mind.aiming)
    prices.drop_waves(mind.prices)
    mirror.drop_waves(mind.forecasts.mirror)
    mind.hold_until = mind.plans.count = mind.forecasts.changed_turn = 0
    mind.spotting.is_due = False
    _reset_course(enemy.course)
    _reset_course(mind.now.course)
    note_own_state(mind, mind.me.speed)
    mind.before = mind.now
    forget_intents(mind.latency)
    for index in range(ENEMY_WAVES):
        mind.enemy_waves[index].wave.active = False
    for index in range(THREATS):
        mind.threats[index].present = False
    for index in range(SHOTS):
        mind.shots[index].active = False
    for index in range(SIGHTINGS):
        mind.sightings[index].turn = 0
    if mind.needs.tracks:
        crowd.begin_round(mind.crowd, tick)


@kernel
def _reset_course(course: Course) -> None:
    course.orbit, course.lateral, course.acceleration, course.reversal_turn = 1.0, 0.0, 0.0, 0
    course.braking_turn, course.recent_drift, course.lasting_drift = 0, 0.0, 0.0
    course.advancing = course.room_onwards = course.room_back = 0.0


@kernel
def _begin_turn(mind: Mind, tick: Tick) -> None:
    ledger, enemy = mind.ledger, mind.enemy
    ledger.energy_change = max(tick.state.energy, 0.0) - mind.me.energy
    ledger.enemy_energy_change = ledger.damage_dealt = ledger.damage_taken = 0.0
    ledger.hit_count, ledger.fired, ledger.hit_wall = 0, 0.0, False
    enemy.gun_heat = max(0.0, enemy.gun_heat - mind.setup.gun_cooling_rate * max(1, tick.turn - mind.turn))
    mind.earlier = mind.before
    mind.before = mind.now
    speed_before = mind.me.speed
    mind.turn, mind.me = tick.turn, tick.state
    note_own_state(mind, speed_before)


@kernel
def _change_enemy_energy(mind: Mind, enemy_id: int, change: float) -> None:
    mind.ledger.enemy_energy_change += change
    if enemy_id == mind.enemy.id:
        mind.enemy.energy += change


@kernel
def _note_ram(mind: Mind, event: Event) -> None:
    """A bot is told only whether it was ramming itself, so it assumes the worst of the other."""
    if teammate_number(mind, event.other_id) >= 0:
        return
    _change_enemy_energy(mind, event.other_id, -rules.RAM_DAMAGE)
    score = rules.RAM_SCORE_FACTOR * rules.RAM_DAMAGE
    mind.ledger.damage_dealt += score if event.rammed else 0.0
    mind.ledger.damage_taken += score


@kernel
def _note_bullet(mind: Mind, event: Event) -> None:
    bullet = event.bullet
    if event.kind == BULLET_FIRED:
        slot, mind.ledger.fired = add_shot(mind, bullet), bullet.power
        if mind.needs.neighbours:
            aiming.note_firing(mind.aiming, mind)
            forecast.cast_shadows(mind.forecasts, mind, mind.shots[slot])
    elif event.kind == BULLET_HIT_WALL:
        end_shot(mind, bullet, False)
    elif event.kind == BULLET_HIT_BULLET:
        _end_seen_shot(mind, bullet, False)
        if event.other_bullet.owner_id != mind.my_id:
            _note_enemy_bullet(mind, event.other_bullet, False)
    elif event.kind == BULLET_HIT_BOT:
        mind.inactive_turns = 0
        credited = rules.clamp(event.energy + event.damage, 0.0, event.damage)
        if event.bot_id == mind.my_id:
            mind.ledger.damage_taken += credited
            mind.standing.enemy_hits += 1
            _change_enemy_energy(mind, bullet.owner_id, rules.hit_refund(bullet.power))
            _note_enemy_bullet(mind, bullet, True)
        elif teammate_number(mind, event.bot_id) >= 0:  # The server scores it, but it is nothing to strive for.
            mind.ledger.damage_taken += credited
            _end_seen_shot(mind, bullet, False)
        else:
            mind.ledger.damage_dealt += credited
            _change_enemy_energy(mind, event.bot_id, -credited)
            slot = _end_seen_shot(mind, bullet, True)
            if slot >= 0 and mind.ledger.hit_count < HITS:
                hit = mind.ledger.hits[mind.ledger.hit_count]
                hit.damage, hit.refund, hit.row = credited, rules.hit_refund(bullet.power), mind.shots[slot].row
                mind.ledger.hit_count += 1


@kernel
def _end_seen_shot(mind: Mind, bullet: BulletState, hit: bool) -> int:
    slot = end_shot(mind, bullet, hit)
    if slot >= 0 and mind.needs.neighbours:
        aiming.note_seen_bullet(mind.aiming, mind, bullet, mind.shots[slot].fired_turn)
    return slot


@kernel
def _stir_noise(mind: Mind, new_round: bool) -> None:
    """Random inputs that hold for a while, from which a policy that takes its mean action can still vary its play."""
    rng = mind.rng
    redraw = (
        mind.enemy.shot_turn == mind.turn,
        uniform(rng) < 1.0 / _FAST_NOISE_TURNS,
        uniform(rng) < 1.0 / _SLOW_NOISE_TURNS,
    )
    for index in range(len(redraw)):
        if new_round or redraw[index]:
            mind.noise[index] = between(rng, -1.0, 1.0)
