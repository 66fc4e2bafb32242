"""Reading a run's metrics: one JSON line per update."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from tankppo.io.files import read_lines
from tankppo.match.scores import Tally
from tankppo.store.run_folder import METRICS_FILE


class Update(msgspec.Struct):
    """A line, as any release wrote it."""

    steps: int
    report: dict[str, float]
    results: dict[str, Tally]
    rewards: dict[str, float] = {}
    payoffs: dict[str, float] = {}


def read_metrics(folder: Path) -> list[Update]:
    """Lines that are not whole are left out: a run that is going on may be writing one."""
    path, decoder, updates = folder / METRICS_FILE, msgspec.json.Decoder(Update), []
    for line in read_lines(path, "metrics file") if path.exists() else ():
        with contextlib.suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            updates.append(decoder.decode(line))
    return updates


def share_in(opponent: str, updates: Sequence[Update]) -> float | None:
    """Of the score in the rounds that ended against `opponent`; None if none did."""
    return sum((update.results.get(opponent, Tally()) for update in updates), Tally()).share
