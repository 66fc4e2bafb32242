"""The weights that belong to a bot's name: which it plays now, and when it changes them."""

import contextlib
import logging
from dataclasses import replace
from pathlib import Path

from tankppo.bot.plugins.marks import LEARNING, PLAYING
from tankppo.bot.plugins.registry import require
from tankppo.errors import UserError
from tankppo.io.backups import BackedUp
from tankppo.io.files import ReadError, WriteError, exists, write_atomically
from tankppo.io.locks import BusyError, locked
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.archive import ROLLBACK_DEPTH, prune_archive
from tankppo.store.catalogue import DEFAULT, FORMER_DEFAULT, LATEST, Store, Weights, load_playable, shipped
from tankppo.store.snapshot_file import MAX_SNAPSHOT_BYTES, SNAPSHOT, encode_snapshot
from tankppo.store.state_files import (
    USE_HISTORY_FILE,
    Taken,
    Use,
    UseHistory,
    read_choices,
    read_use_history,
    write_state,
)

log = logging.getLogger(__name__)

_LAST_SAVE_SECONDS = 30.0
_TOLD_FILE = "told"
_BETTER_WEIGHTS = (
    f"%s goes on with its own weights, which it learned from `{FORMER_DEFAULT}`. Today's `{DEFAULT}` is much stronger: "
    f"to change, start it once with --weights {DEFAULT}. Its own would be kept in the archive"
)


def latest_file(path: Path) -> BackedUp:
    return BackedUp(path, SNAPSHOT, MAX_SNAPSHOT_BYTES)


def learner_lock(latest: Path) -> contextlib.AbstractContextManager[None]:
    """A learner process holds this while it may write, since it outlives a killed bot to make its last save."""
    return locked(latest.with_name("learner.lock"), _LAST_SAVE_SECONDS, "an earlier learner of that name is running")


class FixedWeights:
    """For a frozen opponent, which takes no notice of `weights use`."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights

    def change_is_due(self) -> bool:
        return False

    def change(self) -> None:
        pass


class BotWeights:
    """Only the holder of a name's lock saves its weights. Any other bot of that name follows along in memory."""

    def __init__(self, store: Store, bot_name: str, asked: Weights | None, learn: bool) -> None:
        self.path = store.latest_path(bot_name)
        self.saves = learn
        self.why_frozen: str | None = None
        self._store, self._name = store, bot_name
        self._latest = latest_file(self.path)
        self._state_path = self.path.with_name(USE_HISTORY_FILE)
        self._left: dict[str, Snapshot] = {}
        self._locks = contextlib.ExitStack()
        try:
            self._open(asked)
        except (BusyError, ReadError, WriteError) as error:
            self.close()
            self.saves = False
            self.why_frozen = str(error) if isinstance(error, BusyError) else f"it cannot save: {error}"
            self._open(asked)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._locks.close()

    def _open(self, asked: Weights | None) -> None:
        if self.saves:
            busy = f"another bot named {self._name!r} is learning"
            self._locks.enter_context(locked(self.path.with_name("lock"), 0.0, busy))
            with learner_lock(self.path):
                pass
        self._state = read_use_history(self._state_path)
        if asked is None:
            self._resume()
            return
        self._require_plugin(asked)
        self.weights, self._state = asked, UseHistory(taken=[Taken(use.serial, None) for use in self._uses()])
        if self.saves:
            self._archive_latest()
            self._write_latest()
            write_state(self._state_path, self._state)
            prune_archive(self._store)

    def _resume(self) -> None:
        if self._latest.exists():
            self.weights = Weights(LATEST, self._latest.read(load_playable), self.path)
        else:
            self.weights = self._store.load(DEFAULT)
        if self._state.last_change and self._state.last_change[0] == self._digest():
            self.weights = self._archived(LATEST, self._state.last_change[1])
        if self.saves and self._latest.exists():
            self._write_latest()  # Nothing is written unless the file has just been mended.
            self._tell_of_better_weights()
        if self.change_is_due():
            self.change()
        try:
            self._require_plugin(self.weights)
        except UserError as error:
            raise UserError(f"{error}. Or give {self._name} other --weights") from error

    def _tell_of_better_weights(self) -> None:
        """Once, and only if the bot's weights come from the former default."""
        told, snapshot = self.path.with_name(_TOLD_FILE), self.weights.snapshot
        line = {self._digest(), snapshot.parent, *(ancestor.digest for ancestor in snapshot.ancestors)}
        if not exists(told) and load_playable(shipped()[FORMER_DEFAULT]).model.digest() in line:
            log.info(_BETTER_WEIGHTS, self._name)
            with contextlib.suppress(WriteError):
                write_atomically(told, b"")

    def _require_plugin(self, weights: Weights) -> None:
        require(weights.snapshot, LEARNING if self.saves else PLAYING, weights.label)

    def _archive_latest(self) -> None:
        if not exists(self.path):
            return
        try:
            old = self._latest.read(load_playable)
        except ReadError:
            raise
        except UserError:
            self._latest.set_aside()
            return
        if old.model.digest() != self._digest():
            self._store.archive(old)

    def learned(self, snapshot: Snapshot) -> None:
        """The learner has saved `snapshot` as this bot's latest."""
        self.weights = Weights(LATEST, snapshot, self.path)

    def change_is_due(self) -> bool:
        return self._next() != (None, None, self._state.taken)

    def _digest(self) -> str:
        return self.weights.snapshot.model.digest()

    def _uses(self) -> list[Use]:
        return [use for use in read_choices(self._store).uses if use.bot in (None, self._name)]

    def _next(self) -> tuple[str | None, str | None, list[Taken]]:
        """(label, digest) of the weights to change to, if any, and what this bot will then have dealt with."""
        uses = self._uses()
        standing, taken = {use.serial for use in uses}, list(self._state.taken)
        label = digest = None
        while taken and taken[-1].serial not in standing:
            if left := taken.pop().left:
                label, digest = "rolled back", left
        if uses and (not taken or uses[-1].serial > taken[-1].serial):
            taken.append(Taken(uses[-1].serial, digest or self._digest()))
            label, digest = uses[-1].label, uses[-1].digest
        return label, digest, taken

    def change(self) -> None:
        """Follow the newest `use`, or undo those that were rolled back. After an error, nothing has changed."""
        label, digest, taken = self._next()
        weights = self._archived(label, digest) if label and digest else self.weights
        self._require_plugin(weights)
        state = UseHistory(taken=taken, last_change=(self._digest(), weights.snapshot.model.digest()))
        if not self.saves:
            self._left[self._digest()] = self.weights.snapshot
            self._left = {t.left: self._left[t.left] for t in taken[-ROLLBACK_DEPTH:] if t.left in self._left}
            self.weights, self._state = weights, state
            return
        if digest:
            self._store.archive(self.weights.snapshot)
        write_state(self._state_path, state)
        self.weights, self._state = weights, state
        try:
            self._write_latest()
        except WriteError as error:  # `last_change` stands for it until the learner's next save.
            log.warning("%s", error)
        prune_archive(self._store)

    def _archived(self, label: str, digest: str) -> Weights:
        """Those weights, or the present ones if they are gone or damaged."""
        if digest == self._digest():
            return replace(self.weights, label=label)
        path = self._store.archive_path(digest)
        try:
            return Weights(label, self._left.get(digest) or load_playable(path), path)
        except UserError as error:
            if isinstance(error, ReadError) and exists(path):
                raise
            log.warning("%s keeps its weights: %s", self._name, error)
            return self.weights

    def _write_latest(self) -> None:
        self._latest.write(encode_snapshot(self.weights.snapshot))


WeightSource = BotWeights | FixedWeights
