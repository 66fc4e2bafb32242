"""Working out the features of a crowd. None depends on the order of the tanks."""

import math

from tankppo.bot.perception.crowd.destinations import POINTS, STAY
from tankppo.bot.perception.crowd.score import enemies_energy
from tankppo.bot.perception.crowd.targets import DECIDING
from tankppo.bot.perception.crowd.tracks import NOBODY
from tankppo.bot.perception.features import NEAREST, Features
from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.standing import hit_rates
from tankppo.compiled.jit import kernel
from tankppo.game import rules
from tankppo.game.geometry import length


@kernel
def observe_crowd(mind: Mind, f: Features) -> None:
    me, setup, standing, crowd = mind.me, mind.setup, mind.standing, mind.crowd
    f.enemies_left[0], f.enemies_left[1] = min(me.enemy_count / 10.0, 2.0), 1.0 / max(me.enemy_count, 1)
    f.last_energy, f.mean_enemy_energy = me.energy / (abs(me.energy) + 15.0), enemies_energy(crowd.tracks, mind) / 100.0
    f.centrality = 1.0 - length(me.x / setup.width - 0.5, me.y / setup.height - 0.5) * math.sqrt(2.0)
    f.lull = min(mind.inactive_turns / max(setup.max_inactivity_turns, 1), 1.0)
    f.crowd_hit_rate[0], f.crowd_hit_rate[1] = 3.0 * standing.recent_hit_rate, 3.0 * hit_rates(standing)[0]
    f.hits_taken = (standing.enemy_hits + 3.0) / (standing.enemy_hits + standing.hits + 6.0)
    f.points_to_come = min(standing.prospects, 10.0)
    f.choosing[0], f.choosing[1] = crowd.destinations.takes_stance, crowd.targets.stage == DECIDING
    if crowd.destinations.is_due:
        _observe_destinations(mind)
    for index in range(2):
        f.exposure[index] = crowd.destinations.summary[index]
    for index in range(3):
        f.expected_hits[index] = crowd.destinations.summary[2 + index]
    _observe_enemies(mind, f)
    _observe_team(mind, f)


@kernel
def _observe_destinations(mind: Mind) -> None:
    points, summary = mind.crowd.destinations.points, mind.crowd.destinations.summary
    safest, least = STAY, points[STAY].hits
    for index in range(POINTS):
        safest, least = (
            index if points[index].exposure < points[safest].exposure else safest,
            min(least, points[index].hits),
        )
    summary[0], summary[1] = _squashed(points[STAY].exposure, 6.0), _squashed(points[safest].exposure, 6.0)
    summary[2], summary[3] = _squashed(points[STAY].hits, 1.5), _squashed(points[safest].hits, 1.5)
    summary[4] = _squashed(least, 0.5)


@kernel
def _squashed(amount: float, usual: float) -> float:
    return 2.0 * amount / (amount + usual)


@kernel
def _closeness(distance: float) -> float:
    return 200.0 / (distance + 100.0)


@kernel
def _describe(mind: Mind, place: int) -> tuple[float, float, float, float]:
    if place == NOBODY:
        return 0.0, 0.0, 0.0, 0.0
    track, chance = mind.crowd.tracks.enemies[place], float(mind.crowd.targets.chances[place])
    return _closeness(track.distance), _squashed(max(track.energy, 0.0), 50.0), track.attention, _squashed(chance, 0.25)


@kernel
def _observe_enemies(mind: Mind, f: Features) -> None:
    tracks, weakest, weaker, oldest, attention = mind.crowd.tracks, NOBODY, 0, 0, 0.0
    for place in range(tracks.used):
        track = tracks.enemies[place]
        if track.is_present:
            weaker, attention = weaker + (track.energy < mind.me.energy), attention + track.attention
            oldest = max(oldest, mind.turn - track.seen_turn)
            least = tracks.enemies[max(weakest, 0)]
            is_nearer = track.energy == least.energy and track.distance < least.distance
            if weakest == NOBODY or track.energy < least.energy or is_nearer:
                weakest = place
    f.energy_rank, f.staleness, f.attention = (
        weaker / max(tracks.present, 1),
        min(oldest / 8.0, 2.0),
        min(attention, 4.0),
    )
    f.target[0], f.target[1], f.target[2], f.target[3] = _describe(mind, mind.crowd.targets.target)
    f.weakest[0], f.weakest[1], f.weakest[2], f.weakest[3] = _describe(mind, weakest)
    beyond = 0.0
    for rank in range(NEAREST):
        nearest, distance = NOBODY, math.inf
        for place in range(tracks.used):
            if tracks.enemies[place].is_present and beyond < tracks.enemies[place].distance < distance:
                nearest, distance = place, tracks.enemies[place].distance
        f.near_closeness[rank], f.near_energy[rank], f.near_attention[rank], f.near_chance[rank] = _describe(
            mind, nearest
        )
        beyond = distance


@kernel
def _observe_team(mind: Mind, f: Features) -> None:
    tracks, nearest, count = mind.crowd.tracks, NOBODY, 0
    f.teammate[:] = 0.0
    f.teamwork[:] = 0.0
    for index in range(mind.teammate_count):
        if tracks.teammates[index].is_present:
            count += 1
            if nearest == NOBODY or tracks.teammates[index].distance < tracks.teammates[nearest].distance:
                nearest = index
    f.teammates = min(count, 4)
    if nearest == NOBODY:
        return
    mate = tracks.teammates[nearest]
    f.teammate[0], f.teammate[1], f.teammate[2] = _closeness(mate.distance), mate.energy / 100.0, mate.report_turn > 0
    if mind.crowd.targets.target != NOBODY:
        target = tracks.enemies[mind.crowd.targets.target]
        dx, dy = mate.x - target.x, mate.y - target.y
        distance = max(length(dx, dy), rules.TANK_RADIUS)
        f.teamwork[0], f.teamwork[1] = mate.report_turn > 0 and mate.target_id == target.id, _closeness(distance)
        f.teamwork[2] = (dx * (mind.me.x - target.x) + dy * (mind.me.y - target.y)) / (distance * target.distance)
