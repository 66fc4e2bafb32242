"""The protocol, `eval`, and RUN@best."""

import copy
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from rigs import FIXTURES, cli, new_world, random_snapshot
from study_rigs import novice

from tankppo.compiled.records import as_array
from tankppo.errors import UserError
from tankppo.store.run_folder import RunFolder
from tankppo.store.snapshot_file import encode_snapshot
from tankppo.store.state_files import read_state
from tankppo.training.evaluation import protocol
from tankppo.training.evaluation.examine import examine
from tankppo.training.evaluation.games import Exam, Opponent, find_opponents
from tankppo.training.evaluation.milestones import SPACING, Evaluations, Milestones, evaluations_path, read_evaluations
from tankppo.training.evaluation.scores import score_of
from tankppo.training.evaluation.simulated import Batch, play_batch, set_up
from tankppo.training.runs.request import Request
from tankppo.training.runs.run import Run
from tankppo.training.workers.local import LocalWorkers

WALLS = Opponent("walls")


def tallies(snapshot, games=range(2), opponent=WALLS, rounds=100):
    lengths = {game: Exam(rounds=rounds).rounds_in(game) for game in games}
    return play_batch(Batch(encode_snapshot(snapshot), (opponent,), lengths, protocol.FIXED_STARTS)).tolist()


def starts(snapshot, opponent, games, which=protocol.FIXED_STARTS):
    """Every round's first tick, as (x, y, direction, radar direction) of both tanks."""
    seen = []
    for game in games:
        played = set_up(Batch(encode_snapshot(snapshot), (opponent,), {game: 5}, which))
        played._schedules["start_is_a_step"] = True
        for _ in range(5):
            played.play(1)
            seen.append(tuple(played.worlds.tanks[0]["state"][["x", "y", "direction", "radar_direction"]].tolist()))
            played.play(60)
            played.worlds.arenas[0].rng.state += np.uint64(len(opponent.name))  # As some collisions do.
            played.games[0].in_round = False
    return seen


def test_eval_repeats_exactly_in_any_order_of_opponents_and_leaves_the_snapshot_alone(store):
    path = store.save(novice(), "novice")
    before, both = path.read_bytes(), ["novice", "default", "--rounds", 22, "--json"]
    output = cli("eval", *both, "--against", "walls", "novice", "rammer").stdout
    assert cli("eval", *both, "--against", "rammer", "novice", "walls").stdout == output
    assert path.read_bytes() == before
    outcome = json.loads(output)
    assert [(row["weights"], row["opponent"], row["rounds"]) for row in outcome["results"]] == [
        (weights, opponent, 22) for weights in ("novice", "default") for opponent in ("walls", "rammer", "novice")
    ]
    assert all(row["share_interval"][0] <= row["share"] <= row["share_interval"][1] for row in outcome["results"])
    assert [(each["weights"], each["verdict"]) for each in outcome["comparisons"]] == [("novice", "worse")]
    alone = score_of(examine(novice(), Exam((WALLS,), 22), LocalWorkers(1)))
    assert (alone.share, alone.win_rate) == (outcome["results"][0]["share"], outcome["results"][0]["win_rate"])
    assert "default beats novice: +" in cli("eval", "novice", "default", "--against", "walls", "--rounds", 20).stdout


def test_actions_are_never_sampled():
    calm, wild = novice(), novice()
    for snapshot, log_std in ((calm, -5.0), (wild, 0.5)):
        snapshot.model.architecture.parts(snapshot.model.parameters).log_std[:] = log_std
    rivals = [Opponent("rival", encode_snapshot(snapshot)) for snapshot in (calm, wild)]
    assert tallies(calm, opponent=rivals[0]) == tallies(wild, opponent=rivals[1])
    assert tallies(calm) != tallies(novice(1))


def test_normalisers_are_used_and_never_updated():
    young = novice()
    settled, shifted = copy.deepcopy(young), copy.deepcopy(young)
    settled.model.observation_moments.count = 1e15  # Further samples could not move it.
    shifted.model.observation_moments.mean += 1.0
    before, exam = encode_snapshot(young), Exam((WALLS,), 50)
    sheets = [examine(snapshot, exam, LocalWorkers())["walls"].tolist() for snapshot in (young, settled, shifted)]
    assert sheets[0] == sheets[1] != sheets[2]
    assert encode_snapshot(young) == before
    assert tallies(young, range(9, 10)) == sheets[0][9:]  # Earlier games leave no trace.


def test_a_training_config_cannot_reach_the_evaluation():
    config = {"arena_width": 400, "gun_cooling_rate": 1.0, "max_round_turns": 50, "seed": 7, "reward_outcome": 9.0}
    assert tallies(replace(novice(), config=config)) == tallies(novice())


def test_there_are_100_fixed_starts_for_everyone_and_training_draws_none_of_them():
    fixed = starts(novice(), WALLS, range(20))
    assert len(set(fixed)) == protocol.ROUNDS >= 100
    assert starts(novice(1), Opponent("rammer"), range(2)) == fixed[:10]
    assert not set(starts(novice(), WALLS, range(2), which=1)) & set(fixed)
    assert all(direction != radar for start in fixed for _, _, direction, radar in start)
    drawn = np.concatenate([as_array(new_world(seed=seed).tanks)["state"] for seed in range(50)])
    assert (drawn["direction"] == drawn["radar_direction"]).all()
    assert np.sum(fixed) == pytest.approx(215466.840435), "the starts have moved: that takes a new protocol"


def test_a_snapshot_opponent_plays_with_its_own_inputs_and_shape(store):
    """With the seats swapped, the stronger one is still the stronger."""
    weak, strong = random_snapshot(0, "baseline", hidden=(8, 4), shared_trunk=True), store.load("default").snapshot
    for ours, theirs, wins in ((weak, strong, 0), (strong, weak, 5)):
        rows = tallies(ours, opponent=Opponent("rival", encode_snapshot(theirs)))
        assert [row[:2] for row in rows] == [[5, wins], [5, wins]]


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["wals"], "did you mean 'walls'"), (["nobody"], "sparring bots are"), (["."], "battle"), ([], "from 1 to 64")],
)
def test_a_bad_opponent_is_named(names, cause, store):
    with pytest.raises(UserError, match=cause):
        find_opponents(store, names)


@pytest.fixture
def milestones(store, monkeypatch):
    monkeypatch.setattr("tankppo.training.evaluation.milestones.standard_exam", lambda *_: Exam((WALLS,), 20))
    return lambda: Milestones(RunFolder(store, "run"), LocalWorkers(1))


def keep(store, keeper, steps, snapshot):
    RunFolder(store, "run").add_milestone(steps, encode_snapshot(snapshot), every=1, keep=64)
    keeper.reach(steps, snapshot)


def best_digest(store):
    return store.load(str(store.run_snapshot("run", "best"))).snapshot.model.digest()


def test_the_best_milestone_is_kept_through_worse_ones_and_a_resume(store, milestones):
    good, keeper = store.load("default").snapshot, milestones()
    for steps, snapshot in ((SPACING, novice(0)), (2 * SPACING, good), (3 * SPACING, novice(1))):
        keep(store, keeper, steps, snapshot)
    milestones().finish(3 * SPACING + 5, novice(2))
    assert best_digest(store) == good.model.digest()
    assert [entry.milestone for entry in read_evaluations(store.run_folder("run"))] == ["50M", "100M", "150M", None]
    evaluations_path(store.run_folder("run")).write_text("{cut off")
    keep(store, milestones(), 4 * SPACING, novice(3))
    assert best_digest(store) == good.model.digest()


def test_frequent_milestones_do_not_mean_frequent_evaluations(store, milestones):
    keeper = milestones()
    for number in range(1, 26):
        keep(store, keeper, number * SPACING // 10, novice(number))
    assert [entry.milestone for entry in read_evaluations(store.run_folder("run"))] == ["50M", "100M"]
    keeper.finish(25 * SPACING // 10, novice(25))
    steps = [entry.steps // 10**6 for entry in read_evaluations(store.run_folder("run"))]
    assert steps == [50, 65, 100, 125]


def test_a_long_runs_evaluations_are_thinned_but_for_the_best(store, milestones, monkeypatch):
    monkeypatch.setattr("tankppo.training.evaluation.milestones.MAX_EVALUATIONS", 4)
    keeper = milestones()
    for number, snapshot in enumerate([store.load("default").snapshot, *map(novice, range(4))], 1):
        keep(store, keeper, number * SPACING, snapshot)
    assert [entry.milestone for entry in read_evaluations(store.run_folder("run"))] == ["50M", "100M", "200M", "250M"]


def test_train_keeps_its_best_and_evaluation_does_not_change_what_it_learns(store, milestones, monkeypatch):
    monkeypatch.setattr("tankppo.training.evaluation.milestones.SPACING", 1000)
    for name, every in (("run", 2000), ("quiet", 10**6)):
        settings = {"steps": 7000, "arenas": 16, "rollout_steps": 64, "milestone_every": every, "threads": 1}
        Run(store, Request(name, "baseline", settings=settings)).train(lambda *_: None, lambda: False)
    digest = {name: store.load(name).snapshot.model.digest() for name in ("run", "run@best", "quiet", "quiet@best")}
    assert digest["run"] == digest["quiet"] == digest["quiet@best"]
    entries = read_evaluations(store.run_folder("run"))
    assert (len(entries), max(entries, key=lambda entry: entry.score.share).digest) == (4, digest["run@best"])


def test_evaluations_of_format_1_open_and_count_only_on_their_own_protocol(tmp_path):
    for version in (1, 2):
        shutil.copy(FIXTURES / "evaluations-1.json", evaluations_path(tmp_path, version))
    stored = read_state(evaluations_path(tmp_path, 1), Evaluations)
    assert (stored.entries[0].milestone, len(stored.entries[0].score.opponents)) == ("200k", 7)
    assert read_evaluations(tmp_path) == []


def test_protocol_2_names_the_worst_opponent_and_uses_the_shipped_snapshots(store):
    store.save(novice(), "hard")
    outcome = json.loads(cli("eval", "medium", "--protocol", 2, "--rounds", 2, "--json").stdout)
    shares = {row["opponent"]: row["share"] for row in outcome["results"]}
    assert set(shares) == set(protocol.PROTOCOLS[2].opponents)
    assert shares["hard"] < 0.5
    assert outcome["overall"][0]["worst_share"] == min(shares.values())


def test_a_style_changes_how_a_snapshot_plays_and_is_refused_for_a_sparring_bot(store):
    plain, quiet = find_opponents(store, ["hard", "hard+quiet"])
    assert tallies(store.load("hard").snapshot, opponent=plain) != tallies(store.load("hard").snapshot, opponent=quiet)
    with pytest.raises(UserError, match="only a snapshot"):
        find_opponents(store, ["walls+quiet"])
