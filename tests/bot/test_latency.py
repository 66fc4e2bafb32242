"""A bot whose intents land late, and a server that stalls."""

import random

import numpy as np
import pytest
from rigs import Table, play_late

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.config import RewardConfig
from tankppo.bot.policy.player import PlayerSettings
from tankppo.game import messages as m
from tankppo.ppo.rollout import TERMINAL

ONLY_DAMAGE = RewardConfig(reward_energy_lead=0.0, reward_outcome=0.0, reward_damage_dealt=1.0, credit_shots=True)


class Watched(LiveSeat):
    """It notes where each tick showed its tank, and where it foresaw the tank."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.shown, self.foreseen, self.scanned = {}, {}, []

    def take_tick(self, turn, new_round):
        super().take_tick(turn, new_round)
        tick, mind = self.scratches[0].tick, self.state.mind
        self.shown[turn], self.foreseen[int(mind.turn)] = tick.state.item(), mind.me.item()
        self.scanned.append(mind.enemy.seen_turn == mind.turn)


def play(seat, opponent, delay, rounds=1, seed=0, **setup):
    table = Table(seed=seed)
    bot = table.host(seat)
    table.host(LiveSeat(opponent, seed))
    return play_late(table, bot, delay, rounds, **setup), table.sessions[bot]


@pytest.fixture
def default(store):
    return store.load("default").snapshot


@pytest.fixture
def hard(store):
    """It fires on the turn on which it decides to, where `default` decides a few turns ahead."""
    return store.load("hard").snapshot


@pytest.mark.parametrize("late", [0, 1, 2, 3, 6])
def test_a_late_bot_knows_how_late_and_foresees_its_own_tank(late, default):
    seat = Watched(default)
    _, session = play(seat, "sitter", lambda: late)
    assert session.latency_turns == late
    turns = range(2 * late + 2, max(seat.shown))
    pose = slice(1, 12)  # Not the energy, which hits change.
    np.testing.assert_allclose([seat.foreseen[t][pose] for t in turns], [seat.shown[t][pose] for t in turns])


@pytest.mark.parametrize("late", [0, 1, 2, 3, 6])
def test_a_late_bot_still_hits(late, default):
    seat = LiveSeat(default)
    play(seat, "sitter", lambda: late, rounds=6)
    standing = seat.state.mind.standing
    assert standing.hits >= 0.9 * standing.shots > 20


def test_three_turns_late_it_still_beats_the_surfer(default):
    (ours, theirs), _ = play(LiveSeat(default), "surfer", lambda: 3, rounds=8)
    assert ours > 2 * theirs


def test_it_follows_a_latency_that_changes(default):
    seat, estimates = LiveSeat(default), {}

    def delay():
        turn = int(seat.scratches[0].tick.turn)
        estimates[turn] = int(seat.state.mind.latency.turns)
        return (1, 3, 0, 2)[turn // 40 % 4]

    play(seat, "surfer", delay)
    assert [estimates[turn] for turn in (12, 52, 92, 132)] == [1, 3, 0, 2]


def test_the_radar_holds_when_intents_are_often_lost_or_repeated(default):
    seat, rng = Watched(default), random.Random(0)
    _, session = play(seat, "surfer", lambda: rng.choice((1, 2)), rounds=2)
    assert np.mean(seat.scanned) > 0.8
    assert 1.0 < session.latency_turns < 2.0


@pytest.mark.parametrize("late", [0, 1, 3])
def test_late_rows_are_credited_and_a_hit_is_paid_to_the_decision_that_fired(late, hard):
    rollouts = []
    seat = LiveSeat(PlayerSettings(hard, ONLY_DAMAGE, samples=True), 0, 10_000, rollouts.append)
    play(seat, "sitter", lambda: late, rounds=2)
    seat.flush()
    (rollout,) = rollouts
    fired = (rollout.counted[0, :, 4] == 1) & (rollout.actions[0, :, 4] >= 0)
    paid = np.abs(rollout.rewards[0]) > 1e-4
    assert (~rollout.counted[0].any(axis=1)).sum() == 2 * late  # Those on their way as each round ended.
    assert paid.sum() >= 10
    assert fired[paid].all()
    assert (rollout.endings[0] == TERMINAL).sum() == 2


def test_a_shots_energy_is_charged_to_the_decision_that_fired_and_regret_to_the_newest(hard):
    def rewards_of(reward):
        rollouts = []
        seat = LiveSeat(PlayerSettings(hard, reward, samples=True), 0, 10_000, rollouts.append)
        play(seat, "spinner", lambda: 2)
        seat.flush()
        return rollouts[0]

    rollout = rewards_of(RewardConfig(reward_energy_lead=1.0))
    shots = np.flatnonzero((rollout.counted[0, :-2, 4] == 1) & (rollout.actions[0, :-2, 4] >= 0))
    assert np.median(rollout.rewards[0, shots]) <= -0.1  # A few share their turn with a shot or a hit of the enemy's.
    assert np.median(rollout.rewards[0, shots + 2]) == 0

    rollout = rewards_of(RewardConfig(reward_energy_lead=0.0, reward_outcome=0.0, reward_regret=-1.0))
    moves = np.digitize(rollout.actions[0, :, 0], [-0.5, 0.5]) - 1
    took_safest = moves == rollout.observations[0, :, hard.features.index("safest_move.1")]
    assert (rollout.rewards[0, took_safest] == 0).all()
    assert rollout.rewards[0, ~took_safest].min() < 0


@pytest.mark.parametrize("answers", ["both ticks", "the newest"])
def test_after_a_stall_a_bot_is_prompt_again_and_the_server_waits_only_a_moment(answers):
    table = Table()
    bot, other = table.bot(), table.bot()
    table.start(table.controller(), [bot, other])
    for client in (bot, other):
        client.send(m.BotReady())
    other.send(m.BotIntent())
    table.wait(0.031)
    other.send(m.BotIntent())
    assert [tick.turn_number for tick in bot.take(m.TickEventForBot)] == [1, 2]

    if answers == "both ticks":
        bot.send(m.BotIntent(gun_turn_rate=1))
    bot.send(m.BotIntent(gun_turn_rate=2))
    if answers == "the newest":
        table.wait(0.008)
    (tick,) = bot.take(m.TickEventForBot)
    assert (tick.turn_number, tick.bot_state.gun_turn_rate) == (3, 2)

    for client in (bot, other):
        client.send(m.BotIntent(gun_turn_rate=3))
    assert [tick.turn_number for tick in bot.take(m.TickEventForBot)] == [4]
