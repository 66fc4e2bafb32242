"""Gymnasium: one learner against a sparring bot or a snapshot. An episode is a round."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from tankppo.api import WeightsLike
from tankppo.envs.duels import Array, Duels
from tankppo.errors import UserError

MAX_ENVS = 16384

Info = dict[str, Any]


class TankEnv(gymnasium.Env[Array, Array]):
    def __init__(self, opponent: WeightsLike = "spinner", like: WeightsLike | None = None, **options: object) -> None:
        self._duels, self._over = Duels(1, opponent, like, options), False
        self.features = self._duels.features
        self.observation_space, self.action_space = self._duels.spaces()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """The next round of the game; with a seed, a new game."""
        super().reset(seed=seed)
        self._over = False
        return self._duels.reset(self.np_random, forget=seed is not None)[0, 0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, Info]:
        if self._over:
            raise UserError("the round is over; call reset()")
        observations, rewards, (decided,), (too_long,) = self._duels.step(action)
        self._over = decided or too_long
        info = self._duels.outcome(0, 0) if decided else {}
        return observations[0, 0], float(rewards[0, 0]), bool(decided), bool(too_long), info


class TankVectorEnv(VectorEnv[Array, Array, Array]):
    """All its games are stepped in one compiled call. The step after a round's last begins the next round."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self, num_envs: int = 1, opponent: WeightsLike = "spinner", like: WeightsLike | None = None, **options: object
    ) -> None:
        if not (isinstance(num_envs, int | np.integer) and 1 <= num_envs <= MAX_ENVS):
            raise UserError(f"num_envs must be a whole number from 1 to {MAX_ENVS}, not {num_envs!r}")
        self.num_envs, self._duels = num_envs, Duels(num_envs, opponent, like, options)
        self.features = self._duels.features
        self.single_observation_space, self.single_action_space = self._duels.spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._over = np.zeros(num_envs, bool)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        if options and "reset_mask" in options:
            raise UserError("reset_mask is not supported: each game resets itself on the step after its round ends")
        super().reset(seed=seed)
        self._over[:] = False
        return self._duels.reset(self.np_random, forget=seed is not None)[:, 0], {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        for game in np.flatnonzero(self._over).tolist():
            self._duels.end_round(game, self.np_random, forget=False)
        observations, rewards, decided, too_long = self._duels.step(actions)
        self._over = decided | too_long
        infos: Info = {}
        for game in np.flatnonzero(decided).tolist():
            self._add_info(infos, self._duels.outcome(game, 0), game)
        return observations[:, 0], rewards[:, 0], decided, too_long, infos
