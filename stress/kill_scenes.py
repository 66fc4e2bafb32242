"""What gets killed, and what must be true afterwards. Each check raises AssertionError or UserError if it is not."""

import contextlib
import json
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from multiprocessing.connection import Connection
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tankppo.bot.online import learner as online
from tankppo.cli.main import main
from tankppo.match.botdir.export import warm_cache
from tankppo.store.bot_weights import BotWeights
from tankppo.store.catalogue import Store, load_playable
from tankppo.store.checkpoint import read_checkpoint
from tankppo.store.choices import rollback, use
from tankppo.store.snapshot_file import read_snapshot
from tankppo.store.state_files import read_choices
from tankppo.training.evaluation import milestones
from tankppo.training.evaluation.games import Exam, Opponent
from tankppo.training.workers.local import LocalWorkers

_TUNING = """
target = 1.0
steps = 2000
max_trials = 1
milestones = 2
settings = { arenas = 8, rollout_steps = 64, hidden = [8], threads = 1 }
evaluation = { against = ["rammer"] }
"""


class Scene:
    def prepare(self, store: Store) -> None:
        """Fill the store that every trial begins with."""

    def warm_up(self, store: Store) -> None:
        """Load every kernel, for the forks to inherit. It must leave no thread behind."""
        self.act()

    def commands(self) -> list[list[str]]:
        raise NotImplementedError

    def act(self) -> int:
        return next(filter(None, map(main, self.commands())), 0)

    def recover(self, store: Store) -> object:
        """Go on as a user would. The result must be what it is after a trial with no fault."""
        raise NotImplementedError


def check_store(store: Store) -> None:
    """Every file is whole by itself, with no falling back."""
    for path in store.home.rglob("*"):
        if path.suffix == ".tppo":
            read_snapshot(path)
        elif path.suffix == ".checkpoint":
            assert read_checkpoint(path).games, f"{path} would not resume exactly"
        elif path.suffix == ".json":
            json.loads(path.read_bytes())
    assert not list(store.home.rglob("unreadable-*"))
    for name in store.catalogue():
        store.load(name)


class Train(Scene):
    def __init__(self, updates: int) -> None:
        self._steps = 512 * updates

    def commands(self) -> list[list[str]]:
        size = "--arenas 8 --rollout-steps 64 --minibatch-size 256 --hidden 8 --threads 1 --self-play 0 --past-play 0.5"
        often = "--checkpoint-seconds 1e-9 --milestone-every 1000 --keep-milestones 2 --league-every 200"
        return [f"train --run it --steps {self._steps} {size} {often}".split()]

    def recover(self, store: Store) -> object:
        assert self.act() == 0
        return store.load("it").snapshot.model.digest(), (store.run_folder("it") / "metrics.jsonl").read_text()


class Tune(Scene):
    def prepare(self, store: Store) -> None:
        self._plan = store.home / "it.toml"
        self._plan.write_text(_TUNING)

    def commands(self) -> list[list[str]]:
        return [["tune", str(self._plan)]]

    def recover(self, store: Store) -> object:
        assert self.act() == 0
        return json.loads((store.home / "tunings" / "it" / "tuning.json").read_bytes()), sorted(store.catalogue())


class Swap(Scene):
    """`weights save` and `use`, and a bot that takes that up as it starts."""

    def prepare(self, store: Store) -> None:
        BotWeights(store, "tankppo", store.load("untrained"), learn=True).close()

    def commands(self) -> list[list[str]]:
        return [["weights", "save", "untrained", "kept"], ["weights", "use", "default"]]

    def act(self) -> int:
        code = super().act()
        _start_bot(Store())
        return code

    def recover(self, store: Store) -> object:
        if not read_choices(store).uses:
            use(store, store.load("default"), None)
        after_use = _start_bot(store).weights.snapshot.model.digest()
        rollback(store)
        return after_use, _start_bot(store).weights.snapshot.model.digest()


class Play(Swap):
    """A learning bot that takes up a `use`, and saves after every update."""

    def __init__(self, url: str, games: int) -> None:
        learning = "--rollout-steps 40 --checkpoint-seconds 1e-9"
        self._command = f"play --url {url} --games {games} --wait 0 {learning}".split()

    def prepare(self, store: Store) -> None:
        super().prepare(store)
        use(store, store.load("default"), None)

    def warm_up(self, store: Store) -> None:
        warm_cache(store)

    def act(self) -> int:
        return main(self._command)

    def recover(self, store: Store) -> object:
        line = _start_bot(store)
        assert line.saves, line.why_frozen
        playing = line.weights.snapshot
        assert playing.model.digest() == load_playable(line.path).model.digest()
        is_from_the_use = store.load("default").snapshot.model.digest() in (playing.model.digest(), playing.parent)
        return is_from_the_use, super().recover(store)[1]


def _start_bot(store: Store) -> BotWeights:
    line = BotWeights(store, "tankppo", None, learn=True)
    line.close()
    return line


def take_shortcuts() -> None:
    """Trials take tenths of a second, not tens: no process imports tankppo again, and evaluations are short.

    None of this changes what is written to the store, or in what order.
    """
    forking, serve = multiprocessing.get_context("fork"), online.serve

    def serve_as_if_spawned(*pipes: Connection) -> None:
        for descriptor in {int(path.name) for path in Path("/proc/self/fd").iterdir()} - {0, 1, 2}:
            if descriptor not in (pipe.fileno() for pipe in pipes):
                os.closerange(descriptor, descriptor + 1)
        serve(*pipes)

    def train_here(_: LocalWorkers, function: Callable[[Any], Any], job: Any, threads: int) -> Future[Any]:
        future = Future[Any]()
        future.set_result(function(job))
        return future

    online.multiprocessing, online.serve = SimpleNamespace(get_context=lambda _: forking), serve_as_if_spawned
    LocalWorkers.train = train_here
    Exam.games = 2
    milestones.standard_exam = lambda *_: Exam((Opponent("rammer"),))


@contextlib.contextmanager
def game_server() -> Iterator[str]:
    command = [sys.executable, Path(__file__).with_name("short_games.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        url = process.stdout.readline().strip()
        assert url, "the server did not start"
        yield url
