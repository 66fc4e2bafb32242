"""Each term of the reward, against values worked out by hand."""

import pytest
from rigs import ScriptedTicks, random_snapshot

from tankppo.bot.client.live_seat import LiveSeat, _answer
from tankppo.bot.config import RewardConfig
from tankppo.bot.policy.player import PlayerSettings
from tankppo.game import messages as m

RESULTS = m.Results(*[0] * 11)


def paid_by(**weights):
    """A seat that is paid only these terms, after a first tick in which it has scanned an enemy."""
    reward = RewardConfig(**{"reward_energy_lead": 0.0, "reward_outcome": 0.0} | weights)
    seat = LiveSeat(PlayerSettings(random_snapshot(0), reward))
    script = ScriptedTicks(seat)
    script.tick(1, events=[scan(100.0)])
    return seat, script


def rewards(seat):
    return seat.rollout.rewards[0, : seat.state.lane.row].tolist()


def scan(energy):
    return m.TickEvent("ScannedBotEvent", 0, 1, 2, energy=energy, x=700, y=300, direction=0, speed=0)


def hit(bullet_id, owner, power, damage, energy):
    bullet = m.Bullet(bullet_id, owner, power, 690, 300, 0)
    return m.TickEvent("BulletHitBotEvent", victim_id=3 - owner, bullet=bullet, damage=damage, energy=energy)


def fired(bullet_id, power):
    return m.TickEvent("BulletFiredEvent", bullet=m.Bullet(bullet_id, 1, power, 400, 300, 0))


def test_share_pays_for_points_by_their_effect_on_the_share_of_the_score():
    """Each side starts with 100 points. Ours are worth 2 * (1 - share), and theirs -2 * share."""
    seat, script = paid_by(reward_share=0.5)
    script.tick(2, energy=106.0, events=[hit(1, owner=1, power=2.0, damage=10, energy=90)])
    script.tick(3, energy=102.0, events=[hit(2, owner=2, power=1.0, damage=4, energy=102)])
    assert rewards(seat) == pytest.approx([0.5 * 2 * (100 / 210) * 10, -0.5 * 2 * (110 / 214) * 4])


def test_prospects_pay_for_the_lead_and_add_up_to_the_outcome():
    """A lead of 16 with 196 energy left is 16 / sqrt(9 * (196 + 5)) = 0.37619, which is squashed to 0.35210."""
    seat, script = paid_by(reward_prospects=2.0)
    script.tick(2, energy=106.0, events=[hit(1, owner=1, power=2.0, damage=10, energy=90)])
    script.tick(3, energy=106.0, enemies=0)
    assert rewards(seat) == pytest.approx([2 * 0.35210, 2 * (1 - 0.35210)], abs=1e-4)


def test_a_death_with_no_last_tick_pays_as_any_other():
    seat, script = paid_by(reward_prospects=1.0, reward_share=0.01)
    script.send(m.RoundEndedEventForBot(1, 2, RESULTS))
    assert rewards(seat) == pytest.approx([-1.0 - 0.01 * 2 * (100 / 260) * 60])


@pytest.mark.parametrize(("move", "regret"), [(-1.0, 0.25), (0.0, 0.0), (1.0, 0.0625)], ids=["back", "stop", "onwards"])
def test_regret_is_the_cost_of_the_chosen_move_over_the_safest(move, regret):
    seat, script = paid_by(reward_regret=-4.0)
    routes = seat.state.mind.routes
    routes.options["cost"], routes.safest, seat.state.outputs.action[0] = (0.375, 0.125, 0.1875), 1, move
    _answer(seat._compiled, seat.rollout)
    script.tick(2, events=[scan(100.0)])
    assert rewards(seat) == [-4.0 * regret]


def test_two_hits_in_one_tick_are_each_paid_to_the_decision_that_fired():
    seat, script = paid_by(reward_damage_dealt=1.0, credit_shots=True)
    script.tick(2, events=[fired(1, 3.0)])
    script.tick(3)
    script.tick(4, events=[fired(2, 1.0)])
    script.tick(5, events=[hit(1, 1, 3.0, damage=16, energy=84), hit(2, 1, 1.0, damage=4, energy=80)])
    assert rewards(seat) == [16, 0, 4, 0]


def test_a_lost_tick_settles_the_shots_in_flight_so_that_no_later_rollout_pays_a_stale_row():
    """At the first hit rate of 1.5 in 12, a shot that would do 16 is worth 2."""
    seat, script = paid_by(reward_damage_dealt=1.0, credit_shots=True)
    script.tick(2, events=[fired(1, 3.0)])
    script.tick(4)
    assert rewards(seat) == [2]
    script.tick(5, events=[hit(1, 1, 3.0, damage=16, energy=84)])
    assert rewards(seat) == [2, 0]
