"""Thinning what a run writes as it goes, so that its folder stays within a size however long it trains."""

import contextlib
import re
from pathlib import Path

import msgspec

from tankppo.io.files import MAX_LINE_BYTES, write_atomically
from tankppo.store.snapshot_file import SUFFIX

MAX_METRICS_BYTES = 2**26
STEP_UNITS = {"M": 10**6, "k": 10**3, "": 1}


class _Update(msgspec.Struct):
    steps: int


def milestones_in(folder: Path) -> dict[int, Path]:
    """By their steps, in order. Only numbered files are milestones."""
    found = {}
    for path in folder.glob(f"*{SUFFIX}"):
        if label := re.fullmatch(r"([0-9]+)([Mk]?)", path.stem):
            found[int(label[1]) * STEP_UNITS[label[2]]] = path
    return dict(sorted(found.items()))


def thin_milestones(folder: Path, every: int, keep: int) -> None:
    """Leave `keep` of them, the newest included, spread over the whole run.

    Odd multiples of `every` go first, oldest first; then odd multiples of twice that, and so on.
    """
    found = milestones_in(folder)

    def worth(steps: int) -> tuple[int, int]:
        number = steps // every
        return number & -number, steps

    for steps in sorted(sorted(found)[:-1], key=worth)[: max(0, len(found) - keep)]:
        found[steps].unlink(missing_ok=True)


def thin_metrics(path: Path, steps: int) -> None:
    """Once the file is over its limit, keep about half of that, evenly spread over the run's `steps`."""
    if not path.exists() or path.stat().st_size <= MAX_METRICS_BYTES:
        return
    kept, size, decoder = [], 0, msgspec.json.Decoder(_Update)
    with path.open("rb") as file:
        while line := file.readline(MAX_LINE_BYTES):
            with contextlib.suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                reached = decoder.decode(line).steps
                # Each line is kept if the run up to its step has not yet had its share of the room.
                if reached <= steps and size * steps <= reached * (MAX_METRICS_BYTES // 2) and size < MAX_METRICS_BYTES:
                    kept.append(line)
                    size += len(line)
    write_atomically(path, b"".join(kept))
