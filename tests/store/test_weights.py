"""The snapshot format, the store, and a bot's line of weights."""

import shutil
import time
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from rigs import FIXTURES, Table, cli, cli_json, random_snapshot

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.online.online_seat import OnlineSeat
from tankppo.errors import UserError
from tankppo.ppo.model import Model
from tankppo.ppo.network import Architecture
from tankppo.store.bot_weights import BotWeights
from tankppo.store.catalogue import Store, Weights, load_playable
from tankppo.store.choices import rollback, use
from tankppo.store.snapshot_file import MAX_SNAPSHOT_BYTES, decode_snapshot, encode_snapshot, write_snapshot

A, B, C = (Weights(name, random_snapshot(seed), None) for seed, name in enumerate("ABC", start=1))


def digest(source):
    return getattr(source, "weights", source).snapshot.model.digest()


def test_a_snapshot_survives_storage_unchanged(store):
    data = store.load("default").path.read_bytes()
    assert encode_snapshot(decode_snapshot(data, "default")) == data


def test_the_digest_covers_parameters_and_normalisers_only():
    model = random_snapshot(1).model
    model.steps, model.adam.steps = 5, 5
    assert model.digest() == digest(A)
    model.return_moments.variance += 1
    assert model.digest() != digest(A)


def flip_a_bit(data):
    return data[:5000] + bytes([data[5000] ^ 1]) + data[5001:]


def with_log_std(value):
    snapshot = random_snapshot(1)
    snapshot.model.parameters[-1] = value
    return encode_snapshot(snapshot)


GOOD, INPUTS = encode_snapshot(A.snapshot), len(A.snapshot.features)
BAD_SNAPSHOTS = {
    "has 5 outputs": encode_snapshot(replace(A.snapshot, model=Model.fresh(Architecture(INPUTS, 5), 0, 1.0))),
    "lacks: 'telepathy.1'": encode_snapshot(replace(A.snapshot, features=("telepathy.1", *A.snapshot.features[1:]))),
    "mapping 'polar.1'": encode_snapshot(replace(A.snapshot, mapping="polar.1")),
    "do not fit": encode_snapshot(replace(A.snapshot, features=A.snapshot.features[1:])),
    "out of range": with_log_std(80.0),
    "checksum": flip_a_bit(GOOD),
    "damaged": GOOD[:-100],
    "not a tankppo snapshot": b"",
    "format 2": msgspec.msgpack.encode(msgspec.msgpack.decode(GOOD) | {"format_version": 2}),
}


@pytest.mark.parametrize("cause", BAD_SNAPSHOTS)
def test_a_bad_snapshot_is_refused_with_the_cause_and_left_untouched(cause, store, tmp_path):
    path = tmp_path / "bad.tppo"
    path.write_bytes(BAD_SNAPSHOTS[cause])
    with pytest.raises(UserError, match=cause):
        store.load(str(path))
    assert path.read_bytes() == BAD_SNAPSHOTS[cause]


def test_an_oversized_snapshot_is_refused_at_the_limit(store, tmp_path):
    with (tmp_path / "big.tppo").open("wb") as file:
        file.truncate(MAX_SNAPSHOT_BYTES + 1)
    with pytest.raises(UserError, match="limit for a snapshot is 256 MiB"):
        store.load(str(tmp_path / "big.tppo"))


def test_weights_that_are_not_finite_are_never_stored():
    with pytest.raises(ValueError, match="not finite"):
        with_log_std(np.nan)


def test_the_weights_that_exams_use_never_change(store):
    assert [digest(store.load(name))[:16] for name in ("hard", "expert")] == ["82cd8a63e7416dc5", "b31425f1289fb2d5"]


def test_a_user_may_take_the_name_of_weaker_shipped_weights(store):
    assert len({store.load(name).snapshot.model.digest() for name in ("easy", "medium", "default")}) == 3
    store.save(A.snapshot, "easy")
    assert store.load("easy").snapshot.model.digest() == A.snapshot.model.digest()
    with pytest.raises(UserError, match="taken"):
        store.save(B.snapshot, "easy")


@pytest.mark.parametrize("name", ["default", "latest", "Untrained", "../up", "a/b", "a@b", "", "mine"])
def test_reserved_unsafe_and_taken_names_are_refused(name, store):
    store.save(A.snapshot, "mine")
    with pytest.raises(UserError, match="name"):
        store.save(B.snapshot, name)
    assert digest(store.load("mine")) == digest(A)


@pytest.mark.parametrize(("origin", "notices"), [("hard", 1), ("medium", 0)])
def test_a_bot_that_learned_from_the_former_default_keeps_its_weights_and_is_told_once(origin, notices, store, caplog):
    own = store.load(origin).snapshot.child()
    own.model.parameters[0] += 0.1
    write_snapshot(store.latest_path("bot"), own)
    with caplog.at_level("INFO", "tankppo"):
        for _ in range(2):
            line = BotWeights(store, "bot", None, learn=True)
            line.close()
            assert digest(line) == own.model.digest()
    assert caplog.text.count("much stronger") == notices


def test_any_bot_name_stays_inside_the_store(store):
    for name in ("..", "../../x", "a/b", "C:\\d"):
        assert store.bot_folder(name).resolve().parent == store.home / "bots"


def test_untrained_is_always_the_same_and_has_the_shape_of_hard(store):
    untrained, hard = store.load("untrained").snapshot.model, store.load("hard").snapshot.model
    assert (untrained.steps, untrained.architecture) == (0, hard.architecture)
    assert untrained.digest() == digest(store.load("untrained")) != hard.digest()


def launch(store, asked=None, name="bot", learn=True):
    """What a bot would play if it were started, and stopped, now."""
    line = BotWeights(store, name, asked, learn)
    line.close()
    return digest(line)


def test_a_bot_plays_what_it_is_given_else_its_own_else_the_default(store):
    assert launch(store) == digest(store.load("default"))
    assert launch(store, A) == launch(store) == digest(A)
    assert launch(store, B, learn=False) == digest(B)
    assert launch(store) == digest(A)
    assert launch(store, name="other") == digest(store.load("default"))


def test_starting_from_other_weights_archives_the_old_line(store):
    launch(store, A)
    launch(store, B)
    assert digest(store.load(digest(A))) == digest(A)


def test_a_damaged_latest_is_refused_and_set_aside_rather_than_overwritten(store):
    launch(store, A)
    store.latest_path("bot").write_bytes(b"ruined")
    with pytest.raises(UserError, match="damaged"):
        launch(store)
    launch(store, B)
    assert [path.read_bytes() for path in store.bot_folder("bot").glob("unreadable-*")] == [b"ruined"]


def test_use_reaches_every_bot_or_the_named_one_and_explicit_weights_outrank_an_earlier_use(store):
    use(store, A, None)
    use(store, B, "named")
    assert (launch(store), launch(store, name="named")) == (digest(A), digest(B))
    assert launch(store, C) == launch(store) == digest(C)


@pytest.mark.parametrize("learn", [True, False])
def test_rollback_undoes_uses_one_by_one_whether_or_not_they_were_taken_up(learn, store):
    line = BotWeights(store, "bot", A, learn)

    def next_game():
        if line.change_is_due():
            line.change()
        return digest(line)

    use(store, B, None)
    use(store, C, None)
    assert next_game() == next_game() == digest(C)
    rollback(store)
    assert next_game() == digest(B)
    rollback(store)
    assert next_game() == digest(A)
    use(store, B, None)
    rollback(store)
    assert not line.change_is_due()
    with pytest.raises(UserError, match="no `weights use`"):
        rollback(store)
    line.close()


def test_a_second_copy_and_a_bot_with_nowhere_to_save_play_frozen_and_say_why(store, tmp_path):
    first, second = BotWeights(store, "bot", None, True), BotWeights(store, "bot", None, True)
    assert (first.saves, second.saves) == (True, False)
    assert "another bot named" in second.why_frozen
    first.close()
    (tmp_path / "file").touch()
    assert "cannot save" in BotWeights(Store(tmp_path / "file" / "home"), "bot", None, True).why_frozen


class Match:
    """A learning bot against `spinner`, in memory."""

    def __init__(self, store):
        self.seat = OnlineSeat("bot", BotWeights(store, "bot", A, True), settings={"rollout_steps": 200})
        self.seat.wait_until_ready()
        self.table, self.reports = Table(), []
        self.bots = (
            self.table.host(self.seat, on_game_end=self.reports.append),
            self.table.host(LiveSeat("spinner", 0)),
        )
        self.controller = self.table.controller()

    def start(self):
        self.table.start(self.controller, self.bots, number_of_rounds=3)


@pytest.fixture
def match(store):
    match = Match(store)
    yield match
    match.seat.close()


def test_use_takes_effect_at_the_next_game_and_rollback_returns_to_what_was_learned(match, store):
    match.start()
    match.table.play(passes=50)
    use(store, B, None)
    match.table.play()
    learned = load_playable(store.latest_path("bot"))
    assert (match.reports[0].digest, learned.parent) == (digest(A), digest(A))
    assert learned.model.updates == match.reports[0].updates >= 2

    match.start()
    match.table.play()
    rollback(store)
    match.start()
    match.table.play()
    assert match.reports[1].digest == digest(B)
    restored = store.load(match.reports[2].digest).snapshot
    assert restored.parent == digest(A)
    assert restored.model.steps > match.reports[0].turns - 64 - 3


def test_use_never_changes_a_frozen_game_in_the_middle(store):
    def scores(interfere):
        table, reports = Table(), []
        seat = OnlineSeat("bot", BotWeights(store, "bot", store.load("default"), False))
        bots = table.host(seat, on_game_end=reports.append), table.host(LiveSeat("orbiter", 0))
        table.start(table.controller(), bots, number_of_rounds=3)
        table.play(passes=30)
        interfere()
        table.play()
        return reports

    assert scores(lambda: None) == scores(lambda: use(store, A, None))


def test_what_was_learned_is_saved_when_ticks_stop(match, store):
    match.start()
    match.table.play(passes=250)
    deadline = time.monotonic() + 60
    while load_playable(store.latest_path("bot")).model.updates == 0 and time.monotonic() < deadline:
        time.sleep(0.1)
    assert load_playable(store.latest_path("bot")).model.updates == 1


def test_the_weights_commands(store, tmp_path):
    write_snapshot(tmp_path / "a file.tppo", A.snapshot)
    cli("weights", "save", tmp_path / "a file.tppo", "mine")
    shown = cli_json("weights", "show", "mine")
    assert (shown["digest"], shown["steps"], shown["updates"]) == (digest(A), 0, 0)
    assert shown["path"] == str(store.home / "weights" / "mine.tppo")
    assert digest(A) in cli("weights", "use", "mine", "--bot", "bot").stdout
    assert launch(store) == digest(A)
    cli("weights", "rollback")
    assert launch(store) == digest(store.load("default"))
    (store.home / "weights" / "broken.tppo").write_bytes(b"?")
    assert {"default", "mine", "unreadable"} <= set(cli("weights", "list").stdout.split())
    assert "neither a snapshot file" in cli("weights", "use", "nothing", code=2).stderr


def test_a_store_of_format_1_opens_whole(home):
    shutil.copytree(FIXTURES / "store-1", home)
    store, expected = Store(home), msgspec.json.decode((FIXTURES / "store-1.json").read_bytes())
    assert {name: digest(store.load(name)) for name in expected} == expected
    assert launch(store, name="tankppo") == expected["latest"]
    rollback(store)
    assert launch(store, name="tankppo") == "a96c0c3f7616ca67"
