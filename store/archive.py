"""Keeping the archive within its size."""

import contextlib
import logging
import re

from tankppo.errors import UserError
from tankppo.io.files import modified, read_text
from tankppo.store.catalogue import Store
from tankppo.store.snapshot_file import SUFFIX
from tankppo.store.state_files import MAX_STATE_BYTES, USE_HISTORY_FILE, read_choices, read_use_history

log = logging.getLogger(__name__)

MAX_ARCHIVE_BYTES = 2**30
ROLLBACK_DEPTH = 100
_STUDIES = ("tunings/*/*.json", "experiments/*/*.json")  # They name their best snapshots by digest.


def prune_archive(store: Store) -> None:
    """Remove the oldest snapshots until the rest fit, sparing the newest and any that are still needed."""
    with contextlib.suppress(OSError, UserError):  # If it is not clear what is needed, all of it stays.
        paths = [path for path in store.home.glob(f"archive/*{SUFFIX}") if re.fullmatch("[0-9a-f]{16}", path.stem)]
        sizes = {path: path.stat().st_size for path in paths}
        excess = sum(sizes.values()) - MAX_ARCHIVE_BYTES
        if excess <= 0:
            return
        needed = needed_digests(store)
        for path in sorted(paths, key=modified)[:-1]:
            if excess > 0 and path.stem not in needed:
                path.unlink()
                excess -= sizes[path]
                log.info("The archive is full, so its oldest snapshot, %s, has been removed", path.stem)


def needed_digests(store: Store) -> set[str | None]:
    uses = read_choices(store).uses
    newest = {(use.bot, use.opponent): use for use in uses}
    needed: set[str | None] = {use.digest for use in (*uses[-ROLLBACK_DEPTH - 1 :], *newest.values())}
    for path in store.home.glob(f"bots/**/{USE_HISTORY_FILE}"):
        history = read_use_history(path)
        needed.update(history.last_change or (), (taken.left for taken in history.taken[-ROLLBACK_DEPTH:]))
    for pattern in _STUDIES:
        for path in store.home.glob(pattern):
            needed.update(re.findall('"([0-9a-f]{16})"', read_text(path, MAX_STATE_BYTES, "state file")))
    return needed
