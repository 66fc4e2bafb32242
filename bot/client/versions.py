"""Which servers the bot can play on."""

from tankppo.errors import UserError
from tankppo.game.messages import ServerHandshake
from tankppo.game.protocol import OLDEST_SERVER, version_numbers

_FIRST_UNKNOWN = (2,)
_KNOWN_RULES = (None, 1, 2)  # Values of `behaviorVersion`. They differ only in how a melee or a double kill is scored.


def check_server(hello: ServerHandshake) -> str | None:
    """Refuse a server whose protocol is not ours. Returns what is doubtful about one that is accepted."""
    if not OLDEST_SERVER <= version_numbers(hello.version) < _FIRST_UNKNOWN:
        raise UserError(f"the server is version {hello.version[:40]!r}, and tankppo speaks Tank Royale 0.30 to 1.x")
    if hello.behavior_version in _KNOWN_RULES:
        return None
    return f"the server's rules have behaviorVersion {hello.behavior_version}, new to tankppo, so it may play worse"


def ready_delay(hello: ServerHandshake) -> float:
    """In seconds. Old servers announce a game before they listen for `BotReady`, and leave out a bot that is prompt."""
    return 0.2 if version_numbers(hello.version) < (0, 35, 3) else 0.0
