"""Messages to and from the text of a websocket frame."""

import functools
import logging
import operator
import re

import msgspec

from tankppo.game import messages
from tankppo.game.messages import GameSetup, Message

DEFAULT_PORT = 7654
OLDEST_SERVER = (0, 30)
SERVER_VERSION = "1.4.0"
"""The official release that the mock follows. `BEHAVIOR_VERSION` is that of its rules."""
BEHAVIOR_VERSION = 2
MAX_FRAME_BYTES = 2**20
"""Of a client's frame. A server's may hold every bot's share, so clients accept `MAX_SERVER_FRAME_BYTES`."""
MAX_SERVER_FRAME_BYTES = 2**24

# For the websockets library, which would log each browser's probe or dropped peer with a traceback.
QUIET = logging.getLogger("tankppo.websockets")
QUIET.setLevel(logging.CRITICAL)

GAME_TYPES = {
    "classic": GameSetup(),
    "custom": GameSetup(game_type="custom"),
    "1v1": GameSetup(game_type="1v1", max_number_of_participants=2),
    "melee": GameSetup(game_type="melee", arena_width=1000, arena_height=1000, min_number_of_participants=10),
    "twinduel": GameSetup(game_type="twinduel", arena_height=800, min_number_of_participants=4, number_of_rounds=75),
}

_TYPES = {
    name: kind
    for name, kind in vars(messages).items()
    if isinstance(kind, type) and issubclass(kind, Message) and kind is not Message
}
_decoder = msgspec.json.Decoder(functools.reduce(operator.or_, _TYPES.values()))
_encoder = msgspec.json.Encoder()


class ProtocolError(Exception):
    """A frame that is not a valid message. The text says why."""


class _Labelled(msgspec.Struct):
    type: str


def version_numbers(version: str) -> tuple[int, ...]:
    """(1, 4, 0) for `1.4.0` or `1.4.0-SNAPSHOT`, and () for text that is no version."""
    numbers = re.match(r"\d{1,9}(\.\d{1,9}){0,2}", version)
    return tuple(map(int, numbers[0].split("."))) if numbers else ()


def encode(message: Message) -> str:
    return _encoder.encode(message).decode()


def decode(frame: str | bytes) -> Message | None:
    """The message in `frame`, or None if its type is one that this version does not know."""
    try:
        try:
            message: Message = _decoder.decode(frame)
        except msgspec.ValidationError:
            if msgspec.json.decode(frame, type=_Labelled).type in _TYPES:
                raise
            return None
    except RecursionError as error:
        raise ProtocolError("the message is nested too deeply") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise ProtocolError(str(error)) from error
    return message
