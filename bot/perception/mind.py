"""A bot's whole memory, as one record. It lasts for a game; `perceive` clears what belongs to a round."""

from typing import Annotated

from tankppo.controller.orders import Orders
from tankppo.game.tick import Setup, TankState
from tankppo.records import Floats, Record, Table
from tankppo.rng import Rng

BINS = 31
"""Guess factors from -1 to 1 are counted in this many bins."""
SPEED_SEGMENTS = 4
GUN_SEGMENTS = SPEED_SEGMENTS * 27
SIMPLE_GUNS = 3  # Head-on, linear, circular.
REACH_POINTS = 7
ENEMY_WAVES = 12
GUN_WAVES = 48
SHOTS = 12
THREATS = 2
NOISE_INPUTS = 3


class Pose(Record):
    x: float
    y: float
    direction: float
    heading_x: float
    heading_y: float
    speed: float
    turn_rate: float


class Course(Record):
    """One tank's motion as the other sees it. Onwards is the way that it last moved round the other."""

    orbit: float  # +1 if onwards is counter-clockwise, else -1.
    lateral: float  # Speed onwards, never negative.
    advancing: float  # Speed towards the other.
    acceleration: float  # The change in absolute speed.
    reversal_turn: int
    room_onwards: float  # To the wall, at right angles to the line between the tanks.
    room_back: float


class Moment(Record):
    """The bot as an enemy gun saw it on one tick."""

    pose: Pose
    course: Course


class Enemy(Record):
    """The one enemy that the bot is fighting."""

    id: int
    seen_turn: int  # 0 until it is scanned in this round.
    pose: Pose
    course: Course
    energy: float  # At the last scan, corrected for what is known to have happened since.
    gun_heat: float
    last_power: float
    shot_turn: int
    distance: float
    bearing: float
    towards_x: float
    towards_y: float


class Wave(Record):
    """The expanding circle on which a bullet must lie. Its front is at speed * (turn - aimed_turn)."""

    active: bool
    aimed_turn: int  # The last tick that the shooter could aim by: two before the bullet appears.
    x: float
    y: float
    speed: float
    bearing: float  # Straight at the target.
    escape_angle: float  # One guess factor in degrees, signed by the way that the target was going.
    segment: int


class EnemyWave(Record):
    wave: Wave
    power: float
    guesses: Annotated[Floats, SIMPLE_GUNS]  # The guess factor at which each simple gun would have fired.
    danger: Annotated[Floats, BINS]  # At most 1.


class GunWave(Record):
    """A shot that the bot might have fired, followed to see where it should have aimed."""

    wave: Wave
    circular_factor: float
    statistical_factor: float


class Shot(Record):
    """One of the bot's own bullets."""

    active: bool
    bullet_id: int
    fired_turn: int
    power: float
    x: float
    y: float
    heading_x: float
    heading_y: float


class Threat(Record):
    """An incoming wave, judged at evenly spaced points from full reverse (first) to full speed onwards (last)."""

    present: bool
    turns_left: float
    power: float
    travel: Annotated[Floats, REACH_POINTS]  # Signed distance onwards.
    danger: Annotated[Floats, REACH_POINTS]


class Gunnery(Record):
    """What the bot has learned of the enemy's movement in this game."""

    visits: Annotated[Floats, GUN_SEGMENTS, BINS]
    coarse_visits: Annotated[Floats, SPEED_SEGMENTS, BINS]
    segment: int
    circular_factor: float
    statistical_factor: float
    confidence: float
    circular_hit_rate: float
    statistical_hit_rate: float
    hit_rate: float


class Dodging(Record):
    """What the bot has learned of the enemy's gun in this game."""

    hits: Annotated[Floats, SPEED_SEGMENTS + 1, BINS]  # The last row is for every speed.
    belief: Annotated[Floats, SIMPLE_GUNS]
    hit_rate: float


class Ledger(Record):
    """What the latest tick changed. Damage is counted as the official score counts it."""

    energy_change: float
    enemy_energy_change: float
    damage_dealt: float
    damage_taken: float


class Mind(Record):
    setup: Setup
    my_id: int
    keeps_statistics: bool  # Waves and guess factors cost time, and some agents never look at them.
    rng: Rng
    turn: int
    inactive_turns: int
    me: TankState
    now: Moment
    before: Moment  # One tick ago.
    earlier: Moment  # Two ticks ago.
    enemy: Enemy
    ledger: Ledger
    orders: Orders  # The latest given.
    loaded_power: float  # The power that the gun is being aimed for.
    noise: Annotated[Floats, NOISE_INPUTS]
    threats: Annotated[Table[Threat], THREATS]
    shots: Annotated[Table[Shot], SHOTS]
    enemy_wave_count: int
    enemy_waves: Annotated[Table[EnemyWave], ENEMY_WAVES]
    gun_waves: Annotated[Table[GunWave], GUN_WAVES]
    dodging: Dodging
    gunnery: Gunnery
