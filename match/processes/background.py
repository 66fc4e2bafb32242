"""Running matches on an event loop in another thread, while the caller computes or waits."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from tankppo.match.processes.watchdog import GRACE_SECONDS

Job = Callable[[], Coroutine[Any, Any, None]]

POLL_SECONDS = 0.05


@contextlib.contextmanager
def in_background(jobs: Sequence[Job]) -> Iterator[Future[None]]:
    """The future is done when all the jobs are, or one has failed. Leaving the block cancels them and waits."""
    stop = threading.Event()
    with ThreadPoolExecutor(1, "tankppo-matches") as pool:
        try:
            yield pool.submit(_run, jobs, stop)
        finally:
            stop.set()


def _run(jobs: Sequence[Job], stop: threading.Event) -> None:
    """The process's own choice of loop is passed over: on Windows a notebook chooses one that cannot start bots."""
    with asyncio.Runner(loop_factory=getattr(asyncio, "ProactorEventLoop", asyncio.SelectorEventLoop)) as runner:
        runner.run(_supervise(jobs, stop))


async def _supervise(jobs: Sequence[Job], stop: threading.Event) -> None:
    pending = {asyncio.create_task(job()) for job in jobs}
    try:
        while pending and not stop.is_set():
            done, pending = await asyncio.wait(pending, timeout=POLL_SECONDS, return_when=asyncio.FIRST_EXCEPTION)
            for error in [task.exception() for task in done]:
                if error:
                    raise error
    finally:
        await _cancel(pending)


async def _cancel(tasks: set[asyncio.Task[None]]) -> None:
    """Again if need be: in Python 3.11, a `wait_for` that ends at that very moment swallows the cancellation."""
    ended = asyncio.gather(*tasks, return_exceptions=True)
    while not ended.done():
        for task in tasks:
            task.cancel()
        await asyncio.wait([ended], timeout=GRACE_SECONDS + 1.0)
