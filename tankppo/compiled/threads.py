"""A fixed team of threads for kernels that release the GIL, and the counters by which those kernels cooperate."""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Self

import numpy as np
from numba import types
from numba.core import cgutils

from tankppo.compiled.jit import intrinsic, kernel
from tankppo.compiled.records import Ints

_COUNTER_SPACING = 16  # Each counter has cache lines of its own.
_PATIENCE = 1_000_000  # Looks at a counter, under a millisecond, before a waiting kernel gives up its core.
_NAP_SECONDS = 5e-5


class ThreadPool:
    """`size` threads, the caller's among them."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool = ThreadPoolExecutor(max(1, size - 1), "tankppo")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def run(self, function: Callable[..., None], calls: Sequence[tuple[Any, ...]]) -> None:
        """Call `function` with each tuple of arguments, side by side, and wait for all of them."""
        others = [self._pool.submit(function, *arguments) for arguments in calls[1:]]
        try:
            function(*calls[0])
        finally:
            wait(others)
        for future in others:
            future.result()

    def results(self, *functions: Callable[[], Any]) -> list[Any]:
        """Of calling each, on whichever thread is free."""
        found: list[Any] = [None] * len(functions)

        def call(index: int) -> None:
            found[index] = functions[index]()

        self.for_each(call, len(functions))
        return found

    def for_each(self, function: Callable[[int], None], count: int) -> None:
        """function(0) .. function(count - 1), each on whichever thread is free."""
        waiting = queue.SimpleQueue[int | None]()
        for index in (*range(count), *[None] * self.size):
            waiting.put(index)

        def drain() -> None:
            while (index := waiting.get()) is not None:
                function(index)

        self.run(drain, [()] * self.size)

    def run_in_step(self, function: Callable[..., bool], calls: Sequence[tuple[Any, ...]]) -> None:
        """As `run`, for a kernel that waits for the others and returns False to be called again after a nap.

        Spinning is quickest when every thread has a core, and napping keeps a crowded machine usable.
        """
        failed = threading.Event()

        def persist(*arguments: Any) -> None:
            try:
                while not (function(*arguments) or failed.is_set()):
                    time.sleep(_NAP_SECONDS)
            except BaseException:
                failed.set()
                raise

        self.run(persist, calls)


@kernel
def share_of(count: int, part: int, parts: int) -> tuple[int, int]:
    """The start and stop of one of `parts` even parts of range(count)."""
    return count * part // parts, count * (part + 1) // parts


def new_counters(count: int) -> Ints:
    """Counter i is at [i, 0]."""
    return np.zeros((count, _COUNTER_SPACING), np.int64)


def _counter(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    counters = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(counters.data, [builder.mul(arguments[1], cgutils.intp_t(_COUNTER_SPACING))])


@intrinsic
def publish(_: Any, counters: Any, index: Any, value: Any) -> Any:
    """Set a counter. A thread that sees the new value also sees all that this one wrote before."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store_atomic(arguments[2], _counter(context, builder, signature, arguments), "release", 8)

    return types.void(counters, types.intp, types.int64), emit


@intrinsic
def claim(_: Any, counters: Any, index: Any, amount: Any) -> Any:
    """Add to a counter and return what it was, as one indivisible step."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("add", _counter(context, builder, signature, arguments), arguments[2], "monotonic")

    return types.int64(counters, types.intp, types.int64), emit


@intrinsic
def _read(_: Any, counters: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_counter(context, builder, signature, arguments), "acquire", 8)

    return types.int64(counters, types.intp), emit


@kernel
def all_reached(counters: Ints, value: int) -> bool:
    """Wait a moment for every counter to reach `value`, and say whether they did."""
    looks = 0
    for index in range(len(counters)):
        while _read(counters, index) < value:
            looks += 1
            if looks > _PATIENCE:
                return False
    return True
