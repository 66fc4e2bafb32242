"""The timing of one game: waiting for bots, timeouts, skipped turns, pauses and the turn rate."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from msgspec import structs

from tankppo.game import messages as m
from tankppo.game.geometry import absolute_angle, keep_inside
from tankppo.game.rules import TANK_RADIUS
from tankppo.server_mock.game import Game
from tankppo.server_mock.peer import Peer
from tankppo.server_mock.rule_set import DEFAULT_RULES, RuleSet
from tankppo.server_mock.sim.world import World
from tankppo.server_mock.teams import team_names

_CATCH_UP_PART = 0.25  # Of the turn timeout.
_KEPT_BACK = ("secret", "team_message_batch_version")


@dataclass
class Controls:
    """Server-wide settings, which outlast a game."""

    tps: int = -1  # -1 is unlimited and 0 paused.
    debug_mode: bool = False  # Pause after every turn.
    initial_positions: bool = False
    rules: RuleSet = DEFAULT_RULES


class Conductor:
    """Nothing happens between calls: the owner calls `advance` after every message, and at the time that it returns."""

    def __init__(
        self, setup: m.GameSetup, bots: list[Peer], controls: Controls, announce: Callable[[m.Message], None], seed: int
    ) -> None:
        self.bots = dict(enumerate(sorted(bots, key=lambda peer: peer.session_id), start=1))
        self.finished = False
        self._ids = {peer: bot_id for bot_id, peer in self.bots.items()}
        self._controls, self._announce, self._seed = controls, announce, seed
        self._game = self._new_game(setup)
        self._started = False
        self._awaited = set(self.bots)
        self._asked_at: float | None = None
        self._unanswered: dict[int, int] = {}  # Ticks, for each bot whose turn was skipped, until it is heard again.
        self._heard_late_at: float | None = None
        self._pause_cause: str | None = None
        profiles = {self._ids[peer]: peer.bot for peer in bots if peer.bot}
        for bot_id, peer in self.bots.items():
            peer.missed_start = False
            teammates = self._game.teammates(bot_id)
            names = team_names(profiles, {bot_id, *teammates}) if controls.rules.names_teammates else None
            peer.send(m.GameStartedEventForBot(bot_id, setup, teammates, names))

    def hear(self, peer: Peer, message: m.BotReady | m.BotIntent) -> None:
        """An intent that follows a skipped turn may be the answer to the old tick, with the new one's just behind it.

        To play the turn at once would leave that bot a turn behind for the rest of the round. But it may equally have
        answered only the newest tick, so it is given a moment to catch up, and not the whole timeout.
        """
        bot_id = self._ids.get(peer, 0)
        if bot_id not in self.bots or isinstance(message, m.BotIntent) != self._started:
            return
        self._awaited.discard(bot_id)
        if isinstance(message, m.BotIntent):
            self._game.submit(bot_id, message)
            if bot_id in self._unanswered:
                self._unanswered[bot_id] -= 1
                self._heard_late_at = None

    def leave(self, peer: Peer) -> None:
        """Its tank plays on, repeating its last intent."""
        bot_id = self._ids.pop(peer, 0)
        self._awaited.discard(bot_id)
        if self.bots.pop(bot_id, None) and not self.bots:
            self.abort()

    def abort(self) -> None:
        if not self.finished:
            self.finished = True
            self._announce(m.GameAbortedEvent())

    def pause(self, cause: str = "pause") -> None:
        if self._started and self._pause_cause is None:
            self._pause_cause = cause
            self._announce(m.GamePausedEventForObserver(cause))

    def resume(self) -> None:
        if self._pause_cause is not None:
            self._pause_cause = self._asked_at = None
            self._announce(m.GameResumedEventForObserver())

    def step(self) -> None:
        if self._pause_cause is not None:
            self._play_turn()

    def advance(self, now: float) -> float:
        """Play a turn if one is due. Returns when to call again if no message comes first."""
        if self._pause_cause == "breakpoint" and not self._at_breakpoint():
            self.resume()
        if self._asked_at is None:
            self._asked_at = now
        if self._heard_late_at is None:
            self._heard_late_at = now
        if now >= self._due():
            self._asked_at = now
            if not self._started:
                self._start()
            elif self._at_breakpoint():
                self.pause("breakpoint")
            else:
                self._play_turn()
        return self._due()

    def _due(self) -> float:
        if self.finished or self._pause_cause is not None or self._asked_at is None:
            return math.inf
        setup, tps = self._game.setup, self._controls.tps
        timeout = (setup.turn_timeout if self._started else setup.ready_timeout) / 1e6
        heard_by = self._asked_at + timeout if self._awaited else self._asked_at
        if not self._awaited and self._heard_late_at is not None and any(n > 0 for n in self._unanswered.values()):
            heard_by = min(self._heard_late_at + _CATCH_UP_PART * timeout, self._asked_at + timeout)
        return max(heard_by, self._asked_at + (1.0 / tps if self._started and tps > 0 else 0.0))

    def _at_breakpoint(self) -> bool:
        return any(self.bots[bot_id].breakpoints for bot_id in self._awaited)

    def _new_game(self, setup: m.GameSetup) -> Game:
        participants = [_participant(bot_id, peer) for bot_id, peer in self.bots.items()]
        return Game(setup, participants, self._seed, self._controls.rules)

    def _start(self) -> None:
        setup = self._game.setup
        for bot_id in self._awaited:
            self.bots[bot_id].missed_start = True
        if len(self.bots) < len(self._game.players) or self._awaited:
            self.bots = {bot_id: peer for bot_id, peer in self.bots.items() if bot_id not in self._awaited}
            if len(self.bots) < max(1, setup.min_number_of_participants):
                self.abort()
                return
            self._game = self._new_game(setup)
        self._started = True
        participants = [player.participant for player in self._game.players.values()]
        self._announce(m.GameStartedEventForObserver(setup, participants))
        self._play_turn()
        if self._controls.tps == 0:
            self.pause()

    def _play_turn(self) -> None:
        game = self._game
        self._unanswered = {bot_id: self._unanswered.get(bot_id, 1) + 1 for bot_id in self._awaited}
        for bot_id, peer in self.bots.items():
            game.players[bot_id].debugging = peer.debugging
            if bot_id in self._awaited and not game.round_over:
                peer.skipped_turns += 1
                peer.send(m.SkippedTurnEvent(game.turn))
        post = game.begin_round(self._arrange) if game.round_over else game.play_turn()
        # Replies to a round's last tick are awaited too, or they would be taken for the next round's first.
        self._awaited = game.alive & self.bots.keys()
        self.finished = game.over
        for bot_id, peer in list(self.bots.items()):
            for message in post.for_bots[bot_id]:
                peer.send(message)
        for message in post.for_observers:
            self._announce(message)
        if self._controls.debug_mode and not self.finished:
            self._pause_cause = None
            self.pause("debug_step")

    def _arrange(self, world: World) -> None:
        size = world.arena.setup.width, world.arena.setup.height
        for tank in world.tanks if self._controls.initial_positions else ():
            peer, state = self.bots.get(tank.id), tank.state
            if peer and peer.bot and (wish := peer.bot.initial_position):
                point = state.x if wish.x is None else wish.x, state.y if wish.y is None else wish.y
                state.x, state.y = keep_inside(point, size, TANK_RADIUS)
                if wish.direction is not None:
                    state.direction = state.gun_direction = state.radar_direction = absolute_angle(wish.direction)


def profile_of(handshake: m.BotHandshake) -> dict[str, object]:
    """The fields that a server passes on: no secret, and lists that are never absent."""
    profile = {name: value for name, value in structs.asdict(handshake).items() if name not in _KEPT_BACK}
    lists = {name: profile[name] or [] for name in ("authors", "country_codes", "game_types")}
    return profile | lists | {"is_droid": bool(handshake.is_droid)}


def _participant(bot_id: int, peer: Peer) -> m.Participant:
    assert peer.bot is not None
    profile = profile_of(peer.bot) | {"initial_position": None}
    return m.Participant(id=bot_id, **profile)  # type: ignore[arg-type]
