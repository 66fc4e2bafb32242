"""The snapshots that a run keeps along the way."""

from tankppo.bot.store import Store
from tankppo.ppo.snapshot import Snapshot, write_snapshot
from tankppo.threads import Crew


class Milestones:
    def __init__(self, store: Store, run: str, crew: Crew) -> None:
        self._store, self._run, self._crew = store, run, crew

    def begin(self, steps: int) -> None:
        """Training starts or resumes at `steps`."""

    def keep(self, steps: int, snapshot: Snapshot) -> None:
        write_snapshot(self._store.run_snapshot(self._run, step_label(steps)), snapshot)

    def finish(self, steps: int, snapshot: Snapshot) -> None:
        """Training has stopped and its checkpoint is saved, having reached its steps or its time."""


def step_label(steps: int) -> str:
    """20M, 500k or 1234."""
    for suffix, unit in (("M", 10**6), ("k", 10**3)):
        if steps % unit == 0:
            return f"{steps // unit}{suffix}"
    return str(steps)
