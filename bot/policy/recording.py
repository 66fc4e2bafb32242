"""A seat's turns as rows of a rollout. Each turn is a `record_decision` and, one tick later, a `record_outcome`."""

from tankppo.bot.perception.foresight import tick_turn
from tankppo.bot.perception.pricing import spotting
from tankppo.bot.policy.player import Player
from tankppo.bot.policy.reward import credit_shots, settle_shots
from tankppo.bot.policy.seat import Seat
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats
from tankppo.controller.mapping import OUTPUTS
from tankppo.ppo.gaussian import log_probability
from tankppo.ppo.rollout import CONTINUES, STEPS_PER_PROFILE, TERMINAL, Rollout
from tankppo.ppo.scorer import GUNNER, PROFILE_SIZE, SPOTTER, WEIGHT


@kernel
def record_decision(seat: Seat, player: Player, policy: Floats, rollout: Rollout) -> None:
    """Open a row with the decision just taken. The caller fills in its value."""
    (lane, row), outputs = (seat.lane.index, seat.lane.row), seat.outputs
    for index in range(player.layout.inputs):
        rollout.observations[lane, row, index] = seat.observation[0, index]
    for output in range(OUTPUTS):
        rollout.actions[lane, row, output] = outputs.action[output]
        rollout.counted[lane, row, output] = outputs.counted[output]
    log_std = policy[player.layout.log_std_start :]
    rollout.log_probs[lane, row] = log_probability(outputs.action[:], outputs.means[:], log_std, outputs.counted[:])
    rollout.rewards[lane, row], rollout.endings[lane, row], rollout.bootstrap[lane, row] = 0.0, CONTINUES, 0.0
    if player.layout.scorers_start and row % STEPS_PER_PROFILE == 0:
        rollout.profiles[lane, row // STEPS_PER_PROFILE, :, WEIGHT] = 0.0


@kernel
def record_outcome(seat: Seat, player: Player, rollout: Rollout, terminal: bool) -> None:
    """Complete the open row with the tick just taken in.

    Under a latency, the reward is for the earlier decision that has just landed, but for its regret, which is the
    price of the newest. A round's last reward stays in its last row, so that the critic sees it from every row.
    """
    lane, mind, rewards = seat.lane, seat.mind, rollout.rewards[seat.lane.index]
    landed = max(lane.row - mind.latency.turns, lane.first_row)
    paid_row = lane.row if terminal else landed
    if paid_row == lane.row:
        rewards[lane.row] = seat.reward
    else:
        rewards[lane.row] = regret = player.reward.regret * mind.regret
        rewards[paid_row] += seat.reward - regret
    if player.credits_shots:
        credit_shots(mind, player.reward, rewards, paid_row)
    if mind.latency.applied.turn > lane.applied_turn:  # Any between the two were lost on the way.
        row_zero_turn = tick_turn(mind) - 1 - lane.row
        _discredit(seat, rollout, lane.applied_turn + 1 - row_zero_turn, mind.latency.applied.turn - row_zero_turn)
        lane.applied_turn, lane.credited_turns = mind.latency.applied.turn, lane.credited_turns + 1
    chances = mind.prices.chances
    if player.layout.scorers_start and chances.labelled_turn == tick_turn(mind):
        _record_profile(seat, GUNNER, chances.aims[chances.labelled].profile[:], rollout)
    lane.row += 1
    if terminal:
        _discredit(seat, rollout, landed + 1, lane.row)
        end_record(seat, player, rollout, TERMINAL, 0.0)


@kernel
def record_enemy_shot(seat: Seat, direction: float, rollout: Rollout) -> None:
    """Before `record_outcome`, for the bullet about which the spotter has just been asked."""
    spotting.label(seat.mind.spotting, seat.mind, direction)
    _record_profile(seat, SPOTTER, seat.mind.spotting.profile[:], rollout)


@kernel
def _record_profile(seat: Seat, scorer: int, profile: Floats, rollout: Rollout) -> None:
    for index in range(PROFILE_SIZE):
        rollout.profiles[seat.lane.index, seat.lane.row // STEPS_PER_PROFILE, scorer, index] = profile[index]


@kernel
def _discredit(seat: Seat, rollout: Rollout, start: int, stop: int) -> None:
    """Rows whose intents never landed keep their rewards and teach the critic, but their actions get no credit."""
    for row in range(max(start, seat.lane.first_row), stop):
        rollout.counted[seat.lane.index, row] = rollout.log_probs[seat.lane.index, row] = 0.0


@kernel
def record_absence(seat: Seat, player: Player, policy: Floats, rollout: Rollout) -> None:
    """A whole row for a dead or relieved player whose round goes on, since the lanes of a rollout are of one length."""
    seat.outputs.counted[:] = 0.0
    record_decision(seat, player, policy, rollout)
    seat.lane.row += 1
    end_record(seat, player, rollout, TERMINAL, 0.0)


@kernel
def end_record(seat: Seat, player: Player, rollout: Rollout, ending: int, next_value: float) -> None:
    """End the run of successive turns at the last complete row. An open row is dropped."""
    lane = seat.lane
    if lane.row > lane.first_row:
        rollout.endings[lane.index, lane.row - 1], rollout.bootstrap[lane.index, lane.row - 1] = ending, next_value
        settle_shots(seat.mind, player.reward, rollout.rewards[lane.index])
    lane.first_row, lane.applied_turn = lane.row, 0
