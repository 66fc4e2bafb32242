"""Noise against an enemy that foresees the bot."""

from dataclasses import replace

import numpy as np
import pytest
from duel_rigs import by_rule, duels

from tankppo.bot.policy.player import NETWORK, PlayerSettings
from tankppo.compiled.threads import ThreadPool
from tankppo.training.config import PRESETS
from tankppo.training.runs.first_weights import fresh_snapshot
from tankppo.training.runs.trainer import Trainer


def minds_after(is_wary, enemy_hits=0, expected_hits=0.0):
    """Some way into a round, in a game whose counts so far are those."""
    games = duels(PlayerSettings(by_rule(), is_wary=is_wary), PlayerSettings("surfer"), 1, steps=2, records=False)
    minds = games.seats["mind"][:, 0]
    minds["standing"]["enemy_hits"], minds["prices"]["chances"]["expected_hits"] = enemy_hits, expected_hits
    games.play(120)
    return minds


def corrections(minds):
    return minds["forecasts"]["waves"]["correction"][:, :3]


def test_a_wary_bot_plays_as_any_other_until_it_is_foreseen():
    wary, other = (duels(PlayerSettings(by_rule(), is_wary=each), PlayerSettings("walls"), 3) for each in (True, False))
    assert wary.worlds.tanks["state"].tolist() == other.worlds.tanks["state"].tolist()


def test_being_hit_too_often_makes_a_random_place_on_each_wave_seem_safer():
    minds = minds_after(True, enemy_hits=100)
    depths = np.log(corrections(minds).max(axis=-1) / corrections(minds).min(axis=-1))
    assert depths == pytest.approx(2.0, abs=0.2)
    assert corrections(minds).argmin(axis=-1).std() > 8


@pytest.mark.parametrize(("enemy_hits", "mixing"), [(100, 1.0), (0, 0.0)])
def test_hitting_less_often_than_expected_mixes_the_aim_against_a_good_gun(enemy_hits, mixing):
    minds = minds_after(True, enemy_hits, expected_hits=100.0)
    assert minds["prices"]["mixing"].mean() == pytest.approx(mixing, abs=0.1)


def test_a_bot_that_is_not_wary_adds_neither():
    minds = minds_after(False, enemy_hits=100, expected_hits=100.0)
    assert not minds["prices"]["mixing"].any()
    assert corrections(minds) == pytest.approx(1.0, abs=0.1)


def test_in_ordinary_training_only_the_target_of_an_exploit_is_wary():
    config = replace(PRESETS["league"], arenas=8, rollout_steps=8, sparring=("surfer", "expert"))
    snapshot = fresh_snapshot(config)
    league, exploit = (Trainer(config, snapshot, ThreadPool(1), target=each) for each in (None, snapshot))
    assert not any(player.needs.wary for player in league._arenas.games.players)
    assert not any(player.needs.wary for player in league._exploiter.arenas.games.players)
    games = exploit._arenas.games
    assert [games.players[player].needs.wary for player in games.seats["player"][0]] == [False, True]


def test_the_preset_wary_makes_all_priced_weights_so():
    config = replace(PRESETS["wary"], arenas=8, rollout_steps=8, sparring=("surfer", "expert"))
    trainer = Trainer(config, fresh_snapshot(config), ThreadPool(1))
    for arenas in (trainer._arenas, trainer._exploiter.arenas):
        networks = [player for player in arenas.games.players if player.kind == NETWORK]
        assert len(networks) > 1
        assert all(player.needs.wary for player in networks)
