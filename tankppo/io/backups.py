"""A file that is saved again and again keeps its previous version, on which a damaged one falls back."""

import contextlib
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tankppo.errors import UserError
from tankppo.io.envelope import DamagedError, FileKind
from tankppo.io.files import ReadError, WriteError, exists, read_limited, write_atomically

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(frozen=True)
class BackedUp:
    """Only the holder of the folder's lock may write."""

    path: Path
    kind: FileKind
    limit_bytes: int

    @property
    def previous(self) -> Path:
        return self.path.with_stem("previous")

    def exists(self) -> bool:
        return exists(self.path) or exists(self.previous)

    def _has_newest(self) -> bool:
        return exists(self.path, expected=exists(self.previous))

    def read(self, load: Callable[[Path], T]) -> T:
        """A file that cannot be read, or is from a newer release, is an error: going back would lose its work."""
        problem: UserError = DamagedError(f"{self.path} is missing")
        try:
            if self._has_newest():
                return load(self.path)
        except DamagedError as error:
            problem = error
        try:
            found = load(self.previous)
        except UserError:
            raise problem from None
        log.warning("%s; going back to the save before it", problem)
        return found

    def write(self, data: bytes) -> None:
        """The old file is copied, not moved, so that readers never find it missing."""
        old = self._sound_contents()
        if old == data:
            return
        if old is not None:
            write_atomically(self.previous, old)
        write_atomically(self.path, data)

    def _sound_contents(self) -> bytes | None:
        """A damaged file is set aside, so that it does not displace the good one before it."""
        if not self._has_newest():
            return None
        data = self._contents()
        with contextlib.suppress(UserError):
            self.kind.unseal(data, str(self.path))
            return data
        self.set_aside()
        return None

    def _contents(self) -> bytes:
        """Empty if it is too large."""
        try:
            return read_limited(self.path, self.limit_bytes, self.kind.name)
        except ReadError as error:
            raise WriteError(f"{error}, so it is left as it is") from error
        except UserError:
            return b""

    def set_aside(self) -> None:
        """Keep a file that was read and found wrong under another name, for a newer release or for its owner."""
        self._contents()  # One that cannot be read may be sound.
        try:
            self.path.replace(self.path.with_stem(f"unreadable-{time.time_ns()}"))
        except OSError as error:
            raise WriteError(f"cannot move {self.path} aside: {error.strerror}") from error
