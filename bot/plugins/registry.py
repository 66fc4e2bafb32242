"""The plugins that the user has loaded into this process, and matching them to what snapshots need.

A snapshot only names functions, by their fingerprints. Code gets here through `load_plugin` and in no other way.
"""

import logging
import os
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from tankppo.bot.plugins.hooks import MAX_VALUE
from tankppo.bot.plugins.loader import Function, Plugin, build_plugin, read_source, why_absent
from tankppo.errors import UserError
from tankppo.io.files import user_path
from tankppo.ppo.snapshot import Kind, Part, PluginNote, Snapshot

log = logging.getLogger(__name__)

_loaded: list[Plugin] = []  # The latest first.
_warned: set[object] = set()


def load_plugin(path: str | os.PathLike[str]) -> Plugin:
    file = user_path(os.fspath(path))
    source = read_source(file)
    plugin = next((each for each in _loaded if (each.path, each.source) == (file, source)), None)
    plugin = plugin or build_plugin(file, source)
    _loaded[:] = [plugin, *(each for each in _loaded if each is not plugin)]
    return plugin


def _functions() -> Iterable[Function]:
    return (function for plugin in _loaded for function in plugin.functions)


class PluginSources:
    """The text of the loaded plugins that have some parts. Unpickling it loads them, so it must come first."""

    def __init__(self, parts: Iterable[Part]) -> None:
        owners = {each.part: (plugin.path, plugin.source) for plugin in reversed(_loaded) for each in plugin.functions}
        self._sources = sorted({owners[part] for part in parts if part in owners})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        known = {(plugin.path, plugin.source) for plugin in _loaded}
        # They go last, so as to hide nothing that this process has loaded for itself.
        _loaded.extend([build_plugin(*source) for source in self._sources if source not in known])


def function_of(part: Part) -> Function:
    """Of a plugin that is known to be loaded."""
    return next(each for each in _functions() if each.part == part)


def guests() -> dict[str, Function]:
    """The sparring bots, by name."""
    return {each.part.name: each for each in reversed(list(_functions())) if each.part.kind == "sparring_bot"}


def functions_for(snapshot: Snapshot, kind: Kind, source: str = "the snapshot") -> list[Function]:
    """Those of one kind that `snapshot` names, in its order."""
    if snapshot.plugin is None:
        return []
    found = {function.part: function for function in reversed(list(_functions()))}  # The latest loaded wins.
    for part in snapshot.plugin.of_kind(kind):
        if part not in found:
            raise UserError(_why_missing(snapshot.plugin, part, source))
    return [found[part] for part in snapshot.plugin.of_kind(kind)]


def require(snapshot: Snapshot, kinds: Collection[Kind], source: str) -> None:
    """Refuse a snapshot whose functions of these kinds have not been loaded."""
    for kind in kinds:
        functions_for(snapshot, kind, source)
    note = snapshot.plugin
    digests = {plugin.note.digest for plugin in _loaded if note and plugin.note.file == note.file}
    if note and digests and note.digest not in digests:
        _warn_once(note, f"{note.file} has changed since {source} was trained, but not in what is used here")


def _why_missing(note: PluginNote, part: Part, source: str) -> str:
    way_out = ", or play it with --no-learn" if part.kind == "reward" else ""
    for function in _functions():
        if (function.part.kind, function.part.name) == (part.kind, part.name):
            return (
                f"{function.place}: {part} has changed since {source} was trained with {note.file}. "
                f"Give the earlier file{way_out}, or start a new run --from it with this one"
            )
    return why_absent(note, part, source, _loaded, way_out)


def _fault_in(seats: Any) -> str | None:
    faults = np.asarray(seats["plugin"]["fault"])
    if not faults.any():
        return None
    function = next(each for each in _functions() if each.address == faults.max())
    outcome = f"gave NaN or a number beyond {MAX_VALUE:,.0f}, or raised an error (an index out of range, say)"
    return f"{function.place}: {function.part} {outcome}"


def check_faults(seats: Any) -> None:
    """`seats` is an array of them."""
    if fault := _fault_in(seats):
        raise UserError(fault)


def warn_of_faults(seats: Any) -> None:
    """For a live bot, which must play on."""
    if fault := _fault_in(seats):
        _warn_once(fault, f"{fault}. Such results are ignored")


def _warn_once(key: object, text: str) -> None:
    if key not in _warned:
        _warned.add(key)
        log.warning("%s", text)
