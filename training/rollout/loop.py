"""The game loop: any number of seats in the simulator, each told only what its tick would say.

Games are stepped in blocks, so that the actor works on batches while their state still fits the processor's cache.
They share nothing, so the result depends neither on the blocks nor on how those are divided among threads.
"""

from typing import Any, NamedTuple

from tankppo.bot.perception.crowd.crowd import receive
from tankppo.bot.perception.latency import intent_due
from tankppo.bot.perception.perceive import add_teammate
from tankppo.bot.policy.player import Player
from tankppo.bot.policy.recording import end_record, record_absence, record_decision, record_enemy_shot, record_outcome
from tankppo.bot.policy.reward import is_decided
from tankppo.bot.policy.seat import NOT_RECORDED, Scratch, Seat, act, decide, is_relieved, take_in, take_seat, value_of
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Ints, Record, Table
from tankppo.compiled.rng import Rng, below, uniform
from tankppo.compiled.threads import claim
from tankppo.ppo.inference import run_critic
from tankppo.ppo.rollout import TRUNCATED, Rollout
from tankppo.server_mock.sim.simulator import play_scored_turn, settle_round, start_round, tell
from tankppo.server_mock.sim.world import World, Worlds

KEEPS_OPPONENTS = -1


class Schedule(Record):
    max_game_rounds: int  # When a game is over, one of up to this many rounds follows; with 0, none does.
    max_round_turns: int  # A longer round is truncated.
    team_size: int  # Seats that follow each other are a team, and are drawn as one.
    settles_rounds: bool  # In a crowd, a round ends once player 0 is done with it in every seat.
    start_is_a_step: bool  # A round's first tick takes a step of its own, so that a caller can answer it.


class Game(Record):
    """The results of its first seat's team are tallied. Seat n drives tank n + `first_tank`, round the circle.

    `first_tank` is a multiple of the team size.
    """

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
    """Against one opposing tank or team."""

    rounds: int
    wins: int  # Rounds with the higher score.
    score: float
    opponent_score: float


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
    tallies: Any  # [game, the opponent's player]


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
    play_scored_turn(world, size > 2)  # In a duel the rules differ only over a double kill, and exams keep 1.1.0's.
    game.in_round = not arena.round_over and arena.turn < shared.schedules[0].max_round_turns
    is_needed = size == 2 or not shared.schedules[0].settles_rounds
    for number in range(size):
        seat, tank = seats[number], world.tanks[(number + game.first_tank) % size]
        seat.reward = 0.0
        if tank.in_play:
            was_learning = not new_round and _is_learning(seat, shared)
            tell(world, tank, scratch.tick)
            take_in(seat, shared.players, shared.policies, scratch, new_round)
            if was_learning and seat.mind.spotting.has_profile and shared.players[seat.player].layout.scorers_start:
                _reveal_bullet(world, seat, rollout)
            if was_learning:
                is_last = arena.round_over or not _is_learning(seat, shared)
                record_outcome(seat, shared.players[seat.player], rollout, is_last)
                if not game.in_round:
                    _truncate(seat, shared, rollout, scratch)
        is_needed = is_needed or (seat.player == 0 and _is_playing(seat, shared))
    if not (is_needed or arena.round_over):
        settle_round(world)
        game.in_round = False
    if arena.round_over:
        _tally(world, game, seats, state.tallies[index], shared.schedules[0].team_size)


@kernel
def _reveal_bullet(world: World, seat: Seat, rollout: Rollout) -> None:
    """The one that the enemy fired on the turn before. It becomes a label, and the seat's play never depends on it."""
    for index in range(world.arena.bullet_count):
        bullet = world.bullets[index]
        if bullet.age == 2 and bullet.state.owner_id == seat.mind.enemy.id:
            record_enemy_shot(seat, bullet.state.direction, rollout)


@kernel
def _is_learning(seat: Seat, shared: Shared) -> bool:
    """Whether its answer to the latest tick is recorded."""
    return seat.lane.index != NOT_RECORDED and _is_playing(seat, shared)


@kernel
def _is_playing(seat: Seat, shared: Shared) -> bool:
    return not (is_decided(seat.mind) or is_relieved(seat, shared.players))


@kernel
def _begin_round(world: World, game: Game, seats: Table[Seat], shared: Shared) -> None:
    if game.rounds_left == 0:
        game.rounds_left, game.is_new = 1 + below(game.draws, shared.schedules[0].max_game_rounds), True
        for number in range(1, len(seats) if game.draws_by != KEEPS_OPPONENTS else 0):
            if number % shared.schedules[0].team_size:
                seats[number].player = seats[number - 1].player
            elif seats[number].lane.index == NOT_RECORDED:
                seats[number].player = _draw(shared.odds[game.draws_by], game.draws)
    world.arena.rng.state = game.starts.state
    start_round(world)
    game.starts.state = world.arena.rng.state
    for number in range(len(seats)):
        seat, tank = seats[number], world.tanks[(number + game.first_tank) % len(seats)]
        tank.state.radar_direction = (tank.state.radar_direction + game.radar_offset) % 360.0
        if game.is_new:
            take_seat(seat, shared.players, world.arena.setup, tank.id)
            for other in world.tanks:
                if other.team == tank.team and other.id != tank.id:
                    add_teammate(seat.mind, other.id)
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
        player, is_alive = shared.players[seat.player], tank.state.energy >= 0.0
        if is_alive:
            act(seat, shared.players, tank.intent)
            latency = player.latency + (game.delay if number == 0 else 0)
            if latency:
                tank.intent = intent_due(seat.mind.latency, world.arena.turn + 1, latency)
            if seat.mind.needs.tracks and seat.mind.teammate_count:
                _pass_on_report(seats, number, shared.schedules[0].team_size)
        if is_alive and _is_learning(seat, shared):
            record_decision(seat, player, shared.policies[seat.player], rollout)
        elif seat.lane.index != NOT_RECORDED:
            record_absence(seat, player, shared.policies[seat.player], rollout)


@kernel
def _pass_on_report(seats: Table[Seat], sender: int, team_size: int) -> None:
    first = sender - sender % team_size
    for number in range(first, first + team_size):
        if number != sender:
            receive(seats[number].mind.crowd, seats[sender].mind.crowd.report)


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
def _tally(world: World, game: Game, seats: Table[Seat], tallies: Table[TallyRecord], team_size: int) -> None:
    ours = _team_score(world, game.first_tank, team_size)
    for number in range(team_size, len(seats), team_size):
        tally, theirs = tallies[seats[number].player], _team_score(world, number + game.first_tank, team_size)
        tally.rounds, tally.wins = tally.rounds + 1, tally.wins + (ours > theirs)
        tally.score, tally.opponent_score = tally.score + ours, tally.opponent_score + theirs


@kernel
def _team_score(world: World, first: int, team_size: int) -> float:
    total = 0.0
    for member in range(first, first + team_size):
        total += world.tanks[member % len(world.tanks)].score.total
    return total
