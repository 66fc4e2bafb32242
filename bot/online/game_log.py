"""Entering games in a bot's history. The opponents' score comes from elsewhere, before or after the bot's own."""

import logging
from datetime import UTC, datetime
from pathlib import Path

from msgspec import structs

from tankppo.bot.client.live_seat import GameReport, GameResult
from tankppo.io.files import WriteError
from tankppo.store.game_history import Game, append_game

log = logging.getLogger(__name__)


class GameLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._waiting: Game | None = None  # For its result.
        self._early: GameResult | None = None
        self._has_warned = False

    def begin_game(self) -> None:
        self._early = None

    def end_game(self, report: GameReport, weights: str, separate: bool, result_follows: bool) -> None:
        self.flush()
        self._waiting = Game(
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            opponents=report.opponents,
            rounds=report.rounds or 0,
            rounds_won=report.rounds_won or 0,
            score=report.score or 0,
            opponent_score=None,
            weights=weights,
            separate=separate,
            digest=report.digest or "",
            updates=report.updates,
        )
        if self._early:
            self.take_result(self._early)
        elif report.score is None or not result_follows:
            self.flush()

    def take_result(self, result: GameResult) -> None:
        if self._waiting:
            self._waiting = structs.replace(self._waiting, **vars(result))
            self.flush()
        else:
            self._early = result

    def flush(self) -> None:
        """No result will come for the last game, if none has."""
        game, self._waiting = self._waiting, None
        try:
            if game:
                append_game(self._path, game)
        except WriteError as error:
            if not self._has_warned:
                log.warning("%s, so games are missing from the history", error)
            self._has_warned = True
