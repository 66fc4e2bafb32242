"""The online learner's process: it takes rollouts, publishes weights and saves checkpoints."""

import dataclasses
import multiprocessing
import os
import queue
import signal
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from tankppo.bot.config import OnlineConfig
from tankppo.errors import UserError
from tankppo.ppo.learner import DivergedError, Learner, Progress, warm_up
from tankppo.ppo.rollout import Rollout
from tankppo.ppo.snapshot import Snapshot, write_snapshot
from tankppo.records import Floats
from tankppo.threads import Crew

_IDLE_SECONDS = 2.0


@dataclass(frozen=True)
class Begin:
    """Learn on from `snapshot`, saving to `path`."""

    snapshot: Snapshot
    config: OnlineConfig
    path: Path


@dataclass(frozen=True)
class Save:
    """Save now, and answer with `Saved`."""

    ticket: int


@dataclass(frozen=True)
class Saved:
    ticket: int
    snapshot: Snapshot


@dataclass(frozen=True)
class Published:
    version: int  # The model's count of updates.
    policy: Floats


def serve(commands: "multiprocessing.Queue[Any]", replies: Connection) -> None:
    """Take `Begin`, `Rollout` and `Save` until None comes or the bot dies. A reply that is text is a warning."""
    for name in ("SIGINT", "SIGTERM"):  # They reach the whole process group, and the bot must get its last save.
        signal.signal(getattr(signal, name), signal.SIG_IGN)
    if hasattr(os, "nice"):  # When cores are short, a tick comes first.
        os.nice(10)
    parent = multiprocessing.parent_process()
    warm_up()
    with Crew(1) as crew:
        study = _Study(commands.get(), crew, replies)
        while parent is None or parent.is_alive():
            try:
                command = commands.get(timeout=_IDLE_SECONDS)
            except queue.Empty:  # Ticks may have stopped for good, and the booter kills without warning.
                study.save()
                continue
            if command is None:
                break
            if isinstance(command, Begin):
                study = _Study(command, crew, replies)
            elif isinstance(command, Save):
                study.save()
                study.reply(Saved(command.ticket, study.snapshot))
            else:
                study.learn(command)
        study.save()


class _Study:
    def __init__(self, begin: Begin, crew: Crew, replies: Connection) -> None:
        self.snapshot = begin.snapshot
        self._begin, self._replies = begin, replies
        self._parent = begin.snapshot.model.digest()
        self._learner = Learner(begin.snapshot.model, begin.config, Progress(begin.snapshot.model.steps), crew)
        self._unsaved = False
        self._saved_at = time.monotonic()

    def reply(self, reply: object) -> None:
        try:
            self._replies.send(reply)
        except OSError:  # The bot was killed; what it learned is still worth saving.
            return

    def learn(self, rollout: Rollout) -> None:
        try:
            self._learner.update(rollout)
        except DivergedError as error:
            self.reply(str(error))
            return
        model, config = self._learner.model, self.snapshot.config | dataclasses.asdict(self._begin.config)
        self.snapshot = dataclasses.replace(self.snapshot, model=model, config=config, parent=self._parent)
        self._unsaved = True
        self.reply(Published(model.updates, model.policy()))
        if time.monotonic() - self._saved_at >= self._begin.config.checkpoint_seconds:
            self.save()

    def save(self) -> None:
        if self._unsaved:
            self._unsaved, self._saved_at = False, time.monotonic()
            try:
                write_snapshot(self._begin.path, self.snapshot)
            except UserError as error:
                self.reply(str(error))
