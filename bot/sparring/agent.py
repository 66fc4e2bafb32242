"""A sparring bot as a live agent."""

from tankppo.bot.agent import Agent, GameReport, Senses
from tankppo.bot.config import SPARRING_BOTS
from tankppo.bot.perception.perceive import begin_game, perceive
from tankppo.bot.reward import is_decided
from tankppo.bot.sparring.movers import Habits
from tankppo.bot.sparring.scripts import draw_habits, needs_statistics, run_script
from tankppo.game.messages import GameSetup
from tankppo.game.tick import Setup, setup_record
from tankppo.jit import kernel
from tankppo.records import Table
from tankppo.rng import seed_state


@kernel
def _take_tick(script: int, senses: Table[Senses], habits: Table[Habits], new_round: bool) -> None:
    perceive(senses[0].mind, senses[0].tick, new_round)
    if not is_decided(senses[0].mind):
        run_script(script, senses[0].mind, habits[0], senses[0].intent)


class SparringAgent(Agent):
    def __init__(self, name: str, seed: int) -> None:
        super().__init__()
        self._script = SPARRING_BOTS.index(name)
        self._habits = Habits.zeros(1)
        self.begin_game(setup_record(GameSetup()), 1, GameReport())  # Compile now, not in the middle of a game.
        self.take_tick(1, new_round=True)
        self.senses[0].mind.rng.state = seed_state(seed)

    def begin_game(self, setup: Setup, my_id: int, report: GameReport) -> None:
        mind = self.senses[0].mind
        begin_game(mind, setup, my_id, needs_statistics(self._script))
        draw_habits(self._script, mind, self._habits[0])

    def take_tick(self, turn: int, new_round: bool) -> None:
        _take_tick(self._script, self.senses, self._habits, new_round)
