"""The network's inputs, declared once by name. A snapshot lists the ones that it uses as `name.version`.

A released feature keeps its name and meaning for good. To change one, add it again with a higher version.
"""

from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_type_hints

import numpy as np

from tankppo.bot.perception.mind import NOISE_INPUTS, REACH_POINTS, THREATS
from tankppo.records import Float32, Floats, Record

PLAIN = "plain"
RELATIVE = "relative"


@dataclass(frozen=True)
class About:
    text: str
    sets: tuple[str, ...]
    version: int = 1


def _plain(text: str) -> About:
    return About(text, (PLAIN,))


def _relative(text: str) -> About:
    return About(text, (RELATIVE,))


def _both(text: str) -> About:
    return About(text, (PLAIN, RELATIVE))


class Features(Record):
    """Every field is float32, so that the record can be read as one vector. All are scaled to about unit size."""

    energy: Annotated[Float32, _both("own energy")]
    speed: Annotated[Float32, _plain("own signed speed")]
    turn_rate: Annotated[Float32, _plain("own body turn rate")]
    gun_heat: Annotated[Float32, _plain("own gun heat")]
    position: Annotated[Floats, 2, _plain("own x and y, from -1 to 1 across the arena")]
    heading: Annotated[Floats, 2, _plain("cosine and sine of the body's direction")]
    gun: Annotated[Floats, 2, _plain("cosine and sine of the gun's direction")]
    radar: Annotated[Floats, 2, _plain("cosine and sine of the radar's direction")]
    lateral: Annotated[Float32, _both("own speed round the enemy")]
    advancing: Annotated[Float32, _both("own speed towards the enemy")]
    round_time: Annotated[Float32, _plain("turns since the round began")]
    wall_nearest: Annotated[Float32, _both("distance to the nearest wall")]
    wall_ahead: Annotated[Float32, _plain("distance to the wall along the body's direction")]
    wall_behind: Annotated[Float32, _plain("distance to the wall against it")]
    goto_left: Annotated[Floats, 2, _plain("x and y still to go to the last goto point")]
    aim_left: Annotated[Float32, _plain("angle still to turn to the last aim point")]
    locked: Annotated[Float32, _both("1 while the radar has the enemy")]
    scan_age: Annotated[Float32, _plain("turns since the last scan")]
    distance: Annotated[Float32, _both("distance to the enemy")]
    enemy_offset: Annotated[Floats, 2, _plain("the enemy's x and y less our own")]
    enemy_position: Annotated[Floats, 2, _plain("the enemy's x and y, from -1 to 1 across the arena")]
    enemy_heading: Annotated[Floats, 2, _plain("cosine and sine of the enemy's direction")]
    enemy_off_body: Annotated[Floats, 2, _plain("cosine and sine of the enemy's bearing from the body")]
    enemy_off_gun: Annotated[Floats, 2, _plain("cosine and sine of the enemy's bearing from the gun")]
    enemy_energy: Annotated[Float32, _both("the enemy's energy")]
    enemy_speed: Annotated[Float32, _plain("the enemy's signed speed")]
    enemy_turn_rate: Annotated[Float32, _plain("the enemy's turn rate")]
    enemy_lateral: Annotated[Float32, _both("the enemy's speed round us")]
    enemy_advancing: Annotated[Float32, _both("the enemy's speed towards us")]
    enemy_power: Annotated[Float32, _both("power of the enemy's last shot")]
    enemy_shot_age: Annotated[Float32, _plain("turns since that shot")]
    noise: Annotated[
        Floats, NOISE_INPUTS, _both("seeded noise, redrawn per enemy shot and about every 10 and 40 turns")
    ]

    low_energy: Annotated[Float32, _relative("own energy, up to 16")]
    enemy_low_energy: Annotated[Float32, _relative("the enemy's energy, up to 16")]
    closeness: Annotated[Float32, _relative("inverse distance to the enemy")]
    inactivity: Annotated[Float32, _relative("turns without a hit, as a fraction of the limit")]
    reload: Annotated[Float32, _relative("turns until the gun is cool")]
    enemy_reload: Annotated[Float32, _relative("turns until the enemy's gun is cool")]
    loaded_power: Annotated[Float32, _relative("the power that the gun is being aimed for")]
    aim_error: Annotated[Float32, _relative("size of the angle still to turn to the last aim point")]
    body_axis: Annotated[Floats, 2, _relative("the body's axis, onwards and towards the enemy")]
    reversal_age: Annotated[Float32, _relative("turns since we changed our way round the enemy")]
    room: Annotated[Floats, 5, _relative("distance to the wall onwards, back, away, away-onwards and away-back")]
    enemy_orbit: Annotated[Float32, _relative("1 if both tanks circle the same way, else -1")]
    enemy_curve: Annotated[Float32, _relative("the enemy's turn rate, signed by its way round us")]
    enemy_acceleration: Annotated[Float32, _relative("the enemy's change in absolute speed")]
    enemy_reversal_age: Annotated[Float32, _relative("turns since the enemy changed its way round us")]
    enemy_room: Annotated[Floats, 2, _relative("the enemy's room onwards and back, over the distance")]
    predicted_factor: Annotated[Floats, 2, _relative("guess factors of the circular and statistical predictors")]
    predictor_hit_rate: Annotated[Floats, 2, _relative("how often each of them would have hit")]
    confidence: Annotated[Float32, _relative("height of the statistical predictor's peak")]
    hit_rate: Annotated[Float32, _relative("how often our shots have hit")]
    enemy_hit_rate: Annotated[Float32, _relative("how often the enemy's shots have hit")]
    shots_in_flight: Annotated[Float32, _relative("damage of our shots that have yet to reach the enemy")]
    shots_on_target: Annotated[Float32, _relative("the part of it that is on course to hit")]
    wave_urgency: Annotated[Floats, THREATS, _relative("how soon each of the next two waves arrives; 0 if none")]
    wave_power: Annotated[Floats, THREATS, _relative("their power")]
    wave_safest: Annotated[Floats, THREATS, _relative("their safest reachable point, from back (-1) to onwards (1)")]
    wave_danger: Annotated[Floats, THREATS * REACH_POINTS, _relative("their danger at seven reachable points each")]


def _declare() -> dict[str, tuple[int, About]]:
    declared = {}
    fields: Any = Features.dtype.fields
    for name, hint in get_type_hints(Features, include_extras=True).items():
        if name in fields:
            about, (layout, offset) = get_args(hint)[-1], fields[name][:2]
            parts = [f"{name}[{index}]" for index in range(layout.shape[0])] if layout.shape else [name]
            for index, part in enumerate(parts):
                declared[f"{part}.{about.version}"] = offset // 4 + index, about
    return declared


FEATURES = _declare()
"""Versioned name -> (position in `Features` read as a vector, description)."""


def feature_set(name: str) -> tuple[str, ...]:
    return tuple(feature for feature, (_, about) in FEATURES.items() if name in about.sets)


def positions_of(features: tuple[str, ...]) -> Any:
    return np.array([FEATURES[feature][0] for feature in features], np.int64)


def any_only_in(name: str, features: tuple[str, ...]) -> bool:
    """Whether any of `features` belongs to the set `name` alone, so that its kernel has to run."""
    return any(FEATURES[feature][1].sets == (name,) for feature in features)
