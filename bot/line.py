"""A bot name's line of learning: which weights it plays now, and when it changes them."""

import time
from typing import Literal, Protocol

import msgspec
from filelock import FileLock, Timeout

from tankppo.bot.choices import Digest, Use, read_choices, read_state
from tankppo.bot.store import DEFAULT, LATEST, Store, Weights, load_playable
from tankppo.errors import UserError
from tankppo.files import write_atomically
from tankppo.ppo.snapshot import Snapshot, write_snapshot


class WeightSource(Protocol):
    weights: Weights

    def change_is_due(self) -> bool: ...
    def change(self) -> None: ...


class FixedWeights:
    """For a frozen opponent, which takes no notice of `weights use`."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights

    def change_is_due(self) -> bool:
        return False

    def change(self) -> None:
        pass


class _Taken(msgspec.Struct):
    """A `use` that this line has dealt with."""

    serial: int
    left: Digest | None  # The weights that it replaced, to which a rollback returns. None if --weights came after it.


class _LineState(msgspec.Struct):
    format_version: Literal[1] = 1
    taken: list[_Taken] = []


class Line:
    """Only the holder of a name's lock writes to its line. Any other bot of that name follows along in memory."""

    def __init__(self, store: Store, bot_name: str, asked: Weights | None, learn: bool) -> None:
        self.path = store.latest_path(bot_name)
        self.why_frozen: str | None = None
        self._store, self._name = store, bot_name
        self._state_path = store.bot_folder(bot_name) / "line.json"
        self._left: dict[str, Snapshot] = {}
        self._lock = FileLock(store.bot_folder(bot_name) / "lock", thread_local=False)
        self.saves = learn and self._acquire()
        try:
            self._open(asked)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._lock.release()

    def _acquire(self) -> bool:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(timeout=0)
        except Timeout:
            self.why_frozen = f"another bot named {self._name!r} is learning"
        except OSError as error:
            self.why_frozen = f"it cannot save in {self.path.parent} ({error.strerror})"
        return self.why_frozen is None

    def _open(self, asked: Weights | None) -> None:
        self._state = read_state(self._state_path, _LineState)
        if asked is not None:
            self._state.taken = [_Taken(use.serial, None) for use in self._uses()]
            if self.saves and self.path.exists():
                self._set_aside_latest(asked)
            self._adopt(asked)
            return
        exists = self.path.exists()
        self.weights = Weights(LATEST, load_playable(self.path), self.path) if exists else self._store.load(DEFAULT)
        if self.change_is_due():
            self.change()

    def _set_aside_latest(self, successor: Weights) -> None:
        try:
            old = load_playable(self.path)
        except UserError:  # Perhaps a newer release can read it.
            self.path.replace(self.path.with_name(f"unreadable-{time.time_ns()}{self.path.suffix}"))
            return
        if old.model.digest() != successor.snapshot.model.digest():
            self._store.archive(old)

    def learned(self, snapshot: Snapshot) -> None:
        """The learner has saved `snapshot` as this line's latest."""
        self.weights = Weights(LATEST, snapshot, self.path)

    def change_is_due(self) -> bool:
        return self._next() != (None, None, self._state.taken)

    def _uses(self) -> list[Use]:
        return [use for use in read_choices(self._store).uses if use.bot in (None, self._name)]

    def _next(self) -> tuple[str | None, str | None, list[_Taken]]:
        """(label, digest) of the weights to change to, if any, and what this line will then have dealt with."""
        uses = self._uses()
        standing, taken = {use.serial for use in uses}, list(self._state.taken)
        label = digest = None
        while taken and taken[-1].serial not in standing:
            if left := taken.pop().left:
                label, digest = "rolled back", left
        if uses and (not taken or uses[-1].serial > taken[-1].serial):
            taken.append(_Taken(uses[-1].serial, digest or self.weights.snapshot.model.digest()))
            label, digest = uses[-1].label, uses[-1].digest
        return label, digest, taken

    def change(self) -> None:
        """Follow the newest `use`, or undo those that were rolled back. What is left behind is archived."""
        label, digest, taken = self._next()
        weights = self.weights
        if label and digest:
            path = self._store.archive_path(digest)
            weights = Weights(label, self._left.get(digest) or load_playable(path), path)
            if self.saves:
                self._store.archive(self.weights.snapshot)
            else:
                self._left[self.weights.snapshot.model.digest()] = self.weights.snapshot
        self._state.taken = taken
        self._adopt(weights)

    def _adopt(self, weights: Weights) -> None:
        self.weights = weights
        if self.saves:
            write_snapshot(self.path, weights.snapshot)
            write_atomically(self._state_path, msgspec.json.encode(self._state))
