"""Kill `train`, `tune`, a learning `play` and `weights`, and check that the store is whole and the work goes on.

Each is killed at every write, fsync and rename in turn, meets a full disk at each, and is killed at random moments.
Linux only.
"""

import argparse
import contextlib
import functools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # This process forks, so it must have no threads.

import faults
from kill_scenes import Play, Scene, Swap, Train, Tune, check_store, game_server

from tankppo.bot.store import Store

_NEVER = 10**9
_PATIENCE_SECONDS = 600


class Bench:
    """Trials of one scene, each in a fresh copy of its store."""

    def __init__(self, scene: Scene, folder: Path) -> None:
        self.failures = 0
        self._scene, self._store, self._first = scene, Store(folder / "home"), folder / "first"
        self._counter, self._errors = folder / "operations", folder / "errors"
        os.environ["TANKPPO_HOME"] = str(self._store.home)
        self._store.home.mkdir(parents=True)
        scene.prepare(self._store)
        shutil.copytree(self._store.home, self._first)
        if not scene.has_learner:
            _quietly(scene.act)  # Load every kernel here, once, for the forks to inherit.
        pid = self._start(faults.KILL, _NEVER)
        self._await_first_operation()
        began = time.monotonic()
        assert _exit_code(pid) == 0, self._errors.read_text()
        self._seconds, self.operations = time.monotonic() - began, self._counter.stat().st_size
        self._expected = _quietly(lambda: scene.recover(self._store))

    def inject(self, kind: str, number: int) -> bool:
        """Whether the fault struck: online learning does not make the same number of saves every time."""
        code = _exit_code(self._start(kind, number))
        allowed = (0, -signal.SIGKILL) if kind == faults.KILL else (0,) if self._scene.has_learner else (0, 2)
        self._check(f"{kind} at operation {number}", code in allowed)
        return self._counter.stat().st_size >= number

    def kill_at_random(self, rng: random.Random) -> bool:
        """Whether it was still running. A bot is as often killed alone, leaving its learner behind, as with it."""
        pid, delay, whole_group = self._start(faults.KILL, _NEVER), rng.uniform(0, self._seconds), rng.random() < 0.5
        self._await_first_operation()
        time.sleep(delay)
        (os.killpg if whole_group else os.kill)(pid, signal.SIGKILL)
        code = _exit_code(pid)
        self._check(f"kill after {delay:.3f} s", code in (0, -signal.SIGKILL))
        return code != 0

    def _start(self, kind: str, number: int) -> int:
        shutil.rmtree(self._store.home)
        shutil.copytree(self._first, self._store.home)
        self._counter.write_bytes(b"")
        if pid := os.fork():
            return pid
        code = 1
        try:
            os.setsid()
            os.environ[faults.PLAN] = f"{kind} {number} {self._counter}"
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(os.open(self._errors, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
            if self._scene.has_learner:
                os.execv(sys.executable, [sys.executable, faults.__file__, *self._scene.commands()[0]])
            faults.install()
            code = self._scene.act()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(code)

    def _await_first_operation(self) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self._counter.stat().st_size:
            assert time.monotonic() < deadline, self._errors.read_text()
            time.sleep(0.001)

    def _check(self, trial: str, ended_well: bool) -> None:
        try:
            assert ended_well, "its exit code is wrong"
            check_store(self._store)
            assert _quietly(lambda: self._scene.recover(self._store)) == self._expected, "it went on differently"
            assert not any(sign in self._errors.read_text() for sign in ("Traceback", "leaked")), "it made a noise"
        except Exception:
            self.failures += 1
            print(f"{trial}: {traceback.format_exc(-2)}{self._errors.read_text()}", file=sys.stderr, flush=True)


def _exit_code(pid: int) -> int:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        if time.monotonic() > deadline:
            os.killpg(pid, signal.SIGKILL)
            raise subprocess.TimeoutExpired("tankppo", _PATIENCE_SECONDS)
        time.sleep(0.005)
    return os.waitstatus_to_exitcode(ended[1])


def _quietly(action: Callable[[], object]) -> object:
    with Path(os.devnull).open("w") as nowhere, contextlib.redirect_stdout(nowhere):
        return action()


def _report(scene: str, fault: str, bench: Bench, trials: Iterable[bool]) -> int:
    bench.failures = 0
    print(json.dumps({"scene": scene, "fault": fault, "struck": sum(trials), "failed": bench.failures}), flush=True)
    return bench.failures


def _at_each_operation(name: str, bench: Bench, kinds: Iterable[str], most: int) -> int:
    """`most` of them, spread evenly, if there are more."""
    numbers = sorted({1 + (2 * n + 1) * bench.operations // (2 * most) for n in range(most)})
    return sum(_report(name, kind, bench, map(functools.partial(bench.inject, kind), numbers)) for kind in kinds)


def _at_random(name: str, bench: Bench, kills: int, rng: random.Random) -> int:
    def kill() -> bool:
        return any(bench.kill_at_random(rng) for _ in range(20))

    return _report(name, "kill at random", bench, (kill() for _ in range(kills)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a sample that takes seconds, for the tests")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, every, failures = random.Random(args.seed), 1000, 0
    with tempfile.TemporaryDirectory() as scratch, game_server() as url:

        def bench(scene: Scene) -> Bench:
            return Bench(scene, Path(tempfile.mkdtemp(dir=scratch)).resolve())

        kinds = faults.KINDS[:2] if args.quick else faults.KINDS
        failures += _at_each_operation("weights", bench(Swap()), kinds, every)
        failures += _at_each_operation("train", bench(Train(1 if args.quick else 8)), kinds, every)
        failures += _at_random("train", bench(Train(7 if args.quick else 30)), 5 if args.quick else 100, rng)
        failures += _at_each_operation("tune", bench(Tune()), kinds[:2], 2 if args.quick else every)
        play = bench(Play(url, games=1, rollout_steps=40))
        failures += _at_each_operation("play", play, faults.KINDS[:1], 1 if args.quick else every)
        if not args.quick:
            failures += _at_each_operation("play", play, faults.KINDS[1:], 8)
            failures += _at_random("play", bench(Play(url, games=12, rollout_steps=40)), 100, rng)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
