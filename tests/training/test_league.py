"""What training adds for strength: rated opponents, varied arenas, credit for shots and warm starts."""

from dataclasses import replace

import numpy as np
import pytest
from rigs import random_snapshot

from tankppo.bot.config import SPARRING_BOTS
from tankppo.bot.perception.features import feature_set
from tankppo.compiled.threads import ThreadPool
from tankppo.ppo.graft import with_features
from tankppo.training.config import PRESETS
from tankppo.training.league.ratings import League
from tankppo.training.rollout.arena import FIRST_PAST, RETIRED, Tally
from tankppo.training.rollout.gym import Gym

WALLS, SURFER, CHAMPION = map(SPARRING_BOTS.index, ("walls", "surfer", "champion"))
ONLY_SCRIPTS = {"self_play": 0.0, "league_play": 0.0, "varied_arenas": 0.0}


def config_of(**settings):
    return replace(PRESETS["fast"], **settings)


def rollout_of(snapshot, **settings):
    policy = snapshot.model.policy()
    return Gym(config_of(**ONLY_SCRIPTS | settings), snapshot, ThreadPool(1)).play(policy, policy[None])


def test_the_league_draws_an_even_match_before_a_lost_or_a_won_one():
    league = League(config_of(sparring=("walls", "surfer", "champion")), np.zeros((1, 4)))
    tallies = Tally.zeros(FIRST_PAST + 1)
    for entry, theirs in ((WALLS, 1), (SURFER, 50), (CHAMPION, 95)):
        tallies[entry] = 2000, 0, 100 - theirs, theirs
    league.rate(tallies)
    odds = league.odds()
    np.testing.assert_allclose(league.ratings[[WALLS, SURFER, CHAMPION, FIRST_PAST]], [0.01, 0.5, 0.95, 0.5], atol=1e-3)
    assert odds[SURFER] > odds[CHAMPION] > odds[WALLS] > 0
    assert odds[[WALLS, SURFER, CHAMPION, FIRST_PAST]].sum() == pytest.approx(1)


def test_ratings_stay_with_their_snapshots_as_the_league_turns_over_and_is_saved():
    config = config_of(league_size=2)
    league = League(config, np.zeros((1, 4)))
    assert league.admit(np.ones(4)) == 0
    league.ratings[[WALLS, FIRST_PAST, FIRST_PAST + 1]] = 0.1, 0.2, 0.3
    assert league.admit(np.full(4, 2.0)) == 1
    assert (league.policies[:, 0].tolist(), league.ratings[FIRST_PAST:].tolist()) == ([1, 2], [0.3, 0.5])
    np.testing.assert_array_equal(League(config, league.policies, league.saved_ratings()).ratings, league.ratings)


def test_rated_arenas_follow_the_odds_and_keep_an_opponent_who_has_left_the_league():
    snapshot, odds = random_snapshot(0), np.zeros(FIRST_PAST + 2)
    gym = Gym(config_of(arenas=200, rollout_steps=1, self_play=0.0, league_play=1.0), snapshot, ThreadPool(1))
    odds[[WALLS, FIRST_PAST, FIRST_PAST + 1]] = 0.5, 0.4, 0.1
    gym.play(snapshot.model.policy(), np.array([snapshot.model.policy()] * 2), odds)
    drawn = np.bincount(gym.duels["entry"])
    np.testing.assert_allclose(drawn / 200, odds, atol=0.1)
    gym.retire(1)
    assert np.bincount(gym.duels["entry"])[[WALLS, RETIRED, FIRST_PAST]].tolist() == drawn[odds > 0].tolist()


def test_the_stated_fraction_of_arenas_vary_in_size():
    setups = Gym(config_of(arenas=64, varied_arenas=0.25), random_snapshot(0), ThreadPool(1)).worlds.arenas["setup"]
    sizes = list(zip(setups["width"], setups["height"], strict=True))
    assert (sizes.count((800, 600)), len(set(sizes))) == (48, 17)
    assert 400 <= np.min(sizes) < np.max(sizes) <= 2000


def damage_rewards(credit, steps):
    only_damage = {"reward_energy_lead": 0.0, "reward_outcome": 0.0, "reward_share": 0.0, "reward_damage_dealt": 1.0}
    duel = {"arenas": 1, "sparring": ("sitter",), "rollout_steps": steps, "reward_regret": 0.0, "reward_prospects": 0.0}
    return rollout_of(random_snapshot(0), credit_shots=credit, **duel, **only_damage)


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
