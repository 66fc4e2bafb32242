"""One game in terms of messages: intents in, ticks and results out. No clocks and no sockets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs

from tankppo.compiled.records import as_array
from tankppo.compiled.rng import seed_state
from tankppo.game import messages as m
from tankppo.game.rules import DISABLED_BELOW
from tankppo.game.tick import BULLET_FIRED, setup_record
from tankppo.server_mock.events import TurnEvents, with_late_scans
from tankppo.server_mock.rule_set import DEFAULT_RULES, RuleSet
from tankppo.server_mock.sim.simulator import play_scored_turn, start_round
from tankppo.server_mock.sim.world import World, new_world
from tankppo.server_mock.standings import Standings
from tankppo.server_mock.teams import delivered

_COLOURS = m.Colours.__struct_fields__


@dataclass
class Post:
    """The messages of one turn."""

    for_observers: list[m.Message]
    for_bots: dict[int, list[m.Message]]


@dataclass
class Player:
    """What the server keeps for a tank besides its physics."""

    participant: m.Participant
    debugging: bool = False
    pending: m.BotIntent | None = None  # Has arrived for the coming turn.
    colours: dict[str, str] = field(default_factory=dict)
    asked_colours: dict[str, str] = field(default_factory=dict)  # They show once the tank next moves.
    graphics: str | None = None


class Game:
    """`participants` are in processing order."""

    def __init__(
        self, setup: m.GameSetup, participants: Sequence[m.Participant], seed: int, rules: RuleSet = DEFAULT_RULES
    ) -> None:
        self.setup, self.rules = setup, rules
        self.players = {participant.id: Player(participant) for participant in participants}
        self.round_number = 0
        self.world = new_world(len(participants), setup_record(setup))
        self.world.arena.rng.state = seed_state(seed)
        for tank, participant in zip(self.world.tanks, participants, strict=True):
            tank.id, tank.is_droid = participant.id, bool(participant.is_droid)
            tank.team = -participant.id if participant.team_id is None else participant.team_id
        self.turn = 0
        self.round_over = True
        self.alive: set[int] = set()
        # Views made once: reading a record's attribute from Python takes microseconds.
        tanks, self._events = as_array(self.world.tanks), as_array(self.world.events)
        self._states, self._intents, self._in_play = tanks["state"], tanks["intent"], tanks["in_play"]
        self._bullets = as_array(self.world.bullets)["state"]
        self._progress = as_array(self.world.arena)[["turn", "round_over", "bullet_count", "event_count"]]
        self._standings = Standings(participants)
        self._bullet_colours: dict[int, str | None] = {}

    @property
    def over(self) -> bool:
        return self.round_over and self.round_number >= self.setup.number_of_rounds

    def teammates(self, bot_id: int) -> list[int]:
        team = self.players[bot_id].participant.team_id
        same_team = (other for other, player in self.players.items() if player.participant.team_id == team)
        return [] if team is None else sorted(set(same_team) - {bot_id})

    def submit(self, bot_id: int, intent: m.BotIntent) -> None:
        """Several intents within a turn merge, and later fields win."""
        player = self.players[bot_id]
        if player.pending is not None:
            given = {name: value for name, value in structs.asdict(intent).items() if value is not None}
            intent = structs.replace(player.pending, **given)
        player.pending = intent

    def begin_round(self, arrange: Callable[[World], None] | None = None) -> Post:
        """Play turn 1, which applies no intent. `arrange` may first move the tanks from their random places."""
        self.round_number += 1
        self._bullet_colours.clear()
        for player in self.players.values():
            player.pending, player.colours, player.asked_colours, player.graphics = None, {}, {}, None
        start_round(self.world)
        if arrange:
            arrange(self.world)
        post = self.play_turn()
        for messages in (post.for_observers, *post.for_bots.values()):
            messages.insert(0, m.RoundStartedEvent(self.round_number))
        return post

    def play_turn(self) -> Post:
        intents = [self._apply_intent(index, player) for index, player in enumerate(self.players.values())]
        energies_before = self._states["energy"].tolist()
        play_scored_turn(self.world, self.rules.scores_by_opponent)
        self.turn, self.round_over, bullet_count, event_count = self._progress.item()
        rows = self._events[:event_count].tolist()
        self._update_colours(energies_before, [bullet for kind, *_, bullet, _ in rows if kind == BULLET_FIRED])
        if self.rules.scans_after_hits:
            rows = with_late_scans(rows, dict(zip(self.players, self._states["energy"].tolist(), strict=True)))
        events = TurnEvents(self.turn, rows, self._bullet_colours, self.players if self.rules.tells_deaths else ())
        for bot_id, intent in zip(self.players, intents, strict=True):
            if intent and intent.team_messages and bot_id in self.alive:
                self._pass_on(bot_id, intent.team_messages, events)
        post = self._ticks(events, intents, bullet_count)
        if self.round_over:
            self._add_results(post)
        return post

    def _apply_intent(self, index: int, player: Player) -> m.BotIntent | None:
        """A field left out of a new intent is reset; with no new intent, the old one stands."""
        i, player.pending = player.pending, None
        if i is not None:
            numbers = i.target_speed, i.turn_rate, i.gun_turn_rate, i.radar_turn_rate, i.firepower
            flags = i.adjust_gun_for_body_turn, i.adjust_radar_for_body_turn, i.adjust_radar_for_gun_turn, i.rescan
            values = *(0.0 if n is None else n for n in numbers), *map(bool, flags), i.fire_assist is not False
            self._intents[index] = values
            for name in _COLOURS:
                if colour := getattr(i, name):
                    player.asked_colours[name] = _spelled_out(colour)
            player.graphics = i.debug_graphics or player.graphics
        return i

    def _update_colours(self, energies_before: list[float], fired: list[tuple[Any, ...]]) -> None:
        """A new bullet takes its owner's old colour, and a disabled tank keeps its own."""
        spent = dict.fromkeys(self.players, 0.0)
        for bullet_id, owner_id, power, *_ in fired:
            self._bullet_colours[bullet_id], spent[owner_id] = self.players[owner_id].colours.get("bullet_color"), power
        for (bot_id, player), energy in zip(self.players.items(), energies_before, strict=True):
            if energy - spent[bot_id] >= DISABLED_BELOW:
                player.colours.update(player.asked_colours)

    def _pass_on(self, sender: int, notes: list[m.TeamMessage], events: TurnEvents) -> None:
        for note in delivered(notes, self.rules):
            event = m.TickEvent("TeamMessageEvent", self.turn, sender_id=sender)
            event.message, event.message_type = note.message, note.message_type
            for receiver in self.teammates(sender) if note.receiver_id is None else [note.receiver_id]:
                events.for_bots[receiver].append(event)

    def _ticks(self, events: TurnEvents, intents: list[m.BotIntent | None], bullet_count: int) -> Post:
        bullets = [events.bullet(row) for row in self._bullets[:bullet_count].tolist()]
        watched = m.TickEventForObserver(self.round_number, self.turn, [], bullets, events.for_observers)
        post = Post([watched], {bot_id: [] for bot_id in self.players})
        self.alive = set()
        columns = self.players.items(), self._states.tolist(), self._in_play.tolist(), intents
        for (bot_id, player), row, in_play, intent in zip(*columns, strict=True):
            if not in_play:
                continue
            state = m.BotState(*row, bool(player.participant.is_droid), player.debugging, **player.colours)  # type: ignore
            watched.bot_states.append(_for_observers(state, player, intent))
            if state.energy >= 0.0:
                self.alive.add(bot_id)
            if state.energy >= 0.0 or events.for_bots[bot_id]:
                own = [bullet for bullet in bullets if bullet.owner_id == bot_id]
                tick = m.TickEventForBot(self.round_number, self.turn, state, own, events.for_bots[bot_id])
                post.for_bots[bot_id].append(tick)
        return post

    def _add_results(self, post: Post) -> None:
        self._standings.add_round(self.world.tanks)
        table = self._standings.for_observers()
        post.for_observers.append(m.RoundEndedEventForObserver(self.round_number, self.turn, table))
        if self.over:
            post.for_observers.append(m.GameEndedEventForObserver(self.round_number, table))
        for index, messages in enumerate(post.for_bots.values()):
            results = self._standings.for_bot(index)
            messages.append(m.RoundEndedEventForBot(self.round_number, self.turn, results))
            if self.over:
                messages.append(m.GameEndedEventForBot(self.round_number, results))


def _for_observers(state: m.BotState, player: Player, intent: m.BotIntent | None) -> m.BotState:
    who = player.participant
    shown = structs.replace(state, id=who.id, session_id=who.session_id, name=who.name, version=who.version)
    shown.debug_graphics = player.graphics if player.debugging else None
    if intent:
        shown.std_out, shown.std_err = intent.std_out or None, intent.std_err or None
    return shown


def _spelled_out(colour: str) -> str:
    digits = colour[1:].upper()
    return "#" + (digits if len(digits) == 6 else "".join(digit * 2 for digit in digits))
