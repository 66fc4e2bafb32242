"""A fixed team of threads for kernels that release the GIL."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Self

from threadpoolctl import threadpool_limits


class Crew:
    """`size` threads, the caller's among them. Inside `with`, BLAS keeps to one thread per caller."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool = ThreadPoolExecutor(max(1, size - 1), "tankppo")

    def __enter__(self) -> Self:
        self._blas_limit = threadpool_limits(1)
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()
        self._blas_limit.restore_original_limits()

    def run(self, function: Callable[..., None], calls: Sequence[tuple[Any, ...]]) -> None:
        """Call `function` with each tuple of arguments, side by side, and wait for all of them."""
        others = [self._pool.submit(function, *arguments) for arguments in calls[1:]]
        try:
            function(*calls[0])
        except BaseException:
            wait(others)
            raise
        for future in others:
            future.result()
