"""The network's inputs, declared once by name. A snapshot lists the ones that it uses as `name.version`.

A released feature keeps its name and meaning for good. To change one, add it again with a higher version.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_type_hints

from tankppo.bot.perception.histograms.dodging import REACH_POINTS
from tankppo.bot.perception.mind import NOISE_INPUTS
from tankppo.bot.perception.neighbours.aiming import PREDICTORS
from tankppo.bot.perception.neighbours.forecast import EXPERTS
from tankppo.bot.perception.neighbours.routes import OPTIONS
from tankppo.bot.perception.scene import THREATS, Needs
from tankppo.compiled.records import Float32, Floats, Record
from tankppo.controller.mapping import CROWD, MAPPINGS, ORBIT, PRICED, RELATIVE

# Features are worked out in groups. All but the common one are fields of `Needs`.
FEATURE_SETS = {
    "plain": ("common", "plain"),
    "relative": ("common", "frame", "histograms"),
    "surfing": ("common", "frame", "neighbours"),
    "priced": ("common", "frame", "neighbours", "prices"),
    "crowd": ("common", "crowd"),
}
NEAREST = 3


@dataclass(frozen=True)
class About:
    group: str
    text: str
    version: int = 1

    @property
    def sets(self) -> tuple[str, ...]:
        return tuple(name for name, groups in FEATURE_SETS.items() if self.group in groups)


_common, _plain, _frame, _histograms, _neighbours, _prices, _crowd = (
    functools.partial(About, group)
    for group in ("common", "plain", "frame", "histograms", "neighbours", "prices", "crowd")
)


class Features(Record):
    """Every field is float32, so that the record can be read as one vector. All are scaled to about unit size."""

    energy: Annotated[Float32, _common("own energy")]
    speed: Annotated[Float32, _plain("own signed speed")]
    turn_rate: Annotated[Float32, _plain("own body turn rate")]
    gun_heat: Annotated[Float32, _plain("own gun heat")]
    position: Annotated[Floats, 2, _plain("own x and y, from -1 to 1 across the arena")]
    heading: Annotated[Floats, 2, _plain("cosine and sine of the body's direction")]
    gun: Annotated[Floats, 2, _plain("cosine and sine of the gun's direction")]
    radar: Annotated[Floats, 2, _plain("cosine and sine of the radar's direction")]
    lateral: Annotated[Float32, _common("own speed round the enemy")]
    advancing: Annotated[Float32, _common("own speed towards the enemy")]
    round_time: Annotated[Float32, _plain("turns since the round began")]
    wall_nearest: Annotated[Float32, _common("distance to the nearest wall")]
    wall_ahead: Annotated[Float32, _plain("distance to the wall along the body's direction")]
    wall_behind: Annotated[Float32, _plain("distance to the wall against it")]
    goto_left: Annotated[Floats, 2, _plain("x and y still to go to the last goto point")]
    aim_left: Annotated[Float32, _plain("angle still to turn to the last aim point")]
    locked: Annotated[Float32, _common("1 while the radar has the enemy")]
    scan_age: Annotated[Float32, _plain("turns since the last scan")]
    distance: Annotated[Float32, _common("distance to the enemy")]
    enemy_offset: Annotated[Floats, 2, _plain("the enemy's x and y less our own")]
    enemy_position: Annotated[Floats, 2, _plain("the enemy's x and y, from -1 to 1 across the arena")]
    enemy_heading: Annotated[Floats, 2, _plain("cosine and sine of the enemy's direction")]
    enemy_off_body: Annotated[Floats, 2, _plain("cosine and sine of the enemy's bearing from the body")]
    enemy_off_gun: Annotated[Floats, 2, _plain("cosine and sine of the enemy's bearing from the gun")]
    enemy_energy: Annotated[Float32, _common("the enemy's energy")]
    enemy_speed: Annotated[Float32, _plain("the enemy's signed speed")]
    enemy_turn_rate: Annotated[Float32, _plain("the enemy's turn rate")]
    enemy_lateral: Annotated[Float32, _common("the enemy's speed round us")]
    enemy_advancing: Annotated[Float32, _common("the enemy's speed towards us")]
    enemy_power: Annotated[Float32, _common("power of the enemy's last shot")]
    enemy_shot_age: Annotated[Float32, _plain("turns since that shot")]
    noise: Annotated[
        Floats, NOISE_INPUTS, _common("seeded noise, redrawn per enemy shot and about every 10 and 40 turns")
    ]

    low_energy: Annotated[Float32, _frame("own energy, up to 16")]
    enemy_low_energy: Annotated[Float32, _frame("the enemy's energy, up to 16")]
    closeness: Annotated[Float32, _frame("inverse distance to the enemy")]
    inactivity: Annotated[Float32, _frame("turns without a hit, as a fraction of the limit")]
    reload: Annotated[Float32, _frame("turns until the gun is cool")]
    enemy_reload: Annotated[Float32, _frame("turns until the enemy's gun is cool")]
    loaded_power: Annotated[Float32, _frame("the power that the gun is being aimed for")]
    aim_error: Annotated[Float32, _frame("size of the angle still to turn to the last aim point")]
    body_axis: Annotated[Floats, 2, _frame("the body's axis, onwards and towards the enemy")]
    reversal_age: Annotated[Float32, _frame("turns since we changed our way round the enemy")]
    room: Annotated[Floats, 5, _frame("distance to the wall onwards, back, away, away-onwards and away-back")]
    enemy_orbit: Annotated[Float32, _frame("1 if both tanks circle the same way, else -1")]
    enemy_curve: Annotated[Float32, _frame("the enemy's turn rate, signed by its way round us")]
    enemy_acceleration: Annotated[Float32, _frame("the enemy's change in absolute speed")]
    enemy_reversal_age: Annotated[Float32, _frame("turns since the enemy changed its way round us")]
    enemy_room: Annotated[Floats, 2, _frame("the enemy's room onwards and back, over the distance")]
    predicted_factor: Annotated[Floats, 2, _histograms("guess factors of the circular and statistical predictors")]
    predictor_hit_rate: Annotated[Floats, 2, _histograms("how often each of them would have hit")]
    confidence: Annotated[Float32, _histograms("height of the statistical predictor's peak")]
    hit_rate: Annotated[Float32, _frame("how often our shots have hit")]
    enemy_hit_rate: Annotated[Float32, _frame("how often the enemy's shots have hit")]
    shots_in_flight: Annotated[Float32, _frame("damage of our shots that have yet to reach the enemy")]
    shots_on_target: Annotated[Float32, _frame("the part of it that is on course to hit")]
    wave_urgency: Annotated[Floats, THREATS, _frame("how soon each of the next two waves arrives; 0 if none")]
    wave_power: Annotated[Floats, THREATS, _frame("their power")]
    wave_safest: Annotated[Floats, THREATS, _histograms("their safest reachable point, from back (-1) to onwards (1)")]
    wave_danger: Annotated[Floats, THREATS * REACH_POINTS, _histograms("their danger at seven reachable points each")]

    safest_move: Annotated[Float32, _neighbours("the move with the cheapest plan: back (-1), stop or onwards (1)")]
    move_regret: Annotated[Floats, OPTIONS, _neighbours("how much dearer than that each move's best plan is")]
    move_risk: Annotated[Floats, OPTIONS, _neighbours("the chance of a hit from the first wave, in each plan")]
    move_travel: Annotated[Floats, OPTIONS, _neighbours("how far onwards each plan meets that wave")]
    move_distance: Annotated[Floats, 2, _neighbours("how much further from the enemy back and onwards end")]
    least_cost: Annotated[Float32, _neighbours("the cheapest plan's expected hits")]
    lean: Annotated[Float32, _neighbours("the angle towards the enemy at which the plans are traced")]
    gun_trust: Annotated[Floats, EXPERTS, _neighbours("trust in each model of the enemy's gun")]
    aim_factor: Annotated[Floats, PREDICTORS, _neighbours("guess factors of the circular, habit and recent predictors")]
    aim_chance: Annotated[Floats, 2, _neighbours("the part of their neighbours that back the last two")]
    aim_hit_rate: Annotated[Floats, PREDICTORS, _neighbours("how often each would have hit, less their mean")]
    game_hit_rate: Annotated[Floats, 2, _neighbours("our hit rate and the enemy's over the whole game")]
    experience: Annotated[Float32, _neighbours("how many shots the enemy has fired in this game")]
    share: Annotated[Float32, _neighbours("our share of the game's score so far")]
    energy_lead: Annotated[Float32, _neighbours("our energy less the enemy's, over their sum")]
    drift: Annotated[Floats, 2, _neighbours("our mean speed onwards over about 5 and 20 turns")]

    deciding: Annotated[Float32, _prices("1 on the tick on which the next shot is accepted or declined")]
    armed: Annotated[Float32, _prices("1 from then until an accepted shot is fired")]
    offered_hit: Annotated[Floats, 2, _prices("the chance of a hit, of the likeliest shot and of the safest")]
    offered_shelter: Annotated[Floats, 2, _prices("the energy that the shadows of each would save")]
    log_power: Annotated[Floats, 2, _prices("logarithm of our loaded power and of the enemy's last")]
    spending: Annotated[Floats, 2, _prices("energy a turn that we and the enemy have lately put into shots")]
    enemy_silence: Annotated[Float32, _prices("turns since the enemy fired, on a scale of a few reloads")]
    close_lead: Annotated[Float32, _prices("our energy less the enemy's, on a scale of a few points")]
    expected_loss: Annotated[Float32, _prices("the lead in energy that the cheapest plan is expected to lose")]
    prospects: Annotated[Float32, _prices("of outliving the enemy, by the energies, from -1 to 1")]
    new_wave: Annotated[Float32, _prices("1 on the tick that shows a shot of the enemy's")]
    enemy_skill: Annotated[Float32, _prices("logarithm of the enemy's hits over those of a gun aimed at random")]
    scorer_trust: Annotated[Floats, 2, _prices("the weight of the gunner's answers and of the spotter's; 0 if none")]

    enemies_left: Annotated[Floats, 2, _crowd("how many enemies are left, in tens, and its inverse")]
    last_energy: Annotated[Float32, _crowd("own energy, on a scale of a few hits")]
    energy_rank: Annotated[Float32, _crowd("the part of the enemies that have less energy")]
    mean_enemy_energy: Annotated[Float32, _crowd("their mean energy")]
    staleness: Annotated[Float32, _crowd("the age of the oldest of their scans")]
    centrality: Annotated[Float32, _crowd("1 in the middle of the arena, 0 in a corner")]
    lull: Annotated[Float32, _crowd("turns since we hit or were hit, as a fraction of the inactivity limit")]
    attention: Annotated[Float32, _crowd("how many enemies are expected to be aiming at us")]
    crowd_hit_rate: Annotated[Floats, 2, _crowd("how often our shots have hit, lately and over the game")]
    hits_taken: Annotated[Float32, _crowd("the hits that we have taken in this game, beside those that we have dealt")]
    points_to_come: Annotated[Float32, _crowd("the prospects in a crowd, in hundreds of points")]
    choosing: Annotated[Floats, 2, _crowd("1 on a tick on which a stance is chosen, and a target")]
    exposure: Annotated[Floats, 2, _crowd("of the place where we are, and of the least exposed destination")]
    expected_hits: Annotated[Floats, 3, _crowd("the energy that bullets would take at those two, and the least at any")]
    near_closeness: Annotated[Floats, NEAREST, _crowd("inverse distance to each of the three nearest enemies")]
    near_energy: Annotated[Floats, NEAREST, _crowd("their energy")]
    near_attention: Annotated[Floats, NEAREST, _crowd("the chance that each is aiming at us")]
    near_chance: Annotated[Floats, NEAREST, _crowd("our chance of hitting each")]
    target: Annotated[Floats, 4, _crowd("the same four, of the target")]
    weakest: Annotated[Floats, 4, _crowd("the same four, of the enemy with the least energy")]
    teammates: Annotated[Float32, _crowd("how many teammates are in sight or in touch")]
    teammate: Annotated[Floats, 3, _crowd("of the nearest: inverse distance, energy, and 1 if it reports")]
    teamwork: Annotated[
        Floats, 3, _crowd("whether it has our target; its closeness to that, and the cosine between us")
    ]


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


def needs_of(features: Sequence[str], mapping: str, has_plugin: bool = False) -> Needs:
    """What a mind must work out for a policy with these inputs and this action mapping."""
    groups = {FEATURES[name][1].group for name in features if name in FEATURES}
    needs = Needs.new()
    needs.plain, needs.frame = "plain" in groups, "frame" in groups
    needs.tracks = needs.crowd = "crowd" in groups or MAPPINGS[mapping] == CROWD
    needs.refines = needs.archives = MAPPINGS[mapping] == PRICED
    needs.prices = "prices" in groups or needs.refines
    needs.neighbours = "neighbours" in groups or MAPPINGS[mapping] == ORBIT or needs.prices
    # The frame's features and a plugin's view have the nearest waves, which either family follows.
    lacks_waves = (needs.frame or has_plugin) and not needs.neighbours
    needs.histograms = "histograms" in groups or MAPPINGS[mapping] == RELATIVE or lacks_waves
    return needs
