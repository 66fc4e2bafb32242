"""Gymnasium: one learner against sparring bots or snapshots. An episode is a round."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from tankppo.api.policies import WeightsLike
from tankppo.envs.driven import RENDERING, Array, DrivenGames
from tankppo.envs.frames import Frame
from tankppo.envs.others import Opponents
from tankppo.errors import UserError

MAX_ENVS = 16384
_NO_LIMIT = -1  # As `gymnasium.make` spells it.

Info = dict[str, Any]
Seeds = Sequence[int | None]


def _is_whole(value: object, least: int) -> bool:
    return isinstance(value, int | np.integer) and int(value) >= least


def _needed(opponent: Opponents | None) -> Opponents:
    if opponent is None:
        raise UserError("opponent must be a name, a path or a Policy; to drive all tanks, use `parallel_env`")
    return opponent


class TankEnv(gymnasium.Env[Array, Array]):
    metadata = RENDERING

    def __init__(self, opponent: Opponents = "spinner", like: WeightsLike | None = None, **options: object) -> None:
        self._driven, self._over = DrivenGames(1, _needed(opponent), like, options), False
        self.features, self.render_mode = self._driven.features, self._driven.render_mode
        self.observation_space, self.action_space = self._driven.spaces()
        self._np_random, self._np_random_seed = seeding.np_random()  # Now, or a copy would draw its own.

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """The next round of the game; with a seed, a new game."""
        super().reset(seed=seed)
        self._over = False
        return self._driven.reset([self.np_random], [seed is not None])[0, 0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, Info]:
        if self._over:
            raise UserError("the round is over; call reset()")
        observations, rewards, (decided,), (too_long,) = self._driven.step(action)
        self._over = decided or too_long
        return observations[0, 0], float(rewards[0, 0]), bool(decided), bool(too_long), self._driven.info(0, decided)

    def render(self) -> Any:
        return self._driven.frame(0) if self.render_mode else None


class TankVectorEnv(VectorEnv[Array, Array, Array]):
    """All its games are stepped in one compiled call. The step after a round's last begins the next round."""

    metadata = RENDERING | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        opponent: Opponents = "spinner",
        like: WeightsLike | None = None,
        max_episode_steps: int | None = None,
        **options: object,
    ) -> None:
        if not (max_episode_steps in (None, _NO_LIMIT) or _is_whole(max_episode_steps, least=1)):
            raise UserError(f"max_episode_steps must be a whole number from 1 up, or None, not {max_episode_steps!r}")
        if not (_is_whole(num_envs, least=1) and num_envs <= MAX_ENVS):
            raise UserError(f"num_envs must be a whole number from 1 to {MAX_ENVS}, not {num_envs!r}")
        self.num_envs, self._driven = num_envs, DrivenGames(num_envs, _needed(opponent), like, options)
        self.features, self.render_mode = self._driven.features, self._driven.render_mode
        self.single_observation_space, self.single_action_space = self._driven.spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.max_episode_steps = None if max_episode_steps == _NO_LIMIT else max_episode_steps
        self._over, self._steps = np.zeros(num_envs, bool), np.zeros(num_envs, int)
        self._np_random, self._np_random_seed = seeding.np_random()  # Now, or a copy would draw its own.
        self._own_randoms: dict[int, np.random.Generator] = {}  # Of the games that were given a seed of their own.

    def reset(self, *, seed: int | Seeds | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """One seed starts a stream that all games share. With a list, each game is reset as a `TankEnv` would be."""
        if options and "reset_mask" in options:
            raise UserError("reset_mask is not supported: each game resets itself on the step after its round ends")
        if isinstance(seed, Sequence | np.ndarray):
            seeded = self._randoms_from(seed)
            self._own_randoms |= seeded
            forget = [game in seeded for game in range(self.num_envs)]
        else:
            super().reset(seed=seed)
            if seed is not None:
                self._own_randoms.clear()
            forget = [seed is not None] * self.num_envs
        self._over[:], self._steps[:] = False, 0
        return self._driven.reset([self._random(game) for game in range(self.num_envs)], forget)[:, 0], {}

    def _randoms_from(self, seeds: Seeds | Array) -> dict[int, np.random.Generator]:
        if len(seeds) != self.num_envs or not all(seed is None or _is_whole(seed, least=0) for seed in seeds):
            raise UserError(f"give {self.num_envs} seeds, each a whole number from 0 up or None, not {seeds!r:.200}")
        return {game: seeding.np_random(int(seed))[0] for game, seed in enumerate(seeds) if seed is not None}

    def _random(self, game: int) -> np.random.Generator:
        return self._own_randoms.get(game, self.np_random)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        for game in np.flatnonzero(self._over).tolist():
            self._driven.end_round(game, self._random(game), forget=False)
        observations, rewards, decided, too_long = self._driven.step(actions)
        if self.max_episode_steps:  # As Gymnasium's TimeLimit, which also marks a round that is decided on that step.
            self._steps[:] = np.where(self._over, 0, self._steps + 1)
            too_long |= self._steps >= self.max_episode_steps
        infos, self._over = self._reward_terms(~self._over), decided | too_long
        for game in np.flatnonzero(decided).tolist():
            self._add_info(infos, self._driven.outcome(game, 0), game)
        return observations[:, 0], rewards[:, 0], decided, too_long, infos

    def _reward_terms(self, stepped: Array) -> Info:
        """As `_add_info` would lay them out, game by game. A game that has just been reset has none."""
        if not stepped.any():
            return {}
        terms: Info = {}
        for term, amounts in self._driven.reward_terms(0).items():
            terms[term], terms[f"_{term}"] = np.where(stepped, amounts, 0.0), stepped.copy()
        return {"reward_terms": terms, "_reward_terms": stepped}

    def render(self) -> tuple[Frame, ...] | None:
        return tuple(map(self._driven.frame, range(self.num_envs))) if self.render_mode else None
