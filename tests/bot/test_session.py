"""The bot's side of the protocol, and the transitions that it makes of an unreliable stream of ticks."""

import itertools
import json
import logging
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs
from rigs import ScriptedTicks, Table, random_snapshot

from tankppo.bot.client.connection import server_url
from tankppo.bot.client.identity import COLOURS, handshake, parse_colours
from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.config import RewardConfig
from tankppo.bot.online.online_seat import OnlineSeat
from tankppo.bot.policy.player import PlayerSettings
from tankppo.errors import UserError
from tankppo.game import messages as m
from tankppo.game.protocol import encode
from tankppo.ppo.rollout import CONTINUES, TERMINAL, TRUNCATED
from tankppo.server_mock.rule_set import DEFAULT_RULES
from tankppo.store.bot_weights import FixedWeights

RESULTS = m.Results(*[0] * 11)
ONLY_OUTCOME = RewardConfig(reward_energy_lead=0.0)


class Learning(LiveSeat):
    def __init__(self, reward=ONLY_OUTCOME, steps=1000):
        self.rollouts = []
        super().__init__(PlayerSettings(random_snapshot(0), reward, samples=True), 0, steps, self.rollouts.append)

    @property
    def rows(self):
        return int(self.state.lane.row)

    def column(self, name):
        return getattr(self.rollout, name)[0, : self.rows].tolist()


@pytest.mark.parametrize(
    ("last_tick", "end_turn", "rewards"),
    [
        ({"enemies": 0}, 3, [0, 1]),
        ({"energy": -1.0}, 3, [0, -1]),
        ({"energy": -1.0, "enemies": 0}, 3, [0, 0]),
        ({}, 3, [0, 0]),
        ({}, 4, [0, 0, -1]),
    ],
    ids=["win", "death", "double kill", "draw", "death with no tick"],
)
def test_an_episode_closes_once_with_the_right_reward(last_tick, end_turn, rewards):
    seat = Learning()
    script = ScriptedTicks(seat)
    script.ticks(1, 2)
    script.tick(3, events=[m.TickEvent("WonRoundEvent"), m.TickEvent("BotDeathEvent", victim_id=2)] * 2, **last_tick)
    for _ in range(2):
        script.send(m.RoundEndedEventForBot(1, end_turn, RESULTS))
    script.tick(1, round_number=2)
    assert seat.column("rewards") == rewards
    assert seat.column("endings") == [CONTINUES] * (len(rewards) - 1) + [TERMINAL]


def test_nothing_is_answered_or_counted_after_death():
    seat = Learning()
    script = ScriptedTicks(seat)
    script.tick(1)
    assert script.tick(2, energy=-3.0) == []
    script.send(m.SkippedTurnEvent(2))
    assert script.tick(3, energy=-3.0) == []
    script.send(m.GameEndedEventForBot(1, RESULTS))
    assert (script.reports[0].turns, script.reports[0].skipped_turns, seat.rows) == (2, 0, 1)


def test_on_the_server_only_intents_that_were_applied_get_credit():
    """The bot stalls for three turns, then takes in what it missed and answers the newest tick."""
    table, seat = Table(), Learning()
    bot, other = table.host(seat), table.host(LiveSeat("orbiter", 0))
    table.start(table.controller(), [bot, other])
    table.play(passes=20)
    stalled_at = seat.rows + 1
    for _ in range(3):
        table.pump(other)
        table.wait(0.031)
    table.play()
    table.wait(0.008)  # The server gives it a moment to answer the ticks that it has passed over.
    table.play(passes=10)
    disowned = [row for row, counted in enumerate(seat.column("counted")) if not any(counted)]
    assert disowned == [stalled_at, stalled_at + 1, stalled_at + 2]
    assert table.sessions[bot].skipped_turns == 3


def test_an_intent_that_never_lands_keeps_its_reward_and_loses_its_action():
    seat = Learning(RewardConfig(reward_energy_lead=1.0))
    script = ScriptedTicks(seat)
    script.ticks(1, 2)
    script.intent = m.BotIntent(gun_turn_rate=1.234)
    script.tick(3, energy=90.0, events=[m.TickEvent("ScannedBotEvent", 3, 1, 2, energy=100, x=700, y=310)])
    script.tick(4, energy=89.0)
    assert seat.column("rewards") == [0, -10, -1]
    assert [any(counted) for counted in seat.column("counted")] == [True, False, True]
    assert seat.column("log_probs")[1] == 0


def test_an_abort_or_a_lost_tick_truncates_with_the_value_of_the_last_state_seen():
    seat = Learning()
    script = ScriptedTicks(seat)
    script.ticks(1, 2, 5, 6, 7)
    last_value = seat.value
    script.send(m.GameStartedEventForBot(1, m.GameSetup()))
    script.ticks(1, 2)
    assert seat.column("endings") == [TRUNCATED, CONTINUES, TRUNCATED, CONTINUES]
    assert seat.column("bootstrap")[2] == last_value != 0
    assert script.reports[0].score is None


def test_a_full_buffer_is_a_truncation_and_each_row_keeps_the_weights_that_chose_it():
    seat = Learning(steps=4)
    script = ScriptedTicks(seat)
    script.ticks(1, 2)
    seat.use_policy(random_snapshot(0, initial_std=0.01).model.policy())
    script.ticks(3, 4, 5)
    (rollout,) = seat.rollouts
    assert rollout.endings[0].tolist() == [CONTINUES] * 3 + [TRUNCATED]
    assert rollout.bootstrap[0, 3] == seat.value
    assert (rollout.log_probs[0] > 0).tolist() == [False, False, True, True]


def test_the_order_of_a_ticks_events_does_not_matter():
    mine, theirs = m.Bullet(1, 1, 2.0, 690, 300, 0), m.Bullet(2, 2, 1.0, 410, 300, 180)
    events = [
        m.TickEvent("ScannedBotEvent", 1, 1, 2, energy=90, x=700, y=300, direction=0, speed=0),
        m.TickEvent("BulletHitBotEvent", victim_id=2, bullet=mine, damage=10, energy=80),
        m.TickEvent("BulletHitBotEvent", victim_id=1, bullet=theirs, damage=4, energy=96),
        m.TickEvent("BulletFiredEvent", bullet=m.Bullet(3, 1, 1.0, 400, 300, 0)),
    ]
    outcomes = set()
    for order in itertools.permutations(events):
        seat = Learning()
        (intent,) = ScriptedTicks(seat).tick(1, events=order)
        outcomes.add((encode(intent), float(seat.state.mind.enemy.energy)))
    assert [energy for _, energy in outcomes] == [83]


def test_a_games_result_is_its_last_totals_whatever_the_rank():
    script = ScriptedTicks(Learning())
    for number in (1, 2):
        totals = structs.replace(RESULTS, rank=2, total_score=150 * number, first_places=number)
        script.tick(1, round_number=number)
        script.send(m.RoundEndedEventForBot(number, 1, totals))
    for _ in range(2):
        script.send(m.GameEndedEventForBot(2, totals))
    assert [(report.score, report.rounds_won) for report in script.reports] == [(300, 2)]


def test_a_teammate_is_never_the_target():
    def scan(bot_id, x):
        return m.TickEvent("ScannedBotEvent", 1, 1, bot_id, energy=100, x=x, y=300, direction=0, speed=0)

    seat = Learning()
    ScriptedTicks(seat, teammates=[2]).tick(1, events=[scan(2, 450), scan(3, 700)])
    assert seat.state.mind.enemy.id == 3


def test_unknown_types_and_fields_are_fine_and_garbage_is_reported_once(caplog):
    script = ScriptedTicks(Learning())
    assert script.send('{"type": "WeatherEvent", "rain": true}') == []
    state = dict.fromkeys(m.BotState.__struct_encode_fields__[:13], 1) | {"shield": 3}
    tick = {"type": "TickEventForBot", "roundNumber": 1, "turnNumber": 1, "botState": state, "bulletStates": []}
    with caplog.at_level(logging.WARNING):
        (intent,) = script.send(json.dumps(tick | {"events": [{"type": "MeteorEvent", "size": [1]}], "moon": 1}))
        assert not caplog.records
        assert script.send("{oops") == script.send("[" * 10**5) == []
    assert (intent.fire_assist, intent.body_color) == (False, COLOURS.body_color)
    assert len(caplog.records) == 1


@pytest.mark.parametrize("version", ["2.0.0", "0.29.1", "0.9.12", "next"])
def test_a_server_of_another_protocol_is_refused_by_name(version):
    with pytest.raises(UserError, match=version):
        ScriptedTicks(Learning()).send(m.ServerHandshake("id", version))


@pytest.mark.parametrize(
    ("version", "rules"), [("0.30.0", None), ("0.42.0", None), ("1.1.0", 1), ("1.4.0", 2), ("1.10.0-SNAPSHOT", 2)]
)
def test_every_server_from_0_30_on_is_joined_without_a_word(version, rules, caplog):
    (hello,) = ScriptedTicks(Learning()).send(m.ServerHandshake("id", version, behavior_version=rules))
    assert (hello.session_id, caplog.text) == ("id", "")


@pytest.mark.parametrize("booted", [False, True])
def test_unknown_rules_are_warned_of_and_under_the_booter_only_in_the_console(booted, caplog):
    script = ScriptedTicks(Learning(), booted=booted)
    with caplog.at_level(logging.WARNING):
        script.send(m.ServerHandshake("id", "1.9.0", behavior_version=3))
    assert ("behaviorVersion 3" in caplog.text) != booted
    assert "behaviorVersion 3" in script.tick(1)[0].std_out


def test_a_frozen_bot_plays_the_same_after_an_aborted_game_as_when_new(store):
    def intents(seat, seed, opponent, passes):
        table = Table(seed=seed)
        bots = table.host(seat), table.host(LiveSeat(opponent, 0))
        table.start(table.controller(), bots)
        played = []
        for _ in range(passes):
            table.play(passes=1)
            played.append(seat.scratches[0].intent.item())
        return played[1:]

    fresh, used = (OnlineSeat("bot", FixedWeights(store.load("default"))) for _ in range(2))
    intents(used, 7, "crazy", 150)
    first = intents(fresh, 3, "surfer", 400)
    assert first == intents(used, 3, "surfer", 400)
    assert np.ptp([intent[0] for intent in first]) > 8


def test_the_booters_variables_shape_the_handshake():
    variables = {"BOT_NAME": "Ada", "BOT_VERSION": "2", "BOT_AUTHORS": "A, B", "BOT_INITIAL_POS": "50, , 90"}
    hello = handshake(None, "key", variables | {"TEAM_ID": "7", "TEAM_NAME": "T", "BOT_COUNTRY_CODES": "dk, us"})
    assert (hello.name, hello.version, hello.authors, hello.country_codes) == ("Ada", "2", ["A", "B"], ["dk", "us"])
    assert (hello.team_id, hello.team_name, hello.initial_position) == (7, "T", m.InitialPosition(50, None, 90))
    assert handshake("Flag", None, variables).name == "Flag"


@pytest.mark.parametrize("text", ["body=red", "body=#11223344", "hull=#123"])
def test_a_colour_that_would_freeze_the_official_server_is_refused(text):
    with pytest.raises(UserError, match="colours"):
        parse_colours(text)


@pytest.mark.parametrize("text", ["localhost", "localhost:7654", "ws://localhost:7654/", " ws://localhost:7654 "])
def test_addresses_are_read_as_people_type_them(text):
    assert server_url(text) == "ws://localhost:7654"


@pytest.mark.parametrize(("version", "waits"), [("0.30.0", True), ("0.35.3", False), ("1.4.0", False)])
def test_only_a_server_that_would_miss_a_prompt_answer_is_kept_waiting_for_ready(version, waits):
    script = ScriptedTicks(Learning())
    script.send(m.ServerHandshake("id", version))
    script.session.receive(encode(m.GameStartedEventForBot(1, m.GameSetup())))
    assert (script.session.reply_delay > 0) == waits
    assert (script.session.take_replies(), script.session.reply_delay) == ([encode(m.BotReady())], 0)


@pytest.mark.parametrize("opponent", ["sitter", "rammer", "surfer"])
def test_it_reads_the_same_shots_whether_scans_come_before_or_after_the_turns_hits(opponent):
    def shots_read(scans_after_hits):
        table = Table(rules=replace(DEFAULT_RULES, scans_after_hits=scans_after_hits))
        seat, read, fired = LiveSeat("orbiter", 0), set(), set()
        bots, controller = (table.host(seat), table.host(LiveSeat(opponent, 0))), table.controller()
        table.start(controller, bots, number_of_rounds=3)
        while not table.sessions[bots[0]].games_finished:
            for tick in controller.take(m.TickEventForObserver):
                shots = (event.bullet for event in tick.events if event.type == "BulletFiredEvent")
                fired |= {(tick.turn_number, round(shot.power, 6)) for shot in shots if shot.owner_id == 2}
            table.pump(bots[0])
            enemy = seat.state.mind.enemy
            read |= {(int(enemy.shot_turn), round(float(enemy.last_power), 6))} - {(0, 0.0)}
            table.pump(bots[1])
        return read, fired

    for read, fired in map(shots_read, (False, True)):
        assert len(read & fired) >= 0.93 * len(read | fired) > 10


def test_a_speed_beyond_the_rules_never_reaches_the_planners(store):
    seat = LiveSeat(store.load("default").snapshot)
    ticks = ScriptedTicks(seat)
    scan = m.TickEvent("ScannedBotEvent", 1, scanned_bot_id=2, energy=100, x=100, y=100, direction=0, speed=-360)
    ticks.send(m.TickEventForBot(1, 1, m.BotState(100, 400, 300, 0, 0, 0, 0, 1000, 0, 0, 0, 1.0, 1), [], [scan]))
    assert (seat.state.mind.me.speed, seat.state.mind.enemy.pose.speed) == (8, -8)
    assert np.isfinite(seat.state.outputs.action).all()
