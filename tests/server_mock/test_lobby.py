"""The mock server's protocol and timing, in memory."""

import gzip
import json

import pytest
from rigs import FIXTURES, Client, Table

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.game import messages as m
from tankppo.server_mock.rule_set import rules_of


@pytest.fixture
def table():
    return Table()


def begin(table, count=2, profiles=(), **setup):
    """A game at tick 1, with nothing left to read."""
    bots = [table.bot(f"bot{n}", **(profiles[n] if profiles else {})) for n in range(count)]
    controller = table.controller()
    table.start(controller, bots, **setup)
    for bot in bots:
        bot.send(m.BotReady())
    for client in (controller, *bots):
        client.take()
    return controller, *bots


def turns(client):
    return [tick.turn_number for tick in client.take(m.TickEventForBot | m.TickEventForObserver)]


def kinds(client):
    return [type(message).__name__ for message in client.take()]


def answer(*bots, **fields):
    for bot in bots:
        bot.send(m.BotIntent(**fields))


def test_a_turn_runs_as_soon_as_every_bot_has_answered(table):
    controller, first, second = begin(table)
    answer(first)
    assert turns(controller) == []
    answer(second)
    assert turns(controller) == turns(first) == [2]


def test_a_silent_bot_is_skipped_at_the_timeout_and_its_last_intent_repeats(table):
    _, first, second = begin(table)
    answer(first, second, gun_turn_rate=5)
    second.take()
    answer(first)
    table.wait(0.029)
    assert second.take() == []
    table.wait(0.002)
    skipped, tick = second.take()
    assert (skipped, tick.bot_state.gun_turn_rate) == (m.SkippedTurnEvent(2), 5)
    assert first.take(m.TickEventForBot)[-1].bot_state.gun_turn_rate == 0


def test_tps_paces_the_turns_and_zero_pauses(table):
    controller, *bots = begin(table)
    controller.send(m.ChangeTps(10))
    answer(*bots)
    table.wait(0.09)
    assert kinds(controller) == ["TpsChangedEvent"]
    table.wait(0.02)
    assert turns(controller) == [2]
    for tps in (0, 0, -1):
        controller.send(m.ChangeTps(tps))
    assert kinds(controller) == [
        "TpsChangedEvent",
        "GamePausedEventForObserver",
        "TpsChangedEvent",
        "GameResumedEventForObserver",
    ]


def test_pause_step_and_resume(table):
    controller, *bots = begin(table)
    controller.send(m.PauseGame())
    answer(*bots)
    table.wait(1000)
    assert controller.take() == [m.GamePausedEventForObserver("pause")]
    controller.send(m.NextTurn())
    assert turns(controller) == [2]
    controller.send(m.ResumeGame())
    assert kinds(controller) == ["GameResumedEventForObserver"]
    answer(*bots)
    assert kinds(bots[0]) == ["TickEventForBot"] * 2


def test_debug_mode_pauses_after_every_turn(table):
    controller, *bots = begin(table)
    controller.send(m.EnableDebugMode())
    answer(*bots)
    controller.send(m.NextTurn())
    assert [message.pause_cause for message in controller.take(m.GamePausedEventForObserver)] == ["debug_step"] * 2


def test_a_bot_in_a_debugger_is_waited_for(table):
    controller, first, second = begin(table, profiles=[{}, {"debugger_attached": True}])
    answer(first)
    table.wait(60)
    assert controller.take() == [m.GamePausedEventForObserver("breakpoint")]
    answer(second)
    assert kinds(controller) == ["GameResumedEventForObserver", "TickEventForObserver"]
    assert kinds(second) == ["TickEventForBot"]


def test_stop_tells_observers_but_not_bots_and_another_game_can_follow(table):
    controller, *bots = begin(table)
    controller.send(m.StopGame())
    answer(*bots)
    table.wait(1)
    assert (kinds(controller), kinds(bots[0])) == (["GameAbortedEvent"], [])
    table.start(controller, bots)
    assert kinds(bots[0]) == ["GameStartedEventForBot"]


@pytest.mark.parametrize(("minimum", "expected"), [(2, "GameStartedEventForObserver"), (3, "GameAbortedEvent")])
def test_at_the_ready_timeout_the_game_starts_if_enough_are_ready(table, minimum, expected):
    bots, controller = [table.bot() for _ in range(3)], table.controller()
    table.start(controller, bots, min_number_of_participants=minimum)
    for bot in bots[:2]:
        bot.send(m.BotReady())
    controller.take()
    table.wait(10.1)
    first = controller.take()[0]
    assert type(first).__name__ == expected
    assert len(getattr(first, "participants", "xx")) == 2


def test_a_bot_that_leaves_is_still_in_play_and_the_last_to_leave_aborts(table):
    controller, first, second = begin(table)
    answer(second, turn_rate=3)
    table.lobby.disconnect(second.peer)
    answer(first)
    answer(first)
    assert controller.take(m.TickEventForObserver)[-1].bot_states[1].turn_rate == 3
    table.lobby.disconnect(first.peer)
    assert "GameAbortedEvent" in kinds(controller)


def test_teams_droids_and_team_messages(table):
    team = {"team_id": 7, "team_name": "T", "team_version": "1"}
    controller, leader, droid, enemy = begin(table, 3, [team, team | {"is_droid": True}, {}])
    answer(leader, team_messages=[m.TeamMessage(str(n), "Text") for n in range(7)])
    answer(droid, enemy, radar_turn_rate=45)
    (tick,) = droid.take()
    assert (tick.bot_state.energy, tick.bot_state.enemy_count) == (120, 1)
    assert [(event.message, event.sender_id) for event in tick.events] == [(str(n), 1) for n in range(7)]
    assert not any(event.message for client in (enemy, controller) for event in client.take()[0].events)


def test_drawings_reach_observers_only_when_debugging_is_on_and_console_text_once(table):
    controller, *bots = begin(table)
    answer(*bots, debug_graphics="<svg/>", std_out="hello")
    controller.send(m.BotPolicyUpdate(1, debugging_enabled=True))
    answer(*bots)
    states = [tick.bot_states[0] for tick in controller.take()]
    assert [(state.debug_graphics, state.std_out) for state in states] == [(None, "hello"), ("<svg/>", None)]
    assert bots[0].take()[-1].bot_state.is_debugging_enabled


@pytest.mark.parametrize("allowed", [False, True])
def test_an_initial_position_is_honoured_only_if_the_server_allows_it(allowed):
    table = Table(initial_positions=allowed)
    controller, *bots = begin(table, profiles=[{"initial_position": m.InitialPosition(100, -5, 450)}, {}])
    answer(*bots)
    state = controller.take()[0].bot_states[0]
    assert ((state.x, state.y, state.gun_direction) == (100, 18, 90)) == allowed


def test_secrets_are_checked_by_role_and_never_passed_on():
    table = Table(bot_secrets=["b1", "b2"], controller_secrets=["c"])
    controller = table.controller(secret="c")
    assert table.bot(secret="b2").closed is None
    refused = table.bot(), table.bot(secret="c"), table.controller(secret="b1"), table.controller(m.ObserverHandshake)
    assert {client.closed for client in refused} == {(1008, "Invalid secret")}
    assert not any("secret" in frame for frame in controller.frames)
    assert len(controller.take(m.BotListUpdate)[-1].bots) == 1


def test_a_handshake_must_echo_its_session_id(table):
    client = Client(table)
    client.send(m.BotHandshake(name="x", version="1"))
    assert client.closed == (1008, "Missing session id")


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        ("{oops", "malformed"),
        ('{"type": "BotIntent", "turnRate": "left"}', "turnRate"),
        ('{"type": "BotIntent", "turnRate": NaN}', "malformed"),
        ('{"type": "BotIntent", "turnRate": 1e999}', "out of range"),
        ('{"type": "BotIntent", "bodyColor": "red"}', "bodyColor"),
        ('{"type": "BotIntent", "x": ' + "[" * 10**5, "nested too deeply"),
        ('{"type": "StopGame"}', "A bot may not send StopGame"),
        ("[1]", "Expected `object`"),
        (b"\xff\xfe", "malformed"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_message_costs_only_its_sender_who_is_told_why(table, frame, reason):
    controller, good, bad = begin(table)
    bad.send(frame)
    assert reason in bad.closed[1]
    answer(good)
    assert turns(controller) == [2]


def test_a_flood_costs_only_its_sender_and_fast_play_is_no_flood(table):
    controller, good, bad = begin(table, max_inactivity_turns=10**6)
    for _ in range(1500):
        answer(good, bad)
    assert bad.closed is None
    answer(*[bad] * 1100)
    assert (bad.closed, good.closed) == ((1008, "Too many messages"), None)
    answer(good)
    assert turns(controller)[-1] == 1502


def test_an_observer_cannot_control(table):
    controller, *_ = begin(table)
    observer = table.controller(m.ObserverHandshake)
    observer.send(m.StopGame())
    assert "may not send" in observer.closed[1]
    assert kinds(controller) == []


@pytest.mark.parametrize(
    ("setup", "reason"),
    [({"game_type": "chess"}, "game type"), ({"number_of_rounds": 0}, "positive"), ({"arena_width": 49}, "too small")],
)
def test_an_invalid_start_is_refused_with_the_cause(table, setup, reason):
    controller = table.controller()
    table.start(controller, [table.bot(), table.bot()], **setup)
    assert reason in controller.closed[1]


def shapes(value, path=""):
    """Every (place, JSON type) in a message."""
    if isinstance(value, dict):
        here = f"{path}<{value['type']}>" if "type" in value else path
        return {shape for key, item in value.items() for shape in shapes(item, f"{here}.{key}")}
    if isinstance(value, list):
        return {(path, "list")} | {shape for item in value for shape in shapes(item, f"{path}[]")}
    return {(path, type(value).__name__)}


def test_messages_have_the_fields_and_types_of_the_official_servers():
    official, table = set(), Table(rules=rules_of("1.1.0"))  # The release that was recorded.
    for path in (FIXTURES / "recordings").glob("*.gz"):
        for line in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()[1:]):
            official |= shapes(line["msg"]) if line["dir"] == "out" else set()
    frames, controller = [], table.controller()
    bots = [table.host(LiveSeat(name, 0), name) for name in ("rammer", "crazy", "surfer", "sitter")]
    table.start(controller, bots, number_of_rounds=5)
    while any(bot.frames for bot in bots):
        for bot in bots:
            frames += bot.frames
            table.pump(bot)
    frames += [*controller.frames, *Client(table).frames]
    ours = {shape for frame in frames for shape in shapes(json.loads(frame))}

    assert ours <= official
    optional = (
        "olor",
        "debuggerAttached",
        "team",
        "Team",
        "std",
        "description",
        "homepage",
        "countryCodes[]",
        "initialPosition",
        "gameTypes[]",
    )
    ours_kinds = {path.partition(".")[0] for path, _ in ours}
    missing = {path for path, _ in official - ours if path.partition(".")[0] in ours_kinds}
    assert {path for path in missing if not any(word in path for word in optional)} == set()
