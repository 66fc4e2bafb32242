"""The Python API under the conditions of a notebook on Windows."""

import asyncio
import io
import sys
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType

import pytest
from rigs import FIXTURES

import tankppo
from tankppo import envs

TURRET = FIXTURES / "bots" / "Turret"
TINY = {"steps": 1, "self_play": 0, "arenas": 4, "rollout_steps": 32, "threads": 2}


class WindowsSelectorLoop(asyncio.SelectorEventLoop):
    def subprocess_exec(self, *_, **__):
        raise NotImplementedError

    add_signal_handler = subprocess_exec


@pytest.fixture
def notebook(monkeypatch):
    """Runs a cell off the main thread, in a running loop, with no `__main__` file and no file behind its output."""
    monkeypatch.setattr(asyncio.get_event_loop_policy(), "new_event_loop", WindowsSelectorLoop)

    async def run(cell):
        assert isinstance(asyncio.get_running_loop(), WindowsSelectorLoop)
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "__main__", ModuleType("__main__"))
            for stream in ("stdin", "stdout", "stderr"):
                patch.setattr(sys, stream, io.StringIO())
            return cell()

    with ThreadPoolExecutor(1) as pool:
        yield lambda cell: pool.submit(asyncio.run, run(cell)).result()


def test_a_notebook_trains_evaluates_and_plays(notebook):
    policy = notebook(lambda: tankppo.train("mine", **TINY))
    outcome = notebook(lambda: tankppo.evaluate("mine", against="walls", rounds=2))
    observation, _ = notebook(lambda: envs.TankEnv(like=tankppo.load("mine")).reset(seed=0))
    assert (policy.steps, outcome["overall"][0]["rounds"], policy.act(observation).shape) == (128, 2, (6,))


def test_a_notebook_trains_and_evaluates_against_a_bot_directory(notebook):
    policy = notebook(lambda: tankppo.train("mine", against=TURRET, against_steps=32, matches=1, **TINY))
    outcome = notebook(lambda: tankppo.evaluate("default", against=TURRET, rounds=1))
    assert (policy.steps > 0, outcome["overall"][0]["rounds"]) == (True, 1)
