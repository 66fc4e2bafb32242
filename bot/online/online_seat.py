"""A live seat whose weights come from the store, with the learner that improves them."""

import contextlib
import logging
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tankppo.bot.client.identity import opponent_name
from tankppo.bot.client.live_seat import GameReport, GameResult, LiveSeat
from tankppo.bot.online.game_log import GameLog
from tankppo.bot.online.learner import OnlineLearner
from tankppo.bot.online.learner_process import Begin
from tankppo.bot.policy.player import PlayerSettings
from tankppo.errors import UserError
from tankppo.game.game_types import DUEL, MELEE, GameType, type_of_game
from tankppo.game.tick import Setup
from tankppo.io.settings import override
from tankppo.ppo.rollout import Rollout
from tankppo.store.bot_weights import BotWeights, FixedWeights, WeightSource
from tankppo.store.catalogue import LATEST, Owner, online_config
from tankppo.store.current_weights import CurrentWeights
from tankppo.store.game_history import history_path
from tankppo.store.game_type_weights import GameTypeWeights
from tankppo.store.opponent_weights import OpponentWeights

log = logging.getLogger(__name__)

_START_SECONDS = 300.0  # Enough for a cold compile on a slow machine.
_SAVE_SECONDS = 4.5  # Twice this is inside the server's usual 10 s wait for a bot to be ready.
_EXIT_SECONDS = 30.0
_FEWEST_TURNS_TO_JUDGE = 100


class OnlineSeat(LiveSeat):
    """It learns if `source` is weights that it may save. `settings` are the user's changes to online learning.

    What it learns in each game type is kept apart, and with `per_opponent`, what it learns in duels with each opponent.
    """

    def __init__(
        self,
        name: str,
        source: WeightSource,
        seed: int = 0,
        settings: Mapping[str, object] = {},
        per_opponent: bool = False,
    ) -> None:
        self._name, self._settings = name, settings
        self._source: CurrentWeights | FixedWeights = source
        self._general = general = source if isinstance(source, BotWeights) else None
        self._learner = OnlineLearner() if general and general.saves else None
        self._log = GameLog(history_path(general.store, name)) if general and general.saves else None
        self._version = self._version_at_start = 0
        self._news = self._label = ""
        self._unsent: list[Rollout] = []
        self._expected: list[str] | None = None
        self._results_follow = False
        self._game: tuple[Setup, int, GameReport] | None = None  # Set while one is on.
        self._game_type: GameType = DUEL
        self._awaits_first_tick = self._has_changed_in_round = False
        self._has_wrong_weights = False  # They are for another opponent or type, so this game must not teach them.
        try:
            self._by_opponent = OpponentWeights(general, per_opponent) if general else None
            self._by_game_type = GameTypeWeights(general) if general else None
            self._check_for_opponent_weights()
            player, steps = self._load()
            super().__init__(player, seed, steps, self._unsent.append if self._learner else lambda _: None)
        except BaseException:
            self._release()
            raise

    def wait_until_ready(self) -> None:
        if self._learner:
            self._learner.save(_START_SECONDS)

    def expect(self, opponents: Sequence[str] | None, results_follow: bool) -> None:
        self._expected = None if opponents is None else sorted(map(opponent_name, opponents))
        self._results_follow = results_follow
        if self._log and not results_follow:
            self._log.flush()

    def begin_game(self, setup: Setup, my_id: int, report: GameReport) -> None:
        self._game, report.opponents = (setup, my_id, report), self._expected
        if self._log:
            self._log.begin_game()
        self._check_for_opponent_weights()
        # Only a tick says how many enemies there are. Until then, the last game's weights are the best guess.
        enemies = len(report.opponents) if report.opponents else 1 + (self._game_type == MELEE)
        self._game_type, self._awaits_first_tick = type_of_game(len(self.teammates), enemies), True
        self._choose_weights(report.opponents, follow_use=True)
        self._take_seat(setup, my_id, report)

    def meet(self, opponents: Sequence[str]) -> None:
        """If they call for other weights, the seat starts afresh with those, and drops the few turns so far."""
        if self._log:
            self._log.flush()
        names = sorted(map(opponent_name, opponents))
        if self._game and names != self._game[2].opponents:
            self._game[2].opponents = names
            self._choose_again()

    def _choose_again(self) -> None:
        if self._game and self._choose_weights(self._game[2].opponents, follow_use=False):
            self._take_seat(*self._game)
            self._has_changed_in_round = True

    def take_result(self, result: GameResult) -> None:
        if self._log:
            self._log.take_result(result)

    def take_tick(self, turn: int, new_round: bool) -> None:
        if self._awaits_first_tick:
            guess, enemies = self._game_type, int(self.scratches[0].tick.state.enemy_count)
            self._game_type, self._awaits_first_tick = type_of_game(len(self.teammates), enemies), False
            if self._game_type != guess:
                self._choose_again()
        self._take_up_published()
        super().take_tick(turn, new_round or self._has_changed_in_round)
        self._has_changed_in_round = False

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
        learns_every_turn = self._learner and not self._source.weights.snapshot.duellist
        if learns_every_turn and report.turns >= _FEWEST_TURNS_TO_JUDGE and 2 * report.credited_turns < report.turns:
            applied = f"the server applied only {report.credited_turns:,} of its {report.turns:,} intents"
            log.warning("%s has learned little from this game: %s", self._name, applied)
        if self._log:
            self._log.end_game(report, self._label, self._opponent is not None, self._results_follow)
        self._game = None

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

    @property
    def _own(self) -> CurrentWeights | None:
        return self._source if isinstance(self._source, CurrentWeights) else None

    @property
    def _opponent(self) -> str | None:
        """The one for which the present weights are kept."""
        return self._own.owner.opponent if self._own else None

    def _check_for_opponent_weights(self) -> None:
        with contextlib.suppress(UserError):  # `_choose_weights` names a damaged file.
            self.wants_names = self.wants_names or bool(self._by_opponent and self._by_opponent.any())

    def _choose_weights(self, opponents: list[str] | None, follow_use: bool) -> bool:
        """Returns whether it has loaded any."""
        if not self._own:
            return False
        wanted = self._wanted(opponents)
        try:
            is_due = wanted != self._own.owner or (follow_use and self._source.change_is_due())
            if is_due:
                self._change_weights(wanted, learn_first=follow_use)
        except UserError as error:
            is_due = False
            log.warning("%s keeps its weights: %s", self._name, error)
        owner = self._own.owner
        self._has_wrong_weights = owner.opponent not in (None, wanted.opponent) or owner.game_type != wanted.game_type
        return is_due

    def _wanted(self, opponents: list[str] | None) -> Owner:
        assert self._general and self._by_opponent and self._by_game_type
        name = opponents[0] if opponents and len(opponents) == 1 and self._game_type == DUEL else None
        try:
            if name and self._by_opponent.has(name):
                return Owner(self._general.owner.bot, name)
            return self._by_game_type.owner(self._game_type)
        except UserError as error:
            log.warning("%s plays its general weights%s: %s", self._name, f" against {name}" if name else "", error)
            return self._general.owner

    def _change_weights(self, wanted: Owner, learn_first: bool) -> None:
        assert self._own and self._general and self._by_opponent and self._by_game_type
        if learn_first:
            self.flush()
        if not self._save(_SAVE_SECONDS):
            raise UserError("its learner is still busy, so it will change them at a later game")
        if wanted == self._own.owner:
            self._source.change()
        elif self._learner and self._learner.save_problem:
            raise UserError(f"what it has learned is not saved yet: {self._learner.save_problem}")
        else:
            try:
                is_other_type = not wanted.opponent and wanted != self._general.owner
                self._source = (
                    self._by_game_type.open(wanted) if is_other_type else self._by_opponent.open(wanted.opponent)
                )
            except UserError as error:
                log.warning("%s plays its general weights: %s", self._name, error)
                self._source = self._general
        self.change_player(*self._load())

    def _take_seat(self, setup: Setup, my_id: int, report: GameReport) -> None:
        weights = self._source.weights
        report.digest = weights.snapshot.model.digest()
        self._label = LATEST if self._own and weights.owner == self._own.owner else weights.full_name
        self._version_at_start = self._version
        self._news += f"{self._describe()}\n"
        if self._learner:  # A frozen bot starts every game from its seed, so that earlier ones cannot change its play.
            self.seed = secrets.randbits(62)
        super().begin_game(setup, my_id, report)

    def _release(self) -> None:
        if self._log:
            self._log.flush()
        if self._learner:
            self._learner.close(_EXIT_SECONDS)
        if self._general:
            self._general.close()

    def _load(self) -> tuple[PlayerSettings, int]:
        """Returns the player, and the steps of a rollout."""
        weights, learner = self._source.weights, self._learner
        config = override(online_config(weights.snapshot, weights.label), self._settings, "settings")
        if learner and self._own and self._general:
            learner.begin(Begin(weights.snapshot, config, self._own.path, self._general.store.latest_path(self._name)))
        log.info("%s", self._describe())
        self._version = weights.snapshot.model.updates
        if not learner:
            return PlayerSettings(weights.snapshot), config.rollout_steps
        narrowed = replace(weights.snapshot, model=weights.snapshot.model.with_spread(config.exploration))
        return PlayerSettings(narrowed, config, samples=True), config.rollout_steps

    def _describe(self) -> str:
        weights, own = self._source.weights, self._own
        against = f" against {self._opponent}" if self._opponent else ""
        playing = f"{self._name} plays {weights.full_name}{against} (digest {weights.snapshot.model.digest()})"
        if own and own.saves:
            return f"{playing}, learning on from {weights.snapshot.model.steps:,} ticks, and saves to {own.path}"
        why_frozen = self._general and self._general.why_frozen
        return f"{playing}, frozen" + (f" because {why_frozen}" if why_frozen else "")

    def _take_up_published(self) -> None:
        published = self._learner.published if self._learner else None
        if published and published.version != self._version:
            self.use_policy(published.policy)
            self._version = published.version

    def _submit(self) -> None:
        if self._has_wrong_weights:
            self._unsent.clear()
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
