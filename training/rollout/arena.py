"""The vectorised training environment: duels in the simulator, with each bot told only what its tick would say.

An arena plays its whole rollout before the next begins, which keeps its state in the processor's cache. Arenas
share nothing, so the result does not depend on how they are divided among threads.
"""

from typing import Annotated, Any, NamedTuple

from tankppo.bot.config import GUEST
from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.perceive import begin_game, perceive
from tankppo.bot.policy.decision import Decision, act, decide, record, take_in, truncate
from tankppo.bot.policy.player import Wiring
from tankppo.bot.policy.reward import Terms, credit_shots, settle_shots, tick_reward, unseen_death_reward
from tankppo.bot.sparring.guest import spar
from tankppo.bot.sparring.movers import Habits
from tankppo.bot.sparring.scripts import draw_habits, needs_statistics
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Ints, Record, Table
from tankppo.compiled.rng import Rng, below, uniform
from tankppo.compiled.threads import claim
from tankppo.game.tick import Tick
from tankppo.ppo.inference import run_critic_on_all
from tankppo.ppo.rollout import CONTINUES, TERMINAL, Rollout
from tankppo.server_mock.sim.simulator import play_turn, start_round, tell
from tankppo.server_mock.sim.world import World, Worlds
from tankppo.training.config import MAX_LEAGUE

# Opponents. Zero and up are the sparring bots.
SELF = -1
PAST = -2
# Entries of a duel's tallies: the sparring bots, then these.
OWN = GUEST + 1
RETIRED = OWN + 1  # A past snapshot that has left the league since its game began.
FIRST_PAST = OWN + 2

_DUELS_PER_CLAIM = 4  # Neighbours share cache lines, so two threads should seldom be on neighbours at once.


class Seat(Record):
    lane: int  # Where its transitions go in the rollout, or -1 if it does not learn.
    rng: Rng  # For exploration.
    habits: Habits
    mind: Mind


class Tally(Record):
    """The first seat's results in the rounds that ended during the latest rollout."""

    rounds: int
    wins: int
    score: float
    opponent_score: float


class Duel(Record):
    opponent: int
    entry: int
    by_rating: bool  # Each game's opponent is drawn by the league's odds.
    rounds_left: int  # 0 before the first game.
    tallies: Annotated[Table[Tally], FIRST_PAST + MAX_LEAGUE]
    paid: Terms  # To the seats that learn, during the latest rollout.
    seats: Annotated[Table[Seat], 2]


class Desk(Record):
    """One thread's copy of what all duels share, and its scratch space."""

    wiring: Wiring
    explore: bool
    max_game_rounds: int
    max_round_turns: int
    tick: Tick
    decision: Decision
    gap: Annotated[Floats, 32]  # Keeps the next thread's desk off this one's cache lines.


class Policies(NamedTuple):
    current: Floats
    league: Any  # [snapshots, policy], from which a PAST duel draws at the start of each game.
    odds: Floats  # By entry.
    drawn: Any  # [duel, policy]. A copy, so that the league can change without changing a game under way.


@kernel
def play_rollout(
    worlds: Worlds,
    duels: Table[Duel],
    desks: Table[Desk],
    policies: Policies,
    rollout: Rollout,
    thread: int,
    claimed: Ints,
) -> None:
    """Play duels that no other thread has claimed, until there are none. Those that can be PAST must come first."""
    first = claim(claimed, 0, _DUELS_PER_CLAIM)
    while first < len(duels):
        for index in range(first, min(first + _DUELS_PER_CLAIM, len(duels))):
            rival = policies.drawn[index] if index < len(policies.drawn) else policies.current
            arena, tanks, bullets = worlds.arenas[index], worlds.tanks[index], worlds.bullets[index]
            world = World(arena, tanks, bullets, worlds.events[index], worlds.harm[index])
            _play_duel(world, duels[index], desks[thread], policies, rival, rollout)
        first = claim(claimed, 0, _DUELS_PER_CLAIM)


@kernel
def _play_duel(world: World, duel: Duel, desk: Desk, policies: Policies, rival: Floats, rollout: Rollout) -> None:
    for step in range(rollout.rewards.shape[1]):
        if duel.rounds_left == 0 or world.arena.round_over:
            next_round(world, duel, desk, policies, rival)
        _choose_intents(world, duel, desk, (policies.current, rival), rollout, step)
        play_turn(world)
        _take_in_turn(world, duel, desk, policies.current, rollout, step)
    for side in range(2):
        lane, layout, work = duel.seats[side].lane, desk.wiring.layout, desk.decision.work
        if lane >= 0:
            run_critic_on_all(layout, policies.current, rollout.observations[lane], work, rollout.values[lane])


@kernel
def next_round(world: World, duel: Duel, desk: Desk, policies: Policies, rival: Floats) -> None:
    duel.rounds_left = max(0, duel.rounds_left - 1)
    if duel.rounds_left == 0:
        _next_game(world, duel, desk, policies, rival)
    start_round(world)
    play_turn(world)
    for side in range(2):
        tell(world, world.tanks[side], desk.tick)
        _take_in_tick(duel, side, desk, True)


@kernel
def _take_in_tick(duel: Duel, side: int, desk: Desk, new_round: bool) -> None:
    if side == 1 and duel.opponent >= 0:
        perceive(duel.seats[side].mind, desk.tick, new_round)
    else:
        take_in(duel.seats[side].mind, desk.wiring, desk.tick, new_round)


@kernel
def _next_game(world: World, duel: Duel, desk: Desk, policies: Policies, rival: Floats) -> None:
    duel.rounds_left = 1 + below(world.arena.rng, desk.max_game_rounds)
    _draw_opponent(duel, policies, rival, world.arena.rng)
    for side in range(2):
        seat, scripted = duel.seats[side], side == 1 and duel.opponent >= 0
        statistics = needs_statistics(duel.opponent) if scripted else desk.wiring.keeps_statistics
        begin_game(seat.mind, world.arena.setup, world.tanks[side].id, statistics)
        if scripted:
            draw_habits(duel.opponent, seat.mind, seat.habits)


@kernel
def _draw_opponent(duel: Duel, policies: Policies, rival: Floats, rng: Rng) -> None:
    if duel.by_rating:
        duel.entry, left = 0, uniform(rng) - policies.odds[0]
        while left >= 0.0 and duel.entry < len(policies.odds) - 1:
            duel.entry += 1
            left -= policies.odds[duel.entry]
        duel.opponent = PAST if duel.entry >= FIRST_PAST else duel.entry
    elif duel.opponent == PAST:
        duel.entry = FIRST_PAST + below(rng, len(policies.league))
    if duel.opponent == PAST:
        drawn = policies.league[duel.entry - FIRST_PAST]
        for index in range(len(rival)):
            rival[index] = drawn[index]


@kernel
def _choose_intents(
    world: World, duel: Duel, desk: Desk, policies: tuple[Floats, Floats], rollout: Rollout, step: int
) -> None:
    for side in range(2):
        seat, intent = duel.seats[side], world.tanks[side].intent
        if side == 1 and duel.opponent >= 0:
            spar(duel.opponent, desk.wiring.hooks.guest, seat.mind, seat.habits, intent)
            continue
        decide(seat.mind, desk.wiring, policies[side], desk.decision, seat.rng, desk.explore)
        act(seat.mind, desk.wiring, desk.decision, intent)
        if seat.lane >= 0:
            record(desk.wiring, policies[side], desk.decision, rollout, (seat.lane, step))


@kernel
def _take_in_turn(world: World, duel: Duel, desk: Desk, policy: Floats, rollout: Rollout, step: int) -> None:
    arena, weights = world.arena, desk.wiring.reward
    too_long = arena.turn >= desk.max_round_turns
    for side in range(2):
        seat = duel.seats[side]
        told = tell(world, world.tanks[side], desk.tick)
        if told:
            _take_in_tick(duel, side, desk, False)
        if seat.lane >= 0:
            at = seat.lane, step
            paid = duel.paid
            rollout.rewards[at] = tick_reward(seat.mind, weights, paid) if told else unseen_death_reward(weights, paid)
            last = step == rollout.rewards.shape[1] - 1
            if told and desk.wiring.credits_shots:
                credit_shots(seat.mind, weights, rollout.rewards[seat.lane], step)
                if last:
                    settle_shots(seat.mind, weights, rollout.rewards[seat.lane])
            rollout.endings[at] = TERMINAL if arena.round_over else CONTINUES
            if not arena.round_over and (too_long or last):
                truncate(seat.mind, desk.wiring, policy, desk.decision, rollout, at)
    if arena.round_over:
        tally = duel.tallies[duel.entry]
        tally.rounds += 1
        tally.wins += world.tanks[0].rank == 1 and world.tanks[1].rank != 1
        tally.score += world.tanks[0].score.total
        tally.opponent_score += world.tanks[1].score.total
    arena.round_over = arena.round_over or too_long
