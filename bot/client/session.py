"""A bot's side of the protocol, with no I/O: frames in, frames out. It hosts any seat."""

import contextlib
import json
import logging
from collections.abc import Callable

import msgspec
from msgspec import structs

from tankppo.bot.client.live_seat import GameReport, LiveSeat
from tankppo.bot.client.radio import MESSAGE_TYPE, Radio
from tankppo.bot.client.records import Translator
from tankppo.bot.client.versions import check_server, ready_delay
from tankppo.bot.perception.latency import note_unsent
from tankppo.game import messages as m
from tankppo.game.protocol import ProtocolError, decode, encode
from tankppo.game.tick import setup_record

log = logging.getLogger(__name__)


class BotSession:
    def __init__(
        self,
        seat: LiveSeat,
        handshake: m.BotHandshake,
        colours: m.Colours | None = None,
        on_game_end: Callable[[GameReport], None] = lambda _: None,
        booted: bool = False,
    ) -> None:
        """The GUI opens an error window for whatever a `booted` bot writes to standard error."""
        self.session_id: str | None = None
        self.greetings = 0  # How often a server has let it begin a handshake.
        self.games_begun = self.games_finished = 0
        self.skipped_turns = self.ticks = 0
        self._delay_sum = self._delay_count = 0
        self._booted, self._console = booted, ""
        self._seat, self._handshake, self._on_game_end = seat, handshake, on_game_end
        self._colours = structs.asdict(colours) if colours else {}
        self._translator = Translator(seat.scratches)
        self._replies: list[m.Message] = []
        self._intent: m.BotIntent | None = None
        self._report: GameReport | None = None  # Set while a game is on.
        self._radio = Radio((), seat.state.mind.crowd)
        self._round = self._turn = 0
        self._ready_delay = 0.0
        self._fighting = False
        self._painted = False
        self._has_warned = False

    @property
    def seat(self) -> LiveSeat:
        return self._seat

    @property
    def latency_turns(self) -> float | None:
        """The mean delay of its intents, over the games that are over."""
        return self._delay_sum / self._delay_count if self._delay_count else None

    @property
    def reply_delay(self) -> float:
        """Seconds to wait before `take_replies`."""
        return self._ready_delay if m.BotReady() in self._replies else 0.0

    def receive(self, frame: str | bytes) -> None:
        try:
            message = decode(frame)
        except ProtocolError as error:
            if not self._has_warned:
                log.warning("ignoring a message that cannot be read, and any more like it: %s", error)
            self._has_warned = True
            return
        if isinstance(message, m.ServerHandshake):
            self._greet(message)
        elif isinstance(message, m.GameStartedEventForBot):
            self._begin_game(message)
        elif self._report is not None:
            self._play(message, self._report)

    def take_replies(self) -> list[str]:
        """What to send now. Of several ticks received since the last call, only the newest is answered."""
        replies, self._replies = self._replies, []
        if self._intent:
            if not self._painted:  # Colours last for the round.
                self._intent, self._painted = structs.replace(self._intent, **self._colours), True
            self._intent.std_out, self._console = self._console + self._seat.news() or None, ""
            replies.append(self._intent)
        self._intent = None
        return [encode(reply) for reply in replies]

    def rest(self) -> None:
        """Call once the replies are sent."""
        self._seat.rest()

    def pause(self) -> None:
        """Call when ticks have stopped coming."""
        if self._report is not None:
            self._seat.pause()

    def hang_up(self) -> None:
        """The connection is gone. The session can go on with another."""
        self.session_id, self._replies = None, []
        self.interrupt()

    def interrupt(self) -> None:
        """End any game in progress: the connection is gone, or another game has replaced it unannounced."""
        if self._report is not None:
            report, self._report, self._intent = self._report, None, None
            latency = self._seat.state.mind.latency
            self._delay_sum += int(latency.delay_sum)
            self._delay_count += int(latency.delay_count)
            report.latency_turns = float(latency.delay_sum / latency.delay_count) if latency.delay_count else None
            self._seat.end_game(report)
            self._on_game_end(report)

    def _greet(self, hello: m.ServerHandshake) -> None:
        if doubt := check_server(hello):
            log.log(logging.INFO if self._booted else logging.WARNING, "%s", doubt)
            self._console = f"Note: {doubt}.\n"
        self.session_id, self._ready_delay = hello.session_id, ready_delay(hello)
        self.greetings += 1
        self._replies.append(structs.replace(self._handshake, session_id=hello.session_id))

    def _begin_game(self, start: m.GameStartedEventForBot) -> None:
        self.interrupt()
        self.games_begun += 1
        self._report, self._seat.teammates = GameReport(), set(start.teammate_ids or ()) - {start.my_id}
        self._radio = Radio(self._seat.teammates, self._seat.state.mind.crowd)
        self._round, self._fighting = 0, False
        self._seat.begin_game(setup_record(start.game_setup), start.my_id, self._report)
        self._replies.append(m.BotReady())

    def _play(self, message: m.Message | None, report: GameReport) -> None:
        if isinstance(message, m.TickEventForBot):
            self._take_tick(message, report)
        elif isinstance(message, m.SkippedTurnEvent) and self._fighting:
            report.skipped_turns += 1
            self.skipped_turns += 1
        elif isinstance(message, m.RoundEndedEventForBot) and message.round_number == self._round:
            self._fighting = False
            self._seat.end_round(message.turn_number)
        elif isinstance(message, m.GameEndedEventForBot):
            report.score, report.rounds_won = message.results.total_score, message.results.first_places
            report.rounds = message.number_of_rounds
            self.games_finished += 1
            self.interrupt()

    def _take_tick(self, tick: m.TickEventForBot, report: GameReport) -> None:
        new_round, state = tick.round_number != self._round, tick.bot_state
        if new_round:
            self._round, self._fighting, self._painted = tick.round_number, True, False
        if not self._fighting:
            return
        if self._intent:
            note_unsent(self._seat.state.mind.latency, self._turn)
        self._turn, self._intent = tick.turn_number, None
        self.ticks += 1
        report.turns += 1
        self._translator.write_tick(tick)
        for event in tick.events if self._seat.teammates else ():
            if event.message_type == MESSAGE_TYPE and event.message:
                with contextlib.suppress(msgspec.DecodeError):
                    self._radio.hear(event.sender_id, msgspec.json.decode(event.message, type=str))
        self._seat.take_tick(tick.turn_number, new_round)
        self._fighting = state.energy >= 0.0
        if self._fighting:
            # Even the tick that wins a round is answered: the server waits for that before it starts the next.
            self._intent = self._translator.read_intent() if state.enemy_count else m.BotIntent()
            if self._seat.teammates and self._seat.state.mind.needs.tracks:
                notes = self._radio.messages(tick.turn_number)
                self._intent.team_messages = [m.TeamMessage(json.dumps(text), MESSAGE_TYPE, to) for to, text in notes]
            if state.is_debugging_enabled:
                self._intent.debug_graphics = self._seat.drawing()
