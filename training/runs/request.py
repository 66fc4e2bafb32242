"""From what the user asked of `train` to a run's settings and first weights."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tankppo.bot.plugins.loader import Plugin, why_absent
from tankppo.bot.plugins.marks import PLAYING, TRAINING
from tankppo.bot.plugins.registry import require
from tankppo.errors import UserError
from tankppo.io.settings import inherit, override
from tankppo.ppo.graft import with_features
from tankppo.ppo.snapshot import Kind, PluginNote, Snapshot
from tankppo.store.catalogue import Weights
from tankppo.store.checkpoint import Checkpoint
from tankppo.training.config import FIXED_SETTINGS, NETWORK_SETTINGS, TrainConfig, with_terms

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    run: str | None = None
    preset: str | None = None
    start_from: str | None = None
    minutes: float | None = None
    settings: Mapping[str, object] = field(default_factory=dict)  # Changes to the preset, or to the resumed run's.
    plugin: Plugin | None = None
    against: Sequence[str] = ()  # Bot directories, for this call only: a stored path must never start a program.
    exploit: str | None = None  # The weights that are a new run's only opponent.


def new_config(request: Request, preset: TrainConfig, start: Weights | None) -> TrainConfig:
    config, plugin = preset, request.plugin
    plugin_bots = names_of(plugin.note if plugin else None, "sparring_bot")
    places = max(1, len(config.sparring) // 3)  # A quarter of the list.
    config = dataclasses.replace(config, sparring=config.sparring + plugin_bots * places)
    config = with_terms(config, plugin.weights if plugin else {})
    if start is None:
        config = override(config, request.settings, "settings")
    else:
        _check_inheritance(start, plugin)
        base = inherit(config, _network_settings(start.snapshot), start.label)
        fixed = tuple(key for key in NETWORK_SETTINGS if key != "features")  # Another set is added to its own.
        config = _changed(base, request, fixed, f"--from {start.label}")
    if "self_play" not in request.settings:  # The preset's own fraction gives way to the user's.
        config = dataclasses.replace(config, self_play=min(config.self_play, 1.0 - config.past_play))
    config.check(plugin_bots)
    return config


def resumed_config(request: Request, checkpoint: Checkpoint, snapshot: Snapshot, source: str) -> TrainConfig:
    run = f"the run {request.run!r}"
    if request.start_from:
        raise UserError(f"{run} exists, so it cannot start --from any weights; name a new run, or leave out --from")
    if request.exploit:
        raise UserError(f"{run} exists, and keeps its opponents; name a new run, or leave out --exploit")
    if request.preset not in (None, checkpoint.preset):
        raise UserError(f"{run} uses the preset {checkpoint.preset!r}; name a new run to change it")
    require(snapshot, TRAINING, run)
    own = snapshot.plugin.parts if snapshot.plugin else ()
    if added := [part for part in request.plugin.note.parts if part not in own] if request.plugin else []:
        raise UserError(f"{run} began without {added[0]}; to add it, start a new run --from this one")
    base = defaults_with(snapshot.plugin)
    config = _changed(inherit(base, checkpoint.config, source), request, FIXED_SETTINGS, run)
    config.check(names_of(snapshot.plugin, "sparring_bot"))
    return config


def with_plugin(snapshot: Snapshot, note: PluginNote | None) -> Snapshot:
    """`snapshot` as a new run takes it over. A reward term whose code has changed counts as another."""
    old = snapshot.plugin.of_kind("reward") if snapshot.plugin else []
    config = dict(snapshot.config)
    for part in old:
        if not (note and part in note.parts):
            config[f"reward_former.{part.name}"] = config.pop(f"reward_{part.name}")
    grafted = with_features(snapshot, note.features) if note else snapshot
    return dataclasses.replace(grafted, plugin=note, config=config)


def names_of(note: PluginNote | None, kind: Kind) -> tuple[str, ...]:
    return tuple(part.name for part in note.of_kind(kind)) if note else ()


def defaults_with(note: PluginNote | None) -> TrainConfig:
    """To lay stored settings over, which may have the weights of a plugin's reward terms."""
    return with_terms(TrainConfig(), dict.fromkeys(names_of(note, "reward"), 0.0))


def _check_inheritance(start: Weights, plugin: Plugin | None) -> None:
    """A new run may go on with features and a mapping that have changed, but not without them."""
    old = start.snapshot.plugin
    if old is None:
        return
    for part in (part for part in old.parts if part.kind in PLAYING):
        if plugin is None or part.name not in names_of(plugin.note, part.kind):
            raise UserError(why_absent(old, part, start.label, [plugin] if plugin else []))
        if part not in plugin.note.parts:
            log.warning("%s of %s has changed since %s was trained", part, plugin.path, start.label)


def _changed(base: TrainConfig, request: Request, fixed: tuple[str, ...], owner: str) -> TrainConfig:
    config = override(base, request.settings, "settings")
    for key in fixed:
        if getattr(config, key) != getattr(base, key):
            raise UserError(f"{owner} has {key} = {getattr(base, key)!r}, which cannot be changed")
    return config


def _network_settings(snapshot: Snapshot) -> dict[str, object]:
    architecture = snapshot.model.architecture
    shape = {"hidden": architecture.hidden, "shared_trunk": architecture.shared_trunk}
    return {key: snapshot.config[key] for key in NETWORK_SETTINGS if key in snapshot.config} | shape
