"""Where compiled kernels are kept: in a folder named for the source of their module and of all that it imports.

numba's own check looks only at the kernel's file, and so misses a changed callee or constant elsewhere.
"""

import ast
import contextlib
import functools
import hashlib
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from tankppo.io.files import cache_folder, modified

_UNUSED_SECONDS = 30 * 86400.0


def is_cached(module: ModuleType) -> bool:
    """Whether Python has called one of its kernels before, from today's sources."""
    folder = folder_for(module.__name__)
    return folder is not None and any(Path(folder).glob("*/*.nbi"))


def discard(kernel: Callable[..., Any]) -> None:
    """So that the next process can cache it afresh."""
    with contextlib.suppress(OSError):
        for path in files_of(kernel):
            path.unlink()


def files_of(kernel: Callable[..., Any]) -> list[Path]:
    folder = folder_for(kernel.__module__)
    return list(Path(folder).glob(f"*/*.{kernel.__name__}-*")) if folder else []


@functools.cache
def folder_for(module: str) -> str | None:
    """None if it cannot be written."""
    digest = hashlib.sha256(b"".join(map(_source, sorted(_import_closure(module)))))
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
    """`module` and the modules of tankppo, or of its own package, that it reaches through top-level imports."""
    packages = "tankppo", module.partition(".")[0]
    found, waiting = set[str](), [module]
    while waiting:
        name = waiting.pop()
        if name not in found and name in sys.modules and name.partition(".")[0] in packages:
            found.add(name)
            waiting += _imported_names(name)
    return found


@functools.cache
def _imported_names(module: str) -> list[str]:
    names = []
    for statement in ast.parse(_source(module)).body:
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            names += [statement.module, *(f"{statement.module}.{alias.name}" for alias in statement.names)]
    return names


@functools.cache
def _source(module: str) -> bytes:
    path = sys.modules[module].__file__
    return Path(path).read_bytes() if path else b""
