"""What the TOML files of `experiment` and `tune` have in common. Reading one checks it, and runs its plugins."""

import contextlib
import dataclasses
import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from tankppo.bot.plugins.loader import Plugin
from tankppo.bot.plugins.registry import guests, load_plugin
from tankppo.errors import UserError
from tankppo.game.game_types import DUEL
from tankppo.io.files import user_path
from tankppo.io.settings import override, settings_of
from tankppo.match.opponents import sparring_bots
from tankppo.store.catalogue import Store
from tankppo.store.snapshot_file import encode_snapshot
from tankppo.training.config import TrainConfig, with_terms
from tankppo.training.evaluation import protocol
from tankppo.training.evaluation.games import Exam, find_opponents
from tankppo.training.runs.request import Request
from tankppo.training.runs.run import Run
from tankppo.training.studies.segments import RunSpec

C = TypeVar("C", bound="Study")

Table = Mapping[str, Any]

_NAME = re.compile(r"\w([\w.-]{0,22}\w)?")


@dataclass(frozen=True)
class Origin:
    """What runs begin from."""

    preset: Annotated[str, Meta(description="the settings to start from")] = "fast"
    start_from: Annotated[str, Meta(description="the weights to start from; fresh ones if empty")] = ""
    plugin: Annotated[str, Meta(description="the file of the plugin to train with; none if empty")] = ""


@dataclass(frozen=True)
class Study(Origin):
    name: Annotated[str, Meta(description="the file's own, if empty")] = ""
    steps: Annotated[int, Meta(description="the budget of each run", ge=1, le=2**62)] = 0


@dataclass(frozen=True)
class _Evaluation:
    against: Annotated[tuple[str, ...], Meta(description="sparring bots or snapshots")] = protocol.OPPONENTS
    rounds: Annotated[int, Meta(description="against each", ge=protocol.ROUNDS, le=protocol.MAX_ROUNDS)] = (
        protocol.ROUNDS
    )
    plugins: Annotated[tuple[str, ...], Meta(description="that only opponents need", max_length=64)] = ()


@contextlib.contextmanager
def naming(source: str) -> Iterator[None]:
    """Say in any error where the mistake is."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{source}: {error}") from error


def check_keys(table: Table, known: Collection[str], source: str) -> None:
    for key in table:
        if key in known:
            continue
        nearest = difflib.get_close_matches(key[:80], known, n=1)
        hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
        if key in settings_of(TrainConfig) and "settings" in known and key != "seed":
            hint = "a training setting belongs under [settings]"
        raise UserError(f"{source}: unknown key {key[:80]!r}; {hint}")


def table_in(table: Table, key: str, source: str) -> Table:
    if not isinstance(found := table.get(key, {}), dict):
        raise UserError(f"{source}: {key} must be a table, not {found!r:.60}")
    return found


def read_head(head: C, table: Table, others: Collection[str], path: Path, name: str | None, plugin: str | None) -> C:
    """The keys before any table, unless a `name` or `plugin` is given. `others` are the tables that may follow."""
    keys = settings_of(type(head))
    check_keys(table, [*keys, *others], str(path))
    if "steps" not in table:
        raise UserError(f"{path}: `steps`, the budget of each run, is missing; it goes before any [table]")
    given = {"name": re.sub(r"\s+", "-", path.stem)} | {key: table[key] for key in keys if key in table}
    given |= {} if name is None else {"name": name}
    given |= {} if plugin is None else {"plugin": str(user_path(plugin).absolute())}
    head = override(head, given, str(path))
    check_name(head.name, f"{path}: name")
    return head


def check_name(name: str, source: str) -> None:
    """Short enough that a run's name can be made of several."""
    if not _NAME.fullmatch(name):
        raise UserError(f"{source}: {name[:80]!r} cannot be a name: use up to 24 letters, digits and inner '_-.'")


def read_plugin(path: Path, plugin: str, source: str) -> Plugin | None:
    """One that the file at `path` names."""
    with naming(source):
        return load_plugin(path.parent / user_path(plugin)) if plugin else None


def read_exam(store: Store, table: Table, path: Path) -> tuple[Exam, list[Plugin]]:
    """And the plugins that it loads for its opponents."""
    source = f"{path}: [evaluation]"
    evaluation = override(_Evaluation(), table_in(table, "evaluation", str(path)), source)
    plugins = [plugin for each in evaluation.plugins if (plugin := read_plugin(path, each, source))]
    with naming(f"{source} against"):
        names = [name if name in sparring_bots() else beside(store, path, name) for name in evaluation.against]
        opponents = find_opponents(store, names)
    # Under the names in the file, so that the study can be resumed from another folder.
    written = dict(zip(names, evaluation.against, strict=True))
    prints = {name: guest.part.fingerprint for name, guest in guests().items()}
    named = (replace(each, name=written[each.name], digest=each.digest or prints.get(each.name)) for each in opponents)
    return Exam(tuple(named), evaluation.rounds), plugins


def beside(store: Store, path: Path, weights: str) -> str:
    """A path in a study's file is taken from that file's folder."""
    with contextlib.suppress(OSError):
        if weights not in store.catalogue() and (path.parent / weights).is_file():
            return str(path.parent / weights)
    return weights


def check_settings(settings: Table, reserved: Collection[str], plugins: Iterable[Plugin | None], source: str) -> None:
    terms = {term: weight for plugin in plugins if plugin for term, weight in plugin.weights.items()}
    override(with_terms(TrainConfig(), terms), settings, source)
    for key in reserved:
        if key in settings:
            raise UserError(f"{source}: {key} cannot be set here, since every run must be treated alike")


def plan_run(store: Store, origin: Origin, plugin: Plugin | None, settings: Table, source: str) -> RunSpec:
    """As `train` would start it. It has no name yet."""
    with naming(source):
        first = store.load(origin.start_from).snapshot if origin.start_from else None
        start = encode_snapshot(first) if first else None
        request = Request(None, origin.preset, origin.start_from or None, settings=settings, plugin=plugin)
        config = Run(store, request).config
        if config.game_type != DUEL:
            raise UserError(f"a study judges its runs by duels, so it cannot train for {config.game_type}")
    return RunSpec("", origin.preset, config, start, plugin.note if plugin else None)


def design_of(spec: RunSpec) -> dict[str, Any]:
    """All that decides what a run learns, as it is stored."""
    config = {key: value for key, value in dataclasses.asdict(spec.config).items() if key != "threads"}
    origin = {"start_from": spec.first_snapshot().parent, "plugin": spec.plugin.parts if spec.plugin else None}
    design: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(origin | config))
    return design


def check_unchanged(stored: Table, wanted: Table, owner: str) -> None:
    """Keys that only one of them has come from another release."""
    way_out = "Change it back to resume, or give a new --name to start afresh"
    if stored.get("plugin") != wanted.get("plugin"):
        began = "without a plugin" if not stored.get("plugin") else "with a plugin whose functions have since changed"
        raise UserError(f"{owner} began {began if wanted.get('plugin') else 'with a plugin'}. {way_out}")
    for key, value in wanted.items():
        if stored.get(key, value) != value:
            raise UserError(f"{owner} began with {key} = {stored[key]!r}, and now it is {value!r}. {way_out}")
