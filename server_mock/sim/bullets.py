"""The steps of a turn that concern guns and bullets."""

from tankppo.compiled.jit import inlined_kernel, kernel
from tankppo.game import rules
from tankppo.game.geometry import absolute_angle, angle_of, segment_hits_tank, segments_cross, unit
from tankppo.game.tick import BULLET_FIRED, BULLET_HIT_BOT, BULLET_HIT_BULLET, BULLET_HIT_WALL
from tankppo.server_mock.sim.world import Bullet, World, add_event

_FARTHEST_CROSSING = 2.0 * (20.0 - 3.0 * rules.MIN_POWER)


@inlined_kernel
def cool_or_fire(world: World, index: int) -> None:
    state, firepower = world.tanks[index].state, world.tanks[index].intent.firepower
    if state.gun_heat != 0.0 or state.energy < rules.DISABLED_BELOW:
        state.gun_heat = max(0.0, state.gun_heat - world.arena.setup.gun_cooling_rate)
    elif rules.MIN_POWER <= firepower < state.energy:
        power = min(firepower, rules.MAX_POWER)
        state.gun_heat = rules.gun_heat(power)
        state.energy -= firepower  # The server charges what was asked for, even above the maximum.
        _launch(world, index, power)


@kernel
def _launch(world: World, owner: int, power: float) -> None:
    arena, tank = world.arena, world.tanks[owner]
    state = tank.state
    direction = state.gun_direction
    if tank.intent.fire_assist and tank.has_scan and direction == state.radar_direction:
        direction = absolute_angle(angle_of(tank.scan_x - state.x, tank.scan_y - state.y))

    bullet = world.bullets[arena.bullet_count]
    arena.bullet_count += 1
    arena.last_bullet_id += 1
    bullet.owner, bullet.age, bullet.spent = owner, 0, False
    bullet.start_x, bullet.start_y = state.x, state.y
    bullet.heading_x, bullet.heading_y = unit(direction)
    shown = bullet.state
    shown.bullet_id, shown.owner_id, shown.power = arena.last_bullet_id, tank.id, power
    shown.x, shown.y, shown.direction = state.x, state.y, direction
    world.events[add_event(world, BULLET_FIRED, tank.id)].bullet = shown


@inlined_kernel
def advance_bullets(world: World) -> None:
    setup = world.arena.setup
    for index in range(world.arena.bullet_count):
        bullet = world.bullets[index]
        shown, speed = bullet.state, rules.bullet_speed(bullet.state.power)
        bullet.age += 1
        shown.x = bullet.start_x + bullet.heading_x * (speed * bullet.age)
        shown.y = bullet.start_y + bullet.heading_y * (speed * bullet.age)
        bullet.next_x = bullet.start_x + bullet.heading_x * (speed * (bullet.age + 1))
        bullet.next_y = bullet.start_y + bullet.heading_y * (speed * (bullet.age + 1))
        if shown.x <= 0.0 or shown.y <= 0.0 or shown.x >= setup.width or shown.y >= setup.height:
            bullet.spent = True
            world.events[add_event(world, BULLET_HIT_WALL, shown.owner_id)].bullet = shown
    _remove_spent(world)


@inlined_kernel
def resolve_hits(world: World) -> None:
    """Bullets against bullets, then against tanks. A bullet can hit several things in the turn that spends it."""
    bullets, count = world.bullets, world.arena.bullet_count
    for i in range(count):
        for j in range(i + 1, count):
            if _paths_cross(bullets[i], bullets[j]):
                bullets[i].spent = bullets[j].spent = True
                event = world.events[add_event(world, BULLET_HIT_BULLET, bullets[i].state.owner_id)]
                event.bullet, event.other_bullet = bullets[i].state, bullets[j].state
    for i in range(count):
        bullet = bullets[i]
        start, end = (bullet.state.x, bullet.state.y), (bullet.next_x, bullet.next_y)
        for victim in range(len(world.tanks)):
            tank = world.tanks[victim]
            if victim != bullet.owner and tank.in_play and segment_hits_tank(start, end, (tank.state.x, tank.state.y)):
                _hit_tank(world, bullet, victim)
    _remove_spent(world)


@inlined_kernel
def _paths_cross(a: Bullet, b: Bullet) -> bool:
    dx, dy = a.next_x - b.next_x, a.next_y - b.next_y
    return dx * dx + dy * dy <= _FARTHEST_CROSSING**2 and segments_cross(
        (a.state.x, a.state.y), (a.next_x, a.next_y), (b.state.x, b.state.y), (b.next_x, b.next_y)
    )


@kernel
def _hit_tank(world: World, bullet: Bullet, victim: int) -> None:
    tank, shooter, harm = world.tanks[victim], world.tanks[bullet.owner], world.harm[bullet.owner, victim]
    damage, energy_before = rules.bullet_damage(bullet.state.power), tank.state.energy
    tank.state.energy -= damage
    harm.bullet_damage += min(damage, max(energy_before, 0.0))
    harm.bullet_kill = harm.bullet_kill or tank.state.energy < 0.0 <= energy_before
    if shooter.in_play:
        shooter.state.energy += rules.hit_refund(bullet.state.power)
    bullet.spent = True
    world.arena.inactive_turns = 0
    event = world.events[add_event(world, BULLET_HIT_BOT, tank.id)]
    event.bullet, event.damage, event.energy = bullet.state, damage, tank.state.energy


@inlined_kernel
def _remove_spent(world: World) -> None:
    kept = 0
    for index in range(world.arena.bullet_count):
        if not world.bullets[index].spent:
            if kept != index:
                world.bullets[kept] = world.bullets[index]
            kept += 1
    world.arena.bullet_count = kept
