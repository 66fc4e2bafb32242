"""The JSON files in which runs, experiments and tunings keep what they have found."""

import json
from pathlib import Path
from typing import TypeVar

import msgspec

from tankppo.errors import UserError
from tankppo.io.files import exists, read_text, write_atomically

S = TypeVar("S", bound=msgspec.Struct)

MAX_STATE_BYTES = 2**26


def read_state(path: Path, kind: type[S]) -> S | None:
    if not exists(path):
        return None
    try:
        return msgspec.json.decode(read_text(path, MAX_STATE_BYTES, "state file"), type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{path} is damaged, or from a later tankppo ({error})") from error


def write_state(path: Path, state: msgspec.Struct) -> None:
    write_atomically(path, json.dumps(msgspec.to_builtins(state), indent=1).encode() + b"\n")
