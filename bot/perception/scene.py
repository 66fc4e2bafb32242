"""What a bot knows of the two tanks, their shots and the score. Every family of predictors reads this."""

from typing import Annotated

from tankppo.compiled.records import Floats, Record, Table
from tankppo.controller.orders import Orders
from tankppo.game.tick import Setup, TankState

BINS = 31
"""Guess factors from -1 to 1 are counted in this many bins."""
SIMPLE_GUNS = 3  # Head-on, linear, circular.
ENEMY_WAVES = 12
SHOTS = 12
HITS = 4  # In one tick.
THREATS = 2
SIGHTINGS = 16
TEAMMATES = 15


class Needs(Record):
    """Which groups of features and families of predictors a bot looks at. The rest are left out, to save time."""

    plain: bool
    frame: bool
    histograms: bool
    neighbours: bool
    prices: bool
    refines: bool  # The forecast of enemy bullets goes through a log-linear model, and moves are rated by plans.
    archives: bool  # Both log-linear models draw on the whole game, and the gun's on bullets that the enemy has seen.
    wary: bool  # Plans and priced shots get noise against an enemy that foresees them.
    tracks: bool  # Of all tanks, and reports to and from teammates.
    crowd: bool  # Destinations and targets among them.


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
    braking_turn: int
    recent_drift: float  # Counter-clockwise speed, averaged over about 5 turns.
    lasting_drift: float  # Over about 20.
    room_onwards: float  # To the wall, at right angles to the line between the tanks.
    room_back: float


class Motion(Record):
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


class Sighting(Record):
    """Where an enemy was last scanned, target or not."""

    id: int
    turn: int  # 0 for none in this round.
    x: float
    y: float


class Wave(Record):
    """The expanding circle on which a bullet must lie. Its front is at speed * (turn - aimed_turn)."""

    active: bool
    aimed_turn: int  # The last tick that the shooter could aim by: two before the bullet appears.
    x: float
    y: float
    speed: float
    bearing: float  # Straight at the target.
    escape_angle: float  # One guess factor in degrees, signed by the way that the target was going.


class EnemyWave(Record):
    wave: Wave
    power: float
    guesses: Annotated[Floats, SIMPLE_GUNS]  # The guess factor at which each simple gun would have fired.
    danger: Annotated[Floats, BINS]  # At most 1.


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
    row: int  # Of the rollout, for the decision that fired it; see `reward.credit_shots`.


class Threat(Record):
    """One of the next waves to arrive."""

    present: bool
    index: int  # Among the enemy waves.
    turns_left: float
    power: float


class Standing(Record):
    """The game so far. Scores are the official ones, as far as ticks show them."""

    score: float
    enemy_score: float
    prospects: float  # Of surviving this round, from -1 to 1.
    round_dealt: float
    round_taken: float
    shots: int
    hits: int
    enemy_shots: int
    enemy_hits: int
    recent_hit_rate: float  # Over about the last 20 shots.
    enemy_recent_hit_rate: float


class Hit(Record):
    """By one of the bot's own shots."""

    damage: float
    refund: float
    row: int  # The shot's.


class Ledger(Record):
    """What the latest tick changed. Damage is counted as the official score counts it."""

    energy_change: float
    enemy_energy_change: float
    damage_dealt: float
    damage_taken: float
    score: float  # Bonuses included.
    enemy_score: float
    prospects_change: float
    hit_count: int
    hits: Annotated[Table[Hit], HITS]
    fired: float  # The power of our shot, or 0.
    hit_wall: bool


class Scene(Record):
    """What every tick touches comes first, so that it takes few cache lines."""

    setup: Setup
    my_id: int
    needs: Needs
    turn: int
    inactive_turns: int
    scans_follow_hits: bool  # This server's scans show energy after the turn's bullet hits.
    me: TankState
    now: Motion
    before: Motion  # One tick ago.
    earlier: Motion  # Two ticks ago.
    enemy: Enemy
    standing: Standing
    ledger: Ledger
    orders: Orders  # The latest given.
    loaded_power: float  # The power that the gun is being aimed for.
    hold_until: int  # The gun counts as hot before this turn.
    threats: Annotated[Table[Threat], THREATS]
    enemy_wave_count: int  # The nth of the round is at n, modulo their number.
    first_enemy_wave: int  # No earlier one is active.
    teammate_count: int
    teammate_ids: Annotated[Table[int], TEAMMATES]
    sightings: Annotated[Table[Sighting], SIGHTINGS]  # By id, modulo their number.
    shots: Annotated[Table[Shot], SHOTS]
    enemy_waves: Annotated[Table[EnemyWave], ENEMY_WAVES]
