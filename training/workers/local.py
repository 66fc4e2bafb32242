"""Where jobs run. A job is a function and one value; it touches no files, so it can run anywhere, and again."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Protocol

from tankppo.bot.plugins.loader import Plugin
from tankppo.training.workers.cluster import ray_workers
from tankppo.training.workers.jobs import J, R, do_job, pack_plugins

_MAX_THREADS_PER_RUN = 8


class Workers(Protocol):
    @property
    def slots(self) -> int:
        """How many runs train at once."""

    @property
    def threads(self) -> int:
        """For each of them, unless its settings say otherwise."""

    def play(self, function: Callable[[J], R], jobs: Sequence[J]) -> list[R]:
        """Short jobs that release the GIL. The results are in order."""

    def train(self, function: Callable[[J], R], job: J, threads: int) -> Future[R]:
        """A long job. If it raises BrokenExecutor, its process was lost and it may be given again."""


class LocalWorkers:
    """Threads for games, and processes for training, which start only when they are needed."""

    def __init__(self, cores: int | None = None, slots: int = 1, plugins: Sequence[Plugin] = ()) -> None:
        self._cores, self._plugins = cores or usable_cores(), pack_plugins(plugins)
        self.slots, self.threads = slots, max(1, min(self._cores // slots, _MAX_THREADS_PER_RUN))
        self._pool: ProcessPoolExecutor | None = None
        self._lifeline: tuple[Connection, Connection] | None = None

    def play(self, function: Callable[[J], R], jobs: Sequence[J]) -> list[R]:
        first = function(jobs[0])  # Any compiling happens here, where Ctrl-C can stop it.
        with ThreadPoolExecutor(self._cores, "tankppo") as pool:
            return [first, *pool.map(function, jobs[1:])]

    def train(self, function: Callable[[J], R], job: J, threads: int) -> Future[R]:
        if self._pool:
            with contextlib.suppress(BrokenExecutor):
                return self._pool.submit(do_job, self._plugins, function, job)
        self.close()
        context = multiprocessing.get_context("spawn")
        self._lifeline = context.Pipe(duplex=False)
        self._pool = ProcessPoolExecutor(self.slots, context, _follow_parent, self._lifeline[:1])
        return self._pool.submit(do_job, self._plugins, function, job)

    def close(self) -> None:
        if self._pool and self._lifeline:
            self._lifeline[1].close()
            self._pool.shutdown(cancel_futures=True)
            self._lifeline[0].close()
        self._pool = self._lifeline = None


def _follow_parent(lifeline: Connection) -> None:
    """A worker leaves Ctrl-C to its parent, and ends as soon as the parent lets go, even by being killed."""

    def watch() -> None:
        with contextlib.suppress(OSError):
            lifeline.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_workers(
    ray_address: str | None = None, slots: int = 1, plugins: Sequence[Plugin] = ()
) -> contextlib.AbstractContextManager[Workers]:
    """A Ray cluster's workers, or this machine's for `slots` runs at once. They are given `plugins`."""
    if ray_address is None:
        return contextlib.closing(LocalWorkers(slots=slots, plugins=plugins))
    return ray_workers(ray_address, pack_plugins(plugins))
