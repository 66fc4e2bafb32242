"""What a session needs of an agent, and the part that all of ours have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from tankppo.bot.perception.mind import Mind
from tankppo.compiled.records import Record, Table
from tankppo.game.tick import Intent, Setup, Tick


class Senses(Record):
    """A live agent's compiled state. The session writes the tick and reads the intent."""

    tick: Tick
    mind: Mind
    intent: Intent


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


class Agent(ABC):
    def __init__(self) -> None:
        self.senses: Table[Senses] = Senses.zeros(1)

    @abstractmethod
    def begin_game(self, setup: Setup, my_id: int, report: GameReport) -> None: ...

    @abstractmethod
    def take_tick(self, turn: int, new_round: bool) -> None:
        """Read `senses.tick` and, if the round goes on, write `senses.intent`."""

    def rest(self) -> None:  # noqa: B027
        """The latest intent has been sent, so work done now delays nothing."""

    def pause(self) -> None:  # noqa: B027
        """Ticks have stopped in the middle of a game. It is paused or aborted, and a bot is never told which."""

    def end_round(self, turn: int) -> None:  # noqa: B027
        """The round ended on `turn`. A dead bot is told too."""

    def end_game(self, report: GameReport) -> None:  # noqa: B027
        """The game is over, or has been cut short."""

    def close(self) -> None:  # noqa: B027
        """Save and let go of everything."""

    def news(self) -> str:
        """Text for the bot's console in the official GUI, given out once."""
        return ""

    def drawing(self) -> str | None:
        """An SVG picture of what the agent is thinking, for graphical debugging."""
        return None
