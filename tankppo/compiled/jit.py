"""The project's numba decorators.

Kernels are compiled without numba's runtime: they cannot allocate or return arrays, and passing an array costs no
reference counting. A Python caller allocates and the kernel fills in.
"""

import functools
import importlib
import logging
import pickle
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from tankppo.compiled import cache
from tankppo.compiled.linking import helper_options

log = logging.getLogger(__name__)

F = TypeVar("F", bound=Callable[..., Any])

# Everything in fastmath except the assumption that NaN and infinity never occur.
_REORDERING = {"reassoc", "contract", "arcp", "nsz"}
_CONFIG_LOCK = threading.Lock()
_BLAS = "scipy.linalg.cython_blas"
# What numba raises when the disk is full or a cached file is damaged. No kernel raises any of them.
_CACHE_TROUBLE = (OSError, EOFError, pickle.UnpicklingError)


def kernel(function: F) -> F:
    """Compile with strict IEEE arithmetic, as the game's rules need."""
    return _compile(function, fastmath=False)


def vector_kernel(function: F) -> F:
    """Compile with sums free to be reordered and fused, so that loops vectorise."""
    return _compile(function, fastmath=_REORDERING)


def inlined_kernel(function: F) -> F:
    """As `kernel`, for a piece of an inner loop whose values must stay in registers."""
    return _compile(function, fastmath=False, forceinline=True)


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """An operation for kernels that emits its own LLVM instructions; see numba's guide to extending it."""
    return cast(Callable[..., Any], numba.extending.intrinsic(prefer_literal=True)(function))


def _compile(function: F, **choices: object) -> F:
    """A kernel is compiled one way for other kernels and another for Python, each when it is first needed.

    Plain `njit` would give every helper a wrapper for Python and a copy for each constant argument, which doubles the
    time of a cold start. Only the form that Python calls is cached, and it holds all that it calls.
    """
    options = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, **choices}
    dispatcher: Any = None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal dispatcher
        dispatcher = dispatcher or _cached_dispatcher(function, options)
        try:
            return dispatcher(*arguments)
        except _CACHE_TROUBLE:
            cache.discard(function)
            dispatcher = numba.njit(**options)(function)
        return dispatcher(*arguments)

    numba.extending.overload(call, jit_options=options | helper_options(), strict=False)(lambda *_: function)
    return cast(F, call)


def _cached_dispatcher(function: Callable[..., Any], options: dict[str, object]) -> Any:
    with _CONFIG_LOCK:  # numba reads CACHE_DIR once, while it decorates.
        if not cache.files_of(function):
            announce_compiling()
        _keep_blas_unloaded()
        folder = cache.folder_for(function.__module__)
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder or ""
        try:
            return numba.njit(cache=folder is not None, **options)(function)
        finally:
            numba.config.CACHE_DIR = previous


@functools.cache
def announce_compiling() -> None:
    """Said once in a process, by the first kernel that is not cached."""
    log.info("Compiling the game and the network. This takes up to a minute, the first time only.")


def _keep_blas_unloaded() -> None:
    """numba tries scipy's BLAS as it starts. No kernel uses it, and it would cost every process time and memory."""
    if _BLAS not in sys.modules:
        sys.modules[_BLAS] = None  # type: ignore[assignment]
        try:
            importlib.import_module("numba.np.arraymath")
        finally:
            del sys.modules[_BLAS]
