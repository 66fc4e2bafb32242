"""A run's files: its checkpoint, snapshot, milestones and metrics. They stay within a size however long it trains."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from tankppo.io.files import MAX_LINE_BYTES, WriteError, exists, write_atomically
from tankppo.io.locks import locked
from tankppo.store.catalogue import CHECKPOINT_FILE, Store
from tankppo.store.checkpoint import Checkpoint, checkpoint_file, read_checkpoint, write_checkpoint
from tankppo.store.snapshot_file import SUFFIX

BEST = "best"
METRICS_FILE = "metrics.jsonl"
MAX_METRICS_BYTES = 2**26
_STEP_UNITS = {"M": 10**6, "k": 10**3, "": 1}


class _Update(msgspec.Struct):
    steps: int


def step_label(steps: int) -> str:
    """20M, 500k or 1234."""
    return next(f"{steps // unit}{suffix}" for suffix, unit in _STEP_UNITS.items() if steps % unit == 0)


@contextlib.contextmanager
def writing_in(folder: Path, busy: str) -> Iterator[None]:
    """With the lock of a run's or a study's folder held. `busy` is the error if another process has it."""
    with locked(folder / "lock", 0.0, busy):
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            raise WriteError(f"cannot write in {folder}: {error.strerror}") from error


class RunFolder:
    """Only the holder of the folder's lock may write."""

    def __init__(self, store: Store, run: str) -> None:
        self.run, self.path = run, store.run_folder(run)
        self.snapshot, self.best = store.run_snapshot(run), store.run_snapshot(run, BEST)
        self.checkpoint, self._metrics = self.path / CHECKPOINT_FILE, self.path / METRICS_FILE

    def read_checkpoint(self) -> Checkpoint | None:
        return read_checkpoint(self.checkpoint) if checkpoint_file(self.checkpoint).exists() else None

    def save(self, checkpoint: Checkpoint) -> None:
        """The checkpoint goes first: a snapshot without one would take the run's name, and could not be resumed."""
        write_checkpoint(self.checkpoint, checkpoint)
        write_atomically(self.snapshot, checkpoint.snapshot)
        self._thin_metrics(checkpoint.progress.steps)

    def milestones(self) -> dict[int, Path]:
        """By their steps, in order. Only numbered files are milestones."""
        found = {}
        for path in self.best.parent.glob(f"*{SUFFIX}"):
            if label := re.fullmatch(r"([0-9]+)([Mk]?)", path.stem):
                found[int(label[1]) * _STEP_UNITS[label[2]]] = path
        return dict(sorted(found.items()))

    def add_milestone(self, steps: int, snapshot: bytes, every: int, keep: int) -> None:
        """Then leave `keep` of them, the newest included, spread over the whole run.

        Odd multiples of `every` go first, oldest first; then odd multiples of twice that, and so on.
        """
        write_atomically(self.best.with_stem(step_label(steps)), snapshot)
        found = self.milestones()
        by_worth = sorted(list(found)[:-1], key=lambda mark: (mark // every) & -(mark // every))
        for mark in by_worth[: max(0, len(found) - keep)]:
            found[mark].unlink(missing_ok=True)

    def append_metrics(self, update: Mapping[str, object]) -> None:
        with self._metrics.open("a", encoding="utf-8") as metrics:
            print(json.dumps(update), file=metrics)

    def drop_metrics_after(self, steps: int) -> None:
        """After a kill, the lines past the checkpoint describe updates that are about to be made again."""
        self._thin_metrics(steps)
        write_atomically(self._metrics, b"".join(line for _, line in self._metrics_up_to(steps)))

    def _thin_metrics(self, steps: int) -> None:
        """Once the file is over its limit, keep about half of that, evenly spread over the run's `steps`."""
        if not exists(self._metrics) or self._metrics.stat().st_size <= MAX_METRICS_BYTES:
            return
        kept = bytearray()
        for reached, line in self._metrics_up_to(steps):
            # Each line is kept if the run up to its step has not yet had its share of the room.
            if len(kept) * steps <= reached * (MAX_METRICS_BYTES // 2) and len(kept) < MAX_METRICS_BYTES:
                kept += line
        write_atomically(self._metrics, bytes(kept))

    def _metrics_up_to(self, steps: int) -> Iterator[tuple[int, bytes]]:
        """Each whole line, with its steps."""
        with contextlib.suppress(FileNotFoundError), self._metrics.open("rb") as file:
            while line := file.readline(MAX_LINE_BYTES):
                with contextlib.suppress(ValueError, RecursionError, msgspec.DecodeError):
                    if (reached := msgspec.convert(json.loads(line), _Update).steps) <= steps:
                        yield reached, line
