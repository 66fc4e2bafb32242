"""The gunner and the spotter in play, and the whims that answer them."""

import math

import numpy as np
import pytest
from duel_rigs import by_rule, duels, hit_rates

from tankppo.bot.perception.neighbours.cases import FINE_BINS
from tankppo.bot.perception.neighbours.forecast import Forecast
from tankppo.bot.perception.pricing.whims import draw_whim
from tankppo.bot.policy.player import PlayerSettings
from tankppo.compiled.rng import Rng
from tankppo.game import rules
from tankppo.ppo.scorer import BINS, FOUND, GUNNER, OF_LOWER, OF_UPPER, SPOTTER, WEIGHT
from tankppo.training.config import TrainConfig

STRAIGHT_AHEAD = BINS / 2 + 0.25


def scorers_of(snapshot):
    return snapshot.model.architecture.parts(snapshot.model.parameters).scorers


def labelled(which):
    """Profiles from games against a sitter, which never moves and fires straight at its enemy."""
    rollout = duels(PlayerSettings(by_rule(), TrainConfig()), PlayerSettings("sitter"), 9, steps=400).rollout
    profiles = rollout.profiles[:, :, which][rollout.profiles[:, :, which, WEIGHT] > 0.0]
    assert len(profiles) > 4 * 15 and np.isfinite(profiles).all() and np.abs(profiles[:, :FOUND]).max() < 16
    return profiles


def test_our_shot_is_labelled_with_where_it_found_the_enemy():
    profiles = labelled(GUNNER)
    np.testing.assert_allclose(profiles[:, FOUND], STRAIGHT_AHEAD, atol=0.01)
    np.testing.assert_allclose(profiles[:, WEIGHT], math.sqrt(rules.MIN_POWER), atol=0.01)


def test_an_enemy_shot_is_labelled_with_its_true_direction_though_it_misses():
    assert np.percentile(labelled(SPOTTER)[:, FOUND], [10, 90]) == pytest.approx(STRAIGHT_AHEAD, abs=1.0)


def test_recording_the_true_bullets_changes_nothing_in_play(store):
    player = PlayerSettings(store.load("default").snapshot, TrainConfig())
    recorded, plain = (duels(player, PlayerSettings("surfer"), 9, steps=400, records=each) for each in (True, False))
    assert recorded.rollout.profiles[:, :, SPOTTER, WEIGHT].any()
    assert recorded.worlds.tanks["state"].tolist() == plain.worlds.tanks["state"].tolist()


@pytest.mark.parametrize("which", [GUNNER, SPOTTER])
def test_a_scorer_that_misleads_loses_its_say_within_a_game(which):
    misled = by_rule()
    scorers_of(misled)[which, [0, OF_LOWER, OF_UPPER]] = 1.0, 1.0, -12.0  # It shuns the bins that are favoured.
    games, sound = (duels(PlayerSettings(each), PlayerSettings("walls"), 8) for each in (misled, by_rule()))
    minds = games.seats["mind"][:, 0]
    assert ((minds["prices"]["chances"], minds["spotting"])[which]["trust"]["weights"][:, 1] < 0.3).all()
    assert hit_rates(games)[0] > 0.8 * hit_rates(sound)[0]


def test_the_shipped_gunner_hits_more_often(store):
    def rates(opponent, *trained):
        snapshot = by_rule()
        scorers_of(snapshot)[list(trained)] = scorers_of(shipped)[list(trained)]
        return hit_rates(duels(PlayerSettings(snapshot), PlayerSettings(opponent), 10, count=8))

    shipped = store.load("default").snapshot
    assert rates("champion", GUNNER)[0] > 1.1 * rates("champion")[0]


def test_a_whim_is_a_smooth_line_within_its_strength_and_each_is_new():
    forecast, rng, lines = Forecast.new(), Rng.new(), []
    for _ in range(300):
        draw_whim(forecast, 4.0, rng)
        lines.append(forecast.whim[:] * FINE_BINS)
    assert 0.0 <= np.min(lines) < 0.1 and 3.9 < np.max(lines) <= 4.0 and np.abs(np.diff(lines)).max() <= 0.2
    assert np.mean(lines, axis=0) == pytest.approx(2.0, abs=0.25)


def test_whims_hide_a_bot_from_a_gunner_and_cost_it_hits_from_a_simple_gun(store):
    def taken(opponent, mixing):
        return hit_rates(duels(PlayerSettings(by_rule(mixing=mixing)), PlayerSettings(opponent), 10, count=8))[1]

    shipped = store.load("default").snapshot
    assert taken(shipped, 0.7) < 0.9 * taken(shipped, -1.0)
    assert taken("orbiter", 0.7) > 1.1 * taken("orbiter", -1.0)


@pytest.mark.parametrize("credit_shots", [True, False])
def test_a_hit_taken_is_credited_to_the_decision_that_drew_its_waves_whim(credit_shots):
    sitting = by_rule(fire=-1.0)
    sitting.model.architecture.parts(sitting.model.parameters).actor[-1].weights[:] = 0
    player = PlayerSettings(sitting, TrainConfig(credit_shots=credit_shots))
    rollout = duels(player, PlayerSettings("sitter"), 1, count=1, steps=150).rollout
    credited, struck = np.flatnonzero(rollout.credits[0]), np.flatnonzero(rollout.rewards[0] < 0)
    assert len(struck) > 2 and len(credited) == credit_shots * len(struck)
    if credit_shots:
        assert rollout.observations[0, credited, sitting.features.index("new_wave.1")].all()
        assert (credited < struck).all() and (rollout.credits[0, credited] == rollout.rewards[0, struck]).all()
