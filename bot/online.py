"""The bot's handle on its learner process. Nothing that runs on a tick waits for the learner."""

import contextlib
import itertools
import logging
import multiprocessing
import queue
import signal
import threading
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any

from tankppo.bot.learner_process import Begin, Published, Save, Saved, serve
from tankppo.ppo.rollout import Rollout
from tankppo.ppo.snapshot import Snapshot

log = logging.getLogger(__name__)

_QUEUE_LENGTH = 8


@contextlib.contextmanager
def _interrupts_ignored() -> Iterator[None]:
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


class OnlineLearner:
    def __init__(self) -> None:
        # A thread would hold up ticks for the length of an update, and forking is unsafe beside threads.
        context = multiprocessing.get_context("spawn")
        self._commands: multiprocessing.Queue[Any] = context.Queue(_QUEUE_LENGTH)
        replies, child_end = context.Pipe(duplex=False)
        self._process = context.Process(target=serve, args=(self._commands, child_end), name="tankppo-learner")
        with _interrupts_ignored():  # The child inherits this, so an early Ctrl-C cannot break into its imports.
            self._process.start()
        child_end.close()

        self.published: Published | None = None  # The newest weights since `begin`.
        self._alive = True
        self._closing = self._has_had_work = False
        self._tickets = itertools.count(1)
        self._saved: Saved | None = None
        self._news = threading.Condition()
        threading.Thread(target=self._listen, args=(replies,), daemon=True).start()

    def begin(self, begin: Begin) -> None:
        """Call only when the learner is idle: first, or straight after a `save` that was answered."""
        self.published = None
        self._put(begin)

    def submit(self, rollout: Rollout) -> None:
        """If the learner is far behind, the rollout is dropped: fresher ones will follow."""
        self._has_had_work = True
        self._put(rollout)

    def save(self, timeout: float) -> Snapshot | None:
        """Wait until all that was submitted is learned and on disk. None if the learner is dead or too slow."""
        ticket = next(self._tickets)

        def answered() -> bool:
            return self._saved is not None and self._saved.ticket == ticket

        if self._put(Save(ticket), timeout):
            with self._news:
                self._news.wait_for(lambda: answered() or not self._alive, timeout)
        return self._saved.snapshot if self._saved and answered() else None

    @property
    def alive(self) -> bool:
        return self._alive

    def close(self, timeout: float) -> None:
        """Let it finish and save. One that has had no rollout, and may still be compiling, is not waited for."""
        self._closing = True
        try:
            if self._has_had_work and self._put(None, timeout):
                self._process.join(timeout)
        finally:
            self._process.kill()
            self._process.join()
            self._commands.cancel_join_thread()
            self._commands.close()

    def _put(self, command: object, timeout: float = 0.0) -> bool:
        if self._alive:
            with contextlib.suppress(queue.Full):
                self._commands.put(command, timeout=timeout)
                return True
        return False

    def _listen(self, replies: Connection) -> None:
        with replies, contextlib.suppress(EOFError, OSError):
            while True:
                reply = replies.recv()
                if isinstance(reply, Published):
                    self.published = reply
                elif isinstance(reply, Saved):
                    with self._news:
                        self._saved = reply
                        self._news.notify_all()
                else:
                    log.warning("learner: %s", reply)
        if not self._closing:
            log.warning("the learner has stopped; the bot plays on without learning")
        with self._news:
            self._alive = False
            self._news.notify_all()
