"""A run's checkpoint: all that an exact resume needs. docs/formats.md lists the fields."""

import hashlib
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from isal import isal_zlib
from msgspec.structs import replace

from tankppo.io.backups import BackedUp
from tankppo.io.envelope import DamagedError, FileKind, encode
from tankppo.io.files import read_limited
from tankppo.io.signing import is_ours, sign
from tankppo.ppo.learner import Progress
from tankppo.ppo.model import Model
from tankppo.ppo.snapshot import MAX_COUNT
from tankppo.store.snapshot_file import MAX_MAGNITUDE, StoredSettings, decode_snapshot

CHECKPOINT = FileKind("checkpoint", format_version=1)
MAX_CHECKPOINT_BYTES = 2**31
_PIECE_BYTES = 2**26
_MAX_ITEMS = 4096

_Label = Annotated[str, msgspec.Meta(max_length=100)]
_Rating = Annotated[float, msgspec.Meta(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]  # NaN fails the bounds too.


class Checkpoint(msgspec.Struct):
    preset: Annotated[str, msgspec.Meta(max_length=100)]
    config: StoredSettings
    snapshot: bytes
    progress: Progress
    # Past policies, oldest first, as little-endian float32.
    league: Annotated[list[bytes], msgspec.Meta(max_length=_MAX_ITEMS)]
    games_layout: str
    games: bytes  # Every game under way, as zlib-packed memory. Only a build with the same layout can use it.
    league_ratings: Annotated[list[_Rating], msgspec.Meta(max_length=_MAX_ITEMS)] = []  # How hard each opponent is.
    league_labels: Annotated[list[_Label], msgspec.Meta(max_length=_MAX_ITEMS)] = []
    exploiter: tuple[bytes, Progress] | None = None  # The snapshot of the one in training.
    target: bytes = b""  # The snapshot that is the run's only opponent, if any.
    games_signature: bytes = b""  # Set when it is written.


def checkpoint_file(path: Path) -> BackedUp:
    return BackedUp(path, CHECKPOINT, MAX_CHECKPOINT_BYTES)


def read_checkpoint(path: Path) -> Checkpoint:
    """The one at `path` or, with a warning, the one before it if that is damaged."""
    return checkpoint_file(path).read(_read)


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    checkpoint_file(path).write(CHECKPOINT.seal(replace(checkpoint, games_signature=sign(_signed_part(checkpoint)))))


def _read(path: Path) -> Checkpoint:
    checkpoint = CHECKPOINT.open(read_limited(path, MAX_CHECKPOINT_BYTES, "checkpoint"), Checkpoint, str(path))
    snapshot = decode_snapshot(checkpoint.snapshot, str(path))
    exploiter = decode_snapshot(checkpoint.exploiter[0], str(path)) if checkpoint.exploiter else snapshot
    if problem := _problem(checkpoint, snapshot.model, exploiter.model):
        raise DamagedError(f"{path} is not a valid checkpoint: {problem}")
    # Kernels index by what is in `games`, unchecked, and anyone can make a checksum.
    if is_ours(_signed_part(checkpoint), checkpoint.games_signature):
        return checkpoint
    return replace(checkpoint, games_layout="", games=b"")


def _problem(checkpoint: Checkpoint, model: Model, exploiter: Model) -> str | None:
    room, policy_size = checkpoint.config.get("league_size"), len(model.policy())
    if exploiter.architecture != model.architecture:
        return "its exploiter does not fit its network's shape"
    if not (isinstance(room, int) and 1 <= len(checkpoint.league) <= room):
        return "its league is empty, or larger than its league_size"
    if any(len(policy) != 4 * policy_size for policy in checkpoint.league):
        return "its league does not fit its network's shape"
    if not all((np.abs(np.frombuffer(policy, "<f4")) <= MAX_MAGNITUDE).all() for policy in checkpoint.league):
        return "its league holds NaN or impossible values"
    if not all(map(_is_possible, [checkpoint.progress, *(checkpoint.exploiter or ())[1:]])):
        return "its progress holds NaN or impossible values"
    return None


def _is_possible(progress: Progress) -> bool:
    counts_fit = 0 <= progress.seed <= MAX_COUNT and 0 <= progress.steps <= MAX_COUNT
    rate_fits = progress.adapted_rate is None or 0.0 <= progress.adapted_rate <= 1.0
    return bool(counts_fit and rate_fits and np.isfinite(progress.running_returns).all())


def _signed_part(checkpoint: Checkpoint) -> bytes:
    """The games and all that they refer to, so that ours cannot be handed back to us beside another league."""
    c = checkpoint
    parts = c.games, c.games_layout, c.config, c.snapshot, c.league, len(c.league_ratings), c.target
    return hashlib.sha256(encode(parts)).digest()


def layout_of(arrays: Sequence[Any]) -> str:
    return hashlib.sha256(repr([(array.dtype.descr, array.shape) for array in arrays]).encode()).hexdigest()[:16]


def pack_games(arrays: Sequence[Any]) -> bytes:
    packer = isal_zlib.compressobj(level=1)  # Eight times as fast as zlib itself, in the same format.
    return b"".join([*(packer.compress(_bytes_of(array)) for array in arrays), packer.flush()])


def unpack_games(checkpoint: Checkpoint, arrays: Sequence[Any]) -> bool:
    """Overwrite `arrays` with the saved games. False, and no change, if they are not in this layout."""
    if checkpoint.games_layout != layout_of(arrays):
        return False
    unpacker, packed = zlib.decompressobj(), checkpoint.games
    for memory in map(_bytes_of, arrays):
        for start in range(0, len(memory), _PIECE_BYTES):
            piece = memory[start : start + _PIECE_BYTES]
            piece[:] = np.frombuffer(unpacker.decompress(packed, len(piece)), np.uint8)
            packed = unpacker.unconsumed_tail
    return True


def _bytes_of(array: Any) -> Any:
    return array.reshape(-1).view(np.uint8)
