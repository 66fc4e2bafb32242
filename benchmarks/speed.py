"""Every speed and memory figure, side by side in one run, on Linux. docs/performance.md says how to install the peers.

Each measurement has a fresh process, pinned to one core or two. Rivals take turns, and medians are reported, because
a shared machine's speed drifts.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness import empty_store
from probes import FLOPS_PER_STEP

CORES = sorted(os.sched_getaffinity(0))


def probe(name: str, *arguments: object, cores: int = 2, first_core: int = 0) -> Any:
    command = [sys.executable, str(Path(__file__).with_name("probes.py")), name, *map(json.dumps, arguments)]
    done = subprocess.run(pinned(command, cores, first_core), stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def on_each_core(name: str, *arguments: object) -> float:
    """The sum of two one-core processes that run at once and share nothing: the most that two threads could give."""
    with ThreadPoolExecutor(2) as pool:
        return float(sum(pool.map(lambda core: probe(name, *arguments, cores=1, first_core=core), range(2))))


def train_speed(preset: str, steps: float, threads: int = 2, checkout: Path | None = None) -> float:
    """Steps a second of the whole command, with its start-up, saves and evaluations, on as many cores as threads."""
    variables = {"PYTHONPATH": str(checkout)} if checkout else {}
    arguments = "train", "--preset", preset, "--steps", int(steps), "--threads", threads
    with empty_store():
        return steps / wall_seconds(*arguments, cores=threads, **variables)


def pinned(command: list[str], cores: int, first_core: int = 0) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, CORES[first_core:][:cores])), *command]


def wall_seconds(*arguments: object, cores: int = 2, **variables: str) -> float:
    command, began = pinned([sys.executable, "-P", "-m", "tankppo", *map(str, arguments)], cores), time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, env=os.environ | variables, check=True)
    return time.perf_counter() - began


def in_turns(measures: dict[str, Callable[[], float]], repeats: int) -> dict[str, float]:
    rounds = [{name: measure() for name, measure in measures.items()} for _ in range(repeats)]
    medians = {}
    for name in measures:
        values = [figures[name] for figures in rounds]
        medians[name] = statistics.median(values)
        print(f"{name:46} {medians[name]:12,.1f}   ({min(values):,.1f} to {max(values):,.1f})", flush=True)
    return medians


def throughput(seconds: float, repeats: int) -> None:
    measures = {"matrix product, GFLOP/s on one core": lambda: probe("probes.matrix_gflops", 1, 2048, 64, cores=1)}
    peers = {"JAX": ("jax", "jax_ppo"), "SB3": ("stable_baselines3", "sb3_ppo")}
    rivals = {
        name: f"peers.{file}.steps_per_second"
        for name, (needs, file) in peers.items()
        if importlib.util.find_spec(needs)
    }
    for cores in (1, 2):
        for name, function in {"learner": "probes.learner_alone", **rivals}.items():
            measures[f"{name}, {cores}"] = lambda f=function, cores=cores: probe(f, seconds, cores=cores)
    measures["two separate learners"] = lambda: on_each_core("probes.learner_alone", seconds)
    for name, checkout in {"": None, **({", other checkout": OTHER} if OTHER else {})}.items():
        train_speed("baseline", 1, checkout=checkout)  # To fill the compile cache.
        measures[f"train baseline{name}"] = lambda checkout=checkout: train_speed("baseline", 20e6, checkout=checkout)
        measures[f"train fast{name}"] = lambda checkout=checkout: train_speed("fast", 4e6, checkout=checkout)
    print("Steps a second, on 1 and 2 cores")
    got = in_turns(measures, repeats)
    learner, train = got["learner, 2"], got["train baseline"]
    bound = 2 * got["matrix product, GFLOP/s on one core"] * 1e9 / FLOPS_PER_STEP
    print(f"learner / matrix-product bound ({bound:,.0f}): {learner / bound:.2f}")
    print(f"two threads / one: learner {learner / got['learner, 1']:.2f}")
    print(f"learner / two separate learners: {learner / got['two separate learners']:.2f}")
    for name in rivals:
        best = max(got[f"{name}, 1"], got[f"{name}, 2"])
        print(f"learner / {name}: {learner / best:.2f}; train / {name}: {train / best:.2f}")
    for preset in ("baseline", "fast") if OTHER else ():
        print(f"{preset} / other checkout: {got[f'train {preset}'] / got[f'train {preset}, other checkout']:.2f}")


def threads(seconds: float, repeats: int) -> None:
    print("Steps a second of rollouts and updates, by threads")
    counts = [count for count in (1, 2, 4, 8, 16) if count <= len(CORES)]
    for preset in ("baseline", "league"):
        for count in counts:
            splits = [probe("probes.time_split", preset, seconds, cores=count) for _ in range(repeats)]
            rollout, update = (statistics.median(split[part] for split in splits) for part in ("rollout", "update"))
            print(f"{preset:9} {count:2}: {1e6 / (rollout + update):10,.0f}  ({rollout:.2f} + {update:.2f} µs)")


def scaling(seconds: float, _: int) -> None:
    print("Microseconds a step in rollouts and updates, and peak megabytes")
    cases = {name: ("probes.time_split", name, seconds) for name in ("baseline", "fast", "league")}
    cases |= {f"baseline, 10 x {name}": ("probes.scaled", name, 2 * seconds) for name in ("arenas", "rollout_steps")}
    for name, arguments in cases.items():
        rollout, update, megabytes = probe(*arguments).values()
        print(f"{name:30} {rollout:5.2f} + {update:5.2f} = {rollout + update:5.2f}  {megabytes:6.0f} MB")


def simulator(seconds: float, repeats: int) -> None:
    ours = in_turns({"simulator, turns/s": lambda: probe("probes.simulator_turns", seconds, cores=1)}, repeats)
    rates = probe("server_speed.compare", 3, 10)
    for name, values in rates.items():
        print(f"{name} server: {statistics.median(values):,.0f} turns/s ({min(values):,.0f} to {max(values):,.0f})")
    print(f"bare sockets, with no game: {probe('server_speed.socket_ceiling', seconds):,.0f} turns/s")
    official = statistics.median(rates["official"])
    print(f"mock / official: {statistics.median(rates['mock']) / official:.1f}")
    print(f"simulator / official: {ours['simulator, turns/s'] / official:,.0f}")


def live(seconds: float, repeats: int) -> None:
    measures = {"inference, microseconds": lambda: 1e6 * probe("probes.inference_seconds", cores=1)}
    if importlib.util.find_spec("stable_baselines3"):
        measures["SB3 predict, microseconds"] = lambda: 1e6 * probe("peers.sb3_ppo.predict_seconds", cores=1)
    in_turns(measures, 1)
    print("tick to intent during an update or a save, ms:", probe("live.tick_latency", 15 * seconds))
    in_turns({"play connects, ms": lambda: 1000 * probe("live.start_up", 0)["seconds"]}, repeats)
    print(f"live bot and learner after 12 s: {probe('live.start_up', 12)['megabytes']:.0f} MB")
    in_turns({"--help, ms": lambda: 1000 * wall_seconds("--help")}, repeats)


def cold(*_: object) -> None:
    for arguments in (("train", "--steps", 1), ("battle", "sitter", "--rounds", 1)):
        with empty_store(), tempfile.TemporaryDirectory() as cache:
            print(f"cold {arguments[0]}: {wall_seconds(*arguments, TANKPPO_CACHE=cache):.0f} s", flush=True)


if __name__ == "__main__":
    sections = {function.__name__: function for function in (throughput, threads, scaling, simulator, live, cold)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--seconds", type=float, default=3.0, help="of each measurement")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--other", type=Path, metavar="CHECKOUT", help="another commit, whose `train` takes turns too")
    args = parser.parse_args()
    OTHER = args.other.absolute() if args.other else None
    for section in args.only:
        sections[section](args.seconds, args.repeats)
        print(flush=True)
