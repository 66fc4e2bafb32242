"""Early snapshots: a few from along a run that has few milestones yet, so that its report can show a trend."""

import contextlib
import re
from collections.abc import Callable
from pathlib import Path

from tankppo.io.files import WriteError
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.run_folder import RunFolder
from tankppo.store.snapshot_file import SUFFIX, write_snapshot

ENOUGH_MILESTONES = 6
"""A run with this many keeps no early snapshots."""
MAX_EARLY = 12


def early_snapshots(folder: RunFolder) -> dict[int, Path]:
    """By the run's steps, in order."""
    paths = (folder.path / "early").glob(f"*{SUFFIX}")
    return dict(sorted((int(path.stem), path) for path in paths if re.fullmatch("[0-9]+", path.stem)))


def keep_early(folder: RunFolder, steps: int, snapshot: Callable[[], Snapshot]) -> None:
    """Call before each update. The run so far is cut into equal stretches, and the first snapshot of each is kept.

    A stretch doubles as the run does, so those that stay are evenly spread however long it turns out to be.
    """
    found, stretch, kept = early_snapshots(folder), 2 ** (steps // MAX_EARLY).bit_length(), dict[int, int]()
    if len(folder.milestones()) < ENOUGH_MILESTONES:
        for mark in [*(mark for mark in found if mark < steps), steps]:  # A kill may have left later ones.
            kept.setdefault(mark // stretch, mark)
    with contextlib.suppress(OSError, WriteError):  # They are not worth stopping a run for.
        for mark in found.keys() - kept.values():
            found[mark].unlink(missing_ok=True)
        if steps in kept.values():
            write_snapshot(folder.path / "early" / f"{steps}{SUFFIX}", snapshot())
