"""A client of the mock server, as the server's I/O-free parts see it."""

from collections.abc import Callable
from dataclasses import dataclass

from tankppo.game.messages import BotHandshake, Message
from tankppo.game.protocol import encode

# A client may send a burst of this many messages, and earns more with time and with each frame that it is sent.
MESSAGE_BURST = 1000.0
MESSAGES_PER_SECOND = 100.0
MESSAGES_PER_FRAME = 10.0


@dataclass(eq=False)
class Peer:
    host: str
    port: int
    write: Callable[[str], None]
    close: Callable[[int, str], None]  # With a websocket close code and a reason.
    session_id: str = ""
    bot: BotHandshake | None = None
    observes: bool = False
    controls: bool = False
    debugging: bool = False
    breakpoints: bool = False
    skipped_turns: int = 0
    missed_start: bool = False  # It was not ready in time for its latest game.
    why_dropped: str | None = None  # What was wrong with its last message.
    _allowance: float = MESSAGE_BURST
    _last_heard: float = 0.0

    def send(self, message: Message | str) -> None:
        self._allowance += MESSAGES_PER_FRAME
        self.write(message if isinstance(message, str) else encode(message))

    def may_speak(self, now: float) -> bool:
        """Count one message from the client. False means that it is flooding the server."""
        self._allowance = min(self._allowance + MESSAGES_PER_SECOND * (now - self._last_heard), MESSAGE_BURST) - 1.0
        self._last_heard = now
        return self._allowance >= 0.0
