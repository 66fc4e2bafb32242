"""Following one enemy from scan to scan, and reading its shots from its loss of energy."""

from tankppo.bot.perception.scene import SIGHTINGS, Course, Pose, Scene
from tankppo.compiled.jit import kernel
from tankppo.controller.radar import SWEEP_TURNS, is_locked
from tankppo.game import rules
from tankppo.game.geometry import Point, length, room_along
from tankppo.game.quick_trig import angle_of, relative_angle, unit
from tankppo.game.tick import BULLET_HIT_BOT, SCANNED_BOT, Event, Tick

_WORTH_SWITCHING = 0.7  # Another enemy becomes the target at this fraction of the present one's distance.
_ROUNDING = 1e-6
_BRAKING = 0.3


@kernel
def has_lock(scene: Scene) -> bool:
    return is_locked(scene.turn, scene.enemy.seen_turn)


@kernel
def teammate_number(scene: Scene, tank_id: int) -> int:
    """Its place among the teammates, or -1."""
    for index in range(scene.teammate_count):
        if scene.teammate_ids[index] == tank_id:
            return index
    return -1


@kernel
def choose_scan(scene: Scene, tick: Tick) -> int:
    """Note every scan, and return the index of the one to follow, or -1.

    That is the present target's, unless it is lost or another is much nearer.
    """
    enemy = scene.enemy
    swept_past = scene.me.enemy_count > 1 and enemy.seen_turn > 0 and scene.turn - enemy.seen_turn <= SWEEP_TURNS + 1
    best, nearest = -1, _WORTH_SWITCHING * enemy.distance if has_lock(scene) or swept_past else 1e18
    own = -1
    for index in range(tick.event_count):
        event = tick.events[index]
        if event.kind == SCANNED_BOT and teammate_number(scene, event.other_id) < 0:
            sighting = scene.sightings[event.other_id % SIGHTINGS]
            sighting.id, sighting.turn, sighting.x, sighting.y = event.other_id, scene.turn, event.x, event.y
            distance = length(event.x - scene.me.x, event.y - scene.me.y)
            if event.other_id == enemy.id:
                own = index
            elif distance < nearest:
                best, nearest = index, distance
    return best if best >= 0 else own


@kernel
def energy_before_hits(scene: Scene, tick: Tick, scan: Event) -> float:
    """Servers differ in whether they scan before or after a turn's bullet hits, and do not say. A lone hit shows it."""
    change, hits, hit = 0.0, 0, scan
    for index in range(tick.event_count):
        event = tick.events[index]
        if event.kind == BULLET_HIT_BOT and scan.other_id in (event.bot_id, event.bullet.owner_id):
            change += -event.damage if event.bot_id == scan.other_id else rules.hit_refund(event.bullet.power)
            hits, hit = hits + 1, event
    if hits == 1 and change < 0.0:
        scene.scans_follow_hits = abs(scan.energy - hit.energy) < _ROUNDING
    elif hits == 1 and scene.enemy.id == scan.other_id and abs(scan.energy - change - scene.enemy.energy) < _ROUNDING:
        scene.scans_follow_hits = True
    return scan.energy - change if scene.scans_follow_hits else scan.energy


@kernel
def is_target(scene: Scene, scan: Event) -> bool:
    return scene.enemy.seen_turn > 0 and scene.enemy.id == scan.other_id


@kernel
def follow(scene: Scene, scan: Event, energy: float) -> bool:
    """Returns whether the scanned tank has just fired. `energy` is what it had before this turn's bullet hits."""
    enemy, pose, fired = scene.enemy, scene.enemy.pose, False
    if is_target(scene, scan):
        turns = max(1, scene.turn - enemy.seen_turn)
        fired = _explain_energy(scene, scan, enemy.energy - energy, turns)
        pose.turn_rate = rules.clamp(relative_angle(scan.direction - pose.direction) / turns, -10.0, 10.0)
        enemy.course.acceleration = (abs(scan.speed) - abs(pose.speed)) / turns
    else:
        pose.turn_rate = enemy.course.acceleration = 0.0
    enemy.id, enemy.seen_turn, enemy.energy = scan.other_id, scene.turn, energy
    pose.x, pose.y, pose.direction, pose.speed = scan.x, scan.y, scan.direction, scan.speed
    pose.heading_x, pose.heading_y = unit(scan.direction)
    return fired


@kernel
def _explain_energy(scene: Scene, scan: Event, drop: float, turns: int) -> bool:
    """Hits, rams and the inactivity zap are already in `enemy.energy`; what is left is a wall or a shot."""
    enemy, pose = scene.enemy, scene.enemy.pose
    scene.ledger.enemy_energy_change -= drop
    if scan.speed == 0.0 and _touches_wall((scan.x, scan.y), (scene.setup.width, scene.setup.height)):
        stopped_short = length(scan.x - pose.x, scan.y - pose.y) > 0.0
        impact = min(abs(pose.speed) + max(enemy.course.acceleration, 0.0), rules.MAX_SPEED)
        drop -= rules.wall_damage(impact) if stopped_short or drop > rules.MAX_POWER + _ROUNDING else 0.0
    could_fire = enemy.gun_heat <= scene.setup.gun_cooling_rate * turns
    if could_fire and rules.MIN_POWER - _ROUNDING <= drop <= rules.MAX_POWER + _ROUNDING:
        power = rules.clamp(drop, rules.MIN_POWER, rules.MAX_POWER)
        enemy.last_power, enemy.shot_turn = power, scene.turn
        enemy.gun_heat = rules.gun_heat(power) - scene.setup.gun_cooling_rate * (turns - 1)
        scene.standing.enemy_shots += 1
        return True
    return False


@kernel
def _touches_wall(point: Point, size: Point) -> bool:
    return min(point[0], point[1], size[0] - point[0], size[1] - point[1]) <= rules.TANK_RADIUS + _ROUNDING


@kernel
def note_own_state(scene: Scene, speed_before: float) -> None:
    """Bring `scene.now` up to date with `scene.me`."""
    me, pose = scene.me, scene.now.pose
    pose.x, pose.y, pose.direction, pose.speed, pose.turn_rate = me.x, me.y, me.direction, me.speed, me.turn_rate
    pose.heading_x, pose.heading_y = unit(me.direction)
    scene.now.course.acceleration = abs(me.speed) - abs(speed_before)


@kernel
def relate(scene: Scene) -> None:
    """Work out how the two tanks lie and move relative to each other."""
    enemy, size = scene.enemy, (scene.setup.width, scene.setup.height)
    dx, dy = enemy.pose.x - scene.me.x, enemy.pose.y - scene.me.y
    enemy.distance, enemy.bearing = max(length(dx, dy), 1.0), angle_of(dx, dy)
    enemy.towards_x, enemy.towards_y = dx / enemy.distance, dy / enemy.distance
    _update_course(scene.now.course, scene.now.pose, (enemy.towards_x, enemy.towards_y), size, scene.turn)
    _update_course(enemy.course, enemy.pose, (-enemy.towards_x, -enemy.towards_y), size, scene.turn)


@kernel
def _update_course(course: Course, pose: Pose, towards: Point, size: Point, turn: int) -> None:
    counter_clockwise = pose.speed * (pose.heading_x * towards[1] - pose.heading_y * towards[0])
    if counter_clockwise * course.orbit < -0.05:
        course.orbit, course.reversal_turn = -course.orbit, turn
    course.lateral = abs(counter_clockwise)
    course.recent_drift += (counter_clockwise - course.recent_drift) * 0.2
    course.lasting_drift += (counter_clockwise - course.lasting_drift) * 0.05
    if course.acceleration < -_BRAKING:
        course.braking_turn = turn
    course.advancing = pose.speed * (pose.heading_x * towards[0] + pose.heading_y * towards[1])
    onwards = course.orbit * towards[1], -course.orbit * towards[0]
    course.room_onwards = room_along((pose.x, pose.y), onwards, size)
    course.room_back = room_along((pose.x, pose.y), (-onwards[0], -onwards[1]), size)
