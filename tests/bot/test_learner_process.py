"""A live bot beside a learner that dies, hangs, diverges, cannot save or is left behind."""

import asyncio
import contextlib
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from rigs import Table, eventually, random_snapshot, scripted_server, tick

from tankppo.bot.client import connection as client
from tankppo.bot.client.connection import run_bot
from tankppo.bot.client.identity import handshake
from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.client.session import BotSession
from tankppo.bot.online import online_seat
from tankppo.bot.online.online_seat import OnlineSeat
from tankppo.errors import UserError
from tankppo.game import messages as m
from tankppo.ppo.rollout import TERMINAL, new_rollout
from tankppo.store.bot_weights import BotWeights, learner_lock
from tankppo.store.catalogue import Store, Weights, load_playable
from tankppo.store.choices import use
from tankppo.store.snapshot_file import write_snapshot
from tankppo.training.runs.request import Request
from tankppo.training.runs.run import Run

A, B = (Weights(name, random_snapshot(seed, hidden=(8,)), None) for seed, name in enumerate("AB"))


class Match:
    def __init__(self, store, rollout_steps=50):
        self.store, self.reports = store, []
        self.seat = OnlineSeat("bot", BotWeights(store, "bot", A, True), settings={"rollout_steps": rollout_steps})
        self.seat.wait_until_ready()
        self.learner, self.table = self.seat._learner, Table()
        self.bots = (
            self.table.host(self.seat, on_game_end=self.reports.append),
            self.table.host(LiveSeat("spinner", 0)),
        )
        self.controller = self.table.controller()

    @property
    def pid(self):
        return self.learner._life.process.pid

    @property
    def policy(self):
        return self.seat._policies[0, : len(A.snapshot.model.policy())].copy()

    def saved(self):
        return load_playable(self.store.latest_path("bot")).model

    def play(self, passes=10**6):
        self.table.start(self.controller, self.bots, number_of_rounds=2)
        self.table.play(passes)


@pytest.fixture(scope="module")
def shared_match(tmp_path_factory):
    """One bot meets every trouble in turn, as it would in a week, and starting a learner takes seconds."""
    match = Match(Store(tmp_path_factory.mktemp("store")))
    yield match
    match.seat.close()


@pytest.fixture
def match(shared_match, monkeypatch):
    monkeypatch.setattr(online_seat, "_SAVE_SECONDS", 300.0)  # The machine may be busy.
    return shared_match


def open_files():
    return len(list(Path("/proc/self/fd").iterdir()))


def test_it_samples_with_half_the_spread_that_it_saves(match):
    match.play()
    architecture = A.snapshot.model.architecture
    played, saved = (np.exp(architecture.parts(p).log_std) for p in (match.policy, match.saved().parameters))
    np.testing.assert_allclose(played, saved / 2, rtol=1e-5)
    np.testing.assert_allclose(saved, 0.6, rtol=0.1)


def test_a_learner_that_dies_is_replaced_and_goes_on_from_its_last_save(match, caplog):
    match.play()
    saved, files, first = match.saved(), open_files(), match.pid
    match.play(passes=20)
    os.kill(first, signal.SIGKILL)
    eventually(lambda: not match.learner._life.alive)
    match.table.play(passes=2)
    np.testing.assert_array_equal(match.policy, saved.with_spread(0.5).policy())
    assert f"rolls back to its last save, {saved.digest()}" in caplog.text
    match.table.play()
    assert (match.reports[-1].skipped_turns, match.pid != first) == (0, True)
    assert match.saved().updates == saved.updates + match.reports[-1].updates > saved.updates
    assert open_files() <= files


@pytest.mark.parametrize(("column", "value"), [("rewards", np.nan), ("observations", 1e30)])
def test_an_update_that_diverges_is_neither_published_nor_saved(column, value, match, caplog):
    match.play()
    before, policy = match.saved(), match.policy
    rollout = new_rollout(1, 50, len(A.snapshot.features), 6)
    getattr(rollout, column)[:], rollout.endings[:] = value, TERMINAL
    for _ in range(2):
        match.learner.submit(rollout)
    assert match.learner.save(300)
    assert (match.saved().digest(), caplog.text.count("diverged; rolled back")) == (before.digest(), 1)
    np.testing.assert_array_equal(match.learner.published.policy, policy)
    match.play()
    assert match.saved().updates > before.updates


def test_learning_that_cannot_be_saved_is_kept_until_it_can(match, caplog):
    match.play()
    before, previous = match.saved(), match.store.latest_path("bot").with_stem("previous")
    previous.unlink()
    previous.mkdir()  # Even root cannot rename a file over a folder.
    match.play()
    match.play()
    assert (match.saved().digest(), caplog.text.count("will save as soon as it can")) == (before.digest(), 1)
    previous.rmdir()
    learned = before.updates + match.reports[-1].updates + match.reports[-2].updates
    assert eventually(lambda: match.saved().updates == learned) and learned > before.updates


def test_a_hung_learner_stops_no_game_and_a_use_waits_for_it(match, caplog, monkeypatch):
    match.play()
    os.kill(match.pid, signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(online_seat, "_SAVE_SECONDS", 0.05)
            match.play()
        use(match.store, B, None)
        for _ in range(3):  # None of these waits for it again.
            match.play()
    finally:
        os.kill(match.pid, signal.SIGCONT)
    assert all(report.score is not None and report.skipped_turns == 0 for report in match.reports[-4:])
    assert "still busy" in caplog.text
    eventually(lambda: not match.learner._life.is_silent)
    match.play()
    assert match.reports[-1].digest == B.snapshot.model.digest()


async def test_ticks_and_pings_are_answered_while_the_learner_is_busy(match):
    """Stopped, it is in an update or a save for as long as the test likes."""

    async def script(socket):
        await socket.play(m.GameStartedEventForBot(1, m.GameSetup()))
        for turn in range(1, 1000):
            assert isinstance(await socket.play(tick(turn)), m.BotIntent)
        await (await socket.ping())

    os.kill(match.pid, signal.SIGSTOP)
    try:
        async with scripted_server(script) as (url, done):
            bot = asyncio.create_task(run_bot(BotSession(match.seat, handshake("bot", None)), url))
            await done
            bot.cancel()
            await asyncio.gather(bot, return_exceptions=True)
    finally:
        os.kill(match.pid, signal.SIGCONT)


def test_play_training_threads_and_the_learner_run_side_by_side(match, store):
    def train(name):
        settings = {"arenas": 16, "rollout_steps": 64, "hidden": [8], "threads": 2, "steps": 10_000}
        Run(store, Request(name, settings=settings)).train(lambda *_: None, lambda: False)
        return store.load(name).snapshot.model.digest()

    alone = train("alone")
    with ThreadPoolExecutor(2) as pool:
        together = pool.map(train, ("one", "other"))
        match.play()
    assert (list(together), match.reports[-1].updates > 0) == ([alone, alone], True)


@pytest.fixture
def short_match(store, monkeypatch):
    """Its games are far shorter than a rollout."""
    monkeypatch.setattr(online_seat, "_SAVE_SECONDS", 300.0)
    match = Match(store, rollout_steps=100_000)
    yield match
    match.seat._release()


def test_a_short_game_is_learned_from_saved_and_shown_in_the_console_and_so_is_one_that_is_stopped(short_match):
    match = short_match
    match.play()
    report, saved = match.reports[-1], match.saved()
    assert (report.updates, report.saved, saved.steps) == (1, saved.digest(), pytest.approx(report.turns, abs=2))
    assert report.credited_turns >= report.turns - 4
    match.controller.frames.clear()
    match.play(passes=100)
    ticks = match.controller.take(m.TickEventForObserver)
    console = "".join(tick.bot_states[n].std_out or "" for tick in ticks for n in range(2))
    assert f"learned from {saved.steps:,} ticks, and saved digest {saved.digest()}" in console

    match.controller.send(m.StopGame())
    match.table.sessions[match.bots[0]].pause()
    assert eventually(lambda: match.saved().steps > saved.steps + 90)


def test_learning_that_is_lost_at_the_end_is_an_error(short_match):
    short_match.store.latest_path("bot").with_stem("previous").mkdir()  # Even root cannot write there.
    short_match.play()
    assert short_match.reports[-1].saved is None
    assert "could not save" in short_match.seat.news()
    with pytest.raises(UserError, match="has learned is lost: cannot write"):
        short_match.seat.close()


async def test_a_bot_notices_once_that_ticks_have_stopped(monkeypatch):
    monkeypatch.setattr(client, "_SILENCE_SECONDS", 0.01)
    seat, pauses = LiveSeat("sitter", 0), asyncio.Queue()
    seat.pause = lambda: pauses.put_nowait(None)

    async def script(socket):
        await socket.play(m.GameStartedEventForBot(1, m.GameSetup()))
        await socket.play(tick(1))
        await pauses.get()
        await asyncio.sleep(0.1)

    async with scripted_server(script) as (url, done):
        bot = asyncio.create_task(run_bot(BotSession(seat, handshake("bot", None)), url))
        await done
        bot.cancel()
        await asyncio.gather(bot, return_exceptions=True)
    assert pauses.empty()


def test_a_new_bot_waits_for_the_last_save_of_a_learner_that_was_left_behind(store):
    lines, path = [], store.latest_path("bot")
    with learner_lock(path):
        starting = threading.Thread(target=lambda: lines.append(BotWeights(store, "bot", None, learn=True)))
        starting.start()
        eventually(path.with_name("lock").exists)
        starting.join(0.2)
        write_snapshot(path, B.snapshot)
    starting.join()
    with contextlib.closing(lines[0]) as line:
        assert (line.saves, line.weights.snapshot.model.digest()) == (True, B.snapshot.model.digest())
