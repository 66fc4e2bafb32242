"""What the TOML files of `experiment` and `tune` have in common. Reading one checks it and changes nothing on disk."""

import contextlib
import dataclasses
import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from tankppo.bot.config import SPARRING_BOTS
from tankppo.errors import UserError
from tankppo.io.settings import override, settings_of
from tankppo.store.catalogue import Store
from tankppo.store.snapshot_file import encode_snapshot
from tankppo.training.config import TrainConfig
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


def read_head(head: C, table: Table, others: Collection[str], path: Path, name: str | None) -> C:
    """The keys before any table. `others` are the tables that may follow."""
    keys = settings_of(type(head))
    check_keys(table, [*keys, *others], str(path))
    if "steps" not in table:
        raise UserError(f"{path}: `steps`, the budget of each run, is missing; it goes before any [table]")
    given = {"name": re.sub(r"\s+", "-", path.stem)} | {key: table[key] for key in keys if key in table}
    head = override(head, given | ({} if name is None else {"name": name}), str(path))
    check_name(head.name, f"{path}: name")
    return head


def check_name(name: str, source: str) -> None:
    """Short enough that a run's name can be made of several."""
    if not _NAME.fullmatch(name):
        raise UserError(f"{source}: {name[:80]!r} cannot be a name: use up to 24 letters, digits and inner '_-.'")


def read_exam(store: Store, table: Table, path: Path) -> Exam:
    source = f"{path}: [evaluation]"
    evaluation = override(_Evaluation(), table_in(table, "evaluation", str(path)), source)
    with naming(f"{source} against"):
        names = [name if name in SPARRING_BOTS else beside(store, path, name) for name in evaluation.against]
        opponents = find_opponents(store, names)
    # Under the names in the file, so that the study can be resumed from another folder.
    written = dict(zip(names, evaluation.against, strict=True))
    return Exam(tuple(dataclasses.replace(each, name=written[each.name]) for each in opponents), evaluation.rounds)


def beside(store: Store, path: Path, weights: str) -> str:
    """A path in a study's file is taken from that file's folder."""
    with contextlib.suppress(OSError):
        if weights not in store.catalogue() and (path.parent / weights).is_file():
            return str(path.parent / weights)
    return weights


def check_settings(settings: Table, reserved: Collection[str], source: str) -> None:
    override(TrainConfig(), settings, source)
    for key in reserved:
        if key in settings:
            raise UserError(f"{source}: {key} cannot be set here, since every run must be treated alike")


def plan_run(store: Store, origin: Origin, settings: Table, source: str) -> RunSpec:
    """As `train` would start it. It has no name yet."""
    with naming(source):
        first = store.load(origin.start_from).snapshot if origin.start_from else None
        if first and first.plugin:
            raise UserError(f"{origin.start_from} has the plugin {first.plugin.file}, and studies take none")
        start = encode_snapshot(first) if first else None
        config = Run(store, Request(None, origin.preset, origin.start_from or None, settings=settings)).config
    return RunSpec("", origin.preset, config, start)


def design_of(spec: RunSpec) -> dict[str, Any]:
    """All that decides what a run learns, as it is stored."""
    config = {key: value for key, value in dataclasses.asdict(spec.config).items() if key != "threads"}
    start = spec.first_snapshot().parent
    design: dict[str, Any] = msgspec.json.decode(msgspec.json.encode({"start_from": start} | config))
    return design


def check_unchanged(stored: Table, wanted: Table, owner: str) -> None:
    """Keys that only one of them has come from another release."""
    for key, value in wanted.items():
        if stored.get(key, value) != value:
            raise UserError(
                f"{owner} began with {key} = {stored[key]!r}, and now it is {value!r}. "
                "Change it back to resume, or give a new --name to start afresh"
            )
