"""The game's running score and hit rates."""

import math

from tankppo.bot.perception.scene import Scene, Standing
from tankppo.compiled.jit import kernel
from tankppo.game import rules

WIN_SCORE = rules.SURVIVAL_SCORE + rules.LAST_SURVIVOR_SCORE
_WANDER = 9.0
# A game starts as if this much had already happened to each side.
_FIRST_SCORE = 100.0
_FIRST_SHOTS, _FIRST_HITS = 12.0, 1.5


@kernel
def forget_standing(standing: Standing) -> None:
    standing.score = standing.enemy_score = 0.0
    standing.shots = standing.hits = standing.enemy_shots = standing.enemy_hits = 0
    standing.recent_hit_rate, standing.enemy_recent_hit_rate = 0.2, 0.1


@kernel
def keep_score(scene: Scene) -> None:
    """Put the tick's damage and bonuses in the ledger and the standing.

    Every kill is taken to be by a bullet, and the equal bonuses of a double kill are left out.
    """
    ledger, standing, alive = scene.ledger, scene.standing, scene.me.energy >= 0.0
    standing.round_dealt += ledger.damage_dealt
    standing.round_taken += ledger.damage_taken
    ledger.score, ledger.enemy_score = ledger.damage_dealt, ledger.damage_taken
    if alive and scene.me.enemy_count == 0:
        ledger.score += WIN_SCORE + rules.BULLET_KILL_BONUS * standing.round_dealt
    elif not alive and scene.me.enemy_count > 0:
        ledger.enemy_score += WIN_SCORE + rules.BULLET_KILL_BONUS * standing.round_taken
    standing.score += ledger.score
    standing.enemy_score += ledger.enemy_score
    now = prospects(scene.me.energy, scene.enemy.energy)
    if not alive or scene.me.enemy_count == 0:
        now = (scene.me.enemy_count == 0) - (0.0 if alive else 1.0)
    ledger.prospects_change, standing.prospects = now - standing.prospects, now


@kernel
def prospects(energy: float, enemy_energy: float) -> float:
    """From -1 to 1. The lead wanders like a random walk, by an amount that grows with the energy left to spend."""
    lead = (energy - enemy_energy) / math.sqrt(_WANDER * (max(energy, 0.0) + max(enemy_energy, 0.0) + 5.0))
    return lead / math.sqrt(1.0 + lead * lead)


@kernel
def share_so_far(standing: Standing) -> float:
    return (standing.score + _FIRST_SCORE) / (standing.score + standing.enemy_score + 2.0 * _FIRST_SCORE)


@kernel
def hit_rates(standing: Standing) -> tuple[float, float]:
    """Ours and the enemy's."""
    ours = (standing.hits + _FIRST_HITS) / (standing.shots + _FIRST_SHOTS)
    return ours, min((standing.enemy_hits + _FIRST_HITS) / (standing.enemy_shots + _FIRST_SHOTS), 1.0)
