"""A named training run on disk: starting or resuming it, its milestones, metrics and checkpoints."""

import contextlib
import dataclasses
import itertools
import logging
import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tankppo.bot.store import Store, Weights
from tankppo.errors import UserError
from tankppo.files import WriteError, exists, modified
from tankppo.locks import BusyError, locked
from tankppo.ppo.learner import DivergedError
from tankppo.ppo.network import Architecture
from tankppo.ppo.snapshot import Snapshot, UnstorableError, decode_snapshot, write_snapshot
from tankppo.settings import inherit, override
from tankppo.threads import Crew
from tankppo.training.checkpoint import Checkpoint, checkpoint_file, read_checkpoint, write_checkpoint
from tankppo.training.config import DEFAULT_PRESET, FIXED_SETTINGS, NETWORK_SETTINGS, PRESETS, TrainConfig
from tankppo.training.footprint import check_footprint
from tankppo.training.metrics import METRICS_FILE, append_metrics, drop_metrics_after
from tankppo.training.milestones import Milestones
from tankppo.training.retention import thin_metrics, thin_milestones
from tankppo.training.trainer import Iteration, Trainer, fresh_snapshot

log = logging.getLogger(__name__)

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
        self._checkpoint: Checkpoint | None = None
        self._start: Weights | None = None
        self._seen_at = modified(self._checkpoint_path)
        if checkpoint_file(self._checkpoint_path).exists():
            self._checkpoint = read_checkpoint(self._checkpoint_path)
            snapshot = decode_snapshot(self._checkpoint.snapshot, str(self._checkpoint_path))
            self.preset, self.config = self._checkpoint.preset, self._resumed_config(self._checkpoint, snapshot)
            architecture = snapshot.model.architecture
        else:
            store.check_new_name(self.name)
            self._start = store.load(request.start_from) if request.start_from else None
            self.preset = request.preset or DEFAULT_PRESET
            self.config = self._new_config()
            architecture = self._start.snapshot.model.architecture if self._start else _architecture(self.config)
        self.config.check()
        check_footprint(self.config, architecture)
        self.first_step = self._checkpoint.progress.steps if self._checkpoint else 0
        self.last_step = self.config.steps if request.minutes is None or "steps" in request.settings else math.inf
        self.time_limit = math.inf if request.minutes is None else 60.0 * request.minutes
        self.threads = self.config.threads or min(_cores(), _MAX_AUTOMATIC_THREADS)

    @property
    def _folder(self) -> Path:
        return self._store.run_folder(self.name)

    @property
    def _checkpoint_path(self) -> Path:
        return self._folder / "run.checkpoint"

    def _new_config(self) -> TrainConfig:
        config = PRESETS[self.preset]
        if self._start is None:
            return override(config, self._request.settings, "settings")
        base = inherit(config, _network_settings(self._start.snapshot), self._start.label)
        fixed = tuple(key for key in NETWORK_SETTINGS if key != "features")  # Another set is added to its own.
        return self._changed(base, fixed, f"--from {self._start.label}")

    def _resumed_config(self, checkpoint: Checkpoint, snapshot: Snapshot) -> TrainConfig:
        start = self._request.start_from  # The command that began the run also resumes it.
        if start and self._store.load(start).snapshot.model.digest() != snapshot.parent:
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
        with self._locked(), self._failures_explained(), Crew(self.threads) as crew:
            trainer = self._trainer(crew)
            if self._checkpoint is None:  # So that a run killed at any moment resumes with its own settings.
                self._save(trainer)
            trainer.warm_up()
            thin_metrics(self._folder / METRICS_FILE, self.first_step)
            drop_metrics_after(self._folder, self.first_step)
            milestones = Milestones(self._store, self.name, crew)
            milestones.begin(self.first_step)
            began = saved_at = time.monotonic()
            while trainer.steps < self.last_step and time.monotonic() - began < self.time_limit and not should_stop():
                iteration = self._iterate(trainer, milestones)
                try:
                    on_iteration(iteration, time.monotonic() - began)
                except OSError:  # The terminal has closed.
                    self._save(trainer)
                    raise
                if time.monotonic() - saved_at >= self.config.checkpoint_seconds:
                    self._save(trainer)
                    saved_at = time.monotonic()
            self._save(trainer)
            seconds = time.monotonic() - began
            if not should_stop():
                milestones.finish(trainer.steps, trainer.snapshot())
        return Outcome(trainer.steps, trainer.steps - self.first_step, seconds, self._store.run_snapshot(self.name))

    def _locked(self) -> contextlib.ExitStack:
        """Another process may have come between the making of this `Run` and now."""
        while True:
            try:
                with contextlib.ExitStack() as stack:
                    busy = f"the run {self.name!r} is being trained by another process"
                    stack.enter_context(locked(self._folder / "lock", 0.0, busy))
                    if modified(self._checkpoint_path) != self._seen_at:
                        raise BusyError(f"the run {self.name!r} has just been trained by another process; try again")
                    return stack.pop_all()
            except BusyError:
                if self._request.run:
                    raise
                self.name, self._seen_at = _free_name(self._store), 0.0
                log.info("Another process has taken that name, so this run is %s.", self.name)

    @contextlib.contextmanager
    def _failures_explained(self) -> Iterator[None]:
        try:
            yield
        except (DivergedError, UnstorableError) as error:
            raise UserError(f"{error}; the last checkpoint stands. Try a lower learning_rate") from error
        except MemoryError as error:
            raise UserError("there is not enough memory for this run; lower arenas or rollout_steps") from error
        except WriteError as error:
            raise WriteError(f"{error}; the last checkpoint stands") from error
        except BrokenPipeError:
            raise
        except OSError as error:
            raise WriteError(f"cannot write to {self._folder}: {error.strerror}; the last checkpoint stands") from error

    def _trainer(self, crew: Crew) -> Trainer:
        if self._checkpoint:
            return Trainer.resume(self.config, self._checkpoint, str(self._checkpoint_path), crew)
        if self._start is None:
            return Trainer(self.config, fresh_snapshot(self.config), crew)
        start = self._start.snapshot
        return Trainer(self.config, dataclasses.replace(start, parent=start.model.digest()), crew)

    def _iterate(self, trainer: Trainer, milestones: Milestones) -> Iteration:
        before, every = trainer.steps, self.config.milestone_every
        iteration = trainer.iterate()
        if iteration.steps // every > before // every:
            milestones.keep(iteration.steps // every * every, trainer.snapshot())
            thin_milestones(self._store.run_snapshot(self.name, "any").parent, every, self.config.keep_milestones)
        append_metrics(self._folder, iteration)
        return iteration

    def _save(self, trainer: Trainer) -> None:
        write_checkpoint(self._checkpoint_path, trainer.checkpoint(self.preset))
        write_snapshot(self._store.run_snapshot(self.name), trainer.snapshot())
        thin_metrics(self._folder / METRICS_FILE, trainer.steps)


def _network_settings(snapshot: Snapshot) -> dict[str, object]:
    architecture = snapshot.model.architecture
    shape = {"hidden": architecture.hidden, "shared_trunk": architecture.shared_trunk}
    return {key: snapshot.config[key] for key in NETWORK_SETTINGS if key in snapshot.config} | shape


def _architecture(config: TrainConfig) -> Architecture:
    """Without drawing the weights, which for a vast network would take long."""
    small = fresh_snapshot(dataclasses.replace(config, hidden=(1,))).model.architecture
    return dataclasses.replace(small, hidden=config.hidden)


def _free_name(store: Store) -> str:
    taken = store.catalogue()
    names = (f"run-{number}" for number in itertools.count(1))
    return next(name for name in names if name not in taken and not exists(store.run_folder(name)))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
