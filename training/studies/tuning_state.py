"""What a tuning stores. docs/tuning.md lists the fields."""

from typing import Any, Literal

import msgspec

from tankppo.store.state_files import Digest
from tankppo.training.evaluation.scores import Lead, Score

Status = Literal["running", "reached", "plateau", "exhausted"]


class Candidate(msgspec.Struct):
    weights: str  # Its name in the store.
    digest: Digest
    score: Score  # On the fixed starts.
    fresh_share: float | None = None  # On starts that played no part in choosing it.


class Diagnostics(msgspec.Struct):
    """The figures of the update are means over the second half of the trial."""

    approx_kl: float
    clip_fraction: float
    explained_variance: float
    entropy: float
    entropy_change: float  # From the first update to the last.
    final_shortfall: float  # The best milestone's share less the final snapshot's.


class Trial(msgspec.Struct):
    number: int
    run: str
    hypothesis: str
    change: dict[str, Any]
    settings: dict[str, Any]
    start: Digest
    steps: int = 0
    results: list[Candidate] = []  # Its milestones, then its final snapshot.
    diagnostics: Diagnostics | None = None
    pick: str | None = None
    confirmation: Lead | None = None  # Of the pick over the best so far, on fresh starts.
    decision: Literal["promoted", "rejected", "failed"] | None = None  # None while it is under way.
    reason: str = ""


class TuningState(msgspec.Struct):
    name: str
    target: float
    exam: dict[str, object]
    design: dict[str, Any]  # What it began with.
    status: Status = "running"
    best: Candidate | None = None
    trials: list[Trial] = []
    format_version: Literal[1] = 1

    def best_settings(self) -> dict[str, Any]:
        """A change lasts only if its trial was promoted."""
        return next((trial.settings for trial in self.trials[::-1] if trial.decision == "promoted"), self.design)

    def since_promotion(self) -> list[Trial]:
        last = max((trial.number for trial in self.trials if trial.decision == "promoted"), default=0)
        return self.trials[last:]
