"""One seat in a server's game, whose ticks can skip and stop without notice."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from tankppo.bot.client.drawing import draw
from tankppo.bot.perception.perceive import add_teammate
from tankppo.bot.plugins.registry import warn_of_faults
from tankppo.bot.policy.player import NETWORK, SCRIPT, Player, PlayerSettings, compile_players
from tankppo.bot.policy.recording import end_record, record_decision, record_outcome
from tankppo.bot.policy.reward import is_decided
from tankppo.bot.policy.seat import Scratch, Seat, act, decide, is_relieved, take_in, take_seat, value_of
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Ints, Table, as_array
from tankppo.compiled.rng import seed_state
from tankppo.controller.mapping import OUTPUTS
from tankppo.game import rules
from tankppo.game.messages import GameSetup
from tankppo.game.tick import Setup, setup_record
from tankppo.ppo.rollout import TERMINAL, TRUNCATED, Rollout, new_rollout
from tankppo.ppo.snapshot import Snapshot

_FEWEST_ROWS_WORTH_LEARNING = 64

_Compiled = tuple[Table[Seat], Table[Player], Floats, Table[Scratch]]
"""One of each, but that a player may have a duellist after it."""


@dataclass
class GameReport:
    digest: str | None = None  # Of the weights that the game began with.
    turns: int = 0
    skipped_turns: int = 0
    updates: int = 0
    score: int | None = None  # None if the game was cut short.
    rounds_won: int | None = None
    latency_turns: float | None = None  # The mean delay of its intents; None if none was seen to land.
    credited_turns: int = 0  # Those whose intent was applied, and so can be learned from.
    saved: str | None = None  # The digest of what it has learned, once that is on disk.
    rounds: int | None = None
    opponents: list[str] | None = None  # None if the bot was not told.


@dataclass(frozen=True)
class GameResult:
    """As an observer has it. A team's members are added up, and so are all the opponents."""

    rounds: int
    rounds_won: int
    score: float
    opponent_score: float


@kernel
def _take_in(compiled: _Compiled, rollout: Rollout, new_round: bool, is_open: bool) -> tuple[bool, bool, bool]:
    """Whether the round is decided, whether the player is relieved, and whether the rollout is full."""
    seat, player, policy, scratch = compiled[0][0], compiled[1][0], compiled[2][0], compiled[3][0]
    take_in(seat, compiled[1], compiled[2], scratch, new_round)
    decided, relieved = is_decided(seat.mind), is_relieved(seat, compiled[1])
    if player.kind == NETWORK and seat.decider == 0:
        value = value_of(seat, player, policy, scratch)
        if is_open:
            record_outcome(seat, player, rollout, decided or relieved)
        if seat.lane.row == rollout.rewards.shape[1]:
            end_record(seat, player, rollout, TRUNCATED, value)
    return decided, relieved, seat.lane.row == rollout.rewards.shape[1]


@kernel
def _answer(compiled: _Compiled, rollout: Rollout) -> None:
    seat, player, policy, scratch = compiled[0][0], compiled[1][0], compiled[2][0], compiled[3][0]
    decide(compiled[0], compiled[1], compiled[2], scratch)
    act(seat, compiled[1], scratch.intent)
    if player.kind == NETWORK and not is_relieved(seat, compiled[1]):
        record_decision(seat, player, policy, rollout)
        rollout.values[0, seat.lane.row] = scratch.value[0]


@kernel
def _take_seat(compiled: _Compiled, setup: Setup, my_id: int, teammates: Ints) -> None:
    take_seat(compiled[0][0], compiled[1], setup, my_id)
    for tank_id in teammates:
        add_teammate(compiled[0][0].mind, tank_id)


class LiveSeat:
    """With `deliver`, it hands over a rollout every `steps` ticks. `seed` is for the next game."""

    wants_names = False  # Whether it would play differently if it knew who its opponents are.

    def __init__(
        self,
        player: PlayerSettings | Snapshot | str,
        seed: int = 0,
        steps: int = 1024,
        deliver: Callable[[Rollout], None] = lambda _: None,
    ) -> None:
        self.seed, self._deliver = seed, deliver
        self.teammates: Collection[int] = ()  # Their ids, which a session sets before `begin_game`.
        self._open_turn: int | None = None  # Of the decision that awaits its outcome.
        self._seats, self.scratches = Seat.zeros(1), Scratch.zeros(1)  # A session writes the tick and reads the intent.
        self.state = self._seats[0]
        self.change_player(player if isinstance(player, PlayerSettings) else PlayerSettings(player), steps)

    def change_player(self, settings: PlayerSettings, steps: int) -> None:
        """Between games. It runs every kernel once, so that none is compiled in the middle of one."""
        self._players, self._policies = compile_players([settings])
        self._compiled = self._seats, self._players, self._policies, self.scratches
        layout = self._players[0].layout
        self.rollout = new_rollout(1, steps, max(layout.inputs, 1), OUTPUTS, layout.scorers_start > 0)
        as_array(self._seats)[:] = 0
        _take_seat(self._compiled, setup_record(GameSetup()), 1, np.zeros(0, np.int64))
        _take_in(self._compiled, self.rollout, True, False)
        _answer(self._compiled, self.rollout)
        self._end_record(TRUNCATED, 0.0)
        self.state.plugin.fault = 0

    def use_policy(self, policy: Floats) -> None:
        """Other weights of the same shape, from the next tick on."""
        self._policies[0, : len(policy)] = policy

    @property
    def value(self) -> float:
        """The critic's estimate at the latest tick."""
        return float(self.scratches[0].value[0])

    def begin_game(self, setup: Setup, my_id: int, report: GameReport) -> None:
        self.state.mind.rng.state, self.state.rng.state = seed_state(self.seed, 1), seed_state(self.seed, 2)
        self.state.lane.credited_turns = 0
        _take_seat(self._compiled, setup, my_id, np.array(sorted(self.teammates), np.int64))
        if self._players[0].kind == SCRIPT:  # A sparring bot has new habits in each game.
            self.seed = int(seed_state(self.seed))

    def take_tick(self, turn: int, new_round: bool) -> None:
        """Read the tick in `scratches` and, if the round goes on, write the intent."""
        if self._open_turn is not None and (new_round or self._open_turn != turn - 1):
            self.cut_short()
        decided, relieved, is_full = _take_in(self._compiled, self.rollout, new_round, self._open_turn is not None)
        if is_full:  # This is within a tick, so the buffer is given away rather than copied.
            self._hand_over(self.rollout)
            self.rollout = Rollout(*map(np.zeros_like, self.rollout))
        self._open_turn = None if decided or relieved else turn
        if not decided:
            self._respond()

    def _respond(self) -> None:
        _answer(self._compiled, self.rollout)

    def end_round(self, turn: int) -> None:
        """A decision is still open if the round was drawn, or if the tank died with no last tick."""
        if self._open_turn is not None and turn > self._open_turn:  # Before server 1.2.0, the inactivity zap does that.
            tick = self.scratches[0].tick
            tick.turn, tick.event_count, tick.state.energy = self._open_turn + 1, 0, -rules.INACTIVITY_DAMAGE
            self.take_tick(int(tick.turn), new_round=False)
        self._end_record(TERMINAL, 0.0)
        warn_of_faults(as_array(self._seats))

    def end_game(self, report: GameReport) -> None:
        """The game is over, or has been cut short."""
        self.cut_short()
        report.credited_turns = int(self.state.lane.credited_turns)

    def cut_short(self) -> None:
        """The open decision will have no outcome: a tick was lost, or they have stopped coming."""
        self._end_record(TRUNCATED, self.value)

    def flush(self) -> None:
        """Hand over the rows so far, unless they are so few that they had better wait for more."""
        self.cut_short()
        if self.state.lane.row >= _FEWEST_ROWS_WORTH_LEARNING:
            self._hand_over(self.rollout.head(self.state.lane.row))

    def _end_record(self, ending: int, next_value: float) -> None:
        end_record(self.state, self._players[0], self.rollout, ending, next_value)
        self._open_turn = None

    def _hand_over(self, rollout: Rollout) -> None:
        self._deliver(rollout)
        self.state.lane.row = self.state.lane.first_row = 0

    def expect(self, opponents: Sequence[str] | None, results_follow: bool) -> None:
        """Who will be in the coming games, if that is known, and whether `take_result` will be called for each."""

    def meet(self, opponents: Sequence[str]) -> None:
        """Who is in the game that has begun."""

    def take_result(self, result: GameResult) -> None:
        """Of the game that is ending, before or after `end_game`."""

    def rest(self) -> None:
        """The latest intent has been sent, so work done now delays nothing."""

    def pause(self) -> None:
        """Ticks have stopped in the middle of a game. It is paused or aborted, and a bot is never told which."""

    def news(self) -> str:
        """Text for the bot's console in the official GUI, given out once."""
        return ""

    def drawing(self) -> str | None:
        """An SVG picture of what a network is thinking, for graphical debugging."""
        return draw(self.state.mind, self.value) if self._players[0].kind == NETWORK else None
