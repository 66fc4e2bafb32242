"""What training adds for strength: rated opponents, varied arenas, credit for shots and warm starts."""

from dataclasses import replace

import numpy as np
import pytest
from rigs import cli, random_snapshot

from tankppo.bot.config import SPARRING_BOTS
from tankppo.bot.perception.features import feature_set
from tankppo.bot.policy.player import PlayerSettings
from tankppo.compiled.threads import ThreadPool
from tankppo.ppo.graft import with_features
from tankppo.ppo.scorer import WEIGHT
from tankppo.training.config import PRESETS
from tankppo.training.league.arenas import Arenas
from tankppo.training.league.ratings import BY_RATING, League
from tankppo.training.rollout.loop import TallyRecord
from tankppo.training.runs.first_weights import fresh_snapshot
from tankppo.training.runs.metrics import read_metrics
from tankppo.training.runs.trainer import Trainer

WALLS, SURFER, CHAMPION = (1 + SPARRING_BOTS.index(name) for name in ("walls", "surfer", "champion"))
ONLY_SCRIPTS = {"self_play": 0.0, "league_play": 0.0, "varied_arenas": 0.0}


def config_of(**settings):
    return replace(PRESETS["fast"], **settings)


def rollout_of(snapshot, **settings):
    policy = snapshot.model.policy()
    return Arenas(config_of(**ONLY_SCRIPTS | settings), snapshot, ThreadPool(1)).play(policy)


def test_the_league_draws_an_even_match_before_a_lost_or_a_won_one():
    league = League(np.array([1, 1, 1, 0]), np.zeros((5, 4)), size=1)
    league.admit(np.zeros(4), "first")
    tallies = TallyRecord.zeros(1, 5)
    for player, theirs in enumerate((1, 50, 95)):
        tallies[0, player] = 2000, 0, 100 - theirs, theirs
    league.rate(tallies)
    won, even, lost, unlisted, past = league.odds()[BY_RATING]
    np.testing.assert_allclose(league.ratings, [0.01, 0.5, 0.95, 0.5, 0.5], atol=1e-3)
    assert even > lost > won > unlisted == 0
    assert won + even + lost + past == pytest.approx(1)


def test_ratings_stay_with_their_snapshots_as_the_league_turns_over_and_is_saved():
    policies = np.zeros((4, 4))
    league = League(np.ones(1), policies, size=2)
    for weights in (1.0, 2.0):
        league.admit(np.full(4, weights), str(weights))
    league.ratings[[0, *league.past]] = 0.1, 0.2, 0.3
    league.admit(np.full(4, 3.0), "3.0")
    assert (policies[league.past, 0].tolist(), league.saved_ratings([0])) == ([2, 3], [0.3, 0.5, 0.1])

    resumed = League(np.ones(1), np.zeros((4, 4)), size=2)
    for slot in league.past:
        resumed.admit(policies[slot], "")
    resumed.restore([0], league.saved_ratings([0]), ["2.0", "3.0"])
    assert resumed.saved_ratings([0]) == [0.3, 0.5, 0.1]


def test_a_league_that_favours_the_hardest_draws_them_most_and_evicts_the_weakest():
    league = League(np.ones(1), np.zeros((5, 4)), size=3, favours_hardest=True)
    for label in "abc":
        league.admit(np.zeros(4), label)
    league.ratings[league.past] = 0.9, 0.1, 0.5
    lost, won, even = league.odds()[BY_RATING, league.past]
    assert [lost / won, even / won] == pytest.approx([(1.05 / 0.25) ** 2, (0.65 / 0.25) ** 2])
    league.admit(np.zeros(4), "d")
    assert [league.labels[slot] for slot in league.past] == ["a", "c", "d"]


SMALL_LEAGUE = {"arenas": 12, "rollout_steps": 200, "hidden": (8,), "league_size": 4, "league_every": 7000}


def test_exploiters_join_the_league_and_a_run_resumes_exactly_with_one_half_trained():
    config = replace(PRESETS["league"], exploiter_every=1, exploiter_steps=3600, late_play=0.5, **SMALL_LEAGUE)
    whole = Trainer(config, fresh_snapshot(config), ThreadPool(1))
    for _ in range(4):
        whole.iterate()
    saved = whole.checkpoint("league")
    resumed = Trainer.resume(config, saved, "test", ThreadPool(1))
    ends = [[trainer.iterate() for _ in range(4)] for trainer in (whole, resumed)]
    assert saved.exploiter[1].steps == 1200
    assert ends[0] == ends[1]
    assert whole.checkpoint("league") == resumed.checkpoint("league")
    row = next(iteration.payoffs for iteration in ends[0] if iteration.payoffs)
    assert {"champion", "self+quiet"} < set(row)
    assert any(name.startswith("exploiter") for name in row)


def test_imitation_fades_to_nothing():
    config = replace(PRESETS["league"], imitation_steps=5000, exploiter_every=0, **SMALL_LEAGUE)
    trainer = Trainer(config, fresh_snapshot(config), ThreadPool(1))
    paid, charges = [], []
    for _ in range(3):
        paid.append(trainer.iterate().rewards["regret"])
        charges.append(-trainer._arenas.games.players[0].reward.regret)
    assert config.imitation == charges[0] > charges[1] > charges[2] == 0
    assert max(paid[:2]) < paid[2] == 0


def test_the_stated_fraction_of_arenas_are_late():
    snapshot = random_snapshot(0, "league")
    arenas = Arenas(replace(PRESETS["league"], late_play=0.5, **SMALL_LEAGUE), snapshot, ThreadPool(1))
    arenas.play(snapshot.model.policy())
    delays = arenas.games.games["delay"]
    assert np.count_nonzero(delays) == 6
    assert (arenas.games.seats["mind"]["latency"]["turns"][:, 0] == delays).all()


def test_a_run_that_exploits_meets_only_its_target_even_after_a_resume(store):
    small = ["--run", "probe", "--arenas", 4, "--hidden", 8, "--no-starts-dodging"]
    cli("train", *small, "--exploit", "hard", "--steps", 2000)
    cli("train", *small, "--steps", 4000)
    updates = read_metrics(store.run_folder("probe"))
    assert [set(update.results) for update in updates] == [{"target"}] * 4
    assert sum(update.results["target"].opponent_score for update in updates) > 100
    assert "keeps its opponents" in cli("train", *small, "--exploit", "easy", code=2).stderr
    assert "not one for training" in cli("train", "--styles", "bursts", code=2).stderr


def test_rated_arenas_follow_the_odds():
    snapshot = random_snapshot(0)
    config = config_of(arenas=200, rollout_steps=1, self_play=0.0, league_play=1.0, sparring=("walls", "surfer"))
    arenas = Arenas(config, snapshot, ThreadPool(1))
    arenas.league.ratings[SURFER] = 1.0
    odds = arenas.league.odds()[BY_RATING]
    arenas.play(snapshot.model.policy())
    drawn = np.bincount(arenas.games.seats["player"][:, 1], minlength=len(odds))
    np.testing.assert_allclose(drawn / 200, odds, atol=0.1)
    assert (drawn[WALLS] > 40, drawn[SURFER] < 20, drawn[CHAMPION]) == (True, True, 0)


def test_snapshots_with_other_inputs_widths_and_mappings_meet_in_training(store):
    learner = random_snapshot(0, "baseline", hidden=(16,))
    others = {
        "hard": PlayerSettings(store.load("hard").snapshot),
        "deep": PlayerSettings(random_snapshot(1, features="relative", mapping="relative", hidden=(96, 24, 8))),
    }
    config = config_of(arenas=8, rollout_steps=1500, sparring=tuple(others), **ONLY_SCRIPTS)
    arenas = Arenas(config, learner, ThreadPool(1), others=others)
    rollout, results = arenas.play(learner.model.policy()), arenas.results()
    assert [arenas.games.players[n].layout.inputs for n in (0, *arenas.games.seats["player"][:2, 1])] == [44, 80, 64]
    assert rollout.observations.shape == (8, 1500, 44)
    assert results["hard"].rounds > 4 and results["deep"].rounds > 0
    assert results["hard"].share < 0.05


@pytest.mark.parametrize("samples", [True, False])
def test_whether_past_snapshots_sample_is_a_setting(samples):
    snapshot = random_snapshot(0)
    config = config_of(arenas=2, rollout_steps=3, past_play=1.0, past_samples=samples)
    arenas = Arenas(config, snapshot, ThreadPool(1))
    arenas.play(snapshot.model.policy())
    outputs = arenas.games.seats["outputs"]
    assert (outputs["action"] != outputs["means"]).all(axis=(0, 2)).tolist() == [True, samples]


def test_the_stated_fraction_of_arenas_vary_in_size():
    setups = Arenas(config_of(arenas=64, varied_arenas=0.25), random_snapshot(0), ThreadPool(1)).games.worlds.arenas[
        "setup"
    ]
    sizes = list(zip(setups["width"], setups["height"], strict=True))
    assert (sizes.count((800, 600)), len(set(sizes))) == (48, 17)
    assert 400 <= np.min(sizes) < np.max(sizes) <= 2000


def damage_rewards(credit, steps):
    only_damage = {"reward_energy_lead": 0.0, "reward_outcome": 0.0, "reward_share": 0.0, "reward_damage_dealt": 1.0}
    duel = {"arenas": 1, "sparring": ("sitter",), "rollout_steps": steps, "reward_regret": 0.0, "reward_prospects": 0.0}
    return rollout_of(random_snapshot(0), credit_shots=credit, seed=1, **duel, **only_damage)


def test_a_hit_is_paid_to_the_decision_that_fired():
    plain, credited = damage_rewards(False, 600), damage_rewards(True, 600)
    landed, paid = np.flatnonzero(plain.rewards[0]), np.flatnonzero(credited.rewards[0] > 1e-4)
    assert len(landed) >= 5
    assert paid[0] < landed[0] - 3
    assert (credited.counted[0, paid, 4] == 1).all()
    assert (credited.actions[0, paid, 4] >= 0).all()
    np.testing.assert_allclose(credited.rewards[0, paid[:3]], plain.rewards[0, landed[:3]], rtol=1e-6)


def test_a_shot_in_flight_when_the_rollout_ends_is_paid_at_the_hit_rate():
    whole = damage_rewards(True, 600).rewards[0]
    fired = np.flatnonzero(whole)[0]
    cut = damage_rewards(True, fired + 2).rewards[0]
    assert 0.05 * whole[fired] < cut[fired] < 0.2 * whole[fired]


@pytest.mark.parametrize("shared_trunk", [False, True])
def test_a_snapshot_with_more_features_acts_exactly_as_before(shared_trunk):
    old = random_snapshot(1, features="relative", mapping="relative", shared_trunk=shared_trunk)
    old.model.parameters[:-6] += np.random.default_rng(0).normal(0, 0.1, old.model.parameters.size - 6)
    new = with_features(old, feature_set("surfing"))
    assert new.features[: len(old.features)] == old.features
    assert set(new.features) == {*old.features, *feature_set("surfing")}
    before, after = (rollout_of(snapshot, arenas=4, sparring=("orbiter", "champion")) for snapshot in (old, new))
    np.testing.assert_array_equal(before.actions, after.actions)
    np.testing.assert_array_equal(before.values, after.values)
    assert after.observations[..., len(old.features) :].std() > 0.1


def test_unaided_arenas_give_the_scorers_no_say_and_no_labels():
    mix = {"self_play": 0.0, "league_play": 0.0, "sparring": ("orbiter",), "late_play": 0.0}
    config = replace(PRESETS["league"], arenas=8, rollout_steps=400, **mix)
    snapshot = fresh_snapshot(config)
    arenas = Arenas(config, snapshot, ThreadPool(1))
    has_labels = arenas.play(snapshot.model.policy()).profiles[..., WEIGHT].any(axis=1).T
    unaided = arenas.games.seats["is_unaided"]
    assert unaided.sum(axis=0).tolist() == [4, 4] and (has_labels != unaided[:, 0]).all()
    minds = arenas.games.seats["mind"][unaided]
    assert not (minds["prices"]["chances"]["trust"]["has_answers"] | minds["spotting"]["trust"]["has_answers"]).any()
