"""The project's numba decorators, with a disk cache that notices edits in other files.

Kernels are compiled without numba's runtime: they cannot allocate or return arrays, and passing an array costs no
reference counting. A Python caller allocates and the kernel fills in.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import shutil
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from tankppo.compiled.linking import helper_options
from tankppo.io.files import cache_folder, modified

F = TypeVar("F", bound=Callable[..., Any])

_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
# Everything in fastmath except the assumption that NaN and infinity never occur.
_REORDERING = {"reassoc", "contract", "arcp", "nsz"}
_CONFIG_LOCK = threading.Lock()
_UNUSED_SECONDS = 30 * 86400.0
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

    use_cache = True

    @functools.cache
    def entry_point(cached: bool) -> Any:
        folder = _module_cache(function.__module__) if cached else None
        with _CONFIG_LOCK:  # numba reads CACHE_DIR once, while it decorates.
            previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder or ""
            try:
                return numba.njit(cache=folder is not None, **options)(function)
            finally:
                numba.config.CACHE_DIR = previous

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal use_cache
        try:
            return entry_point(use_cache)(*arguments)
        except _CACHE_TROUBLE:
            use_cache = False
            _discard_cached(function)
        return entry_point(False)(*arguments)

    numba.extending.overload(call, jit_options=options | helper_options(), strict=False)(lambda *_: function)
    return cast(F, call)


def _discard_cached(function: Callable[..., Any]) -> None:
    """So that the next process can cache it afresh."""
    if folder := _module_cache(function.__module__):
        with contextlib.suppress(OSError):
            for path in Path(folder).glob(f"*/*.{function.__name__}-*"):
                path.unlink()


def is_cached(module: str) -> bool:
    """Whether Python has called some kernel of an imported module before, from today's sources."""
    folder = _module_cache(module)
    return folder is not None and any(Path(folder).glob("*/*.nbi"))


@functools.cache
def _module_cache(module: str) -> str | None:
    """A writable folder named for the source of `module` and of all that it imports, or None.

    numba's own check looks only at the kernel's file, and so misses a changed callee or constant elsewhere.
    """
    digest = hashlib.sha256()
    for name in sorted(_import_closure(module)):
        digest.update(_source(name).encode())
    folder = cache_folder() / "kernels" / f"{module}-{digest.hexdigest()[:16]}"
    try:
        if not folder.exists():
            _remove_unused(folder.parent)
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
    except OSError:
        return None
    return str(folder) if os.access(folder, os.W_OK) else None


def _remove_unused(kernels: Path) -> None:
    """By age, since other installations may share the cache. Each use of a folder renews its date."""
    for folder in kernels.glob(f"*-{'[0-9a-f]' * 16}"):
        if 0.0 < modified(folder) < time.time() - _UNUSED_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)


def _import_closure(module: str) -> set[str]:
    """`module` and the modules of tankppo, or of its own package, that it reaches through `from ... import` lines."""
    packages = "tankppo", module.partition(".")[0]
    found: set[str] = set()
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in found or name not in sys.modules or name.partition(".")[0] not in packages:
            continue
        found.add(name)
        for parent, members in _IMPORT.findall(_source(name)):
            waiting += [parent, *(f"{parent}.{member}" for member in re.findall(r"\w+", members))]
    return found


@functools.cache
def _source(module: str) -> str:
    path = sys.modules[module].__file__
    return Path(path).read_text(encoding="utf-8") if path else ""
