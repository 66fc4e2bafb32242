"""A bot that finds out who its opponents are: the weights that it then plays, and the history that it keeps."""

import asyncio

import pytest
from rigs import Client, Table, random_snapshot

from tankppo.bot.client.connection import run_bot
from tankppo.bot.client.identity import handshake, opponent_name
from tankppo.bot.client.live_seat import GameReport, GameResult, LiveSeat
from tankppo.bot.client.observer import Observer, observing
from tankppo.bot.client.session import BotSession
from tankppo.bot.online.game_log import GameLog
from tankppo.bot.online.online_seat import OnlineSeat
from tankppo.game import messages as m
from tankppo.server_mock.lobby import ServerOptions
from tankppo.server_mock.server import mock_server
from tankppo.store.bot_weights import BotWeights
from tankppo.store.catalogue import Weights
from tankppo.store.choices import use
from tankppo.store.game_history import history_path, read_games

A, B = (Weights(name, random_snapshot(seed), None) for seed, name in enumerate("AB", start=1))


def digest(weights):
    return weights.snapshot.model.digest()


class Club:
    """Our bot, its observer and some sparring bots on one server, in memory."""

    def __init__(self, seat, *others):
        self.table, self.reports = Table(), []
        self.controller = self.table.controller()
        self.ours = self.table.host(seat, on_game_end=self.reports.append)
        self.others = {name: self.table.host(LiveSeat("spinner", 0), name) for name in others}
        self.observer, self.socket = Observer(self.table.sessions[self.ours]), Client(self.table)
        self.observe()

    def observe(self):
        while self.socket.frames:
            if reply := self.observer.receive(self.socket.frames.popleft()):
                self.socket.send(reply)

    def play(self, *names):
        """Returns the scores by name."""
        self.table.start(self.controller, [self.ours, *map(self.others.get, names)], number_of_rounds=1)
        for _ in range(5):
            self.table.play(passes=1)
            self.observe()
        self.table.play()
        self.observe()
        return {row.name: row.total_score for row in self.controller.take(m.GameEndedEventForObserver)[0].results}


def test_a_bot_learns_apart_for_each_opponent_and_records_every_game(store):
    seat = OnlineSeat("bot", BotWeights(store, "bot", A, True), per_opponent=True)
    try:
        seat.wait_until_ready()
        club = Club(seat, "One", "../Two")
        scores = [club.play(*names) for names in (["One"], ["../Two"], ["One", "../Two"], ["One"])]
    finally:
        seat.close()
    first, second, melee, again = club.reports
    assert (first.digest, second.digest, melee.digest, again.digest) == (*[digest(A)] * 3, first.saved)
    saved = [digest(store.load(f"latest@bot{end}")) for end in ("@../Two", "", "@One")]
    assert saved == [second.saved, melee.saved, again.saved]

    games = read_games(history_path(store, "bot"))
    assert [game.opponents for game in games] == [["One"], ["../Two"], ["../Two", "One"], ["One"]]
    assert [(game.weights, game.separate) for game in games] == [
        ("A", True),
        ("A", True),
        ("A", False),
        ("latest", True),
    ]
    assert [(game.score, game.opponent_score) for game in games] == [(s.pop("bot"), sum(s.values())) for s in scores]


def test_a_frozen_bot_follows_a_use_for_its_opponent_and_writes_nothing(store):
    use(store, A, None)
    seat = OnlineSeat("bot", BotWeights(store, "bot", None, False))
    club = Club(seat, "One")
    club.play("One")
    assert not seat.wants_names
    use(store, B, None, "One")
    club.play("One")
    assert ([report.digest for report in club.reports], seat.wants_names) == ([digest(A), digest(B)], True)
    assert store.bot_names() == []


def test_damaged_weights_for_an_opponent_are_left_alone_and_the_general_ones_play(store, caplog):
    use(store, A, None)
    store.bot_folder("bot", "One").mkdir(parents=True)
    store.latest_path("bot", "One").write_bytes(b"ruined")
    club = Club(OnlineSeat("bot", BotWeights(store, "bot", None, False)), "One")
    club.play("One")
    assert (club.reports[0].digest, store.latest_path("bot", "One").read_bytes()) == (digest(A), b"ruined")
    assert "plays its general weights" in caplog.text


def test_any_name_from_a_server_can_be_filed_and_printed():
    assert list(map(opponent_name, [" a\x1b[2J ", " ", "x" * 99])) == ["a\ufffd[2J", "?", "x" * 30]


class Listener(LiveSeat):
    wants_names, expected = True, None

    def expect(self, opponents, results_follow):
        self.expected = opponents


def test_a_team_is_one_opponent_under_its_own_name():
    seat = Listener("sitter")
    club = Club(seat)
    for name in ("left", "right"):
        club.table.bot(name, team_id=7, team_name="Twins", team_version="1")
    club.observe()
    assert seat.expected == ["Twins"]


@pytest.mark.parametrize("secret", ["right", "wrong"])
async def test_the_observer_joins_over_a_socket_or_says_why_not_while_the_bot_stays(secret, caplog):
    seats = Listener("sitter"), LiveSeat("sitter")
    sessions = [BotSession(seat, handshake(name, None)) for seat, name in zip(seats, ("bot", "One"), strict=True)]
    async with mock_server(ServerOptions(controller_secrets=("right",))) as server, asyncio.timeout(60):
        bots = [asyncio.create_task(run_bot(session, server.url)) for session in sessions]
        async with observing(sessions[0], server.url, secret, always=False):
            while not (seats[0].expected or "--controller-secret" in caplog.text):
                await asyncio.sleep(0.01)
            assert (seats[0].expected, bots[0].done()) == (["One"] if secret == "right" else None, False)
        for bot in bots:
            bot.cancel()
        await asyncio.gather(*bots, return_exceptions=True)


@pytest.mark.parametrize("order", ["result first", "result last", "no result"])
def test_a_game_is_entered_once_whenever_its_result_comes(order, tmp_path):
    log, result = GameLog(tmp_path / "games.jsonl"), GameResult(rounds=9, rounds_won=4, score=50, opponent_score=30)
    log.begin_game()
    if order == "result first":
        log.take_result(result)
    log.end_game(GameReport("0" * 16, score=60, rounds_won=5, rounds=10), "latest", False, result_follows=True)
    log.begin_game()
    if order == "result last":
        log.take_result(result)
    log.flush()
    entered = [(game.rounds, game.score, game.opponent_score) for game in read_games(tmp_path / "games.jsonl")]
    assert entered == [(10, 60, None) if order == "no result" else (9, 50, 30)]
