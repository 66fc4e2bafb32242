"""A bot's whole memory, as one record. It lasts for a game; `perceive` clears what belongs to a round."""

from typing import Annotated

from tankppo.bot.perception.latency import Latency
from tankppo.bot.perception.neighbours.cases import FINE_BINS, Cases, Search, Situation
from tankppo.compiled.records import Floats, Record, Table
from tankppo.compiled.rng import Rng
from tankppo.controller.orders import Orders
from tankppo.game.tick import Setup, TankState

# The two kinds of statistics, as flags. Each costs time, and an seat keeps only those that it looks at.
HISTOGRAMS = 1
NEIGHBOURS = 2

BINS = 31
"""Guess factors from -1 to 1 are counted in this many bins."""
SPEED_SEGMENTS = 4
GUN_SEGMENTS = SPEED_SEGMENTS * 27
SIMPLE_GUNS = 3  # Head-on, linear, circular.
REACH_POINTS = 7
ENEMY_WAVES = 12
GUN_WAVES = 48
SHOTS = 12
HITS = 4  # In one tick.
THREATS = 2
NOISE_INPUTS = 3
AIM_WAVES = 40
CIRCULAR, HABIT, RECENT = range(PREDICTORS := 3)
EXPERTS = SIMPLE_GUNS + 5
BACK, STOP, ONWARDS = range(OPTIONS := 3)
ROUTE_STEPS = 40
SIGHTINGS = 16
SEARCH_GRID = 8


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


class Truth(Record):
    """What the latest tick showed, kept aside while a late bot looks ahead."""

    me: TankState
    now: Moment
    enemy: Enemy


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
    row: int  # Of the rollout, for the decision that fired it; see `reward.credit_shots`.


class Threat(Record):
    """An incoming wave, judged at evenly spaced points from full reverse (first) to full speed onwards (last)."""

    present: bool
    index: int  # Among the enemy waves.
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


class AimWave(Record):
    wave: Wave
    situation: Situation
    fired: bool  # A bullet went with it.
    seen: bool  # The enemy has found that bullet.
    guesses: Annotated[Floats, PREDICTORS]


class Aiming(Record):
    """The enemy's movement in this game, case by case."""

    factors: Annotated[Floats, PREDICTORS]  # The latest predictions.
    chances: Annotated[Floats, PREDICTORS]  # The part of the neighbours' votes that backed each.
    hit_rates: Annotated[Floats, PREDICTORS]  # How often each would have hit, over `rated` real shots.
    rated: int
    cool_turns: int
    wave_count: int
    waves: Annotated[Table[AimWave], AIM_WAVES]
    visits: Cases
    shots: Cases


class Forecast(Record):
    """For the enemy wave at the same index."""

    situation: Situation
    heading_x: float  # Of guess factor 0.
    heading_y: float
    passed: bool
    below: Annotated[Floats, FINE_BINS + 1]  # The chance that a live bullet is in a lower bin.
    unshadowed: Annotated[Floats, FINE_BINS]
    experts: Annotated[Floats, EXPERTS, FINE_BINS]


class Wary(Record):
    """The enemy's gun in this game, case by case."""

    trust: Annotated[Floats, EXPERTS]
    hits: Cases  # Where its bullets were found.
    visits: Cases  # Where the bot was when its waves passed.
    forecasts: Annotated[Table[Forecast], ENEMY_WAVES]


class Option(Record):
    """The best plan that begins with one move."""

    cost: float  # Expected hits, the second wave and nearness to the enemy included.
    risk: float  # The chance of a hit from the first wave.
    travel: float  # Onwards, to where that wave is met.
    distance: float  # From there to the enemy.


class Routes(Record):
    options: Annotated[Table[Option], OPTIONS]
    safest: int
    least_later: float
    ends: Annotated[Table[int], 2]  # The first and last places that have been traced.
    x: Annotated[Floats, 2 * ROUTE_STEPS + 1]
    y: Annotated[Floats, 2 * ROUTE_STEPS + 1]
    later: Annotated[Floats, 2 * ROUTE_STEPS + 1]
    later_turns: Annotated[Floats, 2 * ROUTE_STEPS + 1]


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


class Mind(Record):
    setup: Setup
    my_id: int
    keeps_statistics: int
    rng: Rng
    turn: int
    turns_ahead: int  # Of the latest tick: `turn`, `me`, `now` and `enemy` are foreseen by this much.
    inactive_turns: int
    scans_follow_hits: bool  # This server's scans show energy after the turn's bullet hits.
    search_began_turn: int
    me: TankState
    now: Moment
    before: Moment  # One tick ago.
    earlier: Moment  # Two ticks ago.
    enemy: Enemy
    sightings: Annotated[Table[Sighting], SIGHTINGS]  # By id, modulo their number.
    ledger: Ledger
    standing: Standing
    orders: Orders  # The latest given.
    loaded_power: float  # The power that the gun is being aimed for.
    lean: float  # Degrees towards the enemy by which the latest orbits have been bent, on average.
    regret: float  # How much dearer the plan of the latest move was than the cheapest.
    noise: Annotated[Floats, NOISE_INPUTS]
    threats: Annotated[Table[Threat], THREATS]
    shots: Annotated[Table[Shot], SHOTS]
    enemy_wave_count: int
    enemy_waves: Annotated[Table[EnemyWave], ENEMY_WAVES]
    gun_waves: Annotated[Table[GunWave], GUN_WAVES]
    dodging: Dodging
    gunnery: Gunnery
    routes: Routes
    search: Search
    aiming: Aiming
    wary: Wary
    latency: Latency
    truth: Truth
    searched: Annotated[Floats, SEARCH_GRID**2]  # 1 for a cell that has been within range.
