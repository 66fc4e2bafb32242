"""A snapshot to hand to someone else, and where a snapshot came from."""

import contextlib
import dataclasses
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from tankppo.errors import UserError
from tankppo.io.files import exists, read_limited, write_atomically
from tankppo.ppo.adam import Adam
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import Store
from tankppo.store.snapshot_file import MAX_SNAPSHOT_BYTES, encode_snapshot, read_snapshot

_MAX_LINEAGE = 64


def without_optimiser(snapshot: Snapshot) -> Snapshot:
    model = dataclasses.replace(snapshot.model, adam=Adam.fresh(snapshot.model.architecture.size))
    return dataclasses.replace(snapshot, model=model)


def export(snapshot: Snapshot, settings: Collection[str], path: Path, replace: bool) -> int:
    """Write it without its optimiser, and with only the known `settings` and its reward. Returns the size in bytes."""
    config = {key: value for key, value in snapshot.config.items() if key in settings or key.startswith("reward_")}
    data = encode_snapshot(dataclasses.replace(without_optimiser(snapshot), config=config))
    if exists(path) and not path.is_file():
        raise UserError(f"{path} is not a file; give the name of the file to write")
    if exists(path) and not replace and read_limited(path, MAX_SNAPSHOT_BYTES, "snapshot") != data:
        raise UserError(f"{path} exists, and is left as it is; choose another name, or give --force")
    write_atomically(path, data)
    return len(data)


@dataclass(frozen=True)
class NamedAncestor:
    digest: str
    steps: int | None
    name: str | None  # If this store has it.


def lineage(store: Store, snapshot: Snapshot) -> list[NamedAncestor]:
    """The parent first. Where a snapshot lists no ancestors but has a parent, the store may know the rest."""
    stored = _by_digest(store) if snapshot.parent else {}
    steps: dict[str, int | None] = {}
    oldest: Snapshot | None = snapshot
    while oldest and oldest.parent and len(steps) < _MAX_LINEAGE:
        line = {each.digest: each.steps for each in oldest.ancestors} or dict.fromkeys([oldest.parent])
        if line.keys() <= steps.keys():
            break
        steps |= line
        _, path = stored.get(next(reversed(line)), (None, None))
        oldest = read_snapshot(path) if path else None
    return [stored[each][0] if each in stored else NamedAncestor(each, count, None) for each, count in steps.items()]


def name_of(store: Store, digest: str) -> str | None:
    """One that will go on meaning these weights: a shipped or saved snapshot's, or a milestone's."""
    for name, (kind, path) in store.catalogue().items():
        with contextlib.suppress(UserError):
            if kind in ("shipped", "saved", "milestone") and read_snapshot(path).model.digest() == digest:
                return name
    return None


def _by_digest(store: Store) -> dict[str, tuple[NamedAncestor, Path]]:
    """Each one under its first name, with its path."""
    found: dict[str, tuple[NamedAncestor, Path]] = {}
    for name, (_, path) in store.catalogue().items():
        with contextlib.suppress(UserError):
            model = read_snapshot(path).model
            found.setdefault(model.digest(), (NamedAncestor(model.digest(), model.steps, name), path))
    return found
