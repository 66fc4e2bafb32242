"""The mock server without its sockets: handshakes, the bot list, and controllers' commands."""

import hmac
import itertools
import math
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec

from tankppo.game import messages as m
from tankppo.game.protocol import GAME_TYPES, ProtocolError, decode, encode
from tankppo.server_mock.conductor import Conductor, Controls, profile_of
from tankppo.server_mock.journal import Journal
from tankppo.server_mock.peer import Peer
from tankppo.server_mock.rule_set import DEFAULT_RULES, RuleSet
from tankppo.server_mock.sim.simulator import START_CELL
from tankppo.server_mock.teams import check_team_messages

MAX_BOTS_IN_GAME = 100
MAX_HANDSHAKE_CHARS = 16_384
POLICY_VIOLATION = 1008


@dataclass(frozen=True)
class ServerOptions:
    bot_secrets: Sequence[str] = ()
    controller_secrets: Sequence[str] = ()  # Observers' too.
    tps: int = -1
    initial_positions: bool = False
    seed: int | None = None  # Of the start positions; each game adds one.
    rules: RuleSet = DEFAULT_RULES
    say: Callable[[str], None] = lambda _: None  # Is given the lines of the `Journal`.


class Lobby:
    def __init__(self, options: ServerOptions, clock: Callable[[], float] = time.monotonic) -> None:
        self.peers: list[Peer] = []
        self._options, self._clock, self._journal = options, clock, Journal(options.say)
        self._controls = Controls(options.tps, initial_positions=options.initial_positions, rules=options.rules)
        self._conductor: Conductor | None = None
        self._starters: dict[int, Peer] = {}  # The latest game's bots by id, even those that have left.
        self._latest_setup: m.GameSetup | None = None
        self._sessions = itertools.count()
        self._seeds = itertools.count(secrets.randbits(62) if options.seed is None else options.seed)

    def seed_next_game(self, seed: int) -> None:
        self._seeds = itertools.count(seed)

    def abort_game(self) -> None:
        if self._conductor:
            self._conductor.abort()

    def connect(self, peer: Peer) -> None:
        # Ids go by the order of session ids, so with a counter in front a seeded battle repeats.
        peer.session_id = f"{next(self._sessions):08x}{secrets.token_hex(7)}"
        self.peers.append(peer)
        rules = self._options.rules
        hello = m.ServerHandshake(peer.session_id, rules.version, "tankppo mock server", "Tank Royale")
        hello.behavior_version, hello.game_types = rules.behavior_version, list(GAME_TYPES)
        hello.game_setup = msgspec.to_builtins(self._latest_setup)
        hello.features = {"debugMode": True, "breakpointMode": True}
        peer.send(hello)

    def disconnect(self, peer: Peer) -> None:
        if peer in self.peers:
            self.peers.remove(peer)
            self._journal.left(peer, self._bot_count())
            if self._conductor:
                self._conductor.leave(peer)
            if peer.bot:
                self._announce(self._bot_list())

    def receive(self, peer: Peer, frame: str | bytes) -> None:
        """A bad message costs only its sender, who is closed with the reason."""
        if peer not in self.peers:
            return
        try:
            if not peer.may_speak(self._clock()):
                raise ProtocolError("Too many messages")
            if peer.bot or peer.observes:
                self._dispatch(peer, decode(frame))
            elif len(frame) > MAX_HANDSHAKE_CHARS:
                raise ProtocolError(f"A handshake may have at most {MAX_HANDSHAKE_CHARS} characters")
            else:
                self._admit(peer, decode(frame))
        except ProtocolError as error:
            peer.why_dropped = str(error)
            self.disconnect(peer)
            peer.close(POLICY_VIOLATION, peer.why_dropped)

    def advance(self) -> float:
        """Call after every other method, and again at the clock time returned."""
        if self._conductor and self._conductor.finished:
            self._conductor = None
        return self._conductor.advance(self._clock()) if self._conductor else math.inf

    def _admit(self, peer: Peer, hello: m.Message | None) -> None:
        if not isinstance(hello, m.BotHandshake | m.ObserverHandshake):
            raise ProtocolError("The first message must be a handshake")
        if hello.session_id != peer.session_id:
            raise ProtocolError("Invalid session id" if hello.session_id else "Missing session id")
        is_bot = isinstance(hello, m.BotHandshake)
        known = self._options.bot_secrets if is_bot else self._options.controller_secrets
        if known and not any(hmac.compare_digest(s.encode(), (hello.secret or "").encode()) for s in known):
            raise ProtocolError("Invalid secret")
        if isinstance(hello, m.BotHandshake):
            peer.bot, peer.breakpoints = hello, bool(hello.debugger_attached)
            self._announce(self._bot_list())
        else:
            peer.observes, peer.controls = True, isinstance(hello, m.ControllerHandshake)
            peer.send(self._bot_list())
        self._journal.joined(peer, self._bot_count())

    def _dispatch(self, peer: Peer, message: m.Message | None) -> None:
        if peer.bot and isinstance(message, m.BotIntent | m.BotReady):
            if self._conductor:
                if isinstance(message, m.BotIntent) and message.team_messages:
                    self._check_team_messages(peer, message.team_messages)
                self._conductor.hear(peer, message)
        elif peer.controls and message is not None:
            self._obey(message)
        elif message is not None:
            raise ProtocolError(f"{'A bot' if peer.bot else 'An observer'} may not send {type(message).__name__}")

    def _check_team_messages(self, sender: Peer, notes: list[m.TeamMessage]) -> None:
        if self._options.rules.checks_team_messages and sender.bot and sender in self._starters.values():
            team = sender.bot.team_id
            teammates = {
                bot_id: peer.bot if peer in self.peers else None
                for bot_id, peer in self._starters.items()
                if team is not None and peer is not sender and peer.bot and peer.bot.team_id == team
            }
            check_team_messages(notes, teammates)

    def _obey(self, command: m.Message) -> None:
        conductor = self._conductor if self._conductor and not self._conductor.finished else None
        if isinstance(command, m.StartGame):
            self._start_game(command)
        elif isinstance(command, m.ChangeTps):
            self._change_tps(command.tps, conductor)
        elif isinstance(command, m.EnableDebugMode | m.DisableDebugMode):
            self._controls.debug_mode = isinstance(command, m.EnableDebugMode)
        elif conductor is None:
            return
        elif isinstance(command, m.BotPolicyUpdate) and (bot := conductor.bots.get(command.bot_id)):
            bot.debugging = bot.debugging if command.debugging_enabled is None else command.debugging_enabled
            bot.breakpoints = bot.breakpoints if command.breakpoint_enabled is None else command.breakpoint_enabled
        elif isinstance(command, m.StopGame):
            conductor.abort()
        elif isinstance(command, m.PauseGame):
            conductor.pause()
        elif isinstance(command, m.ResumeGame):
            self._controls.debug_mode = False
            conductor.resume()
        elif isinstance(command, m.NextTurn):
            conductor.step()

    def _change_tps(self, tps: int, conductor: Conductor | None) -> None:
        if tps != self._controls.tps:
            was_stopped, self._controls.tps = self._controls.tps == 0, tps
            self._announce(m.TpsChangedEvent(tps))
            if conductor and tps == 0:
                conductor.pause()
            elif conductor and was_stopped:
                conductor.resume()

    def _start_game(self, command: m.StartGame) -> None:
        connected = {(peer.host, peer.port): peer for peer in self.peers if peer.bot}
        wanted = dict.fromkeys((address.host, address.port) for address in command.bot_addresses)
        bots = [connected[address] for address in wanted if address in connected]
        if problem := setup_problem(command.game_setup, len(bots)):
            raise ProtocolError(f"Invalid StartGame: {problem}")
        self._latest_setup, self._controls.debug_mode = command.game_setup, bool(command.debug_mode)
        self._journal.called(bots)
        self._conductor = Conductor(command.game_setup, bots, self._controls, self._announce, next(self._seeds))
        self._starters = dict(self._conductor.bots)

    def _bot_count(self) -> int:
        return sum(peer.bot is not None for peer in self.peers)

    def _bot_list(self) -> m.BotListUpdate:
        bots = [(peer.host, peer.port, profile_of(peer.bot)) for peer in self.peers if peer.bot]
        return m.BotListUpdate([m.BotInfo(host=host, port=port, **rest) for host, port, rest in bots])  # type: ignore

    def _announce(self, message: m.Message) -> None:
        self._journal.follow(message)
        if observers := [peer for peer in self.peers if peer.observes]:
            frame = encode(message)
            for peer in observers:
                peer.send(frame)


def setup_problem(setup: m.GameSetup, bots: int) -> str | None:
    """Why a game of `bots` tanks cannot be played with `setup`, if it cannot."""
    if setup.game_type not in GAME_TYPES:
        return f"the game type must be one of {', '.join(GAME_TYPES)}"
    if not 1 <= bots <= MAX_BOTS_IN_GAME:
        return f"a game needs from 1 to {MAX_BOTS_IN_GAME} connected bots"
    if min(setup.number_of_rounds, setup.turn_timeout, setup.ready_timeout) < 1:
        return "rounds and timeouts must be positive"
    if (setup.arena_width // START_CELL) * (setup.arena_height // START_CELL) < bots:
        return f"the arena is too small: each bot needs a square of {START_CELL} by {START_CELL} to start in"
    return None
