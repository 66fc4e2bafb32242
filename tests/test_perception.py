import numpy as np
import pytest
from rigs import new_world

from tankppo.bot.config import SPARRING_BOTS
from tankppo.bot.perception.features import FEATURES, feature_set
from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.perceive import begin_game, perceive
from tankppo.bot.perception.tracking import has_lock
from tankppo.bot.sparring.movers import Habits
from tankppo.bot.sparring.scripts import draw_habits, run_script
from tankppo.game import tick as kinds
from tankppo.game.tick import Tick
from tankppo.jit import kernel
from tankppo.server_mock.simulator import play_turn, tell


@kernel
def _think(world, side, script, minds, habits, ticks):
    if tell(world, world.tanks[side], ticks[0]):
        perceive(minds[side], ticks[0], world.arena.turn == 1)
        run_script(script, minds[side], habits[side], world.tanks[side].intent)


def fight(names, seed, **setup):
    """Yields (world, minds) on every tick of one round between sparring bots."""
    world, scripts = new_world(len(names), seed, **setup), [SPARRING_BOTS.index(name) for name in names]
    minds, habits, ticks = Mind.zeros(len(names)), Habits.zeros(len(names)), Tick.zeros(1)
    for side, script in enumerate(scripts):
        minds[side].rng.state = seed * 10 + side
        begin_game(minds[side], world.arena.setup, side + 1, True)
        draw_habits(script, minds[side], habits[side])
    while True:
        for side, script in enumerate(scripts):
            _think(world, side, script, minds, habits, ticks)
        yield world, minds
        if world.arena.round_over:
            return
        play_turn(world)


def shots_and_waves(names, seeds, **setup):
    shots, waves = set(), set()
    for seed in seeds:
        for world, minds in fight(names, seed, **setup):
            turn, mind = int(world.arena.turn), minds[0]
            if mind.turn != turn:
                continue
            for event in world.events[: world.arena.event_count]:
                if event.kind == kinds.BULLET_FIRED and event.bot_id == 2 and turn > 15:
                    shots.add((seed, turn, *np.round([event.bullet.power, event.bullet.x, event.bullet.y], 6)))
            if mind.enemy.shot_turn == turn > 15:
                incoming = mind.enemy_waves[(mind.enemy_wave_count - 1) % len(mind.enemy_waves)]
                waves.add((seed, turn, *np.round([incoming.power, incoming.wave.x, incoming.wave.y], 6)))
    return shots, waves


@pytest.mark.parametrize("enemy", SPARRING_BOTS)
def test_inferred_waves_are_the_simulators_true_bullets(enemy):
    shots, waves = shots_and_waves(["surfer", enemy], range(4))
    assert len(shots) >= 10
    assert len(shots & waves) >= 0.97 * len(shots | waves), sorted(shots ^ waves)


def test_waves_are_inferred_in_another_arena_at_another_cooling_rate():
    shots, waves = shots_and_waves(
        ["surfer", "orbiter"], range(3), arena_width=1130, arena_height=470, gun_cooling_rate=0.37
    )
    assert len(shots) >= 30
    assert len(shots & waves) >= 0.97 * len(shots | waves)


def test_the_inactivity_zap_is_not_taken_for_shots():
    shots, waves = shots_and_waves(["surfer", "surfer"], range(2), max_inactivity_turns=5)
    assert shots
    assert waves == shots


def test_the_radar_finds_the_enemy_and_then_scans_it_on_every_tick():
    for seed in range(5):
        unseen = [
            int(world.arena.turn)
            for world, minds in fight(["orbiter", "crazy"], seed)
            if minds[0].enemy.seen_turn != minds[0].turn
        ]
        assert max(unseen) <= 10


def test_the_radar_finds_the_next_enemy_when_its_target_dies():
    targets, locked = set(), []
    for world, minds in fight(["surfer", "sitter", "spinner", "crazy"], seed=1):
        if world.tanks[0].state.energy >= 0:
            targets.add(int(minds[0].enemy.id))
            locked.append(has_lock(minds[0]))
    assert len(targets - {0}) >= 2
    assert np.mean(locked) > 0.9


def test_the_ledger_adds_up_to_the_official_score_and_the_true_energy():
    for seed in range(3):
        dealt = taken = lead = collisions = 0.0
        for world, minds in fight(["orbiter", "walls"], seed):
            collisions += (world.events["kind"][: world.arena.event_count] == kinds.BOT_HIT_BOT).sum() / 2
            ledger = minds[0].ledger
            dealt, taken = dealt + ledger.damage_dealt, taken + ledger.damage_taken
            lead += ledger.energy_change - ledger.enemy_energy_change
        us, them = world.tanks
        assert dealt == pytest.approx(us.score.bullet_damage + us.score.ram_damage)
        assert taken == pytest.approx(them.score.bullet_damage + 1.2 * collisions)
        assert lead == pytest.approx(
            max(us.state.energy, 0) - max(them.state.energy, 0), abs=0.6
        )  # A fatal ram overshoots.


def test_the_statistical_predictor_learns_that_a_sitter_stays_put_and_walls_drives_on():
    def late_factors(enemy, least_speed):
        views = (minds[0] for seed in range(3) for _, minds in fight(["orbiter", enemy], seed))
        return [v.gunnery.statistical_factor for v in views if v.turn > 100 and v.enemy.course.lateral >= least_speed]

    assert set(late_factors("sitter", 0)) == {0.0}
    assert np.median(late_factors("walls", 6)) > 0.3


def test_feature_sets_have_their_stated_sizes_and_no_two_features_share_a_place():
    assert len(feature_set("plain")) == 44
    assert len(feature_set("relative")) == 64
    assert sorted(position for position, _ in FEATURES.values()) == list(range(len(FEATURES)))
