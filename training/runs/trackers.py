"""Copies of a run's metrics and evaluations for TensorBoard and for Weights & Biases."""

import contextlib
import dataclasses
import os
import secrets
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tankppo.errors import UserError
from tankppo.extras import import_extra
from tankppo.io.files import ReadError, read_text, write_atomically
from tankppo.training.evaluation.milestones import Evaluation, evaluations_path, read_evaluations
from tankppo.training.runs.run import Run
from tankppo.training.runs.trainer import Iteration

Sink = Callable[[int, Mapping[str, float]], None]


class Tracker:
    def __init__(self, folder: Path, first_step: int, sinks: list[Sink]) -> None:
        self._folder, self._first_step, self._sinks = folder, first_step, sinks
        self._sent: set[str] = set()
        self._evaluations_changed = 0

    def add(self, iteration: Iteration) -> None:
        for sink in self._sinks:
            sink(iteration.steps, _training_scalars(iteration))
        self.send_evaluations()

    def send_evaluations(self) -> None:
        """Those of this call that have been stored since the last look."""
        path = evaluations_path(self._folder)
        if not (self._sinks and path.exists()) or (changed := path.stat().st_mtime_ns) == self._evaluations_changed:
            return
        entries = []
        with contextlib.suppress(ReadError):  # The next look tries again.
            entries, self._evaluations_changed = read_evaluations(self._folder), changed
        for entry in entries:
            if entry.steps > self._first_step and entry.digest not in self._sent:
                self._sent.add(entry.digest)
                for sink in self._sinks:
                    sink(entry.steps, _evaluation_scalars(entry))


def _training_scalars(iteration: Iteration) -> dict[str, float]:
    scalars = {f"ppo/{name}": value for name, value in dataclasses.asdict(iteration.report).items()}
    scalars |= {f"reward/{name}": value for name, value in iteration.rewards.items()}
    shares = {f"share/{name}": tally.share for name, tally in iteration.results.items()}
    return scalars | {tag: share for tag, share in shares.items() if share is not None}


def _evaluation_scalars(entry: Evaluation) -> dict[str, float]:
    shares = {f"eval_share/{name}": figures.share for name, figures in entry.score.opponents.items()}
    return {"eval/share": entry.score.share, "eval/win_rate": entry.score.win_rate} | shares


@contextlib.contextmanager
def tracking(run: Run, folder: Path, tensorboard: bool, wandb_project: str | None) -> Iterator[Tracker]:
    with contextlib.ExitStack() as stack:
        sinks = [stack.enter_context(_tensorboard(run, folder))] if tensorboard else []
        sinks += [stack.enter_context(_wandb(run, folder, wandb_project))] if wandb_project else []
        tracker = Tracker(folder, run.first_step, sinks)
        yield tracker
        tracker.send_evaluations()


@contextlib.contextmanager
def _tensorboard(run: Run, folder: Path) -> Iterator[Sink]:
    library = import_extra("tensorboardX", "tensorboard")
    with contextlib.ExitStack() as stack:
        writer: Any = None

        def send(steps: int, scalars: Mapping[str, float]) -> None:
            nonlocal writer
            if writer is None:  # Only now is the run ours. The purge hides what a kill left past the checkpoint.
                unique = f".{secrets.token_hex(4)}"
                options = {"purge_step": run.first_step + 1, "flush_secs": 10, "filename_suffix": unique}
                writer = stack.enter_context(library.SummaryWriter(str(folder / "tensorboard"), **options))
            for tag, value in scalars.items():
                writer.add_scalar(tag, value, steps)

        yield send


@contextlib.contextmanager
def _wandb(run: Run, folder: Path, project: str) -> Iterator[Sink]:
    """It is sent the settings and the metrics, and nothing about this machine."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    wandb = import_extra("wandb", "wandb")
    if not (id_path := folder / "wandb" / "id").exists():  # So that a resumed run goes on as the same one there.
        write_atomically(id_path, secrets.token_hex(8).encode())
    private = dict.fromkeys(("x_disable_stats", "x_disable_meta", "x_disable_machine_info", "disable_git"), True)
    try:
        session = wandb.init(
            project=project,
            name=run.name,
            id=read_text(id_path, 2**20, "run id").strip(),
            resume="allow",
            dir=folder,
            config=dataclasses.asdict(run.config),
            settings=wandb.Settings(console="off", x_save_requirements=False, **private),
        )
    except (wandb.Error, ValueError) as error:
        raise UserError(f"Weights & Biases did not start: {error}") from error
    with session:
        session.define_metric("*", step_metric="steps")
        yield lambda steps, scalars: session.log({"steps": steps, **scalars})
