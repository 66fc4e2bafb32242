"""The fixed protocol. No training setting reaches it. Raise VERSION with any change that moves its figures."""

VERSION = 1

OPPONENTS = ("sitter", "spinner", "walls", "crazy", "rammer", "orbiter", "surfer", "champion")
ROUNDS = 100  # Against each opponent, each from a start of its own.
ROUNDS_PER_GAME = 5  # Bots remember their opponent through a game.
MAX_ROUNDS = 10_000
MAX_OPPONENTS = 64

FIXED_STARTS = 0
"""The number of the protocol's own set of starts. Any other number is a fresh set."""

RADAR_OFFSET = 1.0
"""Degrees. In training a radar always starts in line with its body, so no start here can come up there."""

STREAM = 0xE7A1_0000_0000_0000
"""The first key of every random stream. Training's first key is its seed, which is at most 2**62."""
