"""A pilot as a live agent, with no store and no learner, for training and evaluation against bot directories."""

from collections.abc import Callable

from tankppo.bot.client.agent import Agent, GameReport
from tankppo.bot.config import RewardConfig
from tankppo.bot.pilot import Pilot
from tankppo.bot.plugins.registry import check_faults
from tankppo.compiled.records import as_array
from tankppo.game.tick import Setup
from tankppo.ppo.rollout import Rollout
from tankppo.ppo.snapshot import Snapshot


class BareAgent(Agent):
    """It takes a `Pilot`'s arguments. `seed` is for the next game."""

    def __init__(
        self,
        snapshot: Snapshot,
        reward: RewardConfig,
        steps: int = 1024,
        deliver: Callable[[Rollout], None] | None = None,
    ) -> None:
        super().__init__()
        self.seed = 0
        self.pilot = Pilot(self.senses, snapshot, reward, steps, deliver)

    def begin_game(self, setup: Setup, my_id: int, report: GameReport) -> None:
        self.pilot.begin_game(setup, my_id, self.seed)

    def take_tick(self, turn: int, new_round: bool) -> None:
        self.pilot.take_tick(turn, new_round)

    def end_round(self, turn: int) -> None:
        check_faults(as_array(self.senses)["mind"])
        self.pilot.end_round(turn)

    def end_game(self, report: GameReport) -> None:
        self.pilot.cut_short()
