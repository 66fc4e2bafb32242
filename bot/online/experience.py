"""Turning a live stream of ticks, which can skip and stop without notice, into whole transitions."""

from collections.abc import Callable

from tankppo.controller.mapping import OUTPUTS
from tankppo.ppo.rollout import CONTINUES, TERMINAL, TRUNCATED, Rollout, new_rollout

_FEWEST_WORTH_LEARNING = 64


class Experience:
    """Rows before `count` are complete. While `open_turn` is set, row `count` is a decision awaiting its outcome.

    The rows from `_first_row` on are the decisions of successive turns of one round.
    """

    def __init__(self, inputs: int, steps: int, deliver: Callable[[Rollout], None]) -> None:
        self.rollout = new_rollout(1, steps, inputs, OUTPUTS)
        self.count = 0
        self.open_turn: int | None = None
        self.credited_turns = 0  # Decisions that a tick has shown in force.
        self._steps, self._deliver = steps, deliver
        self._first_row = self._applied_turn = 0

    @property
    def is_full(self) -> bool:
        return self.count == self._steps

    def note_applied(self, turn: int) -> None:
        """The decision of `turn` is in force, so any between it and the last such were lost on the way.

        A lost row keeps its reward and still teaches the critic, but its action gets no credit or blame.
        """
        if self.open_turn is None or turn <= self._applied_turn:
            return
        row_zero_turn = self.open_turn - self.count
        for row in range(max(self._applied_turn + 1 - row_zero_turn, self._first_row), turn - row_zero_turn):
            self.rollout.counted[0, row] = self.rollout.log_probs[0, row] = 0.0
        self._applied_turn = turn
        self.credited_turns += 1

    def complete(self, reward: float, regret: float, terminal: bool, latency: int) -> int:
        """Pay a tick's reward to the decision that has just landed, `latency` rows back, and return that row.

        The `regret` in it is for the open decision, whose price is known at once. Decisions that are still on their way
        when the round ends are dropped.
        """
        rewards, landed = self.rollout.rewards[0], max(self.count - latency, self._first_row)
        if landed == self.count:
            rewards[landed] = reward
        else:
            rewards[self.count] = regret
            rewards[landed] += reward - regret
        self.count, self.open_turn = self.count + 1, None
        if terminal:
            self.rollout.endings[0, landed], self.count = TERMINAL, landed + 1
        return landed

    def abandon(self, ending: int = TRUNCATED) -> None:
        """The open decision will have no outcome. The row before it ends there, with that decision's value."""
        last = self.count - 1
        if self.open_turn is not None and last >= 0 and self.rollout.endings[0, last] == CONTINUES:
            self.rollout.endings[0, last], self.rollout.bootstrap[0, last] = ending, self.rollout.values[0, self.count]
        self.open_turn, self._first_row, self._applied_turn = None, self.count, 0

    def hand_over(self) -> None:
        """Deliver the complete rows, the last of which must have its ending by now. Too few wait for more."""
        if self.is_full:  # This happens within a tick, so the buffer is given away rather than copied.
            self._deliver(self.rollout)
            self.rollout = new_rollout(1, self._steps, self.rollout.observations.shape[2], OUTPUTS)
        elif self.count >= _FEWEST_WORTH_LEARNING:
            self._deliver(self.rollout.head(self.count))
        else:
            return
        self.count = self._first_row = 0
