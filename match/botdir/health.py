"""Telling, round by round, whether a bot directory is playing or has failed.

The official APIs print whatever a bot raises and go on answering turns, so a broken bot stays connected and looks like
one that chooses to sit still. The two are told apart by a stack trace, and by what the tank does after it.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from tankppo.game import messages as m
from tankppo.match.botdir.process import OpponentError, Process
from tankppo.match.processes.children import quoted

log = logging.getLogger(__name__)

HANG_TURNS = 10
SILENT_TURNS = 50
"""A round fails if the bot answered none of its last so many turns."""
AFTERMATH_TURNS = 30
"""An error with fewer turns left to live has not decided the round."""
_SETTLING_TURNS = 10  # A tank takes a while to stop.
_KEPT_CHARS = 8000

# Python's form, then that of Java, .NET and Node.
_TRACE = re.compile(r"Traceback \(most recent call last\):\r?\n(?: .*\n)+\S.*\n|^\S.*\n(?:[ \t]+at \S.*\n)+", re.M)
_OF_AN_ENDED_ROUND = re.compile(r"Interrupted|Game is not running")
# Frames of the official APIs. A Java trace has them even if the bot caught the error itself, so it proves less.
_ENDS_RUN = re.compile(r", in runnable\b|CreateRunnable")
_PASSES_THROUGH_API = re.compile(r"dispatch_?events|createRunnable", re.IGNORECASE)


@dataclass(frozen=True)
class _Error:
    turn: int
    trace: str


@dataclass
class RoundActivity:
    """What one bot has done in one round. The turns are those of the latest such deed, or 0."""

    turn: int = 0
    able: int = 0  # Had the energy to act.
    acted: int = 0
    steered: int = 0  # Changed a rate of turning, or fired.
    fired: int = 0
    answered: int = 0
    errors: dict[str, _Error] = field(default_factory=dict)  # The first of each kind.
    _answers: int = 0
    _state: m.BotState | None = None
    _texts: dict[str, str] = field(default_factory=dict)

    def take_state(self, state: m.BotState, skipped_turns: int) -> None:
        """`skipped_turns` are this round's, and may include some turns that are yet to be taken."""
        self.turn += 1
        before, self._state = self._state or state, state
        if state.energy > 0.0:
            self.able = self.turn
        if state.gun_heat > before.gun_heat:
            self.fired = self.steered = self.acted = self.turn
        if _rates(state) != _rates(before):
            self.steered = self.answered = self.turn  # A slow bot can skip every turn and still steer.
        if state.speed or any(_rates(state)):
            self.acted = self.turn
        if self.turn - skipped_turns > self._answers:
            self._answers, self.answered = self.turn - skipped_turns, self.turn

    def take_errors(self, channel: str, text: str | None) -> None:
        """A trace may come in pieces."""
        if not text:
            return
        text = self._texts.get(channel, "") + text
        for trace in _TRACE.findall(text):
            if not _OF_AN_ENDED_ROUND.search(trace):
                kind = "run" if _ENDS_RUN.search(trace) else "api" if _PASSES_THROUGH_API.search(trace) else "own"
                self.errors.setdefault(kind, _Error(self.turn, trace))
        self._texts[channel] = text[-_KEPT_CHARS:]

    def fatal_error(self, round_over: bool) -> tuple[str, str] | None:
        """What went wrong, and the trace."""
        for kind, error in self.errors.items():
            settled = error.turn + _SETTLING_TURNS
            if self.able < error.turn + AFTERMATH_TURNS:
                continue
            if kind == "run":
                return "raised an error that ended its run()", error.trace
            if round_over and (self.acted if kind == "own" else self.steered) <= settled:
                return "raised an error, and did not play on", error.trace
            if round_over and kind == "api" and not self.fired:
                return "raised an error, and never fired", error.trace
        return None


def _rates(state: m.BotState) -> tuple[float, float, float]:
    return state.turn_rate, state.gun_turn_rate, state.radar_turn_rate


class FailureMonitor:
    """Of the bot directories in one game. Make it just before the game: what they printed earlier is not held against
    them. Without the mock's `peer`, a bot that answers no turn looks like one that sits still."""

    def __init__(self, processes: Sequence[Process], hang_turns: int) -> None:
        self._processes = {process.session: process for process in processes}
        self._hang_turns = hang_turns
        self.idle: set[Process] = set()  # Those that did not move, turn or fire in the last round to end.
        self._by_id: dict[int | None, Process] = {}
        for process in processes:
            process.child.take_errors()
        self._begin_round()

    def follow(self, message: m.Message | None) -> dict[Process, OpponentError]:
        """Returns those known to have failed in this round. Raises if one hangs, as the game would then crawl."""
        failures = self._failures
        if isinstance(message, m.GameStartedEventForObserver):
            present = (each for each in message.participants if each.session_id in self._processes)
            self._by_id = {each.id: self._processes[each.session_id] for each in present}
        elif isinstance(message, m.TickEventForObserver):
            for state in message.bot_states:
                if process := self._by_id.get(state.id):
                    self._take_state(process, state)
        elif isinstance(message, m.RoundEndedEventForObserver):
            for process in self._activities:
                self._judge(process, round_over=True)
            for process in () if failures else self._activities:
                self._remark_on(process)
            self.idle = {process for process, activity in self._activities.items() if not activity.acted}
            self._begin_round()
        return failures

    def _begin_round(self) -> None:
        self._activities = {process: RoundActivity() for process in self._processes.values()}
        self._skipped_before = {process: process.peer.skipped_turns for process in self._activities if process.peer}
        self._failures: dict[Process, OpponentError] = {}

    def _take_state(self, process: Process, state: m.BotState) -> None:
        activity, peer = self._activities[process], process.peer
        activity.take_state(state, peer.skipped_turns - self._skipped_before[process] if peer else 0)
        activity.take_errors("pipe", process.child.take_errors())
        activity.take_errors("intent", state.std_err)  # The APIs send it here too, wherever a script redirects it.
        if activity.turn - activity.answered >= self._hang_turns:
            raise process.error(f"answered none of {self._hang_turns} turns in a row")
        self._judge(process, round_over=False)

    def _judge(self, process: Process, round_over: bool) -> None:
        activity = self._activities[process]
        if process in self._failures:
            return
        if fatal := activity.fatal_error(round_over):
            self._failures[process] = process.error(fatal[0], f"The error:\n{_shown(fatal[1])}")
        elif round_over and activity.turn - activity.answered >= SILENT_TURNS:
            self._failures[process] = process.error(f"answered none of its last {SILENT_TURNS} turns in a round")

    def _remark_on(self, process: Process) -> None:
        activity, title = self._activities[process], process.title
        if activity.errors and process.program.is_news("error"):
            trace = _shown(next(iter(activity.errors.values())).trace)
            log.warning("%s printed an error but played its round, which counts:\n%s", title, trace)
        if not activity.acted and process.program.is_news("stillness"):
            doubt = "" if process.peer else ", though this server does not show whether it answers at all"
            log.warning("%s did not move, turn or fire for a whole round. Such rounds count%s", title, doubt)


def _shown(trace: str) -> str:
    """Python names the error last, and the others first."""
    return quoted(trace if trace.startswith("Traceback") else "\n".join(trace.splitlines()[:8]))
