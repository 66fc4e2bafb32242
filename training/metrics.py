"""A run's metrics: one JSON line per update."""

import contextlib
import dataclasses
import json
from pathlib import Path

from tankppo.files import write_atomically
from tankppo.training.trainer import Iteration

_FILE = "metrics.jsonl"


def append_metrics(folder: Path, iteration: Iteration) -> None:
    with (folder / _FILE).open("a", encoding="utf-8") as metrics:
        print(json.dumps(dataclasses.asdict(iteration)), file=metrics)


def drop_metrics_after(folder: Path, steps: int) -> None:
    """After a kill, the lines past the checkpoint describe updates that are about to be made again."""
    kept = []
    with contextlib.suppress(FileNotFoundError, ValueError, KeyError):
        for line in (folder / _FILE).read_bytes().splitlines(keepends=True):
            if json.loads(line)["steps"] <= steps:
                kept.append(line)
    write_atomically(folder / _FILE, b"".join(kept))
