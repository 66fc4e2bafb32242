"""The fixed protocols. No training setting reaches them. A change that would move their figures needs a new one."""

from typing import NamedTuple

from tankppo.game.game_types import MELEE, TWIN_DUEL, GameType


class Protocol(NamedTuple):
    opponents: tuple[str, ...]  # Sparring bots and shipped weights, which never change.
    rounds: int  # Against each opponent, each from a start of its own.
    rounds_per_game: int  # Bots remember their opponent through a game.


PROTOCOLS = {
    1: Protocol(("sitter", "spinner", "walls", "crazy", "rammer", "orbiter", "surfer", "champion"), 100, 5),
    2: Protocol(
        ("champion", "expert", "expert+patient", "hard", "hard+flat-light", "hard+quiet", "hard+ramming"), 140, 35
    ),
}
CROWD_PROTOCOLS = {
    MELEE: Protocol(
        ("skirmisher", "skirmisher", "wingman", "champion", "hard", "hard", "surfer", "orbiter", "rammer"), 200, 10
    ),
    TWIN_DUEL: Protocol(("champion", "hard", "wingman"), 100, 25),
}
DEFAULT_VERSION = 1
MILESTONE_VERSION = 2
OPPONENTS, ROUNDS, _ = PROTOCOLS[DEFAULT_VERSION]

MIN_GAMES = 4
"""With fewer, a bootstrap says nothing, and an interval is the whole range."""
MAX_ROUNDS = 10_000
MAX_OPPONENTS = 64
MAX_FIELD = 31

FIXED_STARTS = 0
"""The number of the protocol's own set of starts. Any other number is a fresh set."""

RADAR_OFFSET = 1.0
"""Degrees. In training a radar always starts in line with its body, so no start here can come up there."""

STREAM = 0xE7A1_0000_0000_0000
"""The first key of every random stream. Training's first key is its seed, which is at most 2**62."""


def protocol_for(version: int, game_type: GameType) -> Protocol:
    """Only duels have more than one."""
    return CROWD_PROTOCOLS.get(game_type, PROTOCOLS[version])
