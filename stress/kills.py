"""Kill `train`, `tune`, a learning `play` and `weights`, and check that the store is whole and the work goes on.

Each is killed at every write, fsync and rename in turn, meets a full disk at each, and is killed at random moments.
Linux only.
"""

import argparse
import contextlib
import functools
import gc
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
from kill_scenes import Play, Scene, Swap, Train, Tune, check_store, game_server, take_shortcuts

from tankppo.store.catalogue import Store

_NEVER = 10**9
_PATIENCE_SECONDS = 600
_ALL = 1000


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
        _quietly(lambda: scene.warm_up(self._store))
        gc.freeze()  # Or every fork would copy all of memory as it collects.
        pid = self._start(faults.KILL, _NEVER)
        self._await_first_operation()
        began = time.monotonic()
        assert _exit_code(pid) == 0, self._errors.read_text()
        self._seconds, self.operations = time.monotonic() - began, self._counter.stat().st_size
        self._expected = _quietly(lambda: scene.recover(self._store))

    def inject(self, kind: str, number: int) -> bool:
        """Whether the fault struck: online learning does not make the same number of saves every time."""
        code = _exit_code(self._start(kind, number))
        allowed = (0, -signal.SIGKILL) if kind == faults.KILL else (0, 2)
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
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(os.open(self._errors, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
            faults.install(faults.Fault(kind, number, self._counter))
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
            _quietly(lambda: check_store(self._store))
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


def _try(name: str, bench: Bench, at_operations: dict[str, int], at_random: int, rng: random.Random) -> int:
    """`at_operations` says of each kind of fault at how many operations it strikes at most, spread evenly."""
    failures = 0
    for kind, most in at_operations.items():
        numbers = sorted({1 + (2 * n + 1) * bench.operations // (2 * most) for n in range(most)})
        failures += _report(name, kind, bench, map(functools.partial(bench.inject, kind), numbers))
    if at_random:
        kills = (any(bench.kill_at_random(rng) for _ in range(50)) for _ in range(at_random))
        failures += _report(name, "kill at random", bench, kills)
    return failures


def _plan(url: str, quick: bool) -> list[tuple[str, Scene, dict[str, int], int]]:
    if quick:
        return [
            ("weights", Swap(), {"kill": _ALL, "full": 7}, 0),
            ("train", Train(updates=1), {"kill": 11, "full": 5}, 3),
            ("tune", Tune(), {"kill": 3}, 0),
            ("play", Play(url, games=1), {"kill": 5, "full": 3}, 3),
        ]
    return [
        ("weights", Swap(), dict.fromkeys(faults.KINDS, _ALL), 0),
        ("train", Train(updates=2), {"kill": _ALL, "full": _ALL}, 0),
        ("train", Train(updates=8), {}, 100),
        ("tune", Tune(), {"kill": _ALL, "full": 20}, 0),
        ("play", Play(url, games=1), {"kill": _ALL, "full": _ALL}, 0),
        ("play", Play(url, games=4), {}, 100),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a sample that takes seconds, for the tests")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, failures = random.Random(args.seed), 0
    take_shortcuts()
    with tempfile.TemporaryDirectory() as scratch, game_server() as url:
        for name, scene, at_operations, at_random in _plan(url, args.quick):
            bench = Bench(scene, Path(tempfile.mkdtemp(dir=scratch)).resolve())
            failures += _try(name, bench, at_operations, at_random, rng)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
