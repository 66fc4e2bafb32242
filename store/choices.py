"""`weights use` and `weights rollback`: a stack of choices on disk, which bots read between games."""

import contextlib
import time
from collections.abc import Iterator

from tankppo.errors import UserError, printable
from tankppo.store.archive import prune_archive
from tankppo.store.catalogue import Store, Weights
from tankppo.store.state_files import CHOICES_FILE, Choices, Use, read_choices, write_state


@contextlib.contextmanager
def _editing(store: Store) -> Iterator[Choices]:
    with store.locked():
        choices = read_choices(store)
        yield choices
        write_state(store.home / CHOICES_FILE, choices)


def use(store: Store, weights: Weights, bot: str | None) -> Use:
    with _editing(store) as choices:
        # Bots remember serials, so none may come round again even if choices.json has been deleted.
        choices.last_serial = max(choices.last_serial + 1, time.time_ns() // 10**6)
        choices.uses.append(Use(choices.last_serial, printable(weights.label), store.archive(weights.snapshot), bot))
    prune_archive(store)
    return choices.uses[-1]


def rollback(store: Store) -> Use:
    """Withdraw the newest `use` that still stands, and return it."""
    with _editing(store) as choices:
        if not choices.uses:
            raise UserError("there is no `weights use` to roll back")
        return choices.uses.pop()
