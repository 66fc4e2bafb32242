"""The online learner's process: it takes rollouts, publishes weights and saves checkpoints."""

import contextlib
import dataclasses
import os
import signal
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from tankppo.bot.config import OnlineConfig
from tankppo.bot.policy.refit import with_config
from tankppo.compiled.records import Floats
from tankppo.compiled.threads import ThreadPool
from tankppo.errors import UserError
from tankppo.ppo.learner import DivergedError, Learner, Progress, warm_up
from tankppo.ppo.model import Model
from tankppo.ppo.rollout import Rollout
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.bot_weights import learner_lock
from tankppo.store.snapshot_file import UnstorableError, check_storable, encode_snapshot, latest_file

_IDLE_SECONDS = 2.0


@dataclass(frozen=True)
class Begin:
    """Learn on from `snapshot`, saving to `path`."""

    snapshot: Snapshot
    config: OnlineConfig
    path: Path
    general_path: Path  # Of the bot's general weights, beside which the lock is.


@dataclass(frozen=True)
class Save:
    """Save now, and answer with `Saved`."""

    ticket: int


@dataclass(frozen=True)
class Saved:
    ticket: int  # Of the latest `Save`.
    snapshot: Snapshot
    problem: str | None  # Why it is only in memory.


@dataclass(frozen=True)
class Published:
    version: int  # The model's count of updates.
    policy: Floats


def narrowed_learner(model: Model, config: OnlineConfig, seed: int, pool: ThreadPool) -> Learner:
    """It has the narrower policy that is played. What is saved is widened again, for the next to narrow."""
    narrow = dataclasses.replace(config, min_std=config.min_std * config.exploration)
    return Learner(model.with_spread(config.exploration), narrow, Progress(seed), pool)


def serve(commands: Connection, replies: Connection) -> None:
    """Take `Begin`, `Rollout` and `Save` until the bot hangs up or dies. A reply that is text is a warning."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):  # They reach the whole group; the bot must get its save.
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    if hasattr(os, "nice"):  # When cores are short, a tick comes first.
        os.nice(10)
    warm_up()
    with contextlib.suppress(EOFError, OSError), ThreadPool(1) as pool:
        begin = commands.recv()
        try:
            with learner_lock(begin.general_path):
                # This fails if the bot died before the lock was taken, when the line may already be another's.
                replies.send(None)
                _obey(commands, _Study(begin, pool, replies))
        except UserError as error:
            replies.send(str(error))


def _obey(commands: Connection, study: "_Study") -> None:
    try:
        while True:
            if not commands.poll(_IDLE_SECONDS):  # Ticks may have stopped for good, and a booter kills unannounced.
                study.save()
            elif isinstance(command := commands.recv(), Begin):
                study.begin(command)
            elif isinstance(command, Save):
                study.save(command.ticket)
            else:
                study.learn(command)
    finally:
        study.save()


class _Study:
    def __init__(self, begin: Begin, pool: ThreadPool, replies: Connection) -> None:
        self._pool, self._replies = pool, replies
        self._ticket = 0
        self._has_diverged = False
        self._problem: str | None = None  # Like a divergence, it is said once until it has passed.
        self.begin(begin)

    def begin(self, begin: Begin) -> None:
        config = begin.snapshot.config | dataclasses.asdict(begin.config)
        self._begin, self._snapshot, self._child = begin, begin.snapshot, with_config(begin.snapshot.child(), config)
        self._learner = narrowed_learner(self._child.model, begin.config, self._child.model.steps, self._pool)
        self._unsaved, self._saved_at = False, time.monotonic()

    def learn(self, rollout: Rollout) -> None:
        learner, model, progress = self._learner, self._learner.model, self._learner.progress
        try:
            learner.update(rollout)
            check_storable(learner.model)
        except (DivergedError, UnstorableError):
            learner.model, learner.progress = model, progress
            if not self._has_diverged:
                self._reply(f"update {learner.model.updates + 1} diverged; rolled back to the weights before it")
            self._has_diverged = True
            return
        model = learner.model
        self._snapshot = dataclasses.replace(self._child, model=model.with_spread(1.0 / self._begin.config.exploration))
        self._unsaved, self._has_diverged = True, False
        self._reply(Published(model.updates, model.policy()))
        if time.monotonic() - self._saved_at >= self._begin.config.checkpoint_seconds:
            self.save()

    def save(self, ticket: int | None = None) -> None:
        """What cannot be written now, to a full disk say, stays in memory and is tried again."""
        if self._unsaved:
            self._saved_at = time.monotonic()
            try:
                latest_file(self._begin.path).write(encode_snapshot(self._snapshot))
            except UserError as error:
                if not self._problem:
                    self._reply(f"{error}; it learns on, and will save as soon as it can")
                self._problem = str(error)
            else:
                self._unsaved, self._problem = False, None
                ticket = ticket or self._ticket
        if ticket is not None:
            self._ticket = ticket
            self._reply(Saved(ticket, self._snapshot, self._problem if self._unsaved else None))

    def _reply(self, reply: object) -> None:
        with contextlib.suppress(OSError):  # The bot was killed; what it learned is still worth saving.
            self._replies.send(reply)
