"""Replaying a recording of the official server through the simulator, to find the first place where they differ.

A recording is gzipped JSON Lines of wire traffic; docs/formats.md describes it. Each round runs freely from its first
tick on the recorded intents, and everything that the observer and the bots were sent is compared.
"""

import contextlib
from collections import defaultdict, deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from tankppo.errors import UserError
from tankppo.game import messages as m
from tankppo.game.geometry import angle_of, relative_angle
from tankppo.game.protocol import ProtocolError, decode
from tankppo.io.files import read_lines
from tankppo.server_mock.comparison import first_difference
from tankppo.server_mock.game import Game, Post
from tankppo.server_mock.lobby import MAX_BOTS_IN_GAME, setup_problem
from tankppo.server_mock.rule_set import DEFAULT_RULES, rules_of
from tankppo.server_mock.sim.world import World
from tankppo.server_mock.teams import check_team_messages

_OBSERVER = "observer"
_CONTROLLER = "controller"  # If there is one, it gets a copy of all that the observer does.
_SCORED = (m.RoundEndedEventForObserver, m.GameEndedEventForObserver, m.RoundEndedEventForBot, m.GameEndedEventForBot)
_COMPARED = (m.TickEventForObserver, m.TickEventForBot, *_SCORED)
_MAX_LAG = 1000  # Messages by which a connection may be behind the simulator, or ahead of it.


@dataclass(frozen=True)
class Verdict:
    turns: int
    difference: str | None  # The first, with its round, turn and field.


class _Line(msgspec.Struct):
    conn: str = ""
    dir: str = ""
    msg: msgspec.Raw = msgspec.Raw()


class _DifferenceError(Exception):
    pass


def verify(path: Path) -> Verdict:
    replay = _Replay()
    try:
        for number, text in enumerate(read_lines(path, "recording"), start=1):
            try:
                line = msgspec.json.decode(text, type=_Line)
                message = decode(bytes(line.msg)) if len(line.msg) else None
            except (msgspec.DecodeError, ProtocolError, RecursionError, UnicodeError) as error:
                raise UserError(f"{path}, line {number}, is not a recorded message: {error}") from error
            if message is not None:
                replay.take(line.conn, line.dir == "in", message, bytes(line.msg))
        replay.finish()
    except _DifferenceError as error:
        return Verdict(replay.turns, str(error))
    if not replay.saw_server:
        raise UserError(f"{path} is not a recording of server traffic: it has no ServerHandshake")
    return Verdict(replay.turns, None)


class _Replay:
    def __init__(self) -> None:
        self.turns = 0
        self.saw_server = False
        self._rules = DEFAULT_RULES
        self._games = 0
        self._start: m.GameStartedEventForObserver | None = None
        self._game: Game | None = None
        self._last_tick: m.TickEventForObserver | None = None
        # One turn's messages reach the connections in any order, so each side waits here for the other.
        self._recorded: defaultdict[str, deque[bytes]] = defaultdict(deque)  # As text, which is far smaller.
        self._simulated: defaultdict[str, deque[tuple[str, m.Message, bool]]] = defaultdict(deque)
        self._connection_of: dict[int, str] = {}
        self._handshakes: dict[str, m.BotHandshake] = {}
        self._watchers = {_OBSERVER}

    def take(self, connection: str, inbound: bool, message: m.Message, frame: bytes) -> None:
        if isinstance(message, m.ServerHandshake):
            self.saw_server = True
            self._rules = rules_of(message.version)
        elif isinstance(message, m.BotHandshake):
            self._handshakes[connection] = message
        elif isinstance(message, m.GameStartedEventForBot) and message.my_id <= MAX_BOTS_IN_GAME:
            self._connection_of[message.my_id] = connection
        elif isinstance(message, m.BotIntent) and inbound and self._game:
            for bot_id in self._game.players:
                if self._connection_of.get(bot_id) == connection:
                    self._submit(self._game, bot_id, message)
        elif connection == _OBSERVER:
            self._observe(message)
        elif connection == _CONTROLLER:
            self._watchers.add(connection)
        if isinstance(message, _COMPARED) and connection in (*self._watchers, *self._connection_of.values()):
            self._recorded[connection].append(frame)
            self._compare(connection)

    def finish(self) -> None:
        for connection in sorted({*self._recorded, *self._simulated}):
            self._compare(connection, lag=0)

    def _submit(self, game: Game, bot_id: int, intent: m.BotIntent) -> None:
        with contextlib.suppress(ProtocolError):  # The server refused this intent too.
            if intent.team_messages and game.rules.checks_team_messages:
                connections = {mate: self._connection_of.get(mate, "") for mate in game.teammates(bot_id)}
                teammates = {mate: self._handshakes.get(connection) for mate, connection in connections.items()}
                check_team_messages(intent.team_messages, teammates)
            game.submit(bot_id, intent)

    def _observe(self, message: m.Message) -> None:
        if isinstance(message, m.GameStartedEventForObserver):
            self._games, self._start, self._game = self._games + 1, message, None
        elif isinstance(message, m.BotListUpdate) and self._start:
            present = {bot.session_id for bot in message.bots}
            for participant in self._start.participants:
                if participant.session_id not in present:
                    self._simulated[self._connection_of.pop(participant.id, "")].clear()
        elif isinstance(message, m.TickEventForObserver):
            self.turns += 1
            post = self._begin_round(message) if message.turn_number == 1 else self._play_turn(message)
            self._last_tick = message
            place = f"game {self._games}, round {message.round_number}, turn {message.turn_number}"
            self._expect(post, place, checked=not _is_overlapping_start(message))

    def _begin_round(self, tick: m.TickEventForObserver) -> Post:
        if self._game is None:
            known = {participant.id: participant for participant in self._start.participants} if self._start else {}
            order = [state.id or 0 for state in tick.bot_states]
            if not self._start or sorted(order) != sorted(known) or setup_problem(self._start.game_setup, len(order)):
                raise _DifferenceError(f"game {self._games}: its first tick does not follow a playable game start")
            self._game = Game(self._start.game_setup, [known[bot_id] for bot_id in order], 0, self._rules)

        def arrange(world: World) -> None:
            for tank, shown in zip(world.tanks, tick.bot_states, strict=False):
                tank.state.x, tank.state.y = shown.x, shown.y
                tank.state.direction = tank.state.gun_direction = tank.state.radar_direction = shown.direction
                if _is_overlapping_start(tick):
                    tank.state.energy = shown.energy

        return self._game.begin_round(arrange)

    def _play_turn(self, tick: m.TickEventForObserver) -> Post:
        if self._game is None or self._game.round_over:
            raise _DifferenceError(f"round {tick.round_number}, turn {tick.turn_number}: no round is in play")
        for state in tick.bot_states:
            if state.id in self._game.players:
                self._game.players[state.id].debugging = bool(state.is_debugging_enabled)
        for event in tick.events:
            if event.type == "BulletFiredEvent" and event.bullet:
                self._follow_fire_assist(self._game.world, event.bullet)
        return self._game.play_turn()

    def _follow_fire_assist(self, world: World, bullet: m.Bullet) -> None:
        """Among several scanned tanks the server's choice is arbitrary, so take the one that it took."""
        events = self._last_tick.events if self._last_tick else []
        scans = [(e.x or 0.0, e.y or 0.0) for e in events if e.scanned_by_bot_id == bullet.owner_id]
        for tank in world.tanks if len(scans) > 1 else ():
            if tank.id == bullet.owner_id:
                errors = [
                    abs(relative_angle(angle_of(x - bullet.x, y - bullet.y) - bullet.direction)) for x, y in scans
                ]
                tank.scan_x, tank.scan_y = scans[errors.index(min(errors))]

    def _expect(self, post: Post, place: str, checked: bool) -> None:
        sent = {self._connection_of.get(bot_id): messages for bot_id, messages in post.for_bots.items()}
        for connection, messages in (dict.fromkeys(self._watchers, post.for_observers) | sent).items():
            if connection:
                self._simulated[connection] += [
                    (place, item, checked) for item in messages if isinstance(item, _COMPARED)
                ]
                if len(self._simulated[connection]) > _MAX_LAG:
                    self._compare(connection)

    def _compare(self, connection: str, lag: int = _MAX_LAG) -> None:
        recorded, simulated = self._recorded[connection], self._simulated[connection]
        while recorded and simulated:
            actual = decode(recorded.popleft())
            place, expected, checked = simulated.popleft()
            if checked and (difference := first_difference(_comparable(actual), _comparable(expected))):
                raise _DifferenceError(f"{place}, {connection}'s {type(actual).__name__}: {difference}")
        if len(recorded) > lag:
            kind = type(decode(recorded[0])).__name__
            raise _DifferenceError(f"at the end: {connection} was sent a {kind} that the simulator does not send")
        if len(simulated) > lag:
            place, message, _ = simulated[0]
            raise _DifferenceError(f"{place}: {connection} was never sent the simulator's {type(message).__name__}")


def _is_overlapping_start(tick: m.TickEventForObserver) -> bool:
    """Then the server moved a tank to a random place, so this tick can only be taken as given."""
    return tick.turn_number == 1 and any(event.type == "BotHitBotEvent" for event in tick.events)


def _comparable(message: m.Message | None) -> Any:
    """As plain data. A bot's events come in no particular order, so they are sorted."""
    if isinstance(message, m.TickEventForBot):
        message = msgspec.structs.replace(message, events=sorted(message.events, key=_event_order))
    return msgspec.to_builtins(message)


def _event_order(event: m.TickEvent) -> tuple[object, ...]:
    ids = event.scanned_bot_id, event.victim_id, event.sender_id
    bullets = (bullet.bullet_id if bullet else -1 for bullet in (event.bullet, event.hit_bullet))
    return event.type, *(number or 0 for number in ids), *bullets, event.message or "", event.message_type or ""
