"""A live seat whose weights come from the store, with the learner that improves them."""

import logging
import secrets
from collections.abc import Mapping
from dataclasses import replace

from tankppo.bot.client.live_seat import GameReport, LiveSeat
from tankppo.bot.online.learner import OnlineLearner
from tankppo.bot.online.learner_process import Begin
from tankppo.bot.policy.player import PlayerSettings
from tankppo.errors import UserError
from tankppo.game.tick import Setup
from tankppo.io.settings import override
from tankppo.ppo.rollout import Rollout
from tankppo.store.bot_weights import BotWeights, WeightSource
from tankppo.store.catalogue import online_config

log = logging.getLogger(__name__)

_START_SECONDS = 300.0  # Enough for a cold compile on a slow machine.
_SAVE_SECONDS = 4.5  # Twice this is inside the server's usual 10 s wait for a bot to be ready.
_EXIT_SECONDS = 30.0
_FEWEST_TURNS_TO_JUDGE = 100


class OnlineSeat(LiveSeat):
    """It learns if `source` is weights that it may save. `settings` are the user's changes to online learning."""

    def __init__(self, name: str, source: WeightSource, seed: int = 0, settings: Mapping[str, object] = {}) -> None:
        self._name, self._source, self._settings = name, source, settings
        self._own = source if isinstance(source, BotWeights) else None
        self._learner = OnlineLearner() if self._own and self._own.saves else None
        self._version = self._version_at_start = 0
        self._news = ""
        self._unsent: list[Rollout] = []
        try:
            player, steps = self._load()
            super().__init__(player, seed, steps, self._unsent.append if self._learner else lambda _: None)
        except BaseException:
            self._release()
            raise

    def wait_until_ready(self) -> None:
        if self._learner:
            self._learner.save(_START_SECONDS)

    def begin_game(self, setup: Setup, my_id: int, report: GameReport) -> None:
        try:
            if self._source.change_is_due():
                self.flush()
                if not self._save(_SAVE_SECONDS):
                    raise UserError("its learner is still busy, so it will change them at a later game")
                self._source.change()
                self.change_player(*self._load())
        except UserError as error:
            log.warning("%s keeps its weights: %s", self._name, error)
        report.digest = self._source.weights.snapshot.model.digest()
        self._version_at_start = self._version
        self._news += f"{self._describe()}\n"
        if self._learner:  # A frozen bot starts every game from its seed, so that earlier ones cannot change its play.
            self.seed = secrets.randbits(62)
        super().begin_game(setup, my_id, report)

    def take_tick(self, turn: int, new_round: bool) -> None:
        self._take_up_published()
        super().take_tick(turn, new_round)

    def rest(self) -> None:
        if self._learner:
            self._learner.revive()
            self._submit()
            self._take_up_saved()

    def pause(self) -> None:
        self.flush()
        self._save(0.0)

    def end_game(self, report: GameReport) -> None:
        super().end_game(report)
        self.flush()
        self._save(0.0 if report.score is None else _SAVE_SECONDS)  # Another game may be starting already.
        report.updates = max(0, self._version - self._version_at_start)
        if self._learner and report.updates and not self._learner.save_problem:
            report.saved = self._source.weights.snapshot.model.digest()
        if self._learner and report.turns >= _FEWEST_TURNS_TO_JUDGE and 2 * report.credited_turns < report.turns:
            applied = f"the server applied only {report.credited_turns:,} of its {report.turns:,} intents"
            log.warning("%s has learned little from this game: %s", self._name, applied)

    def close(self) -> None:
        """Raises UserError if what it has learned is lost."""
        try:
            self.flush()
            self._submit()
            if self._learner and self._learner.has_had_work:
                self._learner.save(_EXIT_SECONDS)
                if self._learner.save_problem:
                    raise UserError(f"what {self._name} has learned is lost: {self._learner.save_problem}")
        finally:
            self._release()

    def news(self) -> str:
        news, self._news = self._news, ""
        return news

    def _release(self) -> None:
        if self._learner:
            self._learner.close(_EXIT_SECONDS)
        if self._own:
            self._own.close()

    def _load(self) -> tuple[PlayerSettings, int]:
        """Returns the player, and the steps of a rollout."""
        weights, learner = self._source.weights, self._learner
        config = override(online_config(weights.snapshot, weights.label), self._settings, "settings")
        if learner and self._own:
            learner.begin(Begin(weights.snapshot, config, self._own.path))
        log.info("%s", self._describe())
        self._version = weights.snapshot.model.updates
        if not learner:
            return PlayerSettings(weights.snapshot), config.rollout_steps
        narrowed = replace(weights.snapshot, model=weights.snapshot.model.with_spread(config.exploration))
        return PlayerSettings(narrowed, config, samples=True), config.rollout_steps

    def _describe(self) -> str:
        weights, own = self._source.weights, self._own
        playing = f"{self._name} plays {weights.label} (digest {weights.snapshot.model.digest()})"
        if own and own.saves:
            return f"{playing}, learning on from {weights.snapshot.model.steps:,} ticks, and saves to {own.path}"
        return f"{playing}, frozen" + (f" because {own.why_frozen}" if own and own.why_frozen else "")

    def _take_up_published(self) -> None:
        published = self._learner.published if self._learner else None
        if published and published.version != self._version:
            self.use_policy(published.policy)
            self._version = published.version

    def _submit(self) -> None:
        while self._learner and self._unsent:
            self._learner.submit(self._unsent.pop(0))

    def _save(self, timeout: float) -> bool:
        """Whether the learner is now idle, with all that it has learned saved."""
        if not (self._learner and self._own):
            return True
        self._submit()
        idle = self._learner.save(timeout)
        self._take_up_published()
        self._take_up_saved()
        return idle

    def _take_up_saved(self) -> None:
        if not (self._learner and self._own):
            return
        model, known = self._learner.last_saved.model, self._own.weights.snapshot.model
        if model.updates != known.updates:
            self._own.learned(self._learner.last_saved)
            problem = self._learner.save_problem
            saving = f"could not save: {problem}" if problem else f"saved digest {model.digest()}"
            self._news += f"{self._name} learned from {model.steps - known.steps:,} ticks, and {saving}\n"
