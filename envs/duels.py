"""What the three environments share: games that are played one turn at a time with outputs from outside."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any

import numpy as np
from gymnasium.spaces import Box
from msgspec import Meta, structs
from numpy.typing import ArrayLike, NDArray

from tankppo.api import WeightsLike, load
from tankppo.bot.config import RewardConfig
from tankppo.bot.plugins.registry import require
from tankppo.bot.policy.player import PlayerSettings
from tankppo.controller.mapping import OUTPUTS
from tankppo.errors import UserError
from tankppo.io.settings import override
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import Store
from tankppo.training.config import TrainConfig, with_terms
from tankppo.training.evaluation.games import find_opponents
from tankppo.training.rollout.games import Games, GamesConfig
from tankppo.training.runs.trainer import fresh_snapshot

log = logging.getLogger(__name__)

Array = NDArray[Any]

_OBSERVATION_LIMIT = 10.0
_ACTION_LIMIT = 1.0 - 1e-7  # Where the inverse of tanh is still finite.
_STREAM = 0xE4F0_0000_0000_0000  # Apart from training's streams and from evaluation's.


@dataclass(frozen=True)
class _Options(RewardConfig):
    features: Annotated[str, Meta(description="the set of inputs")] = "relative"
    mapping: Annotated[str, Meta(description="the frame of goto and aimTo")] = "relative"
    game_rounds: Annotated[int, Meta(description="episodes for which memory of the opponent lasts", ge=1)] = 5
    max_round_turns: Annotated[int, Meta(description="a longer round is truncated", ge=2)] = 5000


class Duels:
    """With no `opponent`, both players are driven from outside. Arrays are [games, players, ...].

    No view of the games' memory is kept, since in a copy it would be an array of its own.
    """

    def __init__(
        self, games: int, opponent: WeightsLike | None, like: WeightsLike | None, options: Mapping[str, object]
    ) -> None:
        settings = dict(options)
        if settings.pop("render_mode", None) is not None:  # Libraries that ask on the off chance expect this type.
            raise TypeError("tankppo's environments do not render")
        self._options, ours = _stand_in(like, settings)
        players = [PlayerSettings(ours, self._options, is_caller=True)]
        players += [] if opponent is None else [_opponent(opponent)]
        self._games = Games(players, [(0, len(players) - 1)] * games, GamesConfig(start_is_a_step=True))
        self.features = ours.features
        self._driven = 2 if opponent is None else 1
        self._begun = False

    def spaces(self) -> tuple[Box, Box]:
        """Of one player's observation and action."""
        return Box(-_OBSERVATION_LIMIT, _OBSERVATION_LIMIT, (len(self.features),)), Box(-1.0, 1.0, (OUTPUTS,))

    def end_round(self, game: int, random: np.random.Generator, forget: bool) -> None:
        """The next turn of `game` will be a round's first: of a new game if `forget`, or if its rounds are used up."""
        self._games.games[game].in_round = False
        if forget or self._games.games[game].rounds_left == 0:
            self._games.new_game(game, (_STREAM, int(random.integers(2**62))), self._options.game_rounds)

    def reset(self, randoms: Sequence[np.random.Generator], forget: Sequence[bool]) -> Array:
        """Both arguments have an entry for each game."""
        for game, random in enumerate(randoms):
            self.end_round(game, random, forget[game])
        self._games.play(1)
        self._begun = True
        return self._observe()

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array, Array]:
        """Observations, rewards, and for each game whether its round is decided and whether it is cut short."""
        if not self._begun:
            raise UserError("call reset() before step()")
        squashed, seats = np.asarray(actions, np.float64), self._games.seats[:, : self._driven]
        outputs = seats["outputs"]["action"]
        if squashed.size != outputs.size or squashed.shape[-1] != OUTPUTS or np.isnan(squashed).any():
            raise UserError(f"each player's action must be {OUTPUTS} numbers from -1 to 1, not {actions!r:.200}")
        outputs[:] = np.arctanh(squashed.clip(-_ACTION_LIMIT, _ACTION_LIMIT)).reshape(outputs.shape)
        self._games.play(1)
        going_on = self._games.games["in_round"]
        too_long = going_on & (self._games.worlds.arenas["turn"] >= self._options.max_round_turns)
        return self._observe(), seats["reward"].copy(), ~going_on, too_long

    def _observe(self) -> Array:
        observations: Array = self._games.seats["observation"][:, : self._driven, 0, : len(self.features)]
        return observations.clip(-_OBSERVATION_LIMIT, _OBSERVATION_LIMIT)

    def outcome(self, game: int, player: int) -> dict[str, Any]:
        """Of a round that has just been decided."""
        ours, theirs = (self._games.worlds.tanks[game][side] for side in (player, 1 - player))
        scores = {"score": float(ours.score.total), "opponent_score": float(theirs.score.total)}
        return scores | {"won": bool(ours.rank == 1 and theirs.rank != 1)}


def _stand_in(like: WeightsLike | None, given: Mapping[str, object]) -> tuple[_Options, Snapshot]:
    """The options, and a network that only fixes the inputs, the mapping and a plugin's reward terms."""
    if like is None:
        options = override(_Options(), given, "options")
        frame = {"features": options.features, "mapping": options.mapping, "hidden": [1]}
        return options, fresh_snapshot(override(TrainConfig(), frame, "options"))
    if "features" in given or "mapping" in given:
        raise UserError("`like` sets the features and the mapping, so give neither with it")
    snapshot = _with_loaded_terms(load(like)._weights.snapshot)
    terms = {part.name: snapshot.config[f"reward_{part.name}"] for part in snapshot.parts("reward")}
    settings = asdict(override(with_terms(_Options(), terms), given, "options"))
    weights = {f"reward_{name}": settings.pop(f"reward_{name}") for name in terms}
    return _Options(**settings), replace(snapshot, config=weights)


def _with_loaded_terms(snapshot: Snapshot) -> Snapshot:
    """A snapshot can be played without its plugin's reward terms, so their absence is no error."""
    try:
        require(snapshot, ["reward"], "`like`")
    except UserError as error:
        log.warning("the environment leaves out the plugin's reward terms: %s", error)
        assert snapshot.plugin
        parts = tuple(part for part in snapshot.plugin.parts if part.kind != "reward")
        return replace(snapshot, plugin=structs.replace(snapshot.plugin, parts=parts))
    return snapshot


def _opponent(opponent: WeightsLike) -> PlayerSettings:
    if not isinstance(opponent, str):
        return PlayerSettings(load(opponent)._weights.snapshot)
    (found,) = find_opponents(Store(), [opponent])
    return found.player()
