"""`report`, TensorBoard and Weights & Biases."""

import importlib.util
import json
import os
import re
import shutil
import sys
from html.parser import HTMLParser

import pytest
from rigs import FIXTURES, TINY_RUN, cli, cli_json, needs
from study_rigs import files_in

from tankppo.errors import UserError
from tankppo.extras import import_extra
from tankppo.training.evaluation.milestones import read_evaluations
from tankppo.training.evaluation.wording import with_interval
from tankppo.training.reports.run_history import gather_history
from tankppo.training.reports.run_page import run_page
from tankppo.training.runs.metrics import read_metrics
from tankppo.training.workers.local import LocalWorkers

NAME = "<img src=x onerror=alert(1)> $\\oops$"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for key, value in attributes if key.endswith(("src", "href"))]

    def handle_data(self, data):
        self.texts.append(data)


def logged_offline(folder):
    """W&B's file is a series of length-prefixed records in blocks of 32 KiB, after a header of 7 bytes."""
    from wandb.proto.wandb_internal_pb2 import Record

    (path,) = folder.glob("wandb/offline-*/*.wandb")
    data, at, pending, records = path.read_bytes(), 7, b"", []
    while at + 7 <= len(data):
        size, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
        pending, at = pending + data[at + 7 : at + 7 + size], at + 7 + size
        if kind in (1, 4):  # Whole, or the last of its parts.
            records.append(Record.FromString(pending))
            pending = b""
        at += -at % 2**15 if -at % 2**15 < 7 else 0
    rows = [{i.key or i.nested_key[0]: json.loads(i.value_json) for i in r.history.item} for r in records]
    return next(record.run for record in records if record.HasField("run")), [row for row in rows if row]


def test_a_run_reaches_its_report_tensorboard_and_wandb(store, tmp_path):
    needs(all(map(importlib.util.find_spec, ("tensorboard", "tensorboardX", "wandb"))), "tensorboard and wandb")
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    private = {f"WANDB_{name}_DIR": str(tmp_path / "wandb") for name in ("CACHE", "CONFIG", "DATA")}
    offline, folder = os.environ | private | {"WANDB_MODE": "offline"}, store.run_folder("run")
    train = "train", "--run", "run", "--preset", "baseline", "--tensorboard", *TINY_RUN
    cli(*train, "--steps", 3000)
    assert cli_json(*train, "--steps", 6000, "--milestone-every", 6000, "--wandb", "mine", env=offline)["run"] == "run"
    updates, (evaluation,) = read_metrics(folder), read_evaluations(folder)
    expected = [(update.steps, pytest.approx(update.report["entropy"])) for update in updates]

    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    assert [(event.step, event.value) for event in events.Scalars("ppo/entropy")] == expected
    assert [(each.step, each.value) for each in events.Scalars("eval/share")] == [
        (6000, pytest.approx(evaluation.score.share))
    ]
    assert "reward/outcome" in events.Tags()["scalars"]

    run, rows = logged_offline(folder)
    assert (run.project, run.display_name, rows[-1]["eval/share"]) == ("mine", "run", evaluation.score.share)
    assert [(row["steps"], row["ppo/entropy"]) for row in rows[:-1]] == expected[2:]

    html = (store.home / cli_json("report", "run")["report"]).read_text()
    page, hard = Page(html), evaluation.score.opponents["hard"]
    assert page.tags.count("svg") == 5
    assert {"approximate KL", "clip fraction", "energy_lead", "surfer"} <= set(page.texts)
    is_best = store.load("run@best").snapshot.model.digest() == evaluation.digest  # Else the first call's weights are.
    assert ({"run@6k = run = run@best"} if is_best else {"run@6k = run", "run@best"}) <= set(page.texts)
    assert with_interval(hard.share, hard.share_interval) in page.texts
    assert all(link.startswith("#") for link in page.links)
    assert not re.search("https?:|<script", html)


def test_an_old_run_with_a_torn_line_and_a_strange_name_gets_a_report_and_is_unchanged(home, store):
    shutil.copytree(FIXTURES / "store-1", home)
    path = store.run_folder("old") / "metrics.jsonl"
    path.write_text(path.read_text().replace('"sitter"', json.dumps(NAME)) + '{"steps": 25')
    before = files_in(home)
    page = Page(run_page(gather_history(store, "old", LocalWorkers())))
    assert (NAME in page.texts, "img" in page.tags, page.tags.count("svg")) == (True, False, 4)
    assert {"old@1k", "This run's metrics do not have them."} <= set(page.texts)
    assert files_in(home) == before

    for run, cause in (("kept", "the runs are old"), ("../runs/old", "no run")):
        with pytest.raises(UserError, match=cause):
            gather_history(store, run, LocalWorkers())


def test_a_missing_extra_is_named_with_its_fix(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    with pytest.raises(UserError, match=r"pip install '\.\[tensorboard\]'"):
        import_extra("tensorboardX", "tensorboard")
