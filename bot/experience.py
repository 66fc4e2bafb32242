"""Turning a live stream of ticks, which can skip and stop without notice, into whole transitions."""

from collections.abc import Callable

from tankppo.controller.mapping import OUTPUTS
from tankppo.ppo.rollout import CONTINUES, TERMINAL, TRUNCATED, Rollout, new_rollout

_FEWEST_WORTH_LEARNING = 64


class Experience:
    """Rows before `count` are complete. While `open_turn` is set, row `count` is a decision awaiting its outcome."""

    def __init__(self, inputs: int, steps: int, deliver: Callable[[Rollout], None]) -> None:
        self.rollout = new_rollout(1, steps, inputs, OUTPUTS)
        self.count = 0
        self.open_turn: int | None = None
        self._steps, self._deliver = steps, deliver
        self._turn_of_last = 0

    @property
    def is_full(self) -> bool:
        return self.count == self._steps

    def complete(self, reward: float, terminal: bool) -> None:
        self.rollout.rewards[0, self.count] = reward
        if terminal:
            self.rollout.endings[0, self.count] = TERMINAL
        self._turn_of_last, self.open_turn = self.open_turn or 0, None
        self.count += 1

    def disown(self, turn: int) -> None:
        """The server did not apply the intent chosen on `turn`.

        The row keeps its reward and still teaches the critic, but its action gets no credit or blame.
        """
        row = self.count if turn == self.open_turn else self.count - 1 if turn == self._turn_of_last else -1
        if row >= 0:
            self.rollout.counted[0, row] = self.rollout.log_probs[0, row] = 0.0

    def abandon(self, ending: int = TRUNCATED) -> None:
        """The open decision will have no outcome. The row before it ends there, with that decision's value."""
        last = self.count - 1
        if self.open_turn is not None and last >= 0 and self.rollout.endings[0, last] == CONTINUES:
            self.rollout.endings[0, last], self.rollout.bootstrap[0, last] = ending, self.rollout.values[0, self.count]
        self.open_turn, self._turn_of_last = None, 0

    def hand_over(self) -> None:
        """Deliver the complete rows, the last of which must have its ending by now."""
        if self.is_full:  # This happens within a tick, so the buffer is given away rather than copied.
            self._deliver(self.rollout)
            self.rollout = new_rollout(1, self._steps, self.rollout.observations.shape[2], OUTPUTS)
        elif self.count >= _FEWEST_WORTH_LEARNING:
            self._deliver(self.rollout.head(self.count))
        self.count = 0
