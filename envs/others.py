"""The tanks of an environment that the user does not drive."""

from collections.abc import Sequence

from tankppo.api.policies import WeightsLike, source_of
from tankppo.bot.policy.caller import Caller
from tankppo.bot.policy.player import PlayerSettings
from tankppo.errors import UserError
from tankppo.game.game_types import MELEE, TWIN_DUEL, GameType, tank_count, team_size
from tankppo.store.catalogue import Store
from tankppo.training.evaluation.games import find_opponents
from tankppo.training.evaluation.protocol import MAX_FIELD

Opponents = WeightsLike | Sequence[WeightsLike]
"""One for each opposing tank, or one for them all."""

_USUAL_TEAMMATE = "wingman"


def other_players(game_type: GameType, opponent: Opponents | None, teammate: object) -> list[PlayerSettings | Caller]:
    """One for each seat after the first. With no `opponent` there are none."""
    if teammate is not None and (opponent is None or game_type != TWIN_DUEL):
        raise UserError("a teammate is only for a twinduel in which you drive one tank")
    if opponent is None:
        return []
    usual = tank_count(game_type) - team_size(game_type)
    named = list(opponent) if isinstance(opponent, list | tuple) else [opponent] * usual
    if not (2 <= len(named) <= MAX_FIELD if game_type == MELEE else len(named) == usual):
        wanted = f"from 2 to {MAX_FIELD}" if game_type == MELEE else usual
        raise UserError(f"a {game_type} game takes {wanted} opposing tanks, not {len(named)}")
    teammates = (
        [_player("teammate", _USUAL_TEAMMATE if teammate is None else teammate)] if game_type == TWIN_DUEL else []
    )
    return [*teammates, *(_player("opponent", each) for each in named)]


def _player(argument: str, who: object) -> PlayerSettings | Caller:
    if not isinstance(who, str):
        source = source_of(argument, who)
        return source if isinstance(source, Caller) else PlayerSettings(source.snapshot)
    (found,) = find_opponents(Store(), [who])
    return found.player()
