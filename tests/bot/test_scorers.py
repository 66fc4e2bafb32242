"""The gunner and the spotter in play."""

import math

import numpy as np
import pytest
from duel_rigs import by_rule, duels, hit_rates

from tankppo.bot.policy.player import PlayerSettings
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


def test_the_shipped_gunner_hits_more_often_and_the_shipped_spotter_is_hit_less(store):
    def rates(opponent, *trained):
        snapshot = by_rule()
        scorers_of(snapshot)[list(trained)] = scorers_of(shipped)[list(trained)]
        return hit_rates(duels(PlayerSettings(snapshot), PlayerSettings(opponent), 10, count=8))

    shipped = store.load("default").snapshot
    assert rates("champion", GUNNER)[0] > 1.1 * rates("champion")[0]
    assert rates(shipped, SPOTTER)[1] < 0.95 * rates(shipped)[1]


def test_a_gun_that_aims_at_a_standing_tank_shows_more_skill_than_one_that_is_dodged():
    standing = by_rule(fire=-1.0)
    standing.model.architecture.parts(standing.model.parameters).actor[-1].weights[:] = 0
    column = standing.features.index("enemy_skill.1")
    players = (PlayerSettings(each, TrainConfig()) for each in (standing, by_rule(fire=-1.0)))
    hit, dodged = (duels(each, PlayerSettings("sitter"), 9, steps=600).rollout.observations for each in players)
    assert (hit[:, -1, column] > 0.5).all() and (dodged[:, -1, column] < 0.0).all()
