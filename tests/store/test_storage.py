"""Damage, full disks, rival processes and retention. Kills are in test_endurance.py."""

import contextlib
import functools
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from rigs import random_snapshot

from tankppo.compiled import cache, jit
from tankppo.errors import UserError
from tankppo.io.files import write_atomically
from tankppo.store import archive, run_folder
from tankppo.store.bot_weights import BotWeights
from tankppo.store.catalogue import Weights
from tankppo.store.checkpoint import CHECKPOINT, read_checkpoint
from tankppo.store.choices import rollback, use
from tankppo.store.snapshot_file import write_snapshot
from tankppo.store.state_files import read_choices
from tankppo.training.runs.request import Request
from tankppo.training.runs.run import Run

TINY = {"arenas": 8, "rollout_steps": 16, "hidden": [8], "threads": 1, "self_play": 0, "past_play": 0.5}
A, B, C, D = (Weights(name, random_snapshot(seed, hidden=(8,)), None) for seed, name in enumerate("ABCD"))


def digest(source):
    return getattr(source, "weights", source).snapshot.model.digest()


def train(store, name, updates, start_from=None, on_iteration=lambda *_: None, **settings):
    """Until the run has made `updates`."""
    run, steps = Run(store, Request(name, start_from=start_from, settings=TINY | settings)), [0]

    def count(iteration, seconds):
        steps.append(iteration.steps)
        on_iteration()

    run.train(count, lambda: max(run.first_step, steps[-1]) >= 128 * updates)
    return digest(store.load(run.name))


def launch(store, asked=None):
    with contextlib.closing(BotWeights(store, "bot", asked, learn=True)) as line:
        return digest(line)


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-9] + bytes(9), lambda _: b""])
def test_a_damaged_checkpoint_falls_back_to_the_one_before_and_ends_the_same(damage, store, caplog):
    train(store, "run", 2)
    train(store, "run", 4)
    path = store.run_folder("run") / "run.checkpoint"
    path.write_bytes(ruined := damage(path.read_bytes()))
    assert Run(store, Request("run")).first_step == 256
    assert "going back to the save before it" in caplog.text
    assert train(store, "run", 6) == train(store, "whole", 6)
    assert [file.read_bytes() for file in path.parent.glob("unreadable-*")] == [ruined]
    assert read_checkpoint(path.with_stem("previous")).progress.steps == 256


def test_a_checkpoint_from_a_later_release_is_not_taken_for_a_damaged_one(store):
    train(store, "run", 1)
    (store.run_folder("run") / "run.checkpoint").write_bytes(type(CHECKPOINT)("checkpoint", 99).seal({}))
    with pytest.raises(UserError, match="upgrade tankppo"):
        train(store, "run", 2)


def test_a_damaged_latest_falls_back_to_the_one_before_and_is_mended(store, caplog):
    launch(store, A)
    launch(store, B)
    store.latest_path("bot").write_bytes(b"ruined")
    assert launch(store) == digest(store.load("latest")) == digest(A)
    assert "going back to the save before it" in caplog.text


def test_a_run_from_other_weights_resumes_without_from_and_refuses_it(store):
    store.save(A.snapshot, "parent")
    train(store, "parts", 1, start_from="parent")
    with pytest.raises(UserError, match="leave out --from"):
        train(store, "parts", 2, start_from="parent")
    assert train(store, "parts", 2) == train(store, "whole", 2, start_from="parent")


def test_a_run_whose_terminal_closes_saves_first(store):
    def hang_up():
        raise OSError(5, "Input/output error")

    with pytest.raises(UserError):
        train(store, "run", 9, on_iteration=hang_up)
    assert Run(store, Request("run")).first_step == 128


def test_runs_that_start_together_never_overwrite_each_other(store):
    def finish(run):
        return run.train(lambda *_: None, lambda: False).snapshot.parent.name

    unnamed = [Run(store, Request(settings=TINY | {"steps": 1, "seed": seed})) for seed in range(2)]
    assert [finish(run) for run in unnamed] == ["run-1", "run-2"]
    late = Run(store, Request("run-1", settings={"steps": 200}))
    newest = train(store, "run-1", 5, steps=10**6)
    with pytest.raises(UserError, match="another process"):
        finish(late)
    assert digest(store.load("run-1")) == newest


def test_of_many_saves_under_one_name_one_wins_and_no_use_is_lost(store):
    def save_and_use(weights):
        use(store, weights, weights.label)
        with contextlib.suppress(UserError):
            return store.save(weights.snapshot, "mine") and digest(weights)

    with ThreadPoolExecutor(4) as pool:
        assert list(filter(None, pool.map(save_and_use, (A, B, C, D)))) == [digest(store.load("mine"))]
    assert sorted(choice.bot for choice in read_choices(store).uses) == list("ABCD")


def test_a_use_is_taken_up_after_choices_json_was_deleted(store):
    use(store, A, None)
    launch(store)
    (store.home / "choices.json").unlink()
    time.sleep(0.002)
    use(store, B, None)
    assert launch(store) == digest(B)


def test_a_use_whose_snapshot_is_gone_does_not_stop_the_bot(store, caplog):
    launch(store, A)
    store.archive_path(use(store, B, None).digest).unlink()
    assert launch(store) == launch(store) == digest(A)
    assert caplog.text.count("keeps its weights") == 1


def test_milestones_are_thinned_evenly_and_the_best_and_the_newest_stay(store):
    write_snapshot(store.run_snapshot("run", "best"), A.snapshot)
    train(store, "run", 9, rollout_steps=128, milestone_every=1000, keep_milestones=64)
    train(store, "run", 72, rollout_steps=128, milestone_every=1000, keep_milestones=4)
    kept = {path.stem for path in store.run_snapshot("run", "best").parent.iterdir()}
    assert kept == {"4k", "6k", "8k", "9k", "best"}


def test_metrics_are_thinned_evenly_over_the_whole_run(store, monkeypatch):
    train(store, "run", 1)
    path = store.run_folder("run") / "metrics.jsonl"
    monkeypatch.setattr(run_folder, "MAX_METRICS_BYTES", limit := 20 * path.stat().st_size)
    train(store, "run", 60, checkpoint_seconds=1e-9)
    updates = [json.loads(line)["steps"] // 128 for line in path.read_text().splitlines()]
    assert path.stat().st_size <= limit
    assert (updates[0], updates == sorted(set(updates))) == (1, True)
    assert {update // 15 for update in updates} >= {0, 1, 2, 3}


def test_a_full_archive_loses_its_oldest_but_nothing_named_or_needed(store, monkeypatch):
    store.save(A.snapshot, "named")
    for age, weights in enumerate((A, B, C, D)):
        os.utime(store.archive_path(store.archive(weights.snapshot)), (age, age))
    launch(store, B)
    use(store, C, None)
    launch(store)
    write_atomically(store.home / "tunings" / "mine" / "tuning.json", json.dumps({"best": digest(D)}).encode())
    monkeypatch.setattr(archive, "MAX_ARCHIVE_BYTES", 1)
    archive.prune_archive(store)
    assert {path.stem for path in store.home.glob("archive/*")} == {digest(B), digest(C), digest(D)}
    rollback(store)
    assert (launch(store), digest(store.load("named"))) == (digest(B), digest(A))


def test_what_a_killed_writer_left_is_removed_once_it_is_old(tmp_path):
    old, fresh, other = (tmp_path / name for name in (f".{'a' * 16}.tmp", f".{'b' * 16}.tmp", ".notes.tmp"))
    for path in (old, fresh, other):
        path.touch()
    for path in (old, other):
        os.utime(path, (1, 1))
    write_atomically(tmp_path / "file", b"")
    assert set(tmp_path.iterdir()) == {fresh, other, tmp_path / "file"}


def test_on_windows_a_rename_waits_for_a_reader_and_a_device_name_is_escaped(store, tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, Path.replace

    def busy_replace(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", busy_replace)
    monkeypatch.setattr(sys, "platform", "win32")
    write_atomically(tmp_path / "file", b"new")
    assert ((tmp_path / "file").read_bytes(), store.bot_folder("Nul").name) == (b"new", "%4Eul")


def test_a_long_name_in_any_script_has_weights_of_its_own(store):
    with contextlib.closing(BotWeights(store, "戦" * 30, A, learn=True)) as line:
        assert (line.saves, store.bot_names()) == (True, ["戦" * 30])


@pytest.fixture
def cached_answer(tmp_path, monkeypatch):
    """Makes a kernel as a new process would, with the cache in `tmp_path`."""
    monkeypatch.setenv("TANKPPO_CACHE", str(tmp_path))

    def answer():
        return 42

    def make():
        monkeypatch.setattr(cache, "folder_for", functools.cache(cache.folder_for.__wrapped__))
        return jit.kernel(answer)

    return make


def test_a_damaged_compile_cache_is_made_again(cached_answer, tmp_path):
    cached_answer()()
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    assert (cached_answer()(), index.exists()) == (42, False)
    assert (cached_answer()(), index.exists()) == (42, True)


def test_compile_caches_are_removed_after_a_month_without_use(cached_answer, tmp_path):
    for name, days in (("a", 31), ("b", 29)):
        (folder := tmp_path / "kernels" / f"tankppo.old-{name * 16}").mkdir(parents=True)
        os.utime(folder, (time.time() - days * 86400,) * 2)
    cached_answer()()
    assert [path.name[-1] for path in tmp_path.glob("kernels/tankppo.old-*")] == ["b"]
