"""Small experiments and tunings."""

from concurrent.futures import Future
from dataclasses import replace

from rigs import random_snapshot

from tankppo.training.workers.local import LocalWorkers

SMALL = """
[settings]
features = "relative"
mapping = "relative"
hidden = [16]
arenas = 16
rollout_steps = 64
minibatch_size = 256
self_play = 0
sparring = ["sitter", "spinner"]
"""
UPDATE = 16 * 64
QUICK_EXAM = '\n[evaluation]\nagainst = ["spinner"]\n'


def experiment_text(variants="[variants.a]\n[variants.b]\nclip_coef = 10\n", head="steps = 4000\nseeds = [0, 1]"):
    return f'preset = "baseline"\n{head}\n{SMALL}milestone_every = 2000\n{QUICK_EXAM}{variants}'


def tuning_text(head="target = 1.0\nmax_trials = 3\nsteps = 8000", trials=""):
    return f'preset = "baseline"\nmilestones = 2\n{head}\n{SMALL}{QUICK_EXAM}{trials}'


def written(folder, text, name="study"):
    (folder / f"{name}.toml").write_text(text)
    return folder / f"{name}.toml"


def novice(seed=0):
    """Untrained, but it aims well enough to win some rounds."""
    frame = {"features": "relative", "mapping": "relative"}
    return replace(random_snapshot(seed, "baseline", hidden=(16,), **frame), config=frame)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Inline(LocalWorkers):
    """Trains in the test's own process, and calls `before` with each segment."""

    def __init__(self, before=lambda segment: None):
        super().__init__(cores=1)
        self._before = before

    def train(self, function, job, threads):
        self._before(job)
        future = Future()
        try:
            future.set_result(function(job))
        except Exception as error:
            future.set_exception(error)
        return future
