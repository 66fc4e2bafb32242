"""PettingZoo: all tanks are the user's. An episode is a round."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import parallel_to_aec

from tankppo.api.policies import WeightsLike
from tankppo.controller.mapping import OUTPUTS
from tankppo.envs.driven import RENDERING, Array, DrivenGames
from tankppo.envs.frames import Frame
from tankppo.errors import UserError

Infos = dict[str, dict[str, Any]]


class TankParallelEnv(ParallelEnv):  # type: ignore[misc]
    metadata = RENDERING | {"name": "tankppo_duel_v0"}

    def __init__(self, like: WeightsLike | None = None, **options: object) -> None:
        self._driven, self._random = DrivenGames(1, None, like, options), np.random.default_rng()
        self.features, self.possible_agents = self._driven.features, [f"tank_{n}" for n in range(self._driven.driven)]
        self._spaces = {agent: self._driven.spaces() for agent in self.possible_agents}
        self.render_mode = self._driven.render_mode
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> Box:
        return self._spaces[agent][0]

    def action_space(self, agent: str) -> Box:
        return self._spaces[agent][1]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict[str, Array], Infos]:
        """The next round of the game; with a seed, a new game."""
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        observations = self._driven.reset([self._random], [seed is not None])[0]
        return dict(zip(self.agents, observations, strict=True)), {agent: {} for agent in self.agents}

    def step(
        self, actions: dict[str, Array]
    ) -> tuple[dict[str, Array], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not self.agents:
            raise UserError("no round is under way; call reset()")
        if set(actions) != set(self.agents):
            raise UserError(f"give an action for each of {' and '.join(self.agents)}, not for {list(actions)}")
        players = {agent: self.possible_agents.index(agent) for agent in self.agents}
        given = [actions.get(agent, np.zeros(OUTPUTS)) for agent in self.possible_agents]
        observations, rewards, (decided,), (too_long,) = self._driven.step(given)
        ended = {agent: bool(decided) or not self._driven.is_alive(player) for agent, player in players.items()}
        self.agents = [agent for agent in players if not (ended[agent] or too_long)]
        return (
            {agent: observations[0, player] for agent, player in players.items()},
            {agent: float(rewards[0, player]) for agent, player in players.items()},
            ended,
            dict.fromkeys(players, bool(too_long)),
            {agent: self._driven.info(player, decided) for agent, player in players.items()},
        )

    def render(self) -> Frame | None:
        return self._driven.frame(0) if self.render_mode else None


parallel_env = TankParallelEnv


def env(like: WeightsLike | None = None, **options: object) -> AECEnv:
    """The same game through PettingZoo's turn-by-turn interface."""
    return parallel_to_aec(TankParallelEnv(like, **options))
