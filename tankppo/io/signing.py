"""Signatures that only this user on this machine can make, for bytes that are unsafe to take from anyone else."""

import contextlib
import hmac
import secrets
from pathlib import Path

from tankppo.errors import UserError
from tankppo.io.files import ReadError, data_folder, exists, read_limited, state_folder, write_atomically
from tankppo.io.locks import locked

_KEY_BYTES = 32
_WAIT_SECONDS = 10.0


def sign(data: bytes) -> bytes:
    """Empty if there is nowhere to keep a key."""
    for folder in (state_folder(), data_folder()):  # A store can be handed on, so it is the last resort.
        with contextlib.suppress(UserError):
            return hmac.digest(_key(folder / "signing.key"), data, "sha256")
    return b""


def is_ours(data: bytes, signature: bytes) -> bool:
    return bool(signature) and hmac.compare_digest(sign(data), signature)


def _key(path: Path) -> bytes:
    if key := _read_key(path):
        return key
    with locked(path.with_suffix(".lock"), _WAIT_SECONDS, f"{path} is locked"):
        if not (key := _read_key(path)):
            write_atomically(path, key := secrets.token_bytes(_KEY_BYTES), mode=0o600)
    return key


def _read_key(path: Path) -> bytes | None:
    """None if there is none, or it is damaged. One that cannot be read is an error, so that it is not replaced."""
    try:
        key = read_limited(path, _KEY_BYTES, "key") if exists(path) else b""
    except ReadError:
        raise
    except UserError:
        return None
    return key if len(key) == _KEY_BYTES else None
