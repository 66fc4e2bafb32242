"""The simulator's state: any number of arenas, each with any number of tanks."""

import math
from typing import Any, NamedTuple

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Record, Table
from tankppo.compiled.rng import Rng
from tankppo.game import rules
from tankppo.game.tick import BulletState, Event, Intent, Setup, TankState


class Score(Record):
    survival: float
    last_survivor_bonus: float
    bullet_damage: float
    bullet_kill_bonus: float
    ram_damage: float
    ram_kill_bonus: float
    total: float


class Tank(Record):
    id: int
    team: int  # Equal for teammates, and for nobody else.
    is_droid: bool
    in_play: bool  # It was alive when this turn began. A tank that dies takes part until the turn is over.
    state: TankState
    old: TankState  # As the previous turn left it.
    intent: Intent  # Applied every turn until it is replaced.
    hit_wall: bool  # It had a wall event in the latest turn.
    has_scan: bool  # It scanned a tank in the latest turn, at (scan_x, scan_y). Fire assist aims there.
    scan_x: float
    scan_y: float
    score: Score  # This round's; complete once the round is over.
    rank: int  # By that score.


class Bullet(Record):
    state: BulletState
    owner: int  # An index into the tanks.
    start_x: float
    start_y: float
    heading_x: float
    heading_y: float
    age: int
    next_x: float  # Hits are tested on the stretch from the reported position to here.
    next_y: float
    spent: bool


class Harm(Record):
    """What one tank has done to another in this round."""

    bullet_damage: float
    ram_hits: int
    bullet_kill: bool
    ram_kill: bool


class Arena(Record):
    setup: Setup
    rng: Rng
    turn: int
    inactive_turns: int
    last_bullet_id: int
    bullet_count: int
    event_count: int
    round_over: bool


class World(NamedTuple):
    """One arena. Tanks are in the server's processing order and bullets in firing order."""

    arena: Arena
    tanks: Table[Tank]
    bullets: Table[Bullet]
    events: Table[Event]  # Those of the latest turn.
    harm: Table[Harm]  # [attacker, victim]


class Worlds(NamedTuple):
    """The arrays of `World`, each with a first axis over arenas."""

    arenas: Any
    tanks: Any
    bullets: Any
    events: Any
    harm: Any


def new_world(tanks: int, setup: Setup) -> World:
    return World(*(array[0] for array in new_worlds(1, tanks, setup)))


def new_worlds(count: int, tanks: int, setup: Setup) -> Worlds:
    """`count` arenas in which tanks 1, 2, ... all fight each other. Seed each arena's `rng`, then start a round."""
    longest_flight = math.hypot(setup.width, setup.height) / rules.bullet_speed(rules.MAX_POWER)
    shortest_reload = 1.0 + (1.0 / setup.gun_cooling_rate if setup.gun_cooling_rate > 0 else math.inf)
    bullets = tanks * (math.ceil(longest_flight / shortest_reload) + 2)
    events = 2 * tanks * (tanks + 2) + 8 * bullets
    worlds = Worlds(
        Arena.zeros(count),
        Tank.zeros(count, tanks),
        Bullet.zeros(count, bullets),
        Event.zeros(count, events),
        Harm.zeros(count, tanks, tanks),
    )
    worlds.arenas["setup"] = setup
    worlds.tanks["id"] = worlds.tanks["team"] = range(1, tanks + 1)
    return worlds


@kernel
def add_event(world: World, kind: int, bot_id: int) -> int:
    """Append an event and return its index, for the caller to fill in the rest."""
    index = world.arena.event_count
    if index == len(world.events):
        raise OverflowError("more events in one turn than the simulator has room for")
    world.arena.event_count += 1
    world.events[index].kind = kind
    world.events[index].bot_id = bot_id
    return index
