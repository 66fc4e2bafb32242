"""A file that cannot be read, as on Windows while it is being replaced, is not a damaged file."""

import contextlib
import errno
import sys
import time
from pathlib import Path

import pytest
from rigs import random_snapshot

from tankppo.errors import UserError
from tankppo.io import signing
from tankppo.io.files import WriteError, read_lines, write_atomically
from tankppo.store.bot_weights import BotWeights
from tankppo.store.catalogue import Weights, load_playable
from tankppo.store.choices import use
from tankppo.store.snapshot_file import encode_snapshot, latest_file
from tankppo.store.state_files import read_choices

A, B, C = (Weights(name, random_snapshot(seed, hidden=(8,)), None) for seed, name in enumerate("ABC"))
FOR_GOOD = 1000


@pytest.fixture
def refuse(monkeypatch):
    """Makes the next `times` reads of a file fail. Waiting takes no time."""
    refusals, opener = {}, Path.open

    def busy_open(path, mode="r", *rest, **options):
        if mode == "rb" and refusals.get(path):
            raise refusals[path].pop()
        return opener(path, mode, *rest, **options)

    def refuse(path, times, code=errno.EACCES):
        refusals[path] = [OSError(code, "refused")] * times

    monkeypatch.setattr(Path, "open", busy_open)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    return refuse


@pytest.fixture
def latest(store):
    """B, saved after A."""
    file = latest_file(store.latest_path("bot"))
    for weights in (A, B):
        file.write(encode_snapshot(weights.snapshot))
    return file


def saves(latest):
    digests = {weights.snapshot.model.digest(): weights.label for weights in (A, B, C)}
    return {path.stem: digests[load_playable(path).model.digest()] for path in latest.path.parent.glob("*.tppo")}


@pytest.mark.parametrize("code", [errno.EACCES, errno.ENOENT])
def test_a_refusal_that_passes_is_waited_out(code, refuse, latest, store, tmp_path, caplog):
    refuse(latest.path, 3, code)
    assert latest.read(load_playable).model.digest() == B.snapshot.model.digest()
    refuse(latest.path, 3, code)
    BotWeights(store, "bot", C, learn=True).close()
    assert saves(latest) == {"latest": "C", "previous": "B"}
    (tmp_path / "lines").write_text("1\n2\n")
    refuse(tmp_path / "lines", 3, code)
    assert list(read_lines(tmp_path / "lines", "file")) == [b"1", b"2"]
    assert not caplog.records


@pytest.mark.parametrize("code", [errno.EACCES, errno.EIO])
def test_a_refusal_that_lasts_is_an_error_and_changes_nothing(code, refuse, latest, store):
    refuse(latest.path, FOR_GOOD, code)
    with pytest.raises(UserError, match="cannot read"):
        latest.read(load_playable)
    with pytest.raises(WriteError, match="cannot read"):
        latest.write(encode_snapshot(C.snapshot))
    with contextlib.suppress(UserError):
        BotWeights(store, "bot", C, learn=True).close()
    refuse(latest.path, 0)
    assert saves(latest) == {"latest": "B", "previous": "A"}


def test_a_save_that_is_missing_for_a_moment_is_not_given_up(latest, monkeypatch, caplog):
    away = latest.path.rename(latest.path.with_name("away"))
    monkeypatch.setattr(time, "sleep", lambda _: away.rename(latest.path))
    assert latest.read(load_playable).model.digest() == B.snapshot.model.digest()
    assert not caplog.records


def test_on_windows_a_reader_in_the_middle_of_a_replacement_finds_the_new_file(store, monkeypatch):
    use(store, A, None)
    path, found = store.home / "choices.json", []

    def replace_in_two_steps(source, target):
        target.unlink()
        monkeypatch.setattr(time, "sleep", lambda _: source.rename(target))
        found.extend(read_choices(store).uses)

    monkeypatch.setattr(Path, "replace", replace_in_two_steps)
    monkeypatch.setattr(sys, "platform", "win32")
    write_atomically(path, path.read_bytes())
    assert [choice.label for choice in found] == ["A"]


def test_a_signing_key_that_cannot_be_read_is_not_replaced(refuse, tmp_path, monkeypatch):
    monkeypatch.setattr(signing, "state_folder", lambda: tmp_path)
    signature = signing.sign(b"games")
    refuse(tmp_path / "signing.key", FOR_GOOD)
    signing.sign(b"games")
    refuse(tmp_path / "signing.key", 2)
    assert signing.is_ours(b"games", signature)
