"""The weights that a bot keeps for particular opponents, beside its general ones."""

from dataclasses import replace

from tankppo.errors import UserError
from tankppo.store.bot_weights import BotWeights
from tankppo.store.catalogue import LATEST, Owner, Store, Weights, load_usual
from tankppo.store.current_weights import CurrentWeights
from tankppo.store.state_files import read_choices

MAX_OPPONENTS = 256
"""For which a bot starts weights of its own accord. An opponent that keeps changing its name cannot fill the disk."""


class OpponentWeights:
    """With `per_opponent`, each new opponent gets weights of its own, which start as the general ones."""

    def __init__(self, general: BotWeights, per_opponent: bool) -> None:
        self._general, self._store, self._bot = general, general.store, general.owner.bot
        self._per_opponent = per_opponent and general.saves
        # As for the general weights, --weights outranks what was saved and chosen before the bot started.
        self._outranked = read_choices(self._store).last_serial if general.was_asked else None
        self._opened: set[str] = set()

    def any(self) -> bool:
        """Whether it matters who the opponent is."""
        chosen = {use.opponent for use in read_choices(self._store).uses if use.opponent}
        return self._per_opponent or any(map(self.has, chosen | self._saved()))

    def has(self, opponent: str) -> bool:
        own = self._unopened(opponent)
        if self._per_opponent or self._is_chosen(own):
            return True
        return self._outranked is None and own.lasts

    def open(self, opponent: str | None) -> CurrentWeights:
        """Up to date with `weights use`. None stands for the general weights."""
        if self._general.change_is_due():
            self._general.change()
        if opponent is None:
            return self._general
        own = self._unopened(opponent)
        if not (own.exists() or self._is_chosen(own)) and len(self._saved()) >= MAX_OPPONENTS:
            raise UserError(f"it has weights for {MAX_OPPONENTS} opponents, the limit; `weights delete` makes room")
        if self._outranked is not None and opponent not in self._opened and not self._is_chosen(own):
            own.start_from(self._copy_of_general())
        else:
            own.make_lasting(self._per_opponent or own.lasts)
            own.resume(self._copy_of_general)
        self._opened.add(opponent)
        return own

    def _copy_of_general(self) -> Weights:
        weights = self._general.weights
        return replace(weights, label=self._general.owner.weights_name) if weights.label == LATEST else weights

    def _unopened(self, opponent: str) -> CurrentWeights:
        return CurrentWeights(self._store, Owner(self._bot, opponent), self._general.saves, self._general.plugin_kinds)

    def _is_chosen(self, own: CurrentWeights) -> bool:
        return any(use.serial > (self._outranked or 0) for use in own.uses())

    def _saved(self) -> set[str]:
        return {opponent for bot, opponent, _ in self._store.owners().values() if bot == self._bot and opponent}


def next_weights(store: Store, owner: Owner) -> Weights | None:
    """What a bot would play if it were started now. None if it has none for that opponent, and so plays its general."""
    own = CurrentWeights(store, owner, saves=False, plugin_kinds=())
    if owner.opponent and not (own.uses() or own.lasts):
        return None
    own.resume(lambda: (owner.opponent and next_weights(store, Owner(owner.bot))) or load_usual(owner.game_type))
    return own.weights
