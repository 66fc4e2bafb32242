import json
import os
import signal
import stat
import time
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from rigs import FIXTURES, cli, line_with, needs, running
from scipy import stats
from study_rigs import UPDATE, Inline, experiment_text, files_in, novice, written

from tankppo.errors import UserError
from tankppo.store.catalogue import Store
from tankppo.store.snapshot_file import write_snapshot
from tankppo.store.state_files import read_state
from tankppo.training.runs.request import Request
from tankppo.training.runs.run import Run
from tankppo.training.studies import segments
from tankppo.training.studies.experiment import Experiment, ExperimentState
from tankppo.training.studies.experiment_plan import read_experiment
from tankppo.training.studies.findings import findings_of

LONGER = experiment_text(head="steps = 16_000\nseeds = [0, 1]")


def findings(store, path, workers=None):
    return findings_of(Experiment(store, read_experiment(store, path)).run(workers or Inline()))


def as_json(value):
    return msgspec.json.decode(msgspec.json.encode(value))


def test_every_seed_is_reported_on_one_budget_with_the_weights_that_train_gives(store, tmp_path):
    variants = "[variants.a]\n[variants.b]\narenas = 8\nrollout_steps = 128\n"
    path = written(tmp_path, experiment_text(variants, head="steps = 4000"))
    found = findings(store, path)
    a, b = found.variants
    assert [(seed.seed, seed.steps) for seed in a.seeds + b.seeds] == [(seed, 4 * UPDATE) for seed in range(5)] * 2
    assert all(store.load(seed.run).snapshot.model.steps == seed.steps for seed in a.seeds + b.seeds)
    assert len({seed.digest for seed in a.seeds + b.seeds}) == 10
    assert a.iqm == pytest.approx(stats.trim_mean([seed.share for seed in a.seeds], 0.25))
    assert found.differences[0].by_seed == [y.share - x.share for x, y in zip(a.seeds, b.seeds, strict=True)]
    assert (found.problems, found.differences[0].mean) == ([], pytest.approx(np.mean(found.differences[0].by_seed)))
    settings = store.load("study.b.3").snapshot.config | {"milestone_every": 10**6}
    Run(store, Request("plain", "baseline", settings=settings)).train(lambda *_: None, lambda: False)
    assert store.load("plain").snapshot.model.digest() == b.seeds[3].digest
    assert store.load("study.b.3@2k").snapshot.model.steps == 2 * UPDATE


def test_a_run_that_really_used_more_steps_withholds_the_verdict(store, tmp_path, monkeypatch):
    def one_update_too_many(segment):
        if segment.spec.run == "study.b.1" and segment.checkpoint:
            config = replace(segment.spec.config, steps=5000, milestone_every=10**6)
            trained = honest(replace(segment, spec=replace(segment.spec, config=config)))
            trained.checkpoint.config["milestone_every"] = 2000
            return trained
        return honest(segment)

    honest = segments.train_segment
    monkeypatch.setattr(segments, "train_segment", one_update_too_many)
    found = findings(store, written(tmp_path, experiment_text()))
    assert found.problems == ["the steps really used differ by more than 1%: study.a.0 4,096 and study.b.1 5,120"]
    assert found.differences[0].verdict == "withheld"


def test_a_kill_between_the_last_checkpoint_and_its_snapshot_is_mended(store, tmp_path):
    spec = read_experiment(store, written(tmp_path, experiment_text())).run_spec("a", 0)
    list(segments.train_runs(store, [spec], Inline()))
    finished = store.run_snapshot(spec.run).read_bytes()
    write_snapshot(store.run_snapshot(spec.run), spec.first_snapshot())
    assert list(segments.train_runs(store, [spec], Inline())) == [(spec, None)]
    assert store.run_snapshot(spec.run).read_bytes() == finished


def test_a_failed_seed_is_shown_as_failed(tmp_path):
    path = written(tmp_path, experiment_text("[variants.a]\n[variants.wild]\nreward_energy_lead = 1e300\n"))
    done = cli("experiment", path, "--jobs", 1, "--plot", tmp_path / "my plot.svg", code=1)
    rows = [line.split() for line in done.stdout.splitlines() if line.startswith("wild ")]
    assert [row[-4:] for row in rows] == [["0", "failed", "failed", "-"], ["failed", "failed", "-", "withheld"]]
    assert "study.wild.1 failed: update 1 was not finite" in done.stderr
    assert "(2 failed)" in (tmp_path / "my plot.svg").read_text()


def workers_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return [int(pid) for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def test_the_findings_are_the_same_after_a_killed_worker_and_a_killed_command(tmp_path):
    needs(Path("/proc/self/task").exists(), "Linux")
    path = written(tmp_path, LONGER)
    with running("experiment", path, "--jobs", 1) as process:
        while not workers_of(process):
            assert process.poll() is None
            time.sleep(0.01)
        os.kill(*workers_of(process), signal.SIGKILL)  # This loses a job. The next kill may fall between two.
        line_with(process, "study.a.0: ")
        os.kill(*workers_of(process), signal.SIGKILL)
        line_with(process, "study.b.0: ")
        process.kill()
        assert "lost its worker" in process.stderr.read()  # The pipe closes only when its worker has gone too.
    resumed = cli("experiment", path, "--jobs", 1, "--json")
    assert "study.a.0:" not in resumed.stderr
    assert f"study.b.0: {2 * UPDATE:,} of" not in resumed.stderr
    elsewhere = Store(tmp_path / "elsewhere")
    assert json.loads(resumed.stdout).items() >= as_json(findings(elsewhere, path)).items()
    metrics = [(home.run_folder("study.b.0") / "metrics.jsonl").read_text() for home in (Store(), elsewhere)]
    assert metrics[0] == metrics[1]


def test_a_full_disk_at_any_write_loses_nothing(store, tmp_path, monkeypatch):
    path, real, calls = written(tmp_path, experiment_text("[variants.a]\n")), os.fsync, []
    expected = findings(Store(tmp_path / "elsewhere"), path)

    def fsync(descriptor):
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            calls.append(descriptor)
            if len(calls) == fails_at:
                raise OSError(28, "No space left on device")
        real(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    for fails_at in range(1, 8):  # noqa: B007
        calls.clear()
        with pytest.raises(UserError, match="No space left"):
            findings(store, path)
    monkeypatch.setattr(os, "fsync", real)
    assert findings(store, path) == expected


def test_an_incompatible_resume_is_refused_and_more_seeds_are_welcome(store, tmp_path):
    text = experiment_text()
    first, before = findings(store, written(tmp_path, text)), files_in(store.home)
    changes = [
        ("clip_coef = 10", "clip_coef = 5", "clip_coef = 10.0, and now it is 5.0"),
        ("steps = 4000", "steps = 8000", "steps = 4000"),
        ('against = ["spinner"]', 'against = ["walls"]', "against"),
        ("seeds = [0, 1]", "seeds = [0, 2]", "cannot be dropped"),
        ("variants.b", "variants.c", "cannot be dropped"),
    ]
    for old, new, cause in changes:
        with pytest.raises(UserError, match=cause):
            findings(store, written(tmp_path, text.replace(old, new)))
    assert files_in(store.home) == before
    trained = set()
    more = findings(
        store,
        written(tmp_path, text.replace("[0, 1]", "[0, 1, 2]")),
        Inline(lambda segment: trained.add(segment.spec.run)),
    )
    assert (trained, more.variants[1].seeds[:2]) == ({"study.a.2", "study.b.2"}, first.variants[1].seeds)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("seeds =", "seds =", "did you mean 'seeds'"),
        ("seeds =", "gamma = 0.9\nseeds =", r"belongs under \[settings\]"),
        ("steps = 4000", "", "`steps`.* is missing"),
        ("steps = 4000", 'steps = "many"', "steps = 'many'"),
        ("[0, 1]", "[0, 0]", "a seed twice"),
        ("[0, 1]", "[0]", "seeds"),
        ('"baseline"', '"basline"', "no preset 'basline'"),
        ("clip_coef = 10", "clip_cof = 10", r"\[variants.b\].*did you mean 'clip_coef'"),
        ("clip_coef = 10", "clip_coef = -1", "clip_coef = -1"),
        ("clip_coef = 10", "steps = 8000", "steps cannot be set here"),
        ("clip_coef = 10", "rollout_steps = 100", "differ by more than 1%: a 4,096 and b 4,800"),
        ("clip_coef = 10", "self_play = 0.5", "differ by more than 1%"),
        ("clip_coef = 10", "rounds = 5", "unknown setting 'rounds'"),
        ("clip_coef = 10", 'start_from = "nobody"', "'nobody' is neither"),
        ("variants.b", "variants.clip-0.2", r'needs quotes: \[variants."clip-0.2"\]'),
        ("variants.b", 'variants."../b"', "cannot be a name"),
        ("[variants.a]\n[variants.b]", "[variants]\na = 3\n[variants.b]", "a must be a table"),
        ("against =", "rounds = 10\nagainst =", "rounds = 10"),
        ("against =", "agains =", "did you mean 'against'"),
        ('["spinner"]', '["spiner"]', "did you mean 'spinner'"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_any_work(old, new, cause, store, tmp_path):
    with pytest.raises(UserError, match=f"study.toml.*{cause}"):
        findings(store, written(tmp_path, experiment_text().replace(old, new)))
    assert not store.home.exists()


def test_unequal_budgets_are_refused_with_a_number_of_steps_that_will_do(store, tmp_path):
    text = experiment_text("[variants.a]\n[variants.b]\nrollout_steps = 100\n")
    with pytest.raises(UserError, match="Raise steps to 11_200,"):
        read_experiment(store, written(tmp_path, text))
    assert read_experiment(store, written(tmp_path, text.replace("4000", "11_200"))).steps == 11_200


def test_a_windows_file_works_and_its_paths_are_from_its_own_folder(store, tmp_path):
    write_snapshot(tmp_path / "my rival.tppo", novice())
    text = experiment_text('[variants.a]\nstart_from = "my rival.tppo"\n').replace('["spinner"]', '["my rival.tppo"]')
    (tmp_path / "my étude.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    found = findings(store, tmp_path / "my étude.toml")
    assert list(found.variants[0].seeds[0].shares) == ["my rival.tppo"]
    assert store.load("my-étude.a.0").snapshot.parent == novice().model.digest()


def test_a_users_run_is_never_taken_over(store, tmp_path):
    store.save(novice(), "study.b.1")
    with pytest.raises(UserError, match="is taken"):
        findings(store, written(tmp_path, experiment_text()))


@pytest.mark.parametrize("study", ["clip", "actions"])
def test_the_studies_in_the_docs_are_valid_with_five_seeds(study, store):
    plan = read_experiment(store, FIXTURES.parent.parent / "docs" / "research" / f"{study}.toml")
    assert (len(plan.variants), len(plan.seeds)) == (2, 5)


def test_an_experiment_of_format_1_opens():
    found = findings_of(read_state(FIXTURES / "experiment-1.json", ExperimentState))
    assert [each.verdict for each in found.differences] == ["better", "withheld"]
