"""The Tank Royale protocol as typed messages. Unknown fields and unknown message types are ignored."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

MAX_ARENA_SIDE = 10_000

Number = Annotated[float, Meta(ge=-1e6, le=1e6)]
Count = Annotated[int, Meta(ge=0, le=2**31)]
Side = Annotated[int, Meta(ge=1, le=MAX_ARENA_SIDE)]
Colour = Annotated[str, Meta(pattern=r"^(#[0-9a-fA-F]{3}|#[0-9a-fA-F]{6}|)\Z")]
Name = Annotated[str, Meta(max_length=200)]


class Part(msgspec.Struct, rename="camel", omit_defaults=True, kw_only=True):
    """A record inside a message. As on the official server, a field that is None is left out."""


class Message(Part, tag=True, tag_field="type"):
    """Its class name is its `type`."""


class GameSetup(Part, omit_defaults=False, kw_only=True):
    """The defaults are the official preset `classic`. Timeouts are in microseconds."""

    game_type: str = "classic"
    arena_width: Side = 800
    arena_height: Side = 600
    min_number_of_participants: Count = 2
    max_number_of_participants: Count | msgspec.UnsetType | None = msgspec.UNSET
    number_of_rounds: Count = 10
    gun_cooling_rate: Annotated[float, Meta(ge=0, le=1000)] = 0.1
    max_inactivity_turns: Count = 450
    turn_timeout: Count = 30_000
    ready_timeout: Count = 10_000_000
    default_turns_per_second: int = 30
    is_arena_width_locked: bool = False
    is_arena_height_locked: bool = False
    is_min_number_of_participants_locked: bool = False
    is_max_number_of_participants_locked: bool = False
    is_number_of_rounds_locked: bool = False
    is_gun_cooling_rate_locked: bool = False
    is_max_inactivity_turns_locked: bool = False
    is_turn_timeout_locked: bool = False
    is_ready_timeout_locked: bool = False


class InitialPosition(Part):
    x: Number | None = None
    y: Number | None = None
    direction: Number | None = None


class BotProfile(Part, kw_only=True):
    """What a bot says of itself."""

    session_id: str | None = None
    name: Name
    version: Name
    authors: list[str] | None = None
    description: str | None = None
    homepage: str | None = None
    country_codes: list[str] | None = None
    game_types: list[str] | None = None
    platform: str | None = None
    programming_lang: str | None = None
    initial_position: InitialPosition | None = None
    team_id: Count | None = None
    team_name: Name | None = None
    team_version: Name | None = None
    team_member_name: str | None = None
    team_message_batch_version: int | None = None
    is_droid: bool | None = None
    debugger_attached: bool | None = None


class BotInfo(BotProfile, kw_only=True):
    host: str
    port: int


class Participant(BotProfile, kw_only=True):
    id: Count


class BotName(Part):
    bot_id: Count
    name: str


class BotAddress(Part):
    host: str
    port: int


class Colours(Part, kw_only=True):
    body_color: Colour | None = None
    turret_color: Colour | None = None
    radar_color: Colour | None = None
    bullet_color: Colour | None = None
    scan_color: Colour | None = None
    tracks_color: Colour | None = None
    gun_color: Colour | None = None


class BotState(Part):
    """The first thirteen fields are those of `TankState`, in its order. Those from `id` on are for observers."""

    energy: Number
    x: Number
    y: Number
    direction: Number
    gun_direction: Number
    radar_direction: Number
    radar_sweep: Number
    speed: Number
    turn_rate: Number
    gun_turn_rate: Number
    radar_turn_rate: Number
    gun_heat: Number
    enemy_count: Count
    is_droid: bool | None = None
    is_debugging_enabled: bool | None = None
    body_color: str | None = None
    turret_color: str | None = None
    radar_color: str | None = None
    bullet_color: str | None = None
    scan_color: str | None = None
    tracks_color: str | None = None
    gun_color: str | None = None
    id: Count | None = None
    session_id: str | None = None
    name: str | None = None
    version: str | None = None
    std_out: str | None = None
    std_err: str | None = None
    debug_graphics: str | None = None


class Bullet(Part):
    bullet_id: Count
    owner_id: Count
    power: Annotated[float, Meta(ge=0, le=6)]
    x: Number
    y: Number
    direction: Number
    color: str | None = None


class TickEvent(Part):
    """Any event inside a tick. One flat record lets events of unknown types through."""

    type: str
    turn_number: Count | None = None
    scanned_by_bot_id: Count | None = None
    scanned_bot_id: Count | None = None
    bot_id: Count | None = None
    victim_id: Count | None = None
    energy: Number | None = None
    x: Number | None = None
    y: Number | None = None
    direction: Number | None = None
    speed: Number | None = None
    damage: Number | None = None
    rammed: bool | None = None
    bullet: Bullet | None = None
    hit_bullet: Bullet | None = None
    message: str | None = None
    message_type: str | None = None
    sender_id: Count | None = None


class Results(Part):
    """Running totals for the game. The fields from `id` on are for observers."""

    rank: int
    survival: int
    last_survivor_bonus: int
    bullet_damage: int
    bullet_kill_bonus: int
    ram_damage: int
    ram_kill_bonus: int
    total_score: int
    first_places: int
    second_places: int
    third_places: int
    id: int | None = None
    name: str | None = None
    version: str | None = None
    is_team: bool | None = None


class TeamMessage(Part):
    message: str
    message_type: str
    receiver_id: Count | None = None


class ServerHandshake(Message):
    session_id: str
    version: str
    name: str | None = None
    variant: str | None = None
    behavior_version: int | None = None
    game_types: list[str] | None = None
    game_setup: dict[str, Any] | None = None
    features: dict[str, Any] | None = None


class BotHandshake(BotProfile, Message, tag=True, tag_field="type", kw_only=True):
    secret: str | None = None


class ObserverHandshake(Message):
    name: Name
    version: Name
    session_id: str | None = None
    secret: str | None = None


class ControllerHandshake(ObserverHandshake):
    pass


class BotListUpdate(Message):
    bots: list[BotInfo]


class StartGame(Message):
    game_setup: GameSetup
    bot_addresses: list[BotAddress]
    debug_mode: bool | None = None


class GameStartedEventForBot(Message):
    my_id: Count
    game_setup: GameSetup
    teammate_ids: list[int] | None = None
    bot_names: list[BotName] | None = None


class GameStartedEventForObserver(Message):
    game_setup: GameSetup
    participants: list[Participant]


class BotIntent(Colours, Message, tag=True, tag_field="type", kw_only=True):
    target_speed: float | None = None
    turn_rate: float | None = None
    gun_turn_rate: float | None = None
    radar_turn_rate: float | None = None
    firepower: float | None = None
    adjust_gun_for_body_turn: bool | None = None
    adjust_radar_for_body_turn: bool | None = None
    adjust_radar_for_gun_turn: bool | None = None
    rescan: bool | None = None
    fire_assist: bool | None = None
    std_out: str | None = None
    std_err: str | None = None
    debug_graphics: str | None = None
    team_messages: list[TeamMessage] | None = None


class TickEventForBot(Message):
    round_number: Count
    turn_number: Count
    bot_state: BotState
    bullet_states: list[Bullet]
    events: list[TickEvent]


class TickEventForObserver(Message):
    round_number: Count
    turn_number: Count
    bot_states: list[BotState]
    bullet_states: list[Bullet]
    events: list[TickEvent]


class RoundStartedEvent(Message):
    round_number: Count


class SkippedTurnEvent(Message):
    turn_number: Count


class RoundEndedEventForBot(Message):
    round_number: Count
    turn_number: Count
    results: Results


class RoundEndedEventForObserver(Message):
    round_number: Count
    turn_number: Count
    results: list[Results]


class GameEndedEventForBot(Message):
    number_of_rounds: Count
    results: Results


class GameEndedEventForObserver(Message):
    number_of_rounds: Count
    results: list[Results]


class ChangeTps(Message):
    tps: Annotated[int, Meta(ge=-1, le=2**31)]


class TpsChangedEvent(Message):
    tps: int


class GamePausedEventForObserver(Message):
    pause_cause: str | None = None


class BotPolicyUpdate(Message):
    bot_id: Count
    debugging_enabled: bool | None = None
    breakpoint_enabled: bool | None = None


# fmt: off
class BotReady(Message): ...
class StopGame(Message): ...
class PauseGame(Message): ...
class ResumeGame(Message): ...
class NextTurn(Message): ...
class EnableDebugMode(Message): ...
class DisableDebugMode(Message): ...
class GameAbortedEvent(Message): ...
class GameResumedEventForObserver(Message): ...
# fmt: on
