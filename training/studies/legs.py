"""Training runs in legs. A worker gets a checkpoint and returns the next, and only the caller touches the store.

Resuming is exact, so the weights do not depend on where legs end, on who trains them, or on how often one is lost.
"""

import contextlib
import dataclasses
import logging
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass
from pathlib import Path

from tankppo.compiled.threads import ThreadPool
from tankppo.errors import UserError
from tankppo.io.files import WriteError, write_atomically
from tankppo.io.locks import locked
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import Store
from tankppo.store.snapshot_file import decode_snapshot
from tankppo.training.config import TrainConfig
from tankppo.training.runs.checkpoint import Checkpoint, checkpoint_file, read_checkpoint, write_checkpoint
from tankppo.training.runs.metrics import METRICS_FILE, append_metrics, drop_metrics_after
from tankppo.training.runs.milestones import step_label
from tankppo.training.runs.retention import thin_metrics, thin_milestones
from tankppo.training.runs.trainer import Iteration, Trainer, fresh_snapshot
from tankppo.training.workers.cluster import reason_for
from tankppo.training.workers.local import Workers

log = logging.getLogger(__name__)

MAX_LOSSES = 3
"""A run fails when this many workers in a row are lost under it."""


@dataclass(frozen=True)
class Course:
    """A run to be trained until it has `config.steps`."""

    run: str
    preset: str
    config: TrainConfig
    start: bytes | None = None  # A snapshot; None for fresh weights.

    def first_snapshot(self) -> Snapshot:
        if self.start is None:
            return fresh_snapshot(self.config)
        return decode_snapshot(self.start, self.run).child()


@dataclass(frozen=True)
class Leg:
    course: Course
    checkpoint: Checkpoint | None
    threads: int


@dataclass(frozen=True)
class Advance:
    first_step: int
    checkpoint: Checkpoint
    iterations: list[Iteration]


def train_leg(leg: Leg) -> Advance:
    """Up to the next milestone, checkpoint or the run's end."""
    course, config = leg.course, leg.course.config
    with ThreadPool(leg.threads) as pool:
        if leg.checkpoint:
            trainer = Trainer.resume(config, leg.checkpoint, course.run, pool)
        else:
            trainer = Trainer(config, course.first_snapshot(), pool)
        first_step = trainer.steps
        last_step = min(config.steps, (first_step // config.milestone_every + 1) * config.milestone_every)
        iterations = [trainer.iterate()]
        deadline = time.monotonic() + config.checkpoint_seconds
        while trainer.steps < last_step and time.monotonic() < deadline:
            iterations.append(trainer.iterate())
        return Advance(first_step, trainer.checkpoint(course.preset), iterations)


def train_courses(store: Store, courses: Iterable[Course], workers: Workers) -> Iterator[tuple[Course, str | None]]:
    """Each course as it ends, with the reason if it failed."""
    waiting, losses = deque(courses), Counter[str]()
    under_way: dict[Future[Advance], Course] = {}
    while waiting or under_way:
        while waiting and len(under_way) < workers.slots:
            course = waiting.popleft()
            leg = Leg(course, stored_checkpoint(store, course), course.config.threads or workers.threads)
            if leg.checkpoint and leg.checkpoint.progress.steps >= course.config.steps:
                yield course, None
            else:
                under_way[workers.train(train_leg, leg, leg.threads)] = course
        for future in wait(under_way, return_when=FIRST_COMPLETED).done:
            course, error = under_way.pop(future), future.exception()
            losses[course.run] = losses[course.run] + 1 if error else 0
            if error is None:
                _store_advance(store, course, future.result())
            elif isinstance(error, BrokenExecutor) and losses[course.run] < MAX_LOSSES:
                log.warning("%s lost its worker, and goes on from its checkpoint", course.run)
            else:
                yield course, reason_for(error)
                continue
            waiting.appendleft(course)


def stored_checkpoint(store: Store, course: Course) -> Checkpoint | None:
    path = _checkpoint_path(store, course)
    if not checkpoint_file(path).exists():
        return None
    checkpoint = read_checkpoint(path)
    for key, value in dataclasses.asdict(course.config).items():
        stored = checkpoint.config.get(key, value)
        if key not in ("steps", "threads") and (tuple(stored) if isinstance(stored, list) else stored) != value:
            raise UserError(f"the run {course.run!r} has been trained with {key} = {stored!r}, in place of {value!r}")
    return checkpoint


def _checkpoint_path(store: Store, course: Course) -> Path:
    return store.run_folder(course.run) / "run.checkpoint"


def _store_advance(store: Store, course: Course, advance: Advance) -> None:
    """The checkpoint goes last: until it is there, the leg counts as not trained."""
    folder, checkpoint = store.run_folder(course.run), advance.checkpoint
    steps, every = checkpoint.progress.steps, course.config.milestone_every
    with writing_in(folder, f"the run {course.run!r}"):
        drop_metrics_after(folder, advance.first_step)
        for iteration in advance.iterations:
            append_metrics(folder, iteration)
        if steps // every > advance.first_step // every:
            milestone = store.run_snapshot(course.run, step_label(steps // every * every))
            write_atomically(milestone, checkpoint.snapshot)
            thin_milestones(milestone.parent, every, course.config.keep_milestones)
        write_atomically(store.run_snapshot(course.run), checkpoint.snapshot)
        write_checkpoint(_checkpoint_path(store, course), checkpoint)
        thin_metrics(folder / METRICS_FILE, steps)
    log.info("%s: %s of %s steps", course.run, f"{steps:,}", f"{course.config.steps:,}")


@contextlib.contextmanager
def writing_in(folder: Path, owner: str) -> Iterator[None]:
    """With its lock held."""
    with locked(folder / "lock", 0.0, f"{owner} is in use by another process"):
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            raise WriteError(f"cannot write in {folder}: {error.strerror}") from error
