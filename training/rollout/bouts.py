"""Whole games between two frozen players, for evaluation and for the Gymnasium and PettingZoo environments.

A network chooses its next outputs as soon as it has taken in a turn, and they are carried out in the next. Between
two calls, an outside learner can therefore read the observation and put its own outputs in their place.
"""

from typing import Annotated

from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.perceive import begin_game, perceive
from tankppo.bot.plugins.hooks import consult
from tankppo.bot.policy.decision import Decision, act, decide
from tankppo.bot.policy.player import Wiring
from tankppo.bot.policy.reward import Terms, tick_reward, unseen_death_reward
from tankppo.bot.sparring.guest import spar
from tankppo.bot.sparring.movers import Habits
from tankppo.bot.sparring.scripts import draw_habits, needs_statistics
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record, Table
from tankppo.compiled.rng import Rng
from tankppo.game.tick import Tick
from tankppo.server_mock.sim.simulator import play_turn, start_round, tell
from tankppo.server_mock.sim.world import World, Worlds

NETWORK = -1  # In place of a sparring bot's number.


class Player(Record):
    script: int
    tank: int
    wins: int  # In this game, as is `score`.
    score: float
    reward: float  # For the latest turn.
    paid: Terms
    habits: Habits
    mind: Mind
    decision: Decision


class Bout(Record):
    """One game."""

    rounds: int
    rounds_begun: int
    in_round: bool
    starts: Rng  # The arena's own stream is also drawn on in play, so the starts would depend on the players.
    radar_offset: float  # Degrees from the body, at the start of a round.
    tick: Tick
    players: Annotated[Table[Player], 2]


@kernel
def play_bouts(
    worlds: Worlds, bouts: Table[Bout], wirings: Table[Wiring], policies: tuple[Floats, Floats], turns: int
) -> None:
    """Play `turns` turns of each game, or what is left of it. A round's first tick counts as one."""
    for index in range(len(bouts)):
        bout = bouts[index]
        arena, tanks, bullets = worlds.arenas[index], worlds.tanks[index], worlds.bullets[index]
        world = World(arena, tanks, bullets, worlds.events[index], worlds.harm[index])
        for _ in range(turns):
            new_round = not bout.in_round
            if not new_round:
                _give_intents(world, bout, wirings)
            elif bout.rounds_begun < bout.rounds:
                _begin_round(world, bout, wirings)
            else:
                break
            play_turn(world)
            _take_in_turn(world, bout, wirings, policies, new_round)


@kernel
def _begin_round(world: World, bout: Bout, wirings: Table[Wiring]) -> None:
    world.arena.rng.state = bout.starts.state
    start_round(world)
    bout.starts.state = world.arena.rng.state
    for side in range(2):
        player = bout.players[side]
        tank, scripted = world.tanks[player.tank], player.script != NETWORK
        tank.state.radar_direction = (tank.state.radar_direction + bout.radar_offset) % 360.0
        if bout.rounds_begun == 0:
            statistics = needs_statistics(player.script) if scripted else wirings[side].keeps_statistics
            begin_game(player.mind, world.arena.setup, tank.id, statistics)
            if scripted:
                draw_habits(player.script, player.mind, player.habits)
    bout.rounds_begun += 1


@kernel
def _give_intents(world: World, bout: Bout, wirings: Table[Wiring]) -> None:
    for side in range(2):
        player = bout.players[side]
        intent = world.tanks[player.tank].intent
        if player.script == NETWORK:
            act(player.mind, wirings[side], player.decision, intent)
        else:
            spar(player.script, wirings[side].hooks.guest, player.mind, player.habits, intent)


@kernel
def _take_in_turn(
    world: World, bout: Bout, wirings: Table[Wiring], policies: tuple[Floats, Floats], new_round: bool
) -> None:
    bout.in_round = not world.arena.round_over
    for side in range(2):
        player, wiring = bout.players[side], wirings[side]
        tank = world.tanks[player.tank]
        if tell(world, tank, bout.tick):
            perceive(player.mind, bout.tick, new_round)
            if player.script == NETWORK:
                consult(player.mind, wiring.hooks)
            player.reward = 0.0 if new_round else tick_reward(player.mind, wiring.reward, player.paid)
        else:
            player.reward = unseen_death_reward(wiring.reward, player.paid)
        if player.script == NETWORK:
            decide(player.mind, wiring, policies[side], player.decision, player.mind.rng, False)
        if world.arena.round_over:
            player.wins += tank.rank == 1 and world.tanks[1 - player.tank].rank != 1
            player.score += tank.score.total
