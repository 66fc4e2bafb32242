"""Games among fixed players, as exams and tournaments play them."""

from collections.abc import Sequence

from tankppo.bot.policy.player import PlayerSettings
from tankppo.game.game_types import team_size
from tankppo.game.protocol import GAME_TYPES
from tankppo.training.rollout.games import Games, GamesConfig


def games_among(players: Sequence[PlayerSettings], game_type: str, count: int) -> Games:
    """Each player drives one tank, or all of one team."""
    team = team_size(game_type)
    config = GamesConfig(GAME_TYPES[game_type], start_is_a_step=players[0].is_caller, team_size=team)
    return Games(players, [[number for number in range(len(players)) for _ in range(team)]] * count, config)
