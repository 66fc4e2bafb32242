"""The bot's own shots, and the aim that needs no learning."""

from tankppo.bot.perception.scene import SHOTS, Scene
from tankppo.bot.perception.waves import intercept, max_escape_angle
from tankppo.compiled.jit import kernel
from tankppo.game import rules
from tankppo.game.quick_trig import angle_of, decay, unit
from tankppo.game.tick import BulletState

_LONG_WAIT = 4
_HIT_RATE_STEP = 0.05


@kernel
def circular_angle(scene: Scene, power: float, turn_rate: float) -> float:
    """The bearing from the bot to where the enemy will be if it keeps its speed and turns at `turn_rate`."""
    origin, size = (scene.me.x, scene.me.y), (scene.setup.width, scene.setup.height)
    x, y = intercept(scene.enemy.pose, turn_rate, origin, rules.bullet_speed(power), size)
    return angle_of(x - origin[0], y - origin[1])


@kernel
def escape_angle(scene: Scene, power: float) -> float:
    return scene.enemy.course.orbit * max_escape_angle(rules.bullet_speed(power))


@kernel
def factor_angle(scene: Scene, factor: float, power: float) -> float:
    """The bearing of a guess factor."""
    return scene.enemy.bearing + factor * escape_angle(scene, power)


@kernel
def turns_to_cool(scene: Scene) -> int:
    """By the server's own subtraction, whose rounding sometimes costs a turn. Long waits all count as 4."""
    heat, turns = scene.me.gun_heat, 0
    while heat > 0.0 and turns < _LONG_WAIT:
        heat, turns = heat - scene.setup.gun_cooling_rate, turns + 1
    return max(turns, min(scene.hold_until - scene.turn, _LONG_WAIT))


@kernel
def add_shot(scene: Scene, bullet: BulletState) -> int:
    slot = 0
    for index in range(SHOTS):  # A free slot, or failing that the oldest shot's.
        if not scene.shots[index].active:
            slot = index
            break
        if scene.shots[index].fired_turn < scene.shots[slot].fired_turn:
            slot = index
    shot = scene.shots[slot]
    shot.active, shot.bullet_id, shot.fired_turn, shot.power = True, bullet.bullet_id, scene.turn, bullet.power
    shot.x, shot.y, shot.row = bullet.x, bullet.y, -1
    shot.heading_x, shot.heading_y = unit(bullet.direction)
    return slot


@kernel
def end_shot(scene: Scene, bullet: BulletState, hit: bool) -> int:
    """Returns the shot's slot, or -1."""
    scene.standing.recent_hit_rate += _HIT_RATE_STEP * (hit - scene.standing.recent_hit_rate)
    scene.standing.shots += 1
    scene.standing.hits += hit
    for index in range(SHOTS):
        if scene.shots[index].active and scene.shots[index].bullet_id == bullet.bullet_id:
            scene.shots[index].active = False
            return index
    return -1


@kernel
def shot_prospects(scene: Scene) -> tuple[float, float]:
    """The damage of the shots that have yet to reach the enemy, and a rough guess at how much of it will land."""
    pose = scene.enemy.pose
    in_flight = on_target = 0.0
    for index in range(SHOTS):
        shot = scene.shots[index]
        if not shot.active:
            continue
        speed, dx, dy = rules.bullet_speed(shot.power), pose.x - shot.x, pose.y - shot.y
        turns = (dx * shot.heading_x + dy * shot.heading_y) / speed - (scene.turn - shot.fired_turn + 2)
        if turns > -1.0:
            drift = pose.speed * (pose.heading_y * shot.heading_x - pose.heading_x * shot.heading_y)
            miss = dy * shot.heading_x - dx * shot.heading_y + drift * max(turns, 0.0)
            spread = rules.TANK_RADIUS + 2.0 * max(turns, 0.0)
            in_flight += rules.bullet_damage(shot.power)
            on_target += rules.bullet_damage(shot.power) * rules.TANK_RADIUS / spread * decay((miss / spread) ** 2)
    return in_flight, on_target
