"""A run's metrics: one JSON line per update."""

import contextlib
import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path

import msgspec

from tankppo.io.files import read_lines, write_atomically
from tankppo.training.runs.trainer import Iteration

METRICS_FILE = "metrics.jsonl"


class Played(msgspec.Struct):
    rounds: int
    wins: int
    score: float
    opponent_score: float


class Update(msgspec.Struct):
    """A line, as any release wrote it."""

    steps: int
    report: dict[str, float]
    results: dict[str, Played]
    rewards: dict[str, float] = {}


def append_metrics(folder: Path, iteration: Iteration) -> None:
    with (folder / METRICS_FILE).open("a", encoding="utf-8") as metrics:
        print(json.dumps(dataclasses.asdict(iteration)), file=metrics)


def drop_metrics_after(folder: Path, steps: int) -> None:
    """After a kill, the lines past the checkpoint describe updates that are about to be made again."""
    kept = []
    with contextlib.suppress(FileNotFoundError, ValueError, KeyError, TypeError, RecursionError):
        for line in (folder / METRICS_FILE).read_bytes().splitlines(keepends=True):
            if json.loads(line)["steps"] <= steps:
                kept.append(line)
    write_atomically(folder / METRICS_FILE, b"".join(kept))


def read_metrics(folder: Path) -> list[Update]:
    """Lines that are not whole are left out: a run that is going on may be writing one."""
    path, decoder, updates = folder / METRICS_FILE, msgspec.json.Decoder(Update), []
    for line in read_lines(path, "metrics file") if path.exists() else ():
        with contextlib.suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            updates.append(decoder.decode(line))
    return updates


def share_in(updates: Sequence[Update], opponent: str) -> float | None:
    """Of the score in the rounds that ended against `opponent`; None if none did."""
    results = [update.results[opponent] for update in updates if opponent in update.results]
    ours, theirs = sum(each.score for each in results), sum(each.opponent_score for each in results)
    return ours / (ours + theirs) if ours + theirs else None
