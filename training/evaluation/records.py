"""The last evaluation of each snapshot, kept by digest for `weights show`."""

import contextlib
import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from tankppo.errors import UserError
from tankppo.io.files import modified
from tankppo.store.catalogue import Store
from tankppo.training.evaluation import protocol
from tankppo.training.evaluation.scores import Figures, Score
from tankppo.training.runs.milestones import evaluations_path, read_evaluations
from tankppo.training.state_file import read_state, write_state


class LastEvaluation(msgspec.Struct):
    date: str
    protocol: int
    starts: int
    score: Score
    format_version: Literal[1] = 1


def _path(store: Store, digest: str) -> Path:
    return store.home / "evaluations" / f"{digest}.json"


def keep_evaluations(store: Store, outcome: dict[str, Any]) -> None:
    """`outcome` is what `eval --json` prints. It is of use even if the store cannot be written."""
    about, today = outcome["protocol"], datetime.date.today().isoformat()
    for overall in outcome["overall"]:
        rows = [row for row in outcome["results"] if row["weights"] == overall["weights"]]
        opponents = {row["opponent"]: msgspec.convert(row, Figures) for row in rows}
        score = Score(**msgspec.structs.asdict(msgspec.convert(overall, Figures)), opponents=opponents)
        with contextlib.suppress(UserError):
            write_state(
                _path(store, overall["digest"]), LastEvaluation(today, about["version"], about["starts"], score)
            )


def last_evaluation(store: Store, digest: str) -> LastEvaluation | None:
    """By `eval`, or else by the run that it came from. A damaged record counts as none."""
    with contextlib.suppress(UserError):
        if found := read_state(_path(store, digest), LastEvaluation):
            return found
    for folder in (path.parent for kind, path in store.catalogue().values() if kind == "run"):
        for entry in read_evaluations(folder):
            if entry.digest == digest:
                date = datetime.date.fromtimestamp(modified(evaluations_path(folder))).isoformat()
                return LastEvaluation(date, protocol.VERSION, protocol.FIXED_STARTS, entry.score)
    return None
