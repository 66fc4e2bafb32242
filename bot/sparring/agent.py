"""A sparring bot as a live agent."""

from tankppo.bot.client.agent import Agent, GameReport, Senses
from tankppo.bot.config import GUEST, script_of
from tankppo.bot.perception.perceive import begin_game, perceive
from tankppo.bot.plugins.registry import guests, warn_of_faults
from tankppo.bot.policy.reward import is_decided
from tankppo.bot.sparring.guest import spar
from tankppo.bot.sparring.movers import Habits
from tankppo.bot.sparring.scripts import draw_habits, needs_statistics
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Table, as_array
from tankppo.compiled.rng import seed_state
from tankppo.game.messages import GameSetup
from tankppo.game.tick import Setup, setup_record


@kernel
def _take_tick(script: int, guest: int, senses: Table[Senses], habits: Table[Habits], new_round: bool) -> None:
    perceive(senses[0].mind, senses[0].tick, new_round)
    if not is_decided(senses[0].mind):
        spar(script, guest, senses[0].mind, habits[0], senses[0].intent)


class SparringAgent(Agent):
    def __init__(self, name: str, seed: int) -> None:
        super().__init__()
        self._script = script_of(name)
        self._guest = guests()[name].address if self._script == GUEST else 0
        self._habits = Habits.zeros(1)
        self.begin_game(setup_record(GameSetup()), 1, GameReport())  # Compile now, not in the middle of a game.
        self.take_tick(1, new_round=True)
        self.senses[0].mind.rng.state, self.senses[0].mind.plugin.fault = seed_state(seed), 0

    def begin_game(self, setup: Setup, my_id: int, report: GameReport) -> None:
        mind = self.senses[0].mind
        begin_game(mind, setup, my_id, needs_statistics(self._script))
        draw_habits(self._script, mind, self._habits[0])

    def take_tick(self, turn: int, new_round: bool) -> None:
        _take_tick(self._script, self._guest, self.senses, self._habits, new_round)

    def end_round(self, turn: int) -> None:
        warn_of_faults(as_array(self.senses)["mind"])
