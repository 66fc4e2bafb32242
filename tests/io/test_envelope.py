"""Files are plain msgpack, with the bytes that they have always had, and a hostile one is refused cheaply."""

import tracemalloc

import msgpack
import msgspec
import pytest
from rigs import ROOT

from tankppo.io.envelope import DamagedError, encode
from tankppo.store.checkpoint import CHECKPOINT, Checkpoint
from tankppo.store.snapshot_file import SNAPSHOT

STORE = ROOT / "tests" / "fixtures" / "store-1"


def test_values_have_the_bytes_that_older_signatures_were_made_from():
    numbers = [sign * (2**bits + step) for bits in range(63) for step in (-1, 0, 1) for sign in (1, -1)]
    sizes = 0, 15, 16, 31, 32, 255, 256, 65535, 65536
    sized = [(b"x" * n, "x" * n, [None] * n, dict.fromkeys(map(str, range(n)), True)) for n in sizes]
    value = numbers, sized, 0.1, 1.0, -0.0, "戦"
    assert encode(value) == msgspec.msgpack.encode(value)


def test_a_released_checkpoint_is_written_back_as_it_was():
    data = (STORE / "runs" / "old" / "run.checkpoint").read_bytes()
    assert CHECKPOINT.seal(CHECKPOINT.open(data, dict, "old")) == data
    checkpoint = CHECKPOINT.open(data, Checkpoint, "old")
    assert encode(checkpoint) == msgspec.msgpack.encode(checkpoint)


def test_a_checkpoint_has_room_for_the_most_lanes_that_a_run_can_have():
    returns = [0.5] * (2**20 + 2**15)
    assert CHECKPOINT.open(CHECKPOINT.seal(returns), list, "ours") == returns


HOSTILE = {
    "a vast list": b"\xdd\xff\xff\xff\xff",
    "a vast map": b"\xdf\xff\xff\xff\xff",
    "vast bytes": b"\xc6\xff\xff\xff\xff",
    "false lengths within each other": b"\xdd\x00\x10\x00\x00" * 500 + bytes(2**20),
    "deep nesting": b"\x91" * 10**5 + b"\0",
    "an extension": msgpack.packb([msgpack.ExtType(5, b"x")]),
    "a timestamp": msgpack.packb([msgpack.Timestamp(0)]),
    "a list as a key": b"\x81\x90\0",
    "bad UTF-8": b"\x91\xa1\xff",
}


@pytest.mark.parametrize("kind", [SNAPSHOT, CHECKPOINT], ids=lambda kind: kind.name)
@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_bytes_are_refused_outside_the_envelope_and_in_it(name, kind):
    for data in (HOSTILE[name], kind.seal_encoded(HOSTILE[name])):
        assert peak_bytes_to_refuse(kind, data) < 2**22


def test_a_flood_of_tiny_values_is_refused_before_it_is_built():
    thousand = b"\xdc\x03\xe8"
    flood = b"\x94" + (thousand + (thousand + b"\x80" * 1000) * 1000) * 4  # As objects, 280 MB.
    assert peak_bytes_to_refuse(SNAPSHOT, SNAPSHOT.seal_encoded(flood)) < 2**25


def peak_bytes_to_refuse(kind, data):
    tracemalloc.start()
    try:
        with pytest.raises(DamagedError, match=f"theirs is not a (valid|tankppo) {kind.name}"):
            kind.open(data, list, "theirs")
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
