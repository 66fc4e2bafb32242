"""The snapshot file. docs/formats.md lists the fields."""

import sys
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tankppo.errors import UserError
from tankppo.io.backups import BackedUp
from tankppo.io.envelope import DamagedError, FileKind
from tankppo.io.files import read_limited, write_atomically
from tankppo.ppo.adam import Adam
from tankppo.ppo.config import MAX_LAYERS, MAX_WIDTH
from tankppo.ppo.model import Model
from tankppo.ppo.network import Architecture
from tankppo.ppo.normaliser import RunningMoments
from tankppo.ppo.snapshot import MAX_COUNT, Ancestor, Count, PluginNote, Snapshot

SNAPSHOT = FileKind("snapshot", format_version=1, longest_list=1024)
SUFFIX = ".tppo"
MAX_SNAPSHOT_BYTES = 256 * 2**20
MAX_MAGNITUDE = 1e12  # Of any stored number. Sums of their products then stay well within float32.

_Width = Annotated[int, msgspec.Meta(ge=1, le=MAX_WIDTH)]
_Text = Annotated[str, msgspec.Meta(max_length=4096)]
_Scalar = bool | int | Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)] | _Text
SettingValue = _Scalar | Annotated[list[_Scalar], msgspec.Meta(max_length=1024)] | None
StoredSettings = Annotated[dict[_Text, SettingValue], msgspec.Meta(max_length=1024)]


class UnstorableError(UserError, ValueError):
    """Weights that have diverged, and could not be read back."""


class _Moments(msgspec.Struct):
    count: Annotated[float, msgspec.Meta(ge=0)]
    mean: bytes
    variance: bytes


class _Body(msgspec.Struct, omit_defaults=True):
    features: Annotated[tuple[_Text, ...], msgspec.Meta(min_length=1, max_length=MAX_WIDTH)]
    mapping: _Text
    outputs: _Width
    hidden: Annotated[tuple[_Width, ...], msgspec.Meta(min_length=1, max_length=MAX_LAYERS)]
    shared_trunk: bool
    parameters: bytes
    observation_moments: _Moments
    return_moments: _Moments
    adam_steps: Count
    adam_first_moment: bytes
    adam_second_moment: bytes
    steps: Count
    updates: Count
    config: StoredSettings
    parent: _Text | None
    ancestors: Annotated[tuple[Ancestor, ...], msgspec.Meta(max_length=1024)] = ()
    plugin: PluginNote | None = None
    refit_steps: Count = 0
    duellist: bytes = b""
    has_scorers: bool = False


def check_storable(model: Model) -> None:
    arrays = [model.parameters, model.adam.first_moment, model.adam.second_moment]
    for moments in (model.observation_moments, model.return_moments):
        arrays += [moments.mean, moments.variance]
    if not (model.is_finite() and all(np.abs(array).max() <= MAX_MAGNITUDE for array in arrays)):
        raise UnstorableError(f"after update {model.updates} the weights are not finite, or far too large")


def encode_snapshot(snapshot: Snapshot) -> bytes:
    model, architecture = snapshot.model, snapshot.model.architecture
    check_storable(model)

    def pack(moments: RunningMoments) -> _Moments:
        return _Moments(moments.count, moments.mean.astype("<f8").tobytes(), moments.variance.astype("<f8").tobytes())

    def moment(values: NDArray[Any]) -> bytes:
        return values.astype("<f4").tobytes() if model.adam.steps or values.any() else b""

    body = _Body(
        features=snapshot.features,
        mapping=snapshot.mapping,
        outputs=architecture.outputs,
        hidden=architecture.hidden,
        shared_trunk=architecture.shared_trunk,
        parameters=model.parameters.astype("<f4").tobytes(),
        observation_moments=pack(model.observation_moments),
        return_moments=pack(model.return_moments),
        adam_steps=min(model.adam.steps, MAX_COUNT),
        adam_first_moment=moment(model.adam.first_moment),
        adam_second_moment=moment(model.adam.second_moment),
        steps=min(model.steps, MAX_COUNT),
        updates=min(model.updates, MAX_COUNT),
        config=snapshot.config,
        parent=snapshot.parent,
        ancestors=snapshot.ancestors,
        plugin=snapshot.plugin,
        refit_steps=model.refit_steps,
        duellist=encode_snapshot(snapshot.duellist) if snapshot.duellist else b"",
        has_scorers=architecture.has_scorers,
    )
    return SNAPSHOT.seal(body)


def decode_snapshot(data: bytes, source: str, is_duellist: bool = False) -> Snapshot:
    body = SNAPSHOT.open(data, _Body, source)
    if is_duellist and (body.duellist or body.plugin):
        raise DamagedError(f"{source} is not valid: a duellist has neither a plugin nor a duellist of its own")
    duellist = decode_snapshot(body.duellist, f"the duellist in {source}", True) if body.duellist else None
    architecture = Architecture(len(body.features), body.outputs, body.hidden, body.shared_trunk, body.has_scorers)

    def array(raw: bytes, dtype: str, size: int, name: str, lowest: float = -MAX_MAGNITUDE) -> NDArray[Any]:
        if len(raw) != size * np.dtype(dtype).itemsize:
            raise DamagedError(f"{source} is not a valid snapshot: its {name} do not fit its network's shape")
        values: NDArray[Any] = np.frombuffer(raw, f"<{dtype}").astype(dtype)
        if not ((values >= lowest) & (values <= MAX_MAGNITUDE)).all():
            raise DamagedError(f"{source} is not a valid snapshot: its {name} hold NaN or impossible values")
        return values

    def unpack(moments: _Moments, size: int) -> RunningMoments:
        count = min(moments.count, float(MAX_COUNT))
        variance = array(moments.variance, "f8", size, "normalisers", lowest=0.0)
        return RunningMoments(count, array(moments.mean, "f8", size, "normalisers"), variance)

    size = architecture.size
    parameters = array(body.parameters, "f4", size, "parameters")
    fresh = b"" if body.adam_steps else bytes(4 * size)  # An optimiser that has never stepped is left out.
    first = array(body.adam_first_moment or fresh, "f4", size, "Adam moments")
    adam = Adam(body.adam_steps, first, array(body.adam_second_moment or fresh, "f4", size, "Adam moments", lowest=0.0))
    moments = unpack(body.observation_moments, architecture.inputs), unpack(body.return_moments, 1)
    model = Model(architecture, parameters, *moments, adam, body.steps, body.updates, body.refit_steps)
    origin = body.parent, body.ancestors, body.plugin
    return Snapshot(model, body.features, body.mapping, dict(body.config), *origin, duellist)


def latest_file(path: Path) -> BackedUp:
    """A bot's current weights, with the save before them."""
    return BackedUp(path, SNAPSHOT, MAX_SNAPSHOT_BYTES)


def read_snapshot(path: Path) -> Snapshot:
    return decode_snapshot(read_limited(path, MAX_SNAPSHOT_BYTES, "snapshot"), str(path))


def write_snapshot(path: Path, snapshot: Snapshot) -> None:
    write_atomically(path, encode_snapshot(snapshot))
