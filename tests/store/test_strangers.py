"""Files from other people, and configs as people save them."""

import gzip
import json
import tracemalloc
import zlib
from dataclasses import replace
from pathlib import Path

import pytest
from rigs import FIXTURES, random_snapshot

from tankppo.cli.main import build_parser
from tankppo.errors import UserError
from tankppo.io import files
from tankppo.io.settings import override, read_toml
from tankppo.server_mock.verify import verify
from tankppo.store.checkpoint import CHECKPOINT, read_checkpoint
from tankppo.store.snapshot_file import encode_snapshot
from tankppo.training.config import TrainConfig
from tankppo.training.runs.request import Request
from tankppo.training.runs.run import Run

TINY = {"arenas": 8, "rollout_steps": 16, "hidden": [8], "threads": 1, "past_play": 0.5, "steps": 300}


def train(store, **settings):
    Run(store, Request("run", settings=settings)).train(lambda *_: None, lambda: False)
    return store.load("run").snapshot.model


@pytest.fixture
def checkpoint(store):
    train(store, **TINY)
    (store.run_folder("run") / "previous.checkpoint").unlink()
    return store.run_folder("run") / "run.checkpoint"


def forge(path, **changes):
    body = CHECKPOINT.open(path.read_bytes(), dict, "ours")
    path.write_bytes(CHECKPOINT.seal(body | {key: change(body[key]) for key, change in changes.items()}))


def wild_games(packed):
    return zlib.compress(b"\x7f" * len(zlib.decompress(packed)))


@pytest.mark.parametrize("changes", [{"games": wild_games}, {"league": lambda league: league * 2}], ids=list)
def test_forged_games_never_reach_a_kernel_and_the_learning_is_kept(changes, checkpoint, store):
    before = store.load("run").snapshot.model
    assert read_checkpoint(checkpoint).games
    forge(checkpoint, **changes)
    assert read_checkpoint(checkpoint).games == b""
    assert train(store, steps=before.steps + 1).updates == before.updates + 1


def test_a_checkpoint_from_another_machine_starts_its_games_afresh(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr("tankppo.io.signing.state_folder", lambda: tmp_path / "elsewhere")
    assert read_checkpoint(checkpoint).games == b""
    assert (tmp_path / "elsewhere" / "signing.key").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"league": lambda _: []}, "league is empty"),
        ({"league": lambda league: league * 100}, "larger than its league_size"),
        ({"league": lambda league: [league[0][:40]]}, "does not fit"),
        ({"league": lambda league: [b"\xff" * len(league[0])]}, "NaN"),
        ({"league_ratings": lambda _: [float("nan")]}, "league_ratings"),
        ({"progress": lambda progress: progress | {"seed": -1}}, "progress"),
        (
            {
                "config": lambda config: (
                    config | {"arenas": 16384, "rollout_steps": 256, "epochs": 100, "self_play": 1.0, "past_play": 0.0}
                )
            },
            "GiB",
        ),
    ],
)
def test_a_forged_checkpoint_is_refused_with_the_cause(changes, cause, checkpoint, store):
    forge(checkpoint, **changes)
    with pytest.raises(UserError, match=cause):
        train(store)


def test_settings_cannot_claim_memory_without_bound(store):
    with pytest.raises(UserError, match=r"GiB of memory, and the limit is 16 GiB"):
        train(store, hidden=[1024] * 8, arenas=16384, self_play=0, past_play=1)
    assert not store.home.exists()


def test_reading_a_small_file_does_not_claim_its_limit(tmp_path):
    (tmp_path / "small").write_bytes(b"x")
    tracemalloc.start()
    data, peak = files.read_limited(tmp_path / "small", 2**31, "file"), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (data, peak < 2**20) == (b"x", True)
    with pytest.raises(UserError, match="too large"):
        files.read_limited(Path("/dev/zero"), 2**20, "file")


@pytest.mark.parametrize(
    ("config", "cause"),
    [({"gamma": 5.0}, "gamma = 5.0"), ({"note": float("inf")}, "config"), ({"note": [0] * 2000}, "1024")],
)
def test_a_snapshot_with_impossible_settings_is_refused_before_any_bot_takes_it_up(config, cause, store, tmp_path):
    (tmp_path / "bad.tppo").write_bytes(encode_snapshot(replace(random_snapshot(0), config=config)))
    with pytest.raises(UserError, match=cause):
        store.load(str(tmp_path / "bad.tppo"))


def test_whatever_can_be_saved_can_be_read_back(store):
    snapshot = random_snapshot(0)
    snapshot.model.steps = 2**62 + 5
    assert store.load(str(store.save(snapshot, "old"))).snapshot.model.steps == 2**62
    snapshot.model.return_moments.variance[:] = 1e20
    with pytest.raises(UserError, match="far too large"):
        store.save(snapshot, "wild")


def test_a_recording_cannot_pile_up_messages_or_overflow_a_version(tmp_path):
    lines = [
        json.loads(line)
        for line in gzip.decompress((FIXTURES / "recordings/two-kills.jsonl.gz").read_bytes()).splitlines()[1:]
    ]
    hello = next(line for line in lines if line["msg"]["type"] == "ServerHandshake")
    start, tick = (
        next(x for x in lines if x["msg"]["type"] == kind) for kind in ("GameStartedEventForBot", "TickEventForBot")
    )
    hello["msg"]["version"] = "1." + "9" * 5000
    flood = [hello, start, *[tick | {"conn": start["conn"]}] * 1001]
    (tmp_path / "flood").write_text("\n".join([*map(json.dumps, flood), "never read"]))
    assert "that the simulator does not send" in verify(tmp_path / "flood").difference


CLEAN = '# Réglages\nsteps = 1_000_000\nhidden = [8, 4]\nlr_schedule = "kl"\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_config_reads_the_same_however_it_was_saved(encoding, newline, tmp_path):
    (tmp_path / "mes réglages.toml").write_bytes(CLEAN.replace("\n", newline).encode(encoding))
    assert read_toml(tmp_path / "mes réglages.toml") == {"steps": 10**6, "hidden": [8, 4], "lr_schedule": "kl"}


@pytest.mark.parametrize("text", ["1100000", "1_100_000", "1.1e6", "1.1M", "1100k"])
def test_a_number_is_the_same_in_any_spelling_as_a_flag_or_in_a_file(text):
    parser = build_parser()[0]
    assert override(TrainConfig(), {"steps": text}, "file").steps == 1_100_000
    assert parser.parse_args(["train", "--steps", text]).steps == 1_100_000
    assert parser.parse_args(["play", "--games", text]).games == 1_100_000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("cp1252"), "save it as UTF-8"),
        (b"gamma = 0.9\nsteps = 1,000,000\n", "line 2.*steps = 1,000,000"),
        (b"steps = 20M", "steps = 20M"),
        (b'steps = "1,000"', "not a number like"),
        (b'lr_schedule = "KL"', "choose from anneal, constant, inverse, kl"),
        (b"steps = 1e30", "too large"),
        (b"steps = " + b"9" * 5000, "not valid TOML"),
        (b"gamma = 0x" + b"f" * 5000, "gamma"),
        (b"hidden = " + b"[" * 10**5, "not valid TOML"),
        (b"a." * 400_000 + b"a = 1", "nested too deeply"),
        (b"x = {" + b"'a' . " * 100_000 + b"a = 1}", "nested too deeply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_config_that_cannot_be_read_has_its_cause_named(content, cause, tmp_path):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        override(TrainConfig(), read_toml(tmp_path / "bad.toml"), "bad.toml")


def test_a_tilde_that_is_nobodys_home_is_no_crash(store, monkeypatch):
    monkeypatch.setenv("TANKPPO_HOME", "~nobody-at-all/store")
    with pytest.raises(UserError, match="neither a snapshot"):
        store.load("~nobody-at-all")
    with pytest.raises(UserError, match="no home folder"):
        type(store)().save(random_snapshot(0), "mine")
