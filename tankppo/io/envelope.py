"""The wrapper of every binary file that tankppo stores: msgpack with a kind, a format version and a checksum."""

import hashlib
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from tankppo.errors import UserError

B = TypeVar("B")

# A damaged length can claim more memory than there is.
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, MemoryError)


class DamagedError(UserError):
    """A file that no release of tankppo wrote as it is now."""


class _Envelope(msgspec.Struct):
    kind: str
    format_version: int
    sha256: bytes  # Of `body`.
    body: memoryview  # msgpack again.


@dataclass(frozen=True)
class FileKind:
    name: str
    format_version: int

    def seal(self, body: object) -> bytes:
        encoded = memoryview(msgspec.msgpack.encode(body))
        checksum = hashlib.sha256(encoded).digest()
        return msgspec.msgpack.encode(_Envelope(f"tankppo {self.name}", self.format_version, checksum, encoded))

    def unseal(self, data: bytes, source: str) -> memoryview:
        """The body of `data`, whole but not yet decoded. `source` names the file in errors."""
        try:
            envelope = msgspec.msgpack.decode(data, type=_Envelope)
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
            return msgspec.msgpack.decode(self.unseal(data, source), type=body_type)
        except _UNREADABLE as error:
            raise DamagedError(f"{source} is not a valid {self.name}: {str(error) or 'it is too large'}") from error
