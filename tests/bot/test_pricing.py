"""Priced shots: their shadows, their chances, and the one decision a reload."""

import math
from dataclasses import replace

import numpy as np
import pytest
from duel_rigs import by_rule, duels, hit_rates
from rigs import random_snapshot

from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.neighbours import forecast, log_linear
from tankppo.bot.perception.neighbours.cases import FINE_BINS
from tankppo.bot.perception.pricing import prices, shelter
from tankppo.bot.policy import styles
from tankppo.bot.policy.player import PlayerSettings
from tankppo.bot.sparring.movers import Habits
from tankppo.training.config import TrainConfig


@pytest.mark.parametrize(("age", "escape_angle"), [(3, 32), (11, -32), (18, 32)])
def test_a_priced_shadow_is_the_one_that_the_real_bullet_casts(age, escape_angle):
    mind, angles = Mind.new(), np.radians(np.linspace(155, 210, shelter.ANGLES))
    wave, aimed, fan, shot = mind.enemy_waves[0].wave, mind.forecasts.waves[0], mind.prices.fan, mind.shots[0]
    wave.x, wave.y, wave.speed, wave.bearing, wave.escape_angle, wave.aimed_turn = (
        100,
        300,
        15,
        5,
        escape_angle,
        20 - age,
    )
    aimed.heading_x, aimed.heading_y = math.cos(math.radians(5)), math.sin(math.radians(5))
    fan.x, fan.y, fan.speed, fan.aimed_turn = 650, 330, 19.7, 20
    fan.heading_x[:], fan.heading_y[:] = np.cos(angles), np.sin(angles)
    priced = mind.prices.shelter
    shelter._cast_shadows(priced, fan, wave, aimed)
    mind.turn, shot.x, shot.y, shot.power, shot.fired_turn = 22, 650, 330, 0.1, 22
    for index, angle in enumerate(angles):
        shot.heading_x, shot.heading_y, aimed.unshadowed[:] = math.cos(angle), math.sin(angle), 1
        forecast._cast_shadow(mind.forecasts, mind, shot, 0)
        shade = 1 - aimed.unshadowed[:]
        assert shade.sum() == pytest.approx(2 * priced.widths[index], abs=0.03)
        assert shade.sum() < 0.01 or abs(shade.argmax() + 0.5 - priced.centres[index]) < priced.widths[index] + 0.6
    assert priced.widths[:].max() > 0.5


def test_the_fitted_density_follows_a_trait_and_shuns_a_curve_that_misleads():
    model, evidence, rng = log_linear.LogLinear.new(), log_linear.Evidence.new(), np.random.default_rng(0)
    log_linear.forget(model, (1.0, *[0.0] * (log_linear.CURVES - 1)))
    evidence.traits[-1] = 1
    for _ in range(600):
        side, decoy, found = rng.choice([-1, 1]), rng.integers(2), np.zeros(FINE_BINS, np.float32)
        evidence.traits[0], evidence.curves[0] = side, np.arange(FINE_BINS) % 2 == decoy
        found[48 + 24 * side + 1 - decoy] = 1
        log_linear.learn(model, evidence, found, (0.2, 0.17))
    log_linear.predict(model, evidence)
    assert model.density[:].sum() == pytest.approx(1, abs=1e-4)
    assert model.density[40 + 24 * side : 56 + 24 * side].sum() > 0.8
    assert model.weights[0] < 0


@pytest.mark.parametrize(("opponent", "least"), [("sitter", 0.95), ("walls", 0.6)])
def test_priced_shots_hit_simple_bots(opponent, least):
    assert hit_rates(duels(PlayerSettings(by_rule(power=0.3)), PlayerSettings(opponent), 5))[0] > least


@pytest.mark.parametrize(("trade", "chosen"), [(0.0, 10), (1.0, 30), (50.0, 50)])
def test_the_trade_chooses_between_a_hit_and_shelter(trade, chosen):
    mind = Mind.new()
    offer, mind.prices.spacing = mind.prices, 1.0
    offer.hits[[10, 30]], offer.savings[[30, 50]] = (0.2, 0.15), (0.5, 0.7)
    prices.accept(offer, mind, 1.0, trade, 0.0, mind.rng)
    assert offer.angle == chosen


@pytest.mark.parametrize("fire", [-1.0, 1.0])
def test_the_gun_is_decided_once_a_reload_and_only_then_counts(fire):
    player = PlayerSettings(by_rule(fire=fire), TrainConfig())
    games = duels(player, PlayerSettings("surfer"), 1, count=1, steps=300)
    counted, decisions = games.rollout.counted[0], np.flatnonzero(games.rollout.counted[0, :, 4])
    assert set(np.diff(decisions)) <= {11, 12}
    assert len(decisions) > 20
    assert (counted[:, [2, 3, 5]] == counted[:, [4]] * (fire > 0)).all()
    assert games.seats["mind"]["prices"]["chances"]["count"][0, 0] == pytest.approx(len(decisions) * (fire > 0), abs=1)


def test_a_learner_samples_a_move_now_and_then_and_holds_its_lean():
    player = PlayerSettings(by_rule(), TrainConfig(), samples=True)
    rollout = duels(player, PlayerSettings("surfer"), 1, count=1, steps=200).rollout
    actions, counted = rollout.actions[0, 24:], rollout.counted[0, 24:]  # By then it has found the enemy.
    assert list(np.flatnonzero(counted[:, 0])) == list(range(0, 176, 4))
    assert list(np.flatnonzero(counted[:, 1])) == [0, *(1 + np.flatnonzero(abs(np.diff(actions[:, 1])) > 1e-5))]
    assert len(set(actions[counted[:, 0] == 0, 0])) <= 3 < len(set(actions[:, 0]))


def test_new_weights_start_by_dodging_only_if_asked():
    taken = [
        hit_rates(
            duels(PlayerSettings(random_snapshot(0, "league", starts_dodging=dodges)), PlayerSettings("surfer"), 3)
        )[1]
        for dodges in (True, False)
    ]
    assert taken[0] < 0.15 < 0.3 < taken[1]


def test_a_flat_style_gives_up_the_safest_place_for_a_random_one():
    players = [PlayerSettings(by_rule(fire=-1.0), style=style) for style in ("plain", "flat")]
    plain, flat = (duels(player, PlayerSettings("sitter"), 6).seats["mind"]["standing"][:, 0] for player in players)
    assert 2 * plain["enemy_hits"].sum() < flat["enemy_hits"].sum() < 0.15 * flat["enemy_shots"].sum()
    assert flat["shots"].sum() == 0


def test_a_cornered_style_shelters_the_way_on_by_a_wall_and_the_way_back_elsewhere():
    sides = []
    for x in (60, 300):
        mind = Mind.new()
        mind.setup.width, mind.setup.height, mind.me.x, mind.me.y, mind.enemy.towards_x = 800, 600, x, 300, 1
        mind.needs.neighbours, mind.enemy_wave_count, aimed = True, 1, mind.forecasts.waves[0]
        aimed.situation.span_back = aimed.situation.span_onwards = aimed.unshadowed[:] = 1
        styles.restyle(styles.CORNERED, mind, Habits.new(), (True, 1.0), np.zeros(6, np.float32))
        sides.append(np.sign(aimed.unshadowed.argmin() - FINE_BINS / 2))
    assert sides == [1, -1]


@pytest.mark.parametrize(("distance", "fires"), [(490, True), (510, False)])
def test_a_patient_style_holds_its_fire_at_long_range(distance, fires):
    mind = Mind.new()
    mind.enemy.distance, mind.enemy.energy = distance, 50
    assert styles.restyle(styles.PATIENT, mind, Habits.new(), (True, 1.0), np.zeros(6, np.float32)) == (fires, 1)


def test_the_scripted_style_leaves_nothing_to_the_network():
    players = [PlayerSettings(snapshot, style="scripted") for snapshot in (by_rule(), random_snapshot(3, "league"))]
    first, second = (duels(player, PlayerSettings("surfer"), 2).tallies[:, 1] for player in players)
    assert first.tolist() == second.tolist()
    assert first["score"].sum() > first["opponent_score"].sum()


@pytest.mark.parametrize("mapping", ["orbit", "priced"])
def test_styles_overrule_a_snapshot_of_any_mapping(store, mapping):
    snapshot = by_rule(power=0.0) if mapping == "priced" else store.load("hard").snapshot
    minds = {
        style: duels(replace(PlayerSettings(snapshot), style=style), PlayerSettings("surfer"), 1, steps=250).seats[
            "mind"
        ]
        for style in ("quiet", "light", "heavy", "ramming")
    }
    shots = {style: mind["standing"]["shots"][:, 0].sum() for style, mind in minds.items()}
    assert shots["quiet"] < shots["heavy"] / 2 < shots["light"] / 2
    assert minds["heavy"]["loaded_power"][:, 0].min() == 3
    assert np.median(minds["light"]["loaded_power"][:, 0]) == pytest.approx(0.1)
    assert minds["ramming"]["enemy"]["distance"][:, 0].mean() < minds["light"]["enemy"]["distance"][:, 0].mean() / 2
