"""Rounds and turns, in the official server's order, and what each bot is told of them.

The steps that run on every turn are inlined, since passing a `World` takes longer than most of them do.
"""

from tankppo.compiled.jit import inlined_kernel, kernel
from tankppo.compiled.rng import below, between
from tankppo.game import rules
from tankppo.game.motion import drive
from tankppo.game.tick import BOT_DEATH, BULLET_HIT_BOT, BULLET_HIT_BULLET, MAX_TICK_EVENTS, Event, Intent, Tick
from tankppo.server_mock.sim.bullets import advance_bullets, cool_or_fire, resolve_hits
from tankppo.server_mock.sim.scoring import clear_scores, score_dead_opponents, score_deaths, score_round
from tankppo.server_mock.sim.tanks import collide_tanks, hit_walls, push_inside, scan
from tankppo.server_mock.sim.world import Tank, World, add_event

START_CELL = 50
"""Tanks start in different cells of a grid about this wide."""


@kernel
def start_round(world: World) -> None:
    """Place fresh tanks at random. The first `play_turn` then makes tick 1."""
    arena = world.arena
    arena.turn = arena.inactive_turns = arena.last_bullet_id = arena.bullet_count = arena.event_count = 0
    arena.round_over = False
    clear_scores(world)
    for index in range(len(world.tanks)):
        tank = world.tanks[index]
        state = tank.state
        tank.hit_wall = tank.has_scan = tank.intent.rescan = False
        _halt(tank.intent)
        state.energy = rules.DROID_START_ENERGY if tank.is_droid else rules.START_ENERGY
        state.gun_heat = rules.START_GUN_HEAT
        state.speed = state.radar_sweep = state.turn_rate = state.gun_turn_rate = state.radar_turn_rate = 0.0
        state.direction = state.gun_direction = state.radar_direction = between(arena.rng, 0.0, 360.0)
        _place(world, index)


@kernel
def _place(world: World, index: int) -> None:
    setup, rng, state = world.arena.setup, world.arena.rng, world.tanks[index].state
    columns, rows = int(setup.width) // START_CELL, int(setup.height) // START_CELL
    cell_width, cell_height = int(setup.width) // columns, int(setup.height) // rows
    taken = True
    while taken:
        column, row = below(rng, columns), below(rng, rows)
        taken = False
        for earlier in range(index):
            other = world.tanks[earlier].state
            taken = taken or (int(other.x) // cell_width == column and int(other.y) // cell_height == row)
    state.x = column * cell_width + between(rng, rules.TANK_RADIUS, cell_width - rules.TANK_RADIUS)
    state.y = row * cell_height + between(rng, rules.TANK_RADIUS, cell_height - rules.TANK_RADIUS)


@kernel
def _halt(intent: Intent) -> None:
    intent.target_speed = intent.turn_rate = intent.gun_turn_rate = intent.radar_turn_rate = intent.firepower = 0.0


@kernel
def play_turn(world: World) -> None:
    """A turn with 1.1.0's scoring, on which saved runs and evaluations depend."""
    play_scored_turn(world, False)


@kernel
def play_scored_turn(world: World, scores_by_opponent: bool) -> None:
    """Apply every tank's stored intent. Each step finishes for all tanks before the next begins."""
    arena, tanks = world.arena, world.tanks
    arena.turn += 1
    arena.event_count = 0
    for index in range(len(tanks)):
        tank = tanks[index]
        tank.in_play = tank.state.energy >= 0.0
        tank.old = tank.state
        if tank.in_play:
            cool_or_fire(world, index)
        if tank.state.energy >= rules.DISABLED_BELOW:  # Firing involves no other tank, so driving need not wait.
            drive(tank.state, tank.intent)
    hit_walls(world)
    collide_tanks(world)
    for tank in tanks:
        push_inside(arena, tank)
    for tank in tanks:
        if tank.in_play:
            scan(world, tank)
    advance_bullets(world)
    resolve_hits(world)
    if _zap_and_bury(world):
        if scores_by_opponent:
            score_dead_opponents(world)
        else:
            score_deaths(world)
    _end_round_if_decided(world)


@inlined_kernel
def _zap_and_bury(world: World) -> bool:
    """Returns whether anyone died."""
    zap = world.arena.inactive_turns > world.arena.setup.max_inactivity_turns
    world.arena.inactive_turns += 1
    anyone_died = False
    for tank in world.tanks:
        if not tank.in_play:
            continue
        if zap:
            tank.state.energy -= rules.INACTIVITY_DAMAGE
        if tank.state.energy < 0.0:
            anyone_died = True
            add_event(world, BOT_DEATH, tank.id)
        elif rules.is_disabled(tank.state.energy):
            _halt(tank.intent)
    return anyone_died


@inlined_kernel
def _end_round_if_decided(world: World) -> None:
    contested, every_team_disabled = False, True
    for tank in world.tanks:
        alive = tank.state.energy >= 0.0
        team_disabled = False
        tank.state.enemy_count = 0
        for other in world.tanks:
            teammate = other.team == tank.team
            tank.state.enemy_count += other.state.energy >= 0.0 and not (teammate and alive)
            team_disabled = team_disabled or (teammate and rules.is_disabled(other.state.energy))
        contested = contested or (alive and tank.state.enemy_count > 0)
        every_team_disabled = every_team_disabled and (team_disabled or not alive)
    if not contested or (every_team_disabled and world.arena.bullet_count == 0):
        world.arena.round_over = True
        score_round(world)


@kernel
def settle_round(world: World) -> None:
    """End a round now, as if the tanks died in the order of their energy. Only training does this."""
    while not world.arena.round_over:
        weakest = -1
        for index in range(len(world.tanks)):
            tank = world.tanks[index]
            tank.in_play = tank.state.energy >= 0.0
            if tank.in_play and (weakest < 0 or tank.state.energy < world.tanks[weakest].state.energy):
                weakest = index
        world.tanks[weakest].state.energy = -1.0
        score_dead_opponents(world)
        _end_round_if_decided(world)


@kernel
def tell(world: World, tank: Tank, tick: Tick) -> bool:
    """Write the latest turn as 1.1.0 tells it to `tank`. Returns whether the server sends this tick at all.

    A tank that has just died gets its tick only if there is an event in it.
    """
    tick.turn, tick.state, tick.event_count = world.arena.turn, tank.state, 0
    for index in range(world.arena.event_count):
        event = world.events[index]
        if event.kind == BOT_DEATH:
            continue
        if event.bot_id == tank.id or (event.kind == BULLET_HIT_BOT and event.bullet.owner_id == tank.id):
            _append(tick, event, False)
        if event.kind == BULLET_HIT_BULLET and event.other_bullet.owner_id == tank.id:
            _append(tick, event, True)
    return tank.in_play and (tank.state.energy >= 0.0 or tick.event_count > 0)


@inlined_kernel
def _append(tick: Tick, event: Event, swap_bullets: bool) -> None:
    if tick.event_count < MAX_TICK_EVENTS:
        tick.events[tick.event_count] = event
        if swap_bullets:
            copy = tick.events[tick.event_count]
            copy.bullet, copy.other_bullet = event.other_bullet, event.bullet
        tick.event_count += 1
