"""The three game types that the Rumble ranks. Each has weights of its own."""

from collections.abc import Mapping
from typing import Literal

GameType = Literal["1v1", "melee", "twinduel"]
DUEL: GameType = "1v1"
MELEE: GameType = "melee"
TWIN_DUEL: GameType = "twinduel"
RANKED_TYPES = (DUEL, MELEE, TWIN_DUEL)

MELEE_SIZE = 10
TEAM_SIZE = 2


def team_size(game_type: str) -> int:
    return TEAM_SIZE if game_type == TWIN_DUEL else 1


def tank_count(game_type: str) -> int:
    """In an official game."""
    return MELEE_SIZE if game_type == MELEE else 2 * team_size(game_type)


def type_of_game(teammates: int, enemies: int) -> GameType:
    """The nearest to a game of any name. The GUI's `classic` games have any number of bots and teams."""
    return TWIN_DUEL if teammates else MELEE if enemies > 1 else DUEL


def trained_for(config: Mapping[str, object]) -> GameType:
    """By a snapshot's settings."""
    return next((each for each in RANKED_TYPES if each == config.get("game_type")), DUEL)
