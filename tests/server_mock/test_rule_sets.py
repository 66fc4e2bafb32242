"""Where the official releases differ, and so the mock and `verify`."""

import json
from dataclasses import replace

import pytest
from rigs import Client, Table, new_world

from tankppo.game import messages as m
from tankppo.server_mock.game import Game
from tankppo.server_mock.rule_set import DEFAULT_RULES, rules_of
from tankppo.server_mock.sim.simulator import play_turn
from tankppo.server_mock.teams import BATCH

OLD = rules_of("1.1.0")
TEAM = {"team_id": 7, "team_message_batch_version": 1}


def new_game(teams, rules=DEFAULT_RULES):
    """Tanks in a row, facing east. Every turn after this first one zaps them all."""

    def arrange(world):
        for tank in world.tanks:
            state = tank.state
            state.x, state.y, state.gun_heat = 100.0 * tank.id, 100.0, 0.0
            state.direction = state.gun_direction = state.radar_direction = 0.0

    bots = [m.Participant(id=n, name="bot", version="1", team_id=team) for n, team in enumerate(teams, start=1)]
    game = Game(m.GameSetup(max_inactivity_turns=0), bots, 0, rules)
    game.begin_round(arrange)
    return game


def zap_dead(game, *bot_ids):
    for bot_id in bot_ids:
        game.world.tanks[bot_id - 1].state.energy = 0.05
    return game.play_turn()


def events(post, bot_id, kind):
    ticks = [message for message in post.for_bots[bot_id] if isinstance(message, m.TickEventForBot)]
    return [event for tick in ticks for event in tick.events if event.type == kind]


@pytest.mark.parametrize(
    ("teams", "deaths", "new", "old"),
    [
        ([None] * 2, [[2]], [(50, 10), (0, 0)], [(50, 10), (0, 0)]),
        ([None] * 2, [[1, 2]], [(0, 0)] * 2, [(0, 20)] * 2),
        ([None] * 3, [[2, 3]], [(100, 20), (0, 0), (0, 0)], [(50, 20), (0, 0), (0, 0)]),
        ([7, 7, 7, None], [[3], [4]], [(50, 10), (50, 10), (0, 0), (50, 0)], [(100, 0), (100, 0), (0, 0), (50, 0)]),
    ],
    ids=["duel", "nobody left", "two at once", "team"],
)
def test_survival_and_the_last_survivor_bonus(teams, deaths, new, old):
    for rules, expected in ((DEFAULT_RULES, new), (OLD, old)):
        game = new_game(teams, rules)
        post = [zap_dead(game, *victims) for victims in deaths][-1]
        results = [messages[-1].results for messages in post.for_bots.values()]
        assert [(row.survival, row.last_survivor_bonus) for row in results] == expected
        assert [row.total_score for row in results] == [*map(sum, expected)]


def test_training_keeps_the_older_scoring():
    world = new_world(max_inactivity_turns=0)
    world.tanks["state"]["energy"] = 0.05
    play_turn(world)
    assert world.tanks["score"]["total"].tolist() == [20, 20]


@pytest.mark.parametrize(("version", "told"), [("0.30.0", False), ("1.1.0", False), ("1.2.0", True), ("1.4.0", True)])
def test_bots_in_play_are_told_of_deaths_from_1_2(version, told):
    game = new_game([None] * 4, rules_of(version))
    zap_dead(game, 4)
    post = zap_dead(game, 3)
    victims = [[event.victim_id for event in events(post, bot_id, "BotDeathEvent")] for bot_id in game.players]
    assert victims == [[3] * told] * 3 + [[]]
    assert len(post.for_bots[3]) == told


@pytest.mark.parametrize(("late", "energy", "shown"), [(False, 50, [50]), (True, 50, [46]), (True, 1, [])])
def test_a_scan_shows_the_energy_before_the_turns_hits_or_after(late, energy, shown):
    game = new_game([None] * 2, replace(DEFAULT_RULES, scans_after_hits=late))
    game.submit(1, m.BotIntent(firepower=1, rescan=True))
    while True:
        game.world.tanks[1].state.energy = energy
        if events(post := game.play_turn(), 1, "BulletHitBotEvent"):
            break
    assert [event.energy for event in events(post, 1, "ScannedBotEvent")] == pytest.approx(shown)


def test_the_mock_says_that_it_is_1_4():
    hellos = [Client(table).take()[0] for table in (Table(), Table(rules=OLD))]
    assert [(hello.version, hello.behavior_version) for hello in hellos] == [("1.4.0", 2), ("1.1.0", 1)]


def test_a_bot_is_told_its_teams_names_and_namesakes_are_numbered_in_the_controllers_order():
    table = Table()
    bots = [table.bot("Droid", **TEAM), table.bot("Boss", team_member_name="my.Boss", **TEAM), table.bot("Droid")]
    table.start(table.controller(), bots[::-1])
    names = [json.loads(bot.frames[-1])["botNames"] for bot in bots]
    team = [{"botId": 2, "name": "my.Boss 1"}, {"botId": 1, "name": "Droid 1 (2)"}]
    assert names == [team, team, [{"botId": 3, "name": "Droid 1 (1)"}]]


def batch(count, payload="1", receiver=2):
    return m.TeamMessage(json.dumps({"messages": [{"messageType": "T", "message": payload}] * count}), BATCH, receiver)


def send_to_team(notes, leaver=False, **options):
    """From bot 1. Bot 2 takes batches, bot 3 does not, and bot 4 is the enemy. Returns bot 1 and bot 2's messages."""
    table = Table(**options)
    bots = [table.bot(**TEAM), table.bot(**TEAM), table.bot(team_id=7), table.bot()]
    table.start(table.controller(), bots)
    for bot in bots:
        bot.send(m.BotReady())
    if leaver:
        table.lobby.disconnect(bots[2].peer)
    for bot in bots:
        bot.send(m.BotIntent(team_messages=notes if bot is bots[0] else None))
    tick = bots[1].take()[-1]
    assert tick.turn_number == 2
    return bots[0], [(event.message, event.message_type) for event in tick.events if event.sender_id == 1]


@pytest.mark.parametrize(
    "notes",
    [[m.TeamMessage(str(n), "T") for n in range(64)], [m.TeamMessage("é" * 24 * 1024, "T", 2)] * 5, [batch(64)] * 2],
    ids=["many", "large", "batches"],
)
def test_team_messages_within_the_limits_arrive_in_order(notes):
    sender, received = send_to_team(notes)
    assert (sender.closed, received) == (None, [(note.message, note.message_type) for note in notes])


@pytest.mark.parametrize(
    ("notes", "reason"),
    [
        ([m.TeamMessage("1", "T")] * 64, "at most 64"),
        ([m.TeamMessage("é" * 24 * 1024 + "!", "T")], "49152 bytes"),
        ([m.TeamMessage("x" * 45_000, "T")] * 6, "262144 bytes"),
        ([batch(128)], "128 payloads"),
        ([batch(0)], "Invalid batch"),
        ([batch(1, "null")], "not null"),
        ([batch(1, "[" * 20_000)], "Invalid batch"),
        ([batch(1, receiver=None)], "teamMessageBatchVersion"),
        ([m.TeamMessage("1", "T", 4)], "not a teammate"),
        ([m.TeamMessage("1", " ")], "messageType"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_intent_that_breaks_a_rule_for_team_messages_is_refused_whole(notes, reason):
    sender, received = send_to_team([m.TeamMessage("fine", "T"), *notes])
    assert (reason in sender.closed[1], received) == (True, [])


def test_a_teammate_that_has_left_is_not_held_against_the_sender():
    sender, received = send_to_team([batch(1, receiver=3), batch(1, receiver=None)], leaver=True)
    assert (sender.closed, len(received)) == (None, 1)


def test_older_servers_drop_the_excess_team_messages():
    sender, received = send_to_team([m.TeamMessage(text, "T") for text in ["x" * 4097, *"abcdef"]], rules=OLD)
    assert (sender.closed, [text for text, _ in received]) == (None, [*"abcd"])
