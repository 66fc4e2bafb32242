"""The official score in a crowd, as far as ticks show it, and the points for survival that are still to be expected."""

from tankppo.bot.perception.crowd.tracks import Tracks
from tankppo.bot.perception.scene import Scene
from tankppo.bot.perception.standing import prospects
from tankppo.compiled.jit import kernel
from tankppo.game import rules

_POINTS = 100.0  # The unit of prospects in a crowd.
_TEAM_STAKE = 150.0  # A team's round swings the lead in score by about twice this.
_GUN_WORTH = 25.0  # In energy: two tanks beat one that has as much as both.


@kernel
def keep_score(tracks: Tracks, scene: Scene, deaths: int, kill_bonus: float) -> None:
    """`deaths` are those of enemies in this tick. Among many, one rival's points hardly change our share."""
    ledger, standing, alive = scene.ledger, scene.standing, scene.me.energy >= 0.0
    ledger.score, ledger.enemy_score = (
        ledger.damage_dealt + kill_bonus,
        ledger.damage_taken * (scene.teammate_count > 0),
    )
    if alive:
        ledger.score += rules.SURVIVAL_SCORE * deaths
        ledger.score += rules.LAST_SURVIVOR_SCORE * tracks.opponents * (scene.me.enemy_count == 0)
    now = (_team_lead(tracks, scene) if scene.teammate_count else _points_to_come(tracks, scene)) / _POINTS
    ledger.prospects_change, standing.prospects = now - standing.prospects, now


@kernel
def enemies_energy(tracks: Tracks, scene: Scene) -> float:
    """The mean. Until one has been seen, each is taken to have as much as we do."""
    total = 0.0
    for index in range(tracks.used):
        total += max(tracks.enemies[index].energy, 0.0) * tracks.enemies[index].is_present
    return total / tracks.present if tracks.present else max(scene.me.energy, 0.0)


@kernel
def _points_to_come(tracks: Tracks, scene: Scene) -> float:
    left = scene.me.enemy_count
    if scene.me.energy < 0.0 or left == 0:
        return 0.0
    total = 0.0
    for index in range(tracks.used):
        if tracks.enemies[index].is_present:
            total += (1.0 + prospects(scene.me.energy, tracks.enemies[index].energy)) / 2.0
    outlives = total / tracks.present if tracks.present else 0.5  # The chance, for each.
    return rules.SURVIVAL_SCORE * left * outlives + rules.LAST_SURVIVOR_SCORE * tracks.opponents * outlives**left


@kernel
def _team_lead(tracks: Tracks, scene: Scene) -> float:
    """It outlasts the bot, whose teammates play on. A dead bot is told of all living tanks as its enemies."""
    ours, left = (scene.me.energy + _GUN_WORTH if scene.me.energy >= 0.0 else 0.0), scene.me.enemy_count
    for index in range(scene.teammate_count):
        if tracks.teammates[index].is_present:
            ours += tracks.teammates[index].energy + _GUN_WORTH
            left -= scene.me.energy < 0.0
    return _TEAM_STAKE * prospects(ours / 2.0, max(left, 0) * (enemies_energy(tracks, scene) + _GUN_WORTH) / 2.0)
