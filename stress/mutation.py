"""Seeded damage to bytes and to decoded documents, for the fuzzer."""

import copy
import math
import random
from typing import Any

import numpy as np

_INTEGERS = (0, 1, -1, 2, 7, 255, 1024, 1025, 10**4, 10**6, -(10**6), 2**31, 2**62, 2**63 - 1, -(2**63))
_FLOATS = (0.0, -0.0, 1e-300, 0.1, 3.0, 6.0, 8.0, 18.0, 360.0, 1e3, 999_999.5, 1e12, 1e30, 1e308, math.inf, math.nan)
_TEXTS = ("", " ", "x" * 5000, "../../up", "\x1b[2J", "\0", "\N{GRINNING FACE}", "9" * 5000, "nan", "1e6")
_OTHERS: tuple[Any, ...] = (None, True, False, [], {}, [[]], [None], {"": {}})
# Among them msgpack's headers for vast arrays, maps and strings, and the starts of deep nests.
_SPLICES = (b"\xdd\x7f\xff\xff\xff", b"\xdf\xff\xff\xff\xff", b"\xc6\xff\xff\xff\xff", b"\x91" * 5000, b"[" * 5000)


def mutate_bytes(data: bytes, rng: random.Random) -> bytes:
    """Half of the changes fall near an end, since the middle of a snapshot is all numbers."""
    result = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 5))):
        near = int(rng.expovariate(1 / 300))
        at = rng.choice((near, len(result) - 1 - near, *[rng.randrange(len(result) or 1)] * 2)) % (len(result) or 1)
        length = 1 + int(rng.expovariate(1 / 8))
        match rng.randrange(7):
            case 0 | 1 if result:
                result[at] ^= 1 << rng.randrange(8)
            case 2:
                result[at : at + length] = rng.randbytes(length)
            case 3:
                del result[at : at + length]
            case 4:
                result[at:at] = result[at : at + length]
            case 5:
                result[at : at + 1] = rng.choice(_SPLICES)
            case _:
                del result[at:]
    return bytes(result)


def mutate_value(value: Any, rng: random.Random) -> Any:
    """A copy with a few of its parts changed, most of them to something of the same type."""
    for _ in range(rng.choice((1, 1, 2, 4))):
        value = _changed(value, rng)
    return value


def _changed(value: Any, rng: random.Random) -> Any:
    if rng.random() < 0.03:
        return rng.choice(_OTHERS + _INTEGERS + _TEXTS)
    if isinstance(value, dict | list) and value:
        return _with_changed_part(copy.copy(value), rng)
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return rng.choice((*_INTEGERS, value // 2, min(value + 1, 2**62)))
    if isinstance(value, float):
        return rng.choice((1, -1)) * rng.choice((*_FLOATS, value, rng.uniform(0, 1000)))
    if isinstance(value, bytes):
        return _with_odd_numbers(value, rng) if len(value) >= 8 and rng.random() < 0.7 else mutate_bytes(value, rng)
    return rng.choice(_TEXTS if isinstance(value, str) else _OTHERS)


def _with_changed_part(container: Any, rng: random.Random) -> Any:
    keys = list(container) if isinstance(container, dict) else range(len(container))
    # A part with parts of its own is chosen more often.
    (key,) = rng.choices(keys, [5 if container[k] and isinstance(container[k], dict | list) else 1 for k in keys])
    roll = rng.random()
    if roll < 0.06:
        del container[key]
    elif roll < 0.16 and isinstance(container, list):
        container[key:key] = [container[key]] * rng.choice((1, 2, 100))
    else:
        container[key] = _changed(container[key], rng)
    return container


def _with_odd_numbers(raw: bytes, rng: random.Random) -> bytes:
    kind = np.dtype(rng.choice(("<f4", "<f8")))
    numbers = np.frombuffer(raw, kind, len(raw) // kind.itemsize).copy()
    start = rng.choice((0, rng.randrange(len(numbers))))
    with np.errstate(all="ignore"):
        numbers[start : start + rng.choice((1, 64, len(numbers) - 6))] = rng.choice((1, -1)) * rng.choice(_FLOATS)
    return numbers.tobytes() + raw[numbers.nbytes :]
