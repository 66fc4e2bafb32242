"""The official score of one round."""

from tankppo.compiled.jit import kernel
from tankppo.game import rules
from tankppo.game.tick import WON_ROUND
from tankppo.server_mock.sim.world import World, add_event


@kernel
def clear_scores(world: World) -> None:
    for index in range(len(world.tanks)):
        score = world.tanks[index].score
        score.survival = score.last_survivor_bonus = score.total = 0.0
        score.bullet_damage = score.bullet_kill_bonus = score.ram_damage = score.ram_kill_bonus = 0.0
        for victim in range(len(world.tanks)):
            harm = world.harm[index, victim]
            harm.bullet_damage, harm.ram_hits, harm.bullet_kill, harm.ram_kill = 0.0, 0, False, False


@kernel
def score_deaths(world: World) -> None:
    """Before 1.4.0: pay for a turn in which someone died, once, however many did."""
    alive = 0
    for tank in world.tanks:
        if tank.state.energy >= 0.0:
            alive += 1
            tank.score.survival += rules.SURVIVAL_SCORE
    for tank in world.tanks:
        if (alive == 1 and tank.state.energy >= 0.0) or (alive == 0 and tank.in_play):
            tank.score.last_survivor_bonus = rules.LAST_SURVIVOR_SCORE * (len(world.tanks) - alive)


@kernel
def score_dead_opponents(world: World) -> None:
    """From 1.4.0: pay the living for each opponent that has just died, and the last team for each that it had."""
    for tank in world.tanks:
        if tank.state.energy < 0.0:
            continue
        opponents = living = 0
        for other in world.tanks:
            if other.team != tank.team:
                opponents += 1
                if other.state.energy >= 0.0:
                    living += 1
                elif other.in_play:
                    tank.score.survival += rules.SURVIVAL_SCORE
        if living == 0:
            tank.score.last_survivor_bonus = rules.LAST_SURVIVOR_SCORE * opponents


@kernel
def score_round(world: World) -> None:
    """Total and rank a finished round. It is won on score, so a dead tank can win it."""
    anyone_scored = False
    for index in range(len(world.tanks)):
        _total(world, index)
        anyone_scored = anyone_scored or world.tanks[index].score.total != 0.0
    for tank in world.tanks:
        tank.rank = 1 if anyone_scored else 0
        for other in world.tanks:
            tank.rank += other.score.total > tank.score.total
        if tank.rank == 1:
            add_event(world, WON_ROUND, tank.id)


@kernel
def _total(world: World, index: int) -> None:
    score = world.tanks[index].score
    by_ramming = shot_dead = rammed_dead = 0.0
    for victim in range(len(world.tanks)):
        harm = world.harm[index, victim]
        score.bullet_damage += harm.bullet_damage
        by_ramming += harm.ram_hits * rules.RAM_DAMAGE
        damage = harm.bullet_damage + harm.ram_hits * rules.RAM_DAMAGE
        shot_dead += damage if harm.bullet_kill else 0.0
        rammed_dead += damage if harm.ram_kill else 0.0
    score.bullet_kill_bonus = rules.BULLET_KILL_BONUS * shot_dead
    score.ram_damage = rules.RAM_SCORE_FACTOR * by_ramming
    score.ram_kill_bonus = rules.RAM_KILL_BONUS * rammed_dead
    by_damage = score.bullet_damage + score.bullet_kill_bonus + score.ram_damage + score.ram_kill_bonus
    score.total = by_damage + score.survival + score.last_survivor_bonus
