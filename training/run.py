"""A named training run on disk: starting or resuming it, its milestones, metrics and checkpoints."""

import contextlib
import dataclasses
import itertools
import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from tankppo.bot.store import Store, Weights
from tankppo.errors import UserError
from tankppo.ppo.learner import DivergedError
from tankppo.ppo.snapshot import Snapshot, write_snapshot
from tankppo.settings import inherit, override
from tankppo.threads import Crew
from tankppo.training.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from tankppo.training.config import DEFAULT_PRESET, FIXED_SETTINGS, NETWORK_SETTINGS, PRESETS, TrainConfig
from tankppo.training.metrics import append_metrics, drop_metrics_after
from tankppo.training.milestones import Milestones
from tankppo.training.trainer import Iteration, Trainer, fresh_snapshot

_MAX_AUTOMATIC_THREADS = 8


@dataclass(frozen=True)
class Request:
    run: str | None = None
    preset: str | None = None
    start_from: str | None = None
    minutes: float | None = None
    settings: Mapping[str, object] = field(default_factory=dict)  # Changes to the preset, or to the resumed run's.


@dataclass(frozen=True)
class Outcome:
    steps: int  # The run's total.
    new_steps: int
    seconds: float  # Spent training in this call.
    snapshot: Path


class Run:
    """Making one checks the whole request and changes nothing on disk."""

    def __init__(self, store: Store, request: Request) -> None:
        self.name = request.run or _free_name(store)
        self._store, self._request = store, request
        self._folder = store.run_folder(self.name)
        self._checkpoint_path = self._folder / "run.checkpoint"
        self._checkpoint: Checkpoint | None = None
        self._start: Weights | None = None
        if self._checkpoint_path.exists():
            self._checkpoint = read_checkpoint(self._checkpoint_path)
            self.preset, self.config = self._checkpoint.preset, self._resumed_config(self._checkpoint)
        else:
            store.check_new_name(self.name)
            self._start = store.load(request.start_from) if request.start_from else None
            self.preset = request.preset or DEFAULT_PRESET
            self.config = self._new_config()
        self.config.check()
        self.first_step = self._checkpoint.progress.steps if self._checkpoint else 0
        self.last_step = self.config.steps if request.minutes is None or "steps" in request.settings else math.inf
        self.time_limit = math.inf if request.minutes is None else 60.0 * request.minutes
        self.threads = self.config.threads or min(_cores(), _MAX_AUTOMATIC_THREADS)

    def _new_config(self) -> TrainConfig:
        config = PRESETS[self.preset]
        if self._start is None:
            return override(config, self._request.settings, "settings")
        base = inherit(config, _network_settings(self._start.snapshot), self._start.label)
        return self._changed(base, NETWORK_SETTINGS, f"--from {self._start.label}")

    def _resumed_config(self, checkpoint: Checkpoint) -> TrainConfig:
        if self._request.start_from:
            raise UserError(f"the run {self.name!r} exists, so it cannot start --from other weights; name a new run")
        if self._request.preset not in (None, checkpoint.preset):
            raise UserError(f"the run {self.name!r} uses the preset {checkpoint.preset!r}; name a new run to change it")
        stored = inherit(TrainConfig(), checkpoint.config, str(self._checkpoint_path))
        return self._changed(stored, FIXED_SETTINGS, f"the run {self.name!r}")

    def _changed(self, base: TrainConfig, fixed: tuple[str, ...], owner: str) -> TrainConfig:
        config = override(base, self._request.settings, "settings")
        for key in fixed:
            if getattr(config, key) != getattr(base, key):
                raise UserError(f"{owner} has {key} = {getattr(base, key)!r}, which cannot be changed")
        return config

    def train(self, on_iteration: Callable[[Iteration, float], None], should_stop: Callable[[], bool]) -> Outcome:
        """`on_iteration` also gets the seconds so far. `should_stop` is asked between updates."""
        with self._locked(), Crew(self.threads) as crew:
            trainer = self._trainer(crew)
            trainer.warm_up()
            drop_metrics_after(self._folder, self.first_step)
            milestones = Milestones(self._store, self.name, crew)
            milestones.begin(self.first_step)
            began = saved_at = time.monotonic()
            while trainer.steps < self.last_step and time.monotonic() - began < self.time_limit and not should_stop():
                on_iteration(self._iterate(trainer, milestones), time.monotonic() - began)
                if time.monotonic() - saved_at >= self.config.checkpoint_seconds:
                    self._save(trainer)
                    saved_at = time.monotonic()
            self._save(trainer)
            seconds = time.monotonic() - began
            if not should_stop():
                milestones.finish(trainer.steps, trainer.snapshot())
        return Outcome(trainer.steps, trainer.steps - self.first_step, seconds, self._store.run_snapshot(self.name))

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        lock = FileLock(self._folder / "lock")
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with lock.acquire(timeout=0):
                yield
        except Timeout as error:
            raise UserError(f"the run {self.name!r} is being trained by another process") from error
        except OSError as error:
            raise UserError(f"cannot write to {self._folder}: {error.strerror}") from error

    def _trainer(self, crew: Crew) -> Trainer:
        if self._checkpoint:
            return Trainer.resume(self.config, self._checkpoint, str(self._checkpoint_path), crew)
        if self._start is None:
            return Trainer(self.config, fresh_snapshot(self.config), crew)
        start = self._start.snapshot
        return Trainer(self.config, dataclasses.replace(start, parent=start.model.digest()), crew)

    def _iterate(self, trainer: Trainer, milestones: Milestones) -> Iteration:
        before, every = trainer.steps, self.config.milestone_every
        try:
            iteration = trainer.iterate()
        except DivergedError as error:
            raise UserError(f"{error}; the last checkpoint stands. Try a lower learning_rate") from error
        if iteration.steps // every > before // every:
            milestones.keep(iteration.steps // every * every, trainer.snapshot())
        append_metrics(self._folder, iteration)
        return iteration

    def _save(self, trainer: Trainer) -> None:
        write_checkpoint(self._checkpoint_path, trainer.checkpoint(self.preset))
        write_snapshot(self._store.run_snapshot(self.name), trainer.snapshot())


def _network_settings(snapshot: Snapshot) -> dict[str, object]:
    architecture = snapshot.model.architecture
    shape = {"hidden": architecture.hidden, "shared_trunk": architecture.shared_trunk}
    return {key: snapshot.config[key] for key in NETWORK_SETTINGS if key in snapshot.config} | shape


def _free_name(store: Store) -> str:
    taken = store.catalogue()
    names = (f"run-{number}" for number in itertools.count(1))
    return next(name for name in names if name not in taken and not store.run_folder(name).exists())


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
