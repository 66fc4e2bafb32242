"""One tank's side of a game. Live play, training, evaluation and the environments all run these kernels.

tick -> `take_in` (perceive, reward, observe) -> `decide` (the actor, on many seats at once) -> `act` -> intent
"""

from typing import Annotated

from tankppo.bot.perception.crowd.tracks import has_company
from tankppo.bot.perception.features import FEATURES, Features
from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.observe import observe
from tankppo.bot.perception.perceive import begin_game, change_needs, note_intent, perceive
from tankppo.bot.perception.scene import Needs
from tankppo.bot.perception.steering import spare_teammates, sweep_radar
from tankppo.bot.plugins.hooks import consult
from tankppo.bot.plugins.view import PluginState, forget_memories
from tankppo.bot.policy.outputs import Outputs, follow_in_crowd, follow_outputs
from tankppo.bot.policy.player import CALLER, NETWORK, SCRIPT, Player
from tankppo.bot.policy.reward import Terms, is_decided, tick_reward, worth_in_flight
from tankppo.bot.policy.styles import draw_style
from tankppo.bot.sparring.guest import spar
from tankppo.bot.sparring.movers import Habits
from tankppo.bot.sparring.scripts import draw_habits
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record, SameBytesAs, Table
from tankppo.compiled.rng import Rng
from tankppo.controller.mapping import CROWD, OUTPUTS
from tankppo.game.tick import Intent, Setup, Tick
from tankppo.ppo.config import MAX_WIDTH
from tankppo.ppo.gaussian import sample
from tankppo.ppo.inference import Workspace, run_actor, run_critic
from tankppo.ppo.scorer import Activity, Scorer

NOT_RECORDED = -1
_BATCH_ROWS = 48
_PITCH = MAX_WIDTH + 16  # Not a power of two, or every row would fall in the same sets of the cache.


class Lane(Record):
    """Where a seat's transitions go; see `recording.py`."""

    index: int  # In the rollout, or NOT_RECORDED.
    row: int  # The rows before it are complete.
    first_row: int  # From here on, the rows are successive turns of one round.
    applied_turn: int  # Of the latest decision that is known to have landed.
    credited_turns: int  # How many have.


class Seat(Record):
    player: int  # An index into the players.
    decider: int  # That one, or its duellist.
    duellist_needs: Needs
    awaits_actor: bool
    is_unaided: bool  # It plays without its scorers.
    reward: float  # For the latest tick.
    advance: float  # What a caller has been paid for shots that are still in flight.
    rng: Rng  # For sampling.
    lane: Lane
    outputs: Outputs
    paid: Terms
    habits: Habits
    observation: Annotated[Floats, 1, MAX_WIDTH]
    plugin: PluginState
    mind: Mind


class Scratch(Record):
    """One thread's working memory."""

    tick: Tick
    intent: Intent
    features: Features
    feature_vector: Annotated[Floats, len(FEATURES), SameBytesAs("features")]
    value: Annotated[Floats, 1]
    batch_seats: Annotated[Table[int], _BATCH_ROWS]
    batch_means: Annotated[Floats, _BATCH_ROWS, OUTPUTS]
    batch: Annotated[Floats, _BATCH_ROWS, _PITCH]
    activity: Activity
    work: Workspace


@kernel
def take_seat(seat: Seat, players: Table[Player], setup: Setup, tank_id: int) -> None:
    """A game begins. Seed `seat.rng` and `seat.mind.rng` first if it is to repeat."""
    player, mind, seat.decider = players[seat.player], seat.mind, seat.player
    begin_game(mind, setup, tank_id, player.needs)
    forget_memories(seat.plugin)
    seat.outputs.exploration.turns = 0
    if player.duellist:
        mind.needs = players[player.duellist].needs
        _draw_ways(seat, players[player.duellist])
        seat.duellist_needs = mind.needs
        mind.needs = player.needs
    _draw_ways(seat, player)


@kernel
def _draw_ways(seat: Seat, player: Player) -> None:
    if player.kind == SCRIPT:
        draw_habits(player.script, seat.mind, seat.habits)
    else:
        draw_style(player.style, player.own_metrics, seat.mind, seat.habits)


@kernel
def is_relieved(seat: Seat, players: Table[Player]) -> bool:
    """Whether the seat's own player is done with the round, because its duellist is to fight the last enemy.

    A network waits until it is alone. Two duellists would sit out a race of energy, where two guns can score.
    """
    player, mind = players[seat.player], seat.mind
    if player.duellist == 0 or mind.me.enemy_count != 1:
        return False
    return seat.decider != seat.player or player.kind == SCRIPT or not has_company(mind.crowd.tracks, mind)


@kernel
def _choose_decider(seat: Seat, players: Table[Player], tick: Tick, new_round: bool) -> None:
    """The tick that leaves one enemy is still the player's own, so that it is paid for that death."""
    player = players[seat.player]
    in_duel = tick.state.enemy_count == 1 if new_round else is_relieved(seat, players)
    if in_duel and seat.decider == seat.player:
        seat.decider = player.duellist
        change_needs(seat.mind, seat.duellist_needs)
    elif not in_duel and seat.decider != seat.player:
        seat.decider = seat.player
        change_needs(seat.mind, player.needs)


@kernel
def take_in(seat: Seat, players: Table[Player], policies: Floats, scratch: Scratch, new_round: bool) -> None:
    """Perceive `scratch.tick`, and set the seat's reward and observation."""
    if players[seat.player].duellist:
        _choose_decider(seat, players, scratch.tick, new_round)
    mind, player = seat.mind, players[seat.decider]
    gunner = Scorer(policies[seat.decider], 0 if seat.is_unaided else player.layout.scorers_start, scratch.activity)
    perceive(mind, scratch.tick, new_round, gunner)
    seat.awaits_actor = player.kind == NETWORK and not is_decided(mind)
    if player.kind == SCRIPT:
        return
    consult(mind, seat.plugin, player.hooks)
    if new_round:
        seat.reward = seat.advance = 0.0
    elif player.is_paid:
        _pay(seat, player)
    observe(mind, scratch.features)
    for index in range(player.layout.inputs):
        at = int(player.positions[index])
        seat.observation[0, index] = scratch.feature_vector[at] if at >= 0 else seat.plugin.features[~at].value


@kernel
def _pay(seat: Seat, player: Player) -> None:
    """A caller's earlier rewards cannot be changed, so to credit a shot it is paid in advance and settled later."""
    seat.reward = tick_reward(seat.mind, seat.plugin, player.reward, seat.paid)
    if player.kind == CALLER and player.credits_shots:
        advance = worth_in_flight(seat.mind, player.reward)
        seat.reward, seat.advance = seat.reward + advance - seat.advance, advance


@kernel
def decide(seats: Table[Seat], players: Table[Player], policies: Floats, scratch: Scratch) -> None:
    """Choose the outputs of every seat that awaits the actor, in one batch for each player."""
    for first in range(len(seats)):
        if not seats[first].awaits_actor:
            continue
        number = seats[first].decider
        player, policy, rows = players[number], policies[number], 0
        for index in range(first, len(seats)):
            seat = seats[index]
            if seat.awaits_actor and seat.decider == number and rows < _BATCH_ROWS:
                for column in range(player.layout.inputs):
                    scratch.batch[rows, column] = seat.observation[0, column]
                seat.awaits_actor, scratch.batch_seats[rows] = False, index
                rows += 1
        run_actor(player.layout, policy, scratch.batch[:rows], scratch.work, scratch.batch_means[:])
        for row in range(rows):
            _choose(seats[scratch.batch_seats[row]], player, policy, scratch.batch_means[row])


@kernel
def _choose(seat: Seat, player: Player, policy: Floats, means: Floats) -> None:
    outputs = seat.outputs
    for output in range(OUTPUTS):
        outputs.means[output] = outputs.action[output] = means[output]
    if player.samples:
        sample(outputs.means[:], policy[player.layout.log_std_start :], seat.rng, outputs.action[:])


@kernel
def act(seat: Seat, players: Table[Player], intent: Intent) -> None:
    player = players[seat.decider]
    if player.kind == SCRIPT:
        spar(player.script, player.hooks.guest, seat.mind, seat.plugin, seat.habits, intent)
    elif player.mapping == CROWD:
        follow_in_crowd(seat.outputs, player, seat.mind, seat.plugin, intent)
    else:
        follow_outputs(seat.outputs, player, seat.mind, seat.plugin, seat.habits, intent)
    if seat.mind.needs.tracks:
        spare_teammates(seat.mind, intent)
    sweep_radar(seat.mind, intent)
    note_intent(seat.mind, intent)


@kernel
def value_of(seat: Seat, player: Player, policy: Floats, scratch: Scratch) -> float:
    """The critic's estimate for the seat's latest observation, in units of the normalised return."""
    run_critic(player.layout, policy, seat.observation[:], scratch.work, scratch.value[:])
    return float(scratch.value[0])
