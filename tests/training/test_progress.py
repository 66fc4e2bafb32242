"""Whether a run is getting better: its early snapshots, their cross-play, and the plots of runs with few points."""

import logging
from dataclasses import replace

import numpy as np
import pytest
from rigs import random_snapshot
from study_rigs import novice

from tankppo.match.scores import Tally
from tankppo.store.run_folder import RunFolder
from tankppo.store.snapshot_file import encode_snapshot
from tankppo.training.evaluation.early import ENOUGH_MILESTONES, MAX_EARLY, early_snapshots, keep_early
from tankppo.training.evaluation.scores import Figures
from tankppo.training.evaluation.wording import in_points, with_interval
from tankppo.training.reports.curves import curve
from tankppo.training.reports.experiment_plot import write_experiment_plot
from tankppo.training.reports.progress import Progress, Stage, choose_stages, cross_play, rate
from tankppo.training.runs.metrics import Update, share_in
from tankppo.training.runs.request import Request
from tankppo.training.runs.run import Run
from tankppo.training.studies.findings import Findings, SeedFinding, VariantFinding
from tankppo.training.workers.local import LocalWorkers


@pytest.fixture
def folder(store):
    return RunFolder(store, "run")


def train_to(folder, last, first=0):
    for steps in range(first, last, 1000):
        keep_early(folder, steps, lambda steps=steps: novice(steps))


def stages_of(store, folder, steps, latest=None):
    return [(each.name, each.steps) for each in choose_stages(store, folder, Stage("run", steps, latest or novice(1)))]


@pytest.mark.parametrize("last", [8000, 100_000])
def test_early_snapshots_are_few_and_evenly_spread_however_long_the_run(last, folder):
    train_to(folder, last)
    marks = list(early_snapshots(folder))
    assert marks[0] == 0 and MAX_EARLY / 2 <= len(marks) <= MAX_EARLY
    assert np.diff([*marks, last]).max() <= last / 4


def test_train_keeps_them(store, folder):
    settings = {"steps": 3000, "arenas": 16, "rollout_steps": 64, "self_play": 0.0, "threads": 1}
    Run(store, Request("run", "baseline", settings=settings)).train(lambda *_: None, lambda: False)
    assert list(early_snapshots(folder)) == [0, 1024, 2048]


def test_those_past_the_checkpoint_go_when_a_killed_run_resumes(folder):
    train_to(folder, 6000)
    train_to(folder, 4000, first=3000)
    assert list(early_snapshots(folder)) == [0, 1000, 2000, 3000]


def test_milestones_take_their_place(store, folder):
    train_to(folder, 5000)
    folder.add_milestone(2000, encode_snapshot(novice(2)), 1000, 64)
    assert stages_of(store, folder, 5000)[:3] == [("start", 0), ("early snapshot", 1000), ("run@2k", 2000)]
    for steps in range(1000, 1000 * (2 * ENOUGH_MILESTONES), 1000):
        folder.add_milestone(steps, encode_snapshot(novice(steps)), 1000, 64)
    train_to(folder, 12_000, first=11_000)
    assert early_snapshots(folder) == {}
    names = [name for name, _ in stages_of(store, folder, 11_000, novice(11_000))]
    assert names == ["run@1k", "run@3k", "run@5k", "run@7k", "run@9k", "run"]


def test_a_damaged_snapshot_is_left_out(store, folder, caplog):
    train_to(folder, 2000)
    early_snapshots(folder)[1000].write_bytes(b"torn")
    assert stages_of(store, folder, 2000) == [("start", 0), ("run", 2000)]
    assert "going on without it" in caplog.text


def test_a_run_that_did_not_keep_its_start_gets_it_from_its_seed_or_its_parent(store, folder):
    fresh = random_snapshot(7, "baseline", hidden=(16,), features="relative", mapping="relative", initial_std=0.5)
    trained, parent = replace(novice(1), config={"seed": 7, "initial_std": 0.5}), store.load("easy").snapshot
    for latest, expected in ((trained, fresh), (replace(trained, parent=parent.model.digest()), parent)):
        start, _ = choose_stages(store, folder, Stage("run", 1000, latest))
        assert start.snapshot.model.digest() == expected.model.digest()
    assert stages_of(store, folder, 1000, replace(trained, parent="0" * 16)) == [("run", 1000)]


def test_cross_play_tells_a_rise_from_a_fall(store):
    weak, strong = novice(), store.load("medium").snapshot
    rise, fall = (
        cross_play([Stage("start", 0, first), Stage("run", 1000, last)], LocalWorkers(1))
        for first, last in ((weak, strong), (strong, weak))
    )
    assert (rise.trend, fall.trend) == ("better", "worse")
    assert rise.rating_intervals[0][1] < 1500 < rise.rating_intervals[1][0]
    assert rise.figures[0, 1].share == pytest.approx(1.0 - rise.figures[1, 0].share)


@pytest.mark.parametrize(
    ("halfway", "start", "trend"),
    [(0.6, 0.9, "better"), (0.52, 0.9, "level"), (0.4, 0.9, "worse"), (0.5, 0.4, "worse"), (0.5, 0.5, "undecided")],
)
def test_the_trend_goes_by_the_second_half_and_then_by_the_whole(halfway, start, trend):
    stages = [Stage("run", steps, None) for steps in (0, 100, 400, 1000)]
    figures = {(3, at): Figures(40, 0.5, (0, 1), s, (s - 0.05, s + 0.05)) for at, s in ((2, halfway), (0, start))}
    progress = Progress(stages, figures, [], [])
    assert progress.trend == trend
    assert "against those at 400 steps and" in progress.answer()


def test_a_lead_of_100_is_a_share_of_64_percent_and_only_games_that_differ_give_an_interval():
    steady = np.array([[5, 3, 64.0, 36.0]] * 8)
    (behind, ahead), intervals = rate(2, {(1, 0): steady})
    assert (ahead - behind, intervals[1]) == (pytest.approx(100, abs=2), pytest.approx((ahead, ahead)))
    _, (_, (low, high)) = rate(2, {(1, 0): steady + np.outer([1, -1] * 4, [0, 0, 20, -20])})
    assert low + 10 < ahead < high - 10


def test_an_interval_that_is_the_whole_range_says_why():
    assert with_interval(0.612, [0.0, 1.0]) == "61.2% (too few games)"
    assert with_interval(0.612, (0.0, 0.9)) == "61.2% (0.0 to 90.0)"
    assert in_points(0.032, (-1.0, 1.0)) == "+3.2 points (too few games)"


def test_a_stretch_with_nothing_to_measure_is_joined_to_the_next():
    rounds = [{"a": Tally(1, 1, 3.0, 1.0)}, {"b": Tally(1, 0, 1.0, 1.0)}, {}, {"a": Tally(1, 0, 1.0, 1.0)}]
    updates = [Update(steps, {}, results) for steps, results in enumerate(rounds, start=1)]
    assert curve(updates, 25, lambda part: share_in("b", part) and share_in("a", part)) == ([2], [0.75])


def plot(store, path, name, results):
    store.run_folder("run").mkdir(parents=True, exist_ok=True)
    RunFolder(store, "run").append_metrics({"steps": 1000, "report": {}, "results": results})
    variant = VariantFinding(name, [SeedFinding(0, "run", 1000, None, 0.5, {}, None)], 0.5, (0.4, 0.6))
    write_experiment_plot(store, Findings("study", 1000, {}, [variant], [], []), path)
    return path.read_bytes()


def test_an_experiments_plot_has_no_empty_panel(store, tmp_path):
    unfinished, finished = vars(Tally()), vars(Tally(1, 1, 3.0, 1.0))
    assert b"Training" not in plot(store, tmp_path / "plot.svg", "a", {"walls": unfinished})
    svg = plot(store, tmp_path / "plot.svg", "a", {"walls": unfinished, "sitter": finished}).decode()
    learning = svg[: svg.index("Training")]
    assert "<use" in learning[learning.rindex("score share") :], "its one point has no marker"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["svg", "png", "pdf"])
def test_a_variants_name_in_any_script_draws_without_warnings(kind, store, tmp_path, caplog):
    name = "戦車_टैंक_\U00013000\U00017000"  # Few machines have a font for the last two.
    with caplog.at_level(logging.INFO):
        assert (name.encode() in plot(store, tmp_path / f"plot.{kind}", name, {})) == (kind == "svg")
