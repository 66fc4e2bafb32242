"""Which servers the bot can play on."""

import re

from tankppo.errors import UserError
from tankppo.game.messages import ServerHandshake

_OLDEST, _FIRST_UNKNOWN = (0, 30), (2, 0)
_KNOWN_RULES = (None, 1, 2)  # Values of `behaviorVersion`. They differ only in how a melee or a double kill is scored.


def check_server(hello: ServerHandshake) -> str | None:
    """Refuse a server whose protocol is not ours. Returns what is doubtful about one that is accepted."""
    found = re.match(r"(\d{1,9})\.(\d{1,9})", hello.version)
    if not (found and _OLDEST <= (int(found[1]), int(found[2])) < _FIRST_UNKNOWN):
        raise UserError(f"the server is version {hello.version[:40]!r}, and tankppo speaks Tank Royale 0.30 to 1.x")
    if hello.behavior_version in _KNOWN_RULES:
        return None
    return f"the server's rules have behaviorVersion {hello.behavior_version}, new to tankppo, so it may play worse"
