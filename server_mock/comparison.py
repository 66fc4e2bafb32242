"""Finding the first difference between two messages, as plain data."""

from typing import Any

TOLERANCE = 1e-9
"""The JVM's trigonometry and the C library's differ in the last bit now and then."""
_ABSENT = "nothing"


def first_difference(recorded: Any, simulated: Any, path: str = "") -> str | None:
    if isinstance(recorded, dict) and isinstance(simulated, dict):
        keys = dict.fromkeys([*recorded, *simulated])
        pairs = ((f"{path}.{key}".lstrip("."), recorded.get(key, _ABSENT), simulated.get(key, _ABSENT)) for key in keys)
    elif isinstance(recorded, list) and isinstance(simulated, list):
        count = max(len(recorded), len(simulated))
        padded = (items + [_ABSENT] * (count - len(items)) for items in (recorded, simulated))
        pairs = ((f"{path}[{index}]", one, other) for index, (one, other) in enumerate(zip(*padded, strict=True)))
    elif recorded == simulated or _close(recorded, simulated, path):
        return None
    else:
        return f"{path} is {_brief(recorded)} in the recording and {_brief(simulated)} in the simulator"
    return next(filter(None, (first_difference(one, other, place) for place, one, other in pairs)), None)


def _close(recorded: Any, simulated: Any, path: str) -> bool:
    if not (isinstance(recorded, float) and isinstance(simulated, float)):
        return False
    gap = abs(recorded - simulated)
    return gap <= TOLERANCE or (path.lower().endswith("direction") and abs(gap - 360.0) <= TOLERANCE)


def _brief(value: Any) -> str:
    return f"a {value['type']}" if isinstance(value, dict) and "type" in value else str(value)[:200]
