"""PettingZoo: both tanks are the user's. An episode is a round."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from gymnasium.spaces import Box
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import parallel_to_aec

from tankppo.api.policies import WeightsLike
from tankppo.envs.duels import RENDERING, Array, Duels
from tankppo.envs.frames import Frame
from tankppo.errors import UserError

T = TypeVar("T")

_AGENTS = ("tank_0", "tank_1")

Infos = dict[str, dict[str, Any]]


def _by_agent(values: Iterable[T]) -> dict[str, T]:
    return dict(zip(_AGENTS, values, strict=True))


class TankParallelEnv(ParallelEnv):  # type: ignore[misc]
    metadata = RENDERING | {"name": "tankppo_duel_v0"}

    def __init__(self, like: WeightsLike | None = None, **options: object) -> None:
        self._duels, self._random = Duels(1, None, like, options), np.random.default_rng()
        self._spaces = _by_agent(self._duels.spaces() for _ in _AGENTS)
        self.features, self.possible_agents = self._duels.features, list(_AGENTS)
        self.render_mode = self._duels.render_mode
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> Box:
        return self._spaces[agent][0]

    def action_space(self, agent: str) -> Box:
        return self._spaces[agent][1]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict[str, Array], Infos]:
        """The next round of the game; with a seed, a new game."""
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self.agents = list(_AGENTS)
        return _by_agent(self._duels.reset([self._random], [seed is not None])[0]), _by_agent([{}, {}])

    def step(
        self, actions: dict[str, Array]
    ) -> tuple[dict[str, Array], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not self.agents:
            raise UserError("no round is under way; call reset()")
        if set(actions) != set(_AGENTS):
            raise UserError(f"give an action for each of {' and '.join(_AGENTS)}, not for {list(actions)}")
        observations, rewards, (decided,), (too_long,) = self._duels.step([actions[agent] for agent in _AGENTS])
        if decided or too_long:
            self.agents = []
        infos = _by_agent(self._duels.info(player, decided) for player in range(2))
        terminations, truncations = dict.fromkeys(_AGENTS, bool(decided)), dict.fromkeys(_AGENTS, bool(too_long))
        return _by_agent(observations[0]), _by_agent(rewards[0].tolist()), terminations, truncations, infos

    def render(self) -> Frame | None:
        return self._duels.frame(0) if self.render_mode else None


parallel_env = TankParallelEnv


def env(like: WeightsLike | None = None, **options: object) -> AECEnv:
    """The same game through PettingZoo's turn-by-turn interface."""
    return parallel_to_aec(TankParallelEnv(like, **options))
