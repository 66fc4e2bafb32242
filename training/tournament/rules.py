"""A tournament's settings and limits."""

from typing import Annotated, Literal, get_args

import msgspec

GameType = Literal["1v1", "classic", "melee", "twinduel"]
GAME_TYPES = get_args(GameType)

MAX_ENTRANTS = 100
MAX_ROUNDS = 10_000
MAX_GAMES = 200_000

ROUNDS = 40
ROUNDS_PER_GAME = 10
_GAMES_FOR_AN_INTERVAL = 4

_Rounds = Annotated[int, msgspec.Meta(ge=1, le=MAX_ROUNDS)]


class Rules(msgspec.Struct, frozen=True):
    game_type: GameType = "1v1"
    rounds: _Rounds = ROUNDS  # For each pair.
    rounds_per_game: _Rounds = ROUNDS_PER_GAME

    def game_lengths(self) -> list[int]:
        """The last game may be short."""
        return [min(self.rounds_per_game, self.rounds - done) for done in range(0, self.rounds, self.rounds_per_game)]


def choose_rules(game_type: GameType | None, rounds: int | None, per_game: int | None, earlier: Rules | None) -> Rules:
    """What is not given is as `earlier`. Few rounds are played in short games, since an interval needs several."""
    rounds = rounds or (earlier or Rules()).rounds
    usual = earlier or Rules(rounds_per_game=min(ROUNDS_PER_GAME, -(-rounds // _GAMES_FOR_AN_INTERVAL)))
    return Rules(game_type or usual.game_type, rounds, per_game or usual.rounds_per_game)
