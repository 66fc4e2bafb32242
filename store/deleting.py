"""`weights delete`."""

import contextlib
import shutil
from pathlib import Path

from tankppo.errors import UserError
from tankppo.io.files import WriteError, user_path
from tankppo.store.archive import needed_digests
from tankppo.store.bot_weights import bot_lock
from tankppo.store.catalogue import LATEST, UNTRAINED, Owner, Store, not_found
from tankppo.store.choices import in_force
from tankppo.store.run_folder import writing_in
from tankppo.store.snapshot_file import latest_file, read_snapshot
from tankppo.store.state_files import USE_HISTORY_FILE, Use


def delete(store: Store, name: str, whole_run: bool = False) -> Path:
    """Remove what has this name in the store, and return its file, or a run's folder."""
    catalogue = store.catalogue()
    if name == UNTRAINED or (name in catalogue and catalogue[name][0] == "shipped"):
        raise UserError(f"{name} is shipped with tankppo, and cannot be deleted")
    if name not in catalogue:
        if "@" in name or name == LATEST:
            raise UserError(not_found(name, list(catalogue)))
        raise UserError(
            f"{name!r} is not a name in the store, and no other file is deleted; see `tankppo weights list`"
        )
    kind, path = catalogue[name]
    if whole_run != (kind == "run"):
        about_run = "is a run: give --whole-run to delete it with its checkpoint, milestones and metrics"
        raise UserError(f"{name} {'is not a run, so leave out --whole-run' if whole_run else about_run}")
    try:
        if kind == "learned":
            _delete_current(store, name, store.owners()[path])
        elif kind in ("run", "milestone"):
            return _delete_from_run(store, name, path, whole_run)
        else:
            with store.locked():
                _refuse_if_chosen(store, name, path)
                if kind == "archived" and name in needed_digests(store):
                    raise UserError(f"{name} is in use: a `weights use`, a rollback or a study needs it")
                path.unlink()
    except OSError as error:
        raise WriteError(f"cannot delete {error.filename or path}: {error.strerror}") from error
    return path


def _delete_current(store: Store, name: str, owner: Owner) -> None:
    if name == LATEST:
        raise UserError(f"`{LATEST}` changes with each save, so give its full name, which is now {owner.weights_name}")
    with bot_lock(store, owner.bot, f"{name} is in use: {owner.bot} is running; stop it first"):
        file = latest_file(store.latest_path(*owner))
        _refuse_if_chosen(store, name, file.path)
        for path in (file.previous, file.path.with_name(USE_HISTORY_FILE), file.path):
            path.unlink(missing_ok=True)
        if owner.opponent:
            with contextlib.suppress(OSError):  # A damaged file that was set aside stays.
                file.path.parent.rmdir()


def _delete_from_run(store: Store, name: str, path: Path, whole_run: bool) -> Path:
    run = name.partition("@")[0]
    folder = store.run_folder(run)
    with writing_in(folder, f"{name} is in use: {run} is training; stop it first"):
        for other, (_, file) in store.catalogue().items():
            if file == path or (whole_run and file.is_relative_to(folder)):
                _refuse_if_chosen(store, other, file)
        if not whole_run:
            path.unlink()
            return path
        # The snapshot goes last, so that after a kill the run is still listed and can be deleted again.
        for child in sorted(set(folder.iterdir()) - {folder / "lock"}, key=lambda child: child == path):
            shutil.rmtree(child) if child.is_dir() and not child.is_symlink() else child.unlink()
    with contextlib.suppress(OSError):  # Windows removes no file that is open, and another run may have begun.
        (folder / "lock").unlink(missing_ok=True)
        folder.rmdir()
    return folder


def _refuse_if_chosen(store: Store, name: str, path: Path) -> None:
    for use in in_force(store):
        if (use.label == name or user_path(use.label) == path) and _still_holds(path, use):
            raise UserError(f"{name} is in use: `weights use` gave it to {use.whom}. Roll that back, or use others")


def _still_holds(path: Path, use: Use) -> bool:
    try:
        return read_snapshot(path).model.digest() == use.digest
    except UserError:  # A damaged file is of use to nobody.
        return False
