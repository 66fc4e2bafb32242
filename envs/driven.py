"""What the three environments share: games that are played one turn at a time with outputs from outside."""

import contextlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any

import numpy as np
from gymnasium.spaces import Box
from msgspec import Meta, structs
from numpy.typing import ArrayLike, NDArray

from tankppo.api.arguments import plain
from tankppo.api.policies import DEFAULT_FEATURES, DEFAULT_MAPPING, WeightsLike, source_of, stand_in
from tankppo.bot.config import TERMS, RewardConfig
from tankppo.bot.plugins.registry import require
from tankppo.bot.policy.caller import OBSERVATION_LIMIT, Caller, observations_of, outputs_for
from tankppo.bot.policy.player import PlayerSettings
from tankppo.bot.policy.reward import Terms
from tankppo.controller.mapping import OUTPUTS
from tankppo.envs.frames import Frame, draw_frame
from tankppo.envs.others import Opponents, other_players
from tankppo.errors import UserError
from tankppo.game.game_types import DUEL, GameType, tank_count, team_size
from tankppo.game.protocol import GAME_TYPES
from tankppo.io.settings import override
from tankppo.ppo.snapshot import Snapshot
from tankppo.training.config import with_terms
from tankppo.training.rollout.games import Games, GamesConfig

log = logging.getLogger(__name__)

Array = NDArray[Any]

RENDERING: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 30}
_ADVANCE = "credit_shots"  # Its name among the reward's terms.
_NOTHING_PAID = Terms.new()
_STREAM = 0xE4F0_0000_0000_0000  # Apart from training's streams and from evaluation's.


@dataclass(frozen=True)
class _Options(RewardConfig):
    features: Annotated[str, Meta(description="the set of inputs")] = DEFAULT_FEATURES
    mapping: Annotated[str, Meta(description="the frame of goto and aimTo")] = DEFAULT_MAPPING
    game_rounds: Annotated[int, Meta(description="episodes for which memory of the opponent lasts", ge=1)] = 5
    max_round_turns: Annotated[int, Meta(description="a longer round is truncated", ge=2)] = 5000
    game_type: Annotated[GameType, Meta(description="the game")] = DUEL


class DrivenGames:
    """With no `opponent`, all tanks are driven from outside, and else the first. Arrays are [games, tanks, ...].

    No view of the games' memory is kept, since in a copy it would be an array of its own.
    """

    def __init__(
        self, games: int, opponent: Opponents | None, like: WeightsLike | None, options: Mapping[str, object]
    ) -> None:
        teammate = options.get("teammate")
        settings = plain({key: value for key, value in options.items() if key != "teammate"})
        if (mode := settings.pop("render_mode", None)) not in (None, "rgb_array"):
            raise UserError(f"render_mode must be 'rgb_array' or None, not {mode!r:.80}")
        self.render_mode = None if mode is None else "rgb_array"
        self._options, ours = _stand_in(like, settings)
        game_type, others = self._options.game_type, other_players(self._options.game_type, opponent, teammate)
        self._callers = {number: each for number, each in enumerate(others, start=1) if isinstance(each, Caller)}
        players = [PlayerSettings(ours, self._options, is_caller=True)]
        players += [each.player() if isinstance(each, Caller) else each for each in others]
        seating = list(range(len(players))) if others else [0] * tank_count(game_type)
        config = GamesConfig(
            GAME_TYPES[game_type], start_is_a_step=True, team_size=team_size(game_type), settles_rounds=True
        )
        self._games = Games(players, [seating] * games, config)
        self.features, self.driven = ours.features, seating.count(0)
        self._begun = False
        self._terms = [term for term in TERMS if getattr(self._options, f"reward_{term}")]
        self._added_terms = [part.name for part in ours.parts("reward")]
        self._advanced = np.zeros((games, self.driven))  # Before the latest step.

    def spaces(self) -> tuple[Box, Box]:
        """Of one player's observation and action."""
        return Box(-OBSERVATION_LIMIT, OBSERVATION_LIMIT, (len(self.features),)), Box(-1.0, 1.0, (OUTPUTS,))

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
        seats = self._games.seats[:, : self.driven]
        outputs = seats["outputs"]["action"]
        outputs[:] = outputs_for(_checked(actions, outputs.shape))
        for number, caller in self._callers.items():
            self._games.ask(caller, number)
        seats["paid"], self._advanced[:] = _NOTHING_PAID, seats["advance"]
        self._games.play(1)
        going_on = self._games.games["in_round"]
        too_long = going_on & (self._games.worlds.arenas["turn"] >= self._options.max_round_turns)
        return self._observe(), seats["reward"].copy(), ~going_on, too_long

    def _observe(self) -> Array:
        return observations_of(self._games.seats[:, : self.driven], len(self.features))

    def reward_terms(self, player: int) -> dict[str, Array]:
        """What each term paid in each game's latest step. Good until the next step."""
        seats = self._games.seats[:, player]
        paid = seats["paid"]
        terms = {term: paid[term] for term in self._terms}
        terms |= {term: paid["added"][:, index] for index, term in enumerate(self._added_terms)}
        if self._options.credit_shots:
            terms[_ADVANCE] = seats["advance"] - self._advanced[:, player]
        return terms

    def info(self, player: int, decided: bool) -> dict[str, Any]:
        """Of the first game's latest step."""
        terms = {term: float(amounts[0]) for term, amounts in self.reward_terms(player).items()}
        return {"reward_terms": terms} | (self.outcome(0, player) if decided else {})

    def frame(self, game: int) -> Frame:
        if not self._begun:
            raise UserError("call reset() before render()")
        worlds = self._games.worlds
        return draw_frame(worlds.arenas[game], worlds.tanks[game], worlds.bullets[game])

    def outcome(self, game: int, player: int) -> dict[str, Any]:
        """Of a round that has just been decided, between the player's side and the best of the others."""
        tanks = self._games.worlds.tanks[game]
        sides = np.bincount(tanks["team"], tanks["score"]["total"])
        ours, theirs = float(sides[tanks["team"][player]]), float(np.delete(sides, tanks["team"][player]).max())
        return {"score": ours, "opponent_score": theirs, "won": ours > theirs}

    def is_alive(self, player: int) -> bool:
        """In the first game."""
        return bool(self._games.worlds.tanks[0][player].state.energy >= 0.0)


def _checked(actions: ArrayLike, shape: tuple[int, ...]) -> Array:
    with contextlib.suppress(TypeError, ValueError):
        numbers = np.asarray(actions, np.float64)
        if numbers.shape[-1:] == (OUTPUTS,) and not np.isnan(numbers).any():
            return numbers.reshape(shape)
    raise UserError(f"each player's action must be {OUTPUTS} numbers from -1 to 1, not {actions!r:.200}")


def _stand_in(like: WeightsLike | None, given: Mapping[str, object]) -> tuple[_Options, Snapshot]:
    """The options, and a network that only fixes the inputs, the mapping and a plugin's reward terms."""
    if like is None:
        is_duel = override(_Options(), given, "options").game_type == DUEL
        options = override(_Options() if is_duel else _Options(features="crowd", mapping="crowd"), given, "options")
        return options, stand_in(options.features, options.mapping, "options")
    if "features" in given or "mapping" in given:
        raise UserError("`like` sets the features and the mapping, so give neither with it")
    snapshot = _with_loaded_terms(source_of("like", like).snapshot)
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
