"""A run's checkpoint: all that an exact resume needs. docs/formats.md lists the fields."""

import hashlib
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from tankppo.envelope import FileKind
from tankppo.files import read_limited, write_atomically
from tankppo.ppo.learner import Progress
from tankppo.ppo.snapshot import SettingValue

CHECKPOINT = FileKind("checkpoint", format_version=1)
MAX_CHECKPOINT_BYTES = 2**31
MAX_RATINGS = 4096

_Rating = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]  # NaN fails the bounds too.


class Checkpoint(msgspec.Struct):
    preset: str
    config: dict[str, SettingValue]
    snapshot: bytes
    progress: Progress
    league: list[bytes]  # Past policies, oldest first, as little-endian float32.
    games_layout: str
    games: bytes  # Every game under way, as zlib-packed memory. Only a build with the same layout can use it.
    league_ratings: Annotated[list[_Rating], msgspec.Meta(max_length=MAX_RATINGS)] = []  # How hard each opponent is.


def read_checkpoint(path: Path) -> Checkpoint:
    return CHECKPOINT.open(read_limited(path, MAX_CHECKPOINT_BYTES, "checkpoint"), Checkpoint, str(path))


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    write_atomically(path, CHECKPOINT.seal(checkpoint))


def layout_of(arrays: Sequence[Any]) -> str:
    return hashlib.sha256(repr([(array.dtype.descr, array.shape) for array in arrays]).encode()).hexdigest()[:16]


def pack_games(arrays: Sequence[Any]) -> bytes:
    return zlib.compress(b"".join(_bytes_of(array).tobytes() for array in arrays), level=1)


def unpack_games(checkpoint: Checkpoint, arrays: Sequence[Any]) -> bool:
    """Overwrite `arrays` with the saved games. False, and no change, if they were saved with another layout."""
    sizes = [array.nbytes for array in arrays]
    if checkpoint.games_layout != layout_of(arrays):
        return False
    memory = np.frombuffer(zlib.decompressobj().decompress(checkpoint.games, sum(sizes)), np.uint8)
    for array, part in zip(arrays, np.split(memory, np.cumsum(sizes)[:-1]), strict=True):
        _bytes_of(array)[:] = part
    return True


def _bytes_of(array: Any) -> Any:
    return array.reshape(-1).view(np.uint8)
