"""The bot's handle on its learner process. Nothing that runs on a tick waits for the learner."""

import contextlib
import dataclasses
import itertools
import logging
import multiprocessing
import queue
import signal
import threading
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection

from tankppo.bot.online.learner_process import Begin, Published, Save, Saved, serve
from tankppo.ppo.rollout import Rollout
from tankppo.ppo.snapshot import Snapshot

log = logging.getLogger(__name__)

_QUEUE_LENGTH = 8
_LONGEST_PAUSE_SECONDS = 600.0  # Between restarts of a learner that keeps dying.


@contextlib.contextmanager
def _interrupts_ignored() -> Iterator[None]:
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


class _Process:
    """One life of the learner. Threads do the talking, so a learner that has stopped reading holds up nothing."""

    def __init__(self) -> None:
        # A thread would hold up ticks for the length of an update, and forking is unsafe beside threads. A
        # multiprocessing queue would need semaphores, which outlive a killed bot.
        context = multiprocessing.get_context("spawn")
        (its_input, commands), (replies, its_output) = context.Pipe(duplex=False), context.Pipe(duplex=False)
        self.process = context.Process(target=serve, args=(its_input, its_output), name="tankppo-learner")
        with its_input, its_output, _interrupts_ignored():  # The child inherits this, for its slow imports.
            self.process.start()
        self.outbox = queue.SimpleQueue[Begin | Rollout | Save | None]()
        self.published: Published | None = None
        self.saved: Saved | None = None
        self.alive = True
        self.is_silent = False  # It let a save time out, and has said nothing since.
        self.news = threading.Condition()
        threading.Thread(target=self._talk, args=(commands,), daemon=True).start()
        threading.Thread(target=self._listen, args=(replies,), daemon=True).start()

    def end(self, timeout: float) -> None:
        """Let it finish its work and save, for as long as `timeout`."""
        self.outbox.put(None)
        try:
            self.process.join(timeout)
        finally:
            self.process.kill()
            self.process.join()

    def _talk(self, commands: Connection) -> None:
        with commands, contextlib.suppress(OSError):
            while (command := self.outbox.get()) is not None:
                commands.send(command)

    def _listen(self, replies: Connection) -> None:
        with replies, contextlib.suppress(EOFError, OSError):
            while True:
                reply = replies.recv()
                with self.news:
                    self.is_silent = False
                    if isinstance(reply, Published):
                        self.published = reply
                    elif isinstance(reply, Saved):
                        self.saved = reply
                    self.news.notify_all()
                if isinstance(reply, str):
                    log.warning("learner: %s", reply)
        with self.news:
            self.alive = False
            self.news.notify_all()


class OnlineLearner:
    """A learner that dies is replaced by one that goes on from its last save."""

    def __init__(self) -> None:
        self._life = _Process()
        self._begin: Begin | None = None
        self.has_had_work = False
        self._tickets = itertools.count(1)
        self._restart_at: float | None = None
        self._pause = 0.0

    @property
    def published(self) -> Published | None:
        """The newest weights since `begin`."""
        return self._life.published

    @property
    def last_saved(self) -> Snapshot:
        assert self._begin is not None
        return self._life.saved.snapshot if self._life.saved else self._begin.snapshot

    @property
    def save_problem(self) -> str | None:
        """Why `last_saved` could not be written."""
        return self._life.saved.problem if self._life.saved else None

    def begin(self, begin: Begin) -> None:
        """Call only when the learner is idle: first, or straight after a `save` that succeeded."""
        self._begin, self._life.published, self._life.saved = begin, None, None
        self._send(begin)

    def submit(self, rollout: Rollout) -> None:
        """If the learner is far behind, the rollout is dropped: fresher ones will follow."""
        if self._life.outbox.qsize() < _QUEUE_LENGTH:
            self.has_had_work = True
            self._send(rollout)

    def save(self, timeout: float) -> bool:
        """Wait until all that was submitted is learned and saved, or the learner is dead. False if it is too slow."""
        life, ticket = self._life, next(self._tickets)

        def idle() -> bool:
            return not life.alive or (life.saved is not None and life.saved.ticket == ticket)

        with life.news:
            if not life.is_silent:
                self._send(Save(ticket))
                life.is_silent = timeout > 0.0 and not life.news.wait_for(idle, timeout)
            return idle()

    def revive(self) -> None:
        """Call often. If the learner has died, this publishes its last save and in due course starts another."""
        if self._life.alive or self._begin is None:
            return
        if self._restart_at is None:
            self._roll_back(self._begin)
        elif time.monotonic() >= self._restart_at:
            self._restart_at, begin = None, dataclasses.replace(self._begin, snapshot=self.last_saved)
            try:
                self._life = _Process()
            except OSError as error:
                log.warning("cannot start a learner: %s", error)
            else:
                self.has_had_work = False
                self.begin(begin)

    def _roll_back(self, begin: Begin) -> None:
        life, model = self._life, self.last_saved.model
        life.end(timeout=0.0)
        if model.updates > begin.snapshot.model.updates:  # It did some good before it died.
            self._pause = 0.0
        log.warning(
            "the learner has stopped (exit code %s); the bot rolls back to its last save, %s, and starts another%s",
            *(life.process.exitcode, model.digest(), f" in {self._pause:.0f} s" if self._pause else ""),
        )
        life.published = Published(model.updates, model.with_spread(begin.config.exploration).policy())
        self._restart_at = time.monotonic() + self._pause
        self._pause = min(2.0 * self._pause + 5.0, _LONGEST_PAUSE_SECONDS)

    def close(self, timeout: float) -> None:
        """Let it finish and save. One that has had no rollout, and may still be compiling, is not waited for."""
        self._life.end(timeout if self.has_had_work else 0.0)

    def _send(self, command: Begin | Rollout | Save) -> None:
        if self._life.alive:
            self._life.outbox.put(command)
