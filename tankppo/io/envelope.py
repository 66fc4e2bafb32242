"""The wrapper of every binary file that tankppo stores: msgpack with a kind, a format version and a checksum."""

import hashlib
from dataclasses import dataclass
from typing import Any, TypeVar

import msgpack
import msgspec

from tankppo.errors import UserError

B = TypeVar("B")

_MAX_OTHER_VALUES = 2**18  # In all of a file's lists and maps, besides its longest. An array is one value of bytes.
_MAX_KEYS = 1024
_UNREADABLE = (ValueError, msgspec.DecodeError, RecursionError, MemoryError)


class DamagedError(UserError):
    """A file that no release of tankppo wrote as it is now."""


class _Envelope(msgspec.Struct):
    kind: str
    format_version: int
    sha256: bytes  # Of `body`.
    body: bytes  # msgpack again.


def encode(value: object) -> bytes:
    """Plain values, structs and dataclasses, as files hold them."""
    return bytes(msgpack.packb(msgspec.to_builtins(value, builtin_types=(bytes,))))


@dataclass(frozen=True)
class FileKind:
    name: str
    format_version: int
    longest_list: int = 2**21

    def seal(self, body: object) -> bytes:
        return self.seal_encoded(encode(body))

    def seal_encoded(self, body: bytes) -> bytes:
        return encode(_Envelope(f"tankppo {self.name}", self.format_version, hashlib.sha256(body).digest(), body))

    def unseal(self, data: bytes, source: str) -> bytes:
        """The body of `data`, whole but not yet decoded. `source` names the file in errors."""
        try:
            envelope = self._decode(data, _Envelope)
        except _UNREADABLE as error:
            raise DamagedError(f"{source} is not a tankppo {self.name}, or is damaged ({error})") from error
        if envelope.kind != f"tankppo {self.name}":
            raise DamagedError(f"{source} is not a tankppo {self.name}: it says that it is {envelope.kind[:40]!r}")
        if envelope.format_version != self.format_version:
            raise UserError(
                f"{source} has {self.name} format {envelope.format_version}, and this tankppo reads format "
                f"{self.format_version}; upgrade tankppo"
            )
        if hashlib.sha256(envelope.body).digest() != envelope.sha256:
            raise DamagedError(f"{source} is damaged: its checksum does not match its contents")
        return envelope.body

    def open(self, data: bytes, body_type: type[B], source: str) -> B:
        """The checked body of `data`."""
        try:
            return self._decode(self.unseal(data, source), body_type)
        except _UNREADABLE as error:
            raise DamagedError(f"{source} is not a valid {self.name}: {str(error) or 'it is too large'}") from error

    def _decode(self, data: bytes, kind: type[B]) -> B:
        """msgpack makes room for any length that is claimed, and types are checked last, so sizes are checked first."""
        room = self.longest_list + _MAX_OTHER_VALUES

        def counted(container: Any) -> Any:
            nonlocal room
            if (room := room - len(container)) < 0:
                raise ValueError("it holds too many values")
            return container

        msgspec.msgpack.decode(data, type=msgspec.Raw)  # Builds nothing, and fails if a length is false.
        limits = {"max_array_len": self.longest_list, "max_map_len": _MAX_KEYS, "max_ext_len": 0}
        unpacked = msgpack.unpackb(data, list_hook=counted, object_hook=counted, **limits)
        return msgspec.convert(unpacked, kind, builtin_types=(bytes,))
