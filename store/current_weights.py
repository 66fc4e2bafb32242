"""The weights that a bot plays now, in general or against one opponent, and how they follow `weights use`."""

import logging
from collections.abc import Callable, Collection
from dataclasses import replace

from msgspec import structs

from tankppo.bot.plugins.registry import require
from tankppo.errors import UserError
from tankppo.io.files import ReadError, WriteError, exists
from tankppo.ppo.snapshot import Kind, Snapshot
from tankppo.store.archive import ROLLBACK_DEPTH, prune_archive
from tankppo.store.catalogue import LATEST, Owner, Store, Weights, load_playable
from tankppo.store.snapshot_file import encode_snapshot, latest_file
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

ROLLED_BACK = "rolled back"


class CurrentWeights:
    """Call `start_from` or `resume` first. Unless it `saves`, it follows along in memory.

    Weights are refused if a part of their plugin that is of one of `plugin_kinds` has not been loaded.
    """

    weights: Weights

    def __init__(self, store: Store, owner: Owner, saves: bool, plugin_kinds: Collection[Kind]) -> None:
        self.store, self.owner, self.saves, self.plugin_kinds = store, owner, saves, plugin_kinds
        self.path = store.latest_path(*owner)
        self._latest = latest_file(self.path)
        self._state_path = self.path.with_name(USE_HISTORY_FILE)
        self._state = read_use_history(self._state_path)
        self._left: dict[str, Snapshot] = {}

    def start_from(self, weights: Weights) -> None:
        """They outrank every `use` so far."""
        self._require_plugin(weights)
        self.weights, self._state = weights, UseHistory(taken=[Taken(use.serial, None) for use in self.uses()])
        if self.saves:
            self._archive_latest()
            self._write_latest()
            write_state(self._state_path, self._state)
            prune_archive(self.store)

    def resume(self, first: Callable[[], Weights]) -> None:
        """Go on from the last save, or from the `first` weights if there is none."""
        self.weights = Weights(LATEST, self._latest.read(load_playable), self.path) if self.exists() else first()
        if self._state.last_change and self._state.last_change[0] == self._digest():
            self.weights = self._archived(LATEST, self._state.last_change[1])
        if self.saves and self.exists():
            self._write_latest()  # Nothing is written unless the file has just been mended.
            self._on_resume()
        if self.change_is_due():
            self.change()
        try:
            self._require_plugin(self.weights)
        except UserError as error:
            raise UserError(f"{error}. Or give {self.owner} other --weights") from error

    def _on_resume(self) -> None:
        """A learning bot has read its last save."""

    def exists(self) -> bool:
        return self._latest.exists()

    @property
    def lasts(self) -> bool:
        """Whether there are weights here that do not depend on a standing `use`."""
        return self.exists() and not self._state.only_by_use

    def make_lasting(self, lasting: bool) -> None:
        if self._state.only_by_use == lasting:
            self._state = structs.replace(self._state, only_by_use=not lasting)
            if self.saves:
                write_state(self._state_path, self._state)

    def uses(self) -> list[Use]:
        return [use for use in read_choices(self.store).uses if use.reaches(self.owner)]

    def _require_plugin(self, weights: Weights) -> None:
        require(weights.snapshot, self.plugin_kinds, weights.label)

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
            self.store.archive(old)

    def learned(self, snapshot: Snapshot) -> None:
        """The learner has saved `snapshot` as this bot's latest."""
        self.weights = Weights(LATEST, snapshot, self.path)

    def change_is_due(self) -> bool:
        return self._next() != (None, None, self._state.taken)

    def _digest(self) -> str:
        return self.weights.snapshot.model.digest()

    def _next(self) -> tuple[str | None, str | None, list[Taken]]:
        """(label, digest) of the weights to change to, if any, and what this bot will then have dealt with."""
        uses = self.uses()
        standing, taken = {use.serial for use in uses}, list(self._state.taken)
        label = digest = None
        while taken and taken[-1].serial not in standing:
            if left := taken.pop().left:
                label, digest = ROLLED_BACK, left
        if uses and (not taken or uses[-1].serial > taken[-1].serial):
            taken.append(Taken(uses[-1].serial, digest or self._digest()))
            label, digest = uses[-1].label, uses[-1].digest
        return label, digest, taken

    def change(self) -> None:
        """Follow the newest `use`, or undo those that were rolled back. After an error, nothing has changed."""
        label, digest, taken = self._next()
        weights = self._archived(label, digest) if label and digest else self.weights
        self._require_plugin(weights)
        state = structs.replace(self._state, taken=taken, last_change=(self._digest(), weights.snapshot.model.digest()))
        if not self.saves:
            self._left[self._digest()] = self.weights.snapshot
            self._left = {t.left: self._left[t.left] for t in taken[-ROLLBACK_DEPTH:] if t.left in self._left}
            self.weights, self._state = weights, state
            return
        if digest:
            self.store.archive(self.weights.snapshot)
        write_state(self._state_path, state)
        self.weights, self._state = weights, state
        try:
            self._write_latest()
        except WriteError as error:  # `last_change` stands for it until the learner's next save.
            log.warning("%s", error)
        prune_archive(self.store)

    def _archived(self, label: str, digest: str) -> Weights:
        """Those weights, or the present ones if they are gone or damaged."""
        if digest == self._digest():
            return replace(self.weights, label=label)
        path = self.store.archive_path(digest)
        try:
            return Weights(label, self._left.get(digest) or load_playable(path), path)
        except UserError as error:
            if isinstance(error, ReadError) and exists(path):
                raise
            log.warning("%s keeps its weights: %s", self.owner, error)
            return self.weights

    def _write_latest(self) -> None:
        self._latest.write(encode_snapshot(self.weights.snapshot))
