"""The steps of a turn that move tanks: driving, walls, collisions and the radar."""

from tankppo.compiled.jit import inlined_kernel, kernel
from tankppo.compiled.rng import between
from tankppo.game import rules
from tankppo.game.geometry import angle_of, radar_sees, relative_angle, stop_at_walls
from tankppo.game.tick import BOT_HIT_BOT, BOT_HIT_WALL, SCANNED_BOT, TankState
from tankppo.server_mock.sim.world import Arena, Tank, World, add_event


@kernel
def push_inside(arena: Arena, tank: Tank) -> bool:
    """Put a tank that has left the arena back on its path. Returns whether it had."""
    state = tank.state
    x, y = stop_at_walls((tank.old.x, tank.old.y), (state.x, state.y), (arena.setup.width, arena.setup.height))
    moved = x != state.x or y != state.y
    state.x, state.y = x, y
    return moved


@inlined_kernel
def hit_walls(world: World) -> None:
    for tank in world.tanks:
        hit_before, tank.hit_wall = tank.hit_wall, False
        if tank.in_play and push_inside(world.arena, tank):
            if not hit_before:
                tank.hit_wall = True
                add_event(world, BOT_HIT_WALL, tank.id)
                tank.state.energy -= rules.wall_damage(tank.state.speed)
            tank.state.speed = 0.0


@inlined_kernel
def collide_tanks(world: World) -> None:
    """Find every touching pair first and only then part them, since parting one pair moves its tanks."""
    tanks, events = world.tanks, world.events
    first = world.arena.event_count
    for i in range(len(tanks)):
        for j in range(i + 1, len(tanks)):
            dx, dy = tanks[j].state.x - tanks[i].state.x, tanks[j].state.y - tanks[i].state.y
            if tanks[i].in_play and tanks[j].in_play and dx * dx + dy * dy <= (2.0 * rules.TANK_RADIUS) ** 2:
                # The events hold tank indices until `_part` replaces them with ids.
                events[add_event(world, BOT_HIT_BOT, i)].rammed = _is_ramming(tanks[i].state, tanks[j].state)
                events[add_event(world, BOT_HIT_BOT, j)].rammed = _is_ramming(tanks[j].state, tanks[i].state)
    for index in range(first, world.arena.event_count, 2):
        _part(world, index)


@kernel
def _is_ramming(state: TankState, other: TankState) -> bool:
    off_heading = abs(relative_angle(angle_of(other.x - state.x, other.y - state.y) - state.direction))
    return (state.speed > 0.0 and off_heading < 90.0) or (state.speed < 0.0 and off_heading > 90.0)


@kernel
def _part(world: World, first_event: int) -> None:
    pair = world.events[first_event].bot_id, world.events[first_event + 1].bot_id
    for side in range(2):
        event, tank, other = world.events[first_event + side], world.tanks[pair[side]], world.tanks[pair[1 - side]]
        was_alive = other.state.energy >= 0.0
        other.state.energy -= rules.RAM_DAMAGE
        other.state.x, other.state.y = other.old.x, other.old.y
        if world.arena.turn == 1 and side == 0:  # They started on top of each other.
            setup, radius = world.arena.setup, rules.TANK_RADIUS
            other.state.x = between(world.arena.rng, radius, setup.width - radius)
            other.state.y = between(world.arena.rng, radius, setup.height - radius)
        if event.rammed:
            tank.state.speed = 0.0
            harm = world.harm[pair[side], pair[1 - side]]
            harm.ram_hits += 1
            harm.ram_kill = harm.ram_kill or (was_alive and other.state.energy < 0.0)
        event.bot_id, event.other_id = tank.id, other.id
        event.energy, event.x, event.y = other.state.energy, other.state.x, other.state.y


@inlined_kernel
def scan(world: World, tank: Tank) -> None:
    state, old = tank.state, tank.old
    tank.has_scan = False
    unmoved = (
        state.x == old.x
        and state.y == old.y
        and state.direction == old.direction
        and state.gun_direction == old.gun_direction
        and state.radar_direction == old.radar_direction
    )
    if tank.is_droid or (unmoved and not tank.intent.rescan):
        return
    for other in world.tanks:
        seen = other.state
        if other.id == tank.id or not other.in_play:
            continue
        if radar_sees((state.x, state.y), state.radar_direction, state.radar_sweep, (seen.x, seen.y)):
            event = world.events[add_event(world, SCANNED_BOT, tank.id)]
            event.other_id, event.energy, event.x, event.y = other.id, seen.energy, seen.x, seen.y
            event.direction, event.speed = seen.direction, seen.speed
            tank.has_scan, tank.scan_x, tank.scan_y = True, seen.x, seen.y
