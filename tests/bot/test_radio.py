"""Team messages: what is sent, and what becomes of lost, late and foreign ones."""

import json

import numpy as np
import pytest
from rigs import ScriptedTicks, Table

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.client.radio import MESSAGE_TYPE
from tankppo.game import messages as m
from tankppo.game.protocol import decode, encode
from tankppo.game.tick import SCANNED_BOT


def report(turn, sender=2, x=100.0):
    """The teammate is at (x, 100), and has scanned enemy 3 at (700, 500)."""
    scans = [[SCANNED_BOT, sender, *seen, *[0] * 8] for seen in ((sender, 90, x, 100), (3, 90, 700, 500))]
    return "tankppo 1 " + json.dumps([turn, 0, *scans])


def message(text, turn, sender=2, kind=MESSAGE_TYPE):
    return m.TickEvent("TeamMessageEvent", turn, message=json.dumps(text), message_type=kind, sender_id=sender)


def hears(*texts, turn=30, **options):
    seat = LiveSeat("wingman")
    ticks = ScriptedTicks(seat, teammates=[2])
    for earlier in range(1, turn):
        ticks.tick(earlier, enemies=2)
    (intent,) = ticks.tick(turn, enemies=2, events=[message(text, turn, **options) for text in texts])
    return seat.state.mind.crowd.tracks, intent


def test_a_teammates_scans_become_our_tracks_and_it_is_answered():
    tracks, intent = hears(report(29))
    assert (tracks.present, tracks.enemies[0].id, tracks.enemies[0].x) == (1, 3, 700)
    assert (tracks.teammates[0].is_present, tracks.teammates[0].x) == (True, 100)
    assert [(each.receiver_id, each.message_type) for each in intent.team_messages] == [(2, MESSAGE_TYPE)]


def test_a_late_report_counts_as_of_its_turn_and_a_stale_or_overtaken_one_not_at_all():
    assert hears(report(25))[0].enemies[0].seen_turn == 25
    assert hears(report(29), report(27, x=500))[0].teammates[0].x == 100
    assert hears(report(5))[0].present == hears(report(31))[0].present == 0


@pytest.mark.parametrize(
    "text",
    ["hello", {"x": 1}, None, "tankppo 1 ", "tankppo 1 [1]", "tankppo 1 [29,0,[1]]", "tankppo 1 " + "[" * 3000,
     report(29).replace("700", "NaN"), report(29).replace("700", '"a"'), report(29, sender=4), report(29) + " " * 5000],
)  # fmt: skip
def test_anything_else_is_passed_over_and_a_stranger_is_soon_left_in_peace(text):
    tracks, intent = hears(text)
    assert (tracks.present, intent.team_messages or []) == (0, [])


def test_an_enemys_message_is_passed_over():
    assert hears(report(29, sender=3), sender=3)[0].present == 0


@pytest.mark.parametrize(("mate", "kept"), [("wingman", 1), ("wingman", 3), ("wingman", 10**9), ("surfer", 1)])
def test_a_team_wins_within_the_servers_limits_with_messages_lost_or_a_teammate_that_sends_none(mate, kept):
    table, sizes = Table(seed=1), []
    names = ("wingman", mate, "crazy", "walls")
    bots = [table.host(LiveSeat(name, n), team=1 + n // 2) for n, name in enumerate(names)]
    controller = table.controller()
    table.start(controller, bots, number_of_rounds=2, arena_width=800, arena_height=800)
    while not table.sessions[bots[0]].games_finished:
        for index, frame in enumerate(bots[0].frames):
            tick = decode(frame)
            if isinstance(tick, m.TickEventForBot):
                sizes += [len(event.message) for event in tick.events if event.message]
                tick.events = [event for event in tick.events if not event.message or tick.turn_number % kept == 0]
                bots[0].frames[index] = encode(tick)
        table.play(passes=1)
        while len(controller.frames) > 1:
            controller.frames.popleft()
    ours, theirs = sorted(decode(controller.frames[-1]).results, key=lambda row: row.id)
    assert ours.total_score > 3 * theirs.total_score
    assert max(sizes, default=0) < 4096
    assert bool(sizes) == (mate == "wingman")


def test_a_teammates_absurd_figures_do_no_harm(store):
    rng, seat = np.random.default_rng(0), LiveSeat(store.load("twin").snapshot)
    ticks = ScriptedTicks(seat, teammates=[2])
    for turn in range(1, 1000):
        rows = rng.choice([0, 1, 2, 3, 4, 7.5, 99, 98, 400, -5, 9e5, -9e5], (6, 14))
        rows[:, 0], rows[0, :3] = rng.integers(0, 9, 6), (SCANNED_BOT, 2, 2)
        text = "tankppo 1 " + json.dumps([turn - 1, 3, *rows.tolist()])
        (intent,) = ticks.tick(turn, enemies=2, events=[message(text, turn)])
        assert np.isfinite([intent.target_speed, intent.gun_turn_rate, *seat.state.outputs.action]).all()
    assert seat.state.mind.crowd.tracks.used == 2
