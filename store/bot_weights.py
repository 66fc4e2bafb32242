"""The general weights that belong to a bot's name, and the lock that lets one bot of that name save."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

from tankppo.bot.plugins.marks import LEARNING, PLAYING
from tankppo.game.game_types import DUEL, trained_for
from tankppo.io.files import ReadError, WriteError, exists, write_atomically
from tankppo.io.locks import BusyError, locked
from tankppo.store.catalogue import DEFAULT, FORMER_DEFAULT, Owner, Store, Weights, load_shipped
from tankppo.store.current_weights import CurrentWeights

log = logging.getLogger(__name__)

_LAST_SAVE_SECONDS = 30.0
_TOLD_FILE = "told"
_BETTER_WEIGHTS = (
    f"%s goes on with its own weights, which it learned from `{FORMER_DEFAULT}`. Today's `{DEFAULT}` is much stronger: "
    f"to change, start it once with --weights {DEFAULT}. Its own would be kept in the archive"
)


def learner_lock(latest: Path) -> contextlib.AbstractContextManager[None]:
    """A learner process holds this while it may write, since it outlives a killed bot to make its last save."""
    return locked(latest.with_name("learner.lock"), _LAST_SAVE_SECONDS, "an earlier learner of that name is running")


@contextlib.contextmanager
def bot_lock(store: Store, bot_name: str, when_busy: str) -> Iterator[None]:
    """Its holder alone may write in the bot's folder."""
    latest = store.latest_path(bot_name)
    with locked(latest.with_name("lock"), 0.0, when_busy):
        with learner_lock(latest):
            pass
        yield


class FixedWeights:
    """For a frozen opponent, which takes no notice of `weights use`."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights

    def change_is_due(self) -> bool:
        return False

    def change(self) -> None:
        pass


class BotWeights(CurrentWeights):
    """For duels, or for the game type of weights that are `asked` for.

    Only the holder of a name's lock saves its weights. Any other bot of that name follows along in memory.
    """

    def __init__(self, store: Store, bot_name: str, asked: Weights | None, learn: bool) -> None:
        self.was_asked = asked is not None
        self.why_frozen: str | None = None
        self._name = bot_name
        self._locks = contextlib.ExitStack()
        try:
            self._open(store, asked, learn)
        except (BusyError, ReadError, WriteError) as error:
            self.close()
            self.why_frozen = str(error) if isinstance(error, BusyError) else f"it cannot save: {error}"
            self._open(store, asked, saves=False)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._locks.close()

    def _open(self, store: Store, asked: Weights | None, saves: bool) -> None:
        if saves:
            self._locks.enter_context(bot_lock(store, self._name, f"another bot named {self._name!r} is learning"))
        owner = Owner(self._name, game_type=trained_for(asked.snapshot.config) if asked else DUEL)
        super().__init__(store, owner, saves, LEARNING if saves else PLAYING)
        if asked is None:
            self.resume(lambda: store.load(DEFAULT))
        else:
            self.start_from(asked)

    def _on_resume(self) -> None:
        self._tell_of_better_weights()

    def _tell_of_better_weights(self) -> None:
        """Once, and only if the bot's weights come from the former default."""
        told, snapshot = self.path.with_name(_TOLD_FILE), self.weights.snapshot
        line = {self._digest(), snapshot.parent, *(ancestor.digest for ancestor in snapshot.ancestors)}
        if not exists(told) and load_shipped(FORMER_DEFAULT).snapshot.model.digest() in line:
            log.info(_BETTER_WEIGHTS, self._name)
            with contextlib.suppress(WriteError):
                write_atomically(told, b"")


WeightSource = BotWeights | FixedWeights
