"""A tick and an intent as compiled records: what the simulator and the wire both hand to a bot, and take back."""

from typing import Annotated

from tankppo.compiled.records import Record, Table
from tankppo.game.messages import GameSetup

# Event kinds, in the order in which a turn makes them.
BULLET_FIRED = 0
BOT_HIT_WALL = 1
BOT_HIT_BOT = 2
SCANNED_BOT = 3
BULLET_HIT_WALL = 4
BULLET_HIT_BULLET = 5
BULLET_HIT_BOT = 6
BOT_DEATH = 7
WON_ROUND = 8
EVENT_TYPES = (
    *("BulletFiredEvent", "BotHitWallEvent", "BotHitBotEvent", "ScannedBotEvent", "BulletHitWallEvent"),
    *("BulletHitBulletEvent", "BulletHitBotEvent", "BotDeathEvent", "WonRoundEvent"),
)
"""Each kind's `type` on the wire."""

MAX_TICK_EVENTS = 64


class Setup(Record):
    """The part of a game's setup that changes the rules."""

    width: float
    height: float
    gun_cooling_rate: float
    max_inactivity_turns: int


class TankState(Record):
    energy: float
    x: float
    y: float
    direction: float
    gun_direction: float
    radar_direction: float
    radar_sweep: float
    speed: float
    turn_rate: float
    gun_turn_rate: float
    radar_turn_rate: float
    gun_heat: float
    enemy_count: int


class BulletState(Record):
    bullet_id: int
    owner_id: int
    power: float
    x: float
    y: float
    direction: float


class Event(Record):
    """Any event. Fields that its kind does not have hold no meaning."""

    kind: int
    bot_id: int  # The scanner, or the tank that hit a wall or a tank, was hit by a bullet, died or won.
    other_id: int  # The tank that was scanned or run into; energy, x, y, direction and speed describe it.
    energy: float  # For BULLET_HIT_BOT, the victim's after the hit.
    x: float
    y: float
    direction: float
    speed: float
    damage: float
    rammed: bool
    bullet: BulletState
    other_bullet: BulletState


class Tick(Record):
    """What one bot is told of one turn."""

    turn: int
    state: TankState
    event_count: int
    events: Annotated[Table[Event], MAX_TICK_EVENTS]


class Intent(Record):
    target_speed: float
    turn_rate: float
    gun_turn_rate: float
    radar_turn_rate: float
    firepower: float
    adjust_gun_for_body_turn: bool
    adjust_radar_for_body_turn: bool
    adjust_radar_for_gun_turn: bool
    rescan: bool
    fire_assist: bool


def setup_record(game: GameSetup) -> Setup:
    setup = Setup.new()
    setup.width, setup.height = game.arena_width, game.arena_height
    setup.gun_cooling_rate, setup.max_inactivity_turns = game.gun_cooling_rate, game.max_inactivity_turns
    return setup
