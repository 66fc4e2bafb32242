"""The game loop: any number of seats in the simulator, each told only what its tick would say.

Games are stepped in blocks, so that the actor works on batches while their state still fits the processor's cache.
They share nothing, so the result depends neither on the blocks nor on how those are divided among threads.
"""

from typing import Any, NamedTuple

from tankppo.bot.perception.latency import intent_due
from tankppo.bot.policy.player import Player
from tankppo.bot.policy.recording import end_record, record_absence, record_decision, record_outcome
from tankppo.bot.policy.reward import is_decided
from tankppo.bot.policy.seat import NOT_RECORDED, Scratch, Seat, act, decide, take_in, take_seat, value_of
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Ints, Record, Table
from tankppo.compiled.rng import Rng, below, uniform
from tankppo.compiled.threads import claim
from tankppo.ppo.inference import run_critic
from tankppo.ppo.rollout import TRUNCATED, Rollout
from tankppo.server_mock.sim.simulator import play_turn, start_round, tell
from tankppo.server_mock.sim.world import World, Worlds

KEEPS_OPPONENTS = -1


class Schedule(Record):
    max_game_rounds: int  # When a game is over, one of up to this many rounds follows; with 0, none does.
    max_round_turns: int  # A longer round is truncated.
    start_is_a_step: bool  # A round's first tick takes a step of its own, so that a caller can answer it.


class Game(Record):
    """Its first seat is the one whose results are tallied. Seat n drives tank n + `first_tank`, round the circle."""

    rounds_left: int  # Not yet begun.
    is_new: bool
    in_round: bool
    rests: bool  # In this step.
    first_tank: int
    delay: int  # Turns by which the first seat's intents are late, beyond its player's latency.
    radar_offset: float  # Degrees from the body, at the start of a round.
    draws_by: int  # The row of the odds by which each game's opponents are drawn, or KEEPS_OPPONENTS.
    draws: Rng
    starts: Rng  # The arena's own stream is also drawn on in play, so the starts would depend on the players.


class TallyRecord(Record):
    rounds: int
    wins: int
    score: float
    opponent_score: float  # Of all the other seats.


class Shared(NamedTuple):
    """What all games read."""

    schedules: Table[Schedule]  # One.
    players: Table[Player]
    policies: Floats  # [player, weights]
    odds: Floats  # [row, player]


class State(NamedTuple):
    worlds: Worlds
    games: Table[Game]
    seats: Any  # The first game's, then the second's, and so on.
    tallies: Any  # [game, the second seat's player]


@kernel
def play(
    state: State, shared: Shared, rollout: Rollout, scratches: Table[Scratch], work: tuple[int, int], claimed: Ints
) -> None:
    """Play blocks that no other thread has claimed, until there are none. `work` is (steps, games in a block)."""
    steps, block = work
    first = claim(claimed, 0, block)
    while first < len(state.games):
        _play_block(state, shared, rollout, scratches[0], (first, min(first + block, len(state.games))), steps)
        first = claim(claimed, 0, block)


@kernel
def _play_block(
    state: State, shared: Shared, rollout: Rollout, scratch: Scratch, block: tuple[int, int], steps: int
) -> None:
    (first, last), size = block, state.worlds.tanks.shape[1]
    for _ in range(steps):
        playing = False
        for index in range(first, last):
            game = state.games[index]
            game.rests = not game.in_round
            if game.rests and (game.rounds_left or shared.schedules[0].max_game_rounds):
                _advance(state, index, shared, rollout, scratch)
                game.rests = shared.schedules[0].start_is_a_step
            playing = playing or game.in_round
        if not playing:
            break
        decide(state.seats[first * size : last * size], shared.players, shared.policies, scratch)
        for index in range(first, last):
            if not state.games[index].rests:
                _advance(state, index, shared, rollout, scratch)
    for index in range(first * size, last * size):
        if state.seats[index].lane.index != NOT_RECORDED:
            _finish_lane(state.seats[index], shared, rollout, scratch)


@kernel
def _advance(state: State, index: int, shared: Shared, rollout: Rollout, scratch: Scratch) -> None:
    """Play one turn of a game, which is a round's first if none is under way."""
    worlds, game, size = state.worlds, state.games[index], state.worlds.tanks.shape[1]
    arena, seats = worlds.arenas[index], state.seats[index * size : (index + 1) * size]
    world = World(arena, worlds.tanks[index], worlds.bullets[index], worlds.events[index], worlds.harm[index])
    new_round = not game.in_round
    if new_round:
        _begin_round(world, game, seats, shared)
    else:
        _give_intents(world, game, seats, shared, rollout)
    play_turn(world)
    game.in_round = not arena.round_over and arena.turn < shared.schedules[0].max_round_turns
    for number in range(size):
        seat, tank = seats[number], world.tanks[(number + game.first_tank) % size]
        player, seat.reward = shared.players[seat.player], 0.0
        if tank.in_play:
            tell(world, tank, scratch.tick)
            take_in(seat, player, scratch, new_round)
            if seat.lane.index != NOT_RECORDED and not new_round:
                record_outcome(seat, player, rollout, arena.round_over or is_decided(seat.mind))
                if not game.in_round:
                    _truncate(seat, shared, rollout, scratch)
    if arena.round_over:
        _tally(world, game, state.tallies[index, seats[1].player])


@kernel
def _begin_round(world: World, game: Game, seats: Table[Seat], shared: Shared) -> None:
    if game.rounds_left == 0:
        game.rounds_left, game.is_new = 1 + below(game.draws, shared.schedules[0].max_game_rounds), True
        for number in range(1, len(seats) if game.draws_by != KEEPS_OPPONENTS else 0):
            seats[number].player = _draw(shared.odds[game.draws_by], game.draws)
    world.arena.rng.state = game.starts.state
    start_round(world)
    game.starts.state = world.arena.rng.state
    for number in range(len(seats)):
        seat, tank = seats[number], world.tanks[(number + game.first_tank) % len(seats)]
        tank.state.radar_direction = (tank.state.radar_direction + game.radar_offset) % 360.0
        if game.is_new:
            take_seat(seat, shared.players[seat.player], world.arena.setup, tank.id)
    game.rounds_left, game.is_new = game.rounds_left - 1, False


@kernel
def _draw(odds: Floats, rng: Rng) -> int:
    drawn, left = 0, uniform(rng)
    for player in range(len(odds)):
        if odds[player] > 0.0 and left >= 0.0:
            drawn, left = player, left - odds[player]
    return drawn


@kernel
def _give_intents(world: World, game: Game, seats: Table[Seat], shared: Shared, rollout: Rollout) -> None:
    for number in range(len(seats)):
        seat, tank = seats[number], world.tanks[(number + game.first_tank) % len(seats)]
        player, recorded = shared.players[seat.player], seat.lane.index != NOT_RECORDED
        if tank.state.energy >= 0.0:
            act(seat, player, tank.intent)
            latency = player.latency + (game.delay if number == 0 else 0)
            if latency:
                tank.intent = intent_due(seat.mind.latency, world.arena.turn + 1, latency)
            if recorded:
                record_decision(seat, player, shared.policies[seat.player], rollout)
        elif recorded:
            record_absence(seat, player, shared.policies[seat.player], rollout)


@kernel
def _truncate(seat: Seat, shared: Shared, rollout: Rollout, scratch: Scratch) -> None:
    player = shared.players[seat.player]
    end_record(seat, player, rollout, TRUNCATED, value_of(seat, player, shared.policies[seat.player], scratch))


@kernel
def _finish_lane(seat: Seat, shared: Shared, rollout: Rollout, scratch: Scratch) -> None:
    lane, layout, policy = seat.lane, shared.players[seat.player].layout, shared.policies[seat.player]
    _truncate(seat, shared, rollout, scratch)
    run_critic(layout, policy, rollout.observations[lane.index], scratch.work, rollout.values[lane.index])
    lane.row = lane.first_row = 0


@kernel
def _tally(world: World, game: Game, tally: TallyRecord) -> None:
    ours = world.tanks[game.first_tank]
    won = ours.rank == 1
    for other in world.tanks:
        if other.id != ours.id:
            won = won and other.rank != 1
            tally.opponent_score += other.score.total
    tally.rounds, tally.wins, tally.score = tally.rounds + 1, tally.wins + won, tally.score + ours.score.total
