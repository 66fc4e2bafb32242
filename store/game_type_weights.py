"""The weights that a bot keeps for each game type."""

from tankppo.game.game_types import GameType
from tankppo.store.bot_weights import BotWeights
from tankppo.store.catalogue import Owner, Weights, load_usual
from tankppo.store.current_weights import CurrentWeights
from tankppo.store.state_files import read_choices


class GameTypeWeights:
    """Weights that a user has given play in every game, until others are chosen for its type."""

    def __init__(self, general: BotWeights) -> None:
        self._general, self._store = general, general.store
        self._outranked = read_choices(self._store).last_serial if general.was_asked else 0

    def owner(self, game_type: GameType) -> Owner:
        """Whose weights are to play a game of that type."""
        if game_type == self._general.owner.game_type:
            return self._general.owner
        own = self._unopened(Owner(self._general.owner.bot, game_type=game_type))
        is_chosen = any(use.serial > self._outranked for use in own.uses())
        has_its_own = not self._general.was_asked and (own.exists() or not self._general.uses())
        return own.owner if is_chosen or has_its_own else self._general.owner

    def open(self, owner: Owner) -> CurrentWeights:
        """Up to date with `weights use`."""
        own = self._unopened(owner)
        own.resume(lambda: load_usual(owner.game_type))
        return own

    def weights(self, game_type: GameType) -> Weights:
        owner = self.owner(game_type)
        return (self._general if owner == self._general.owner else self.open(owner)).weights

    def _unopened(self, owner: Owner) -> CurrentWeights:
        return CurrentWeights(self._store, owner, self._general.saves, self._general.plugin_kinds)
