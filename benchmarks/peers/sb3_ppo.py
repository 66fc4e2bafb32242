"""Stable-Baselines3's PPO with the network, batch, epochs and precision of preset `baseline`."""

import math
import os
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

from tankppo.training.config import PRESETS

BASELINE = PRESETS["baseline"]
INPUTS, OUTPUTS = 44, 6


class Lanes(VecEnv):
    """A vector environment from two functions. The action bounds are wide, so that SB3 clips nothing."""

    def __init__(self, count: int, reset: Callable[[], Any], step: Callable[[Any], Any]) -> None:
        self._count, self._reset, self._step = count, reset, step
        super().__init__(count, Box(-np.inf, np.inf, (INPUTS,), np.float32), Box(-100, 100, (OUTPUTS,), np.float32))

    def reset(self) -> Any:
        return self._reset()

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        return self._step(self._actions)

    def get_attr(self, *_: object) -> list[None]:
        return [None] * self._count

    def close(self, *_: object) -> None:
        pass

    set_attr = env_method = env_is_wrapped = close


def new_ppo(env: VecEnv, seed: int = 0) -> PPO:
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    c = BASELINE
    return PPO(
        "MlpPolicy",
        env,
        learning_rate=c.learning_rate,
        n_steps=c.rollout_steps,
        batch_size=c.minibatch_size,
        n_epochs=c.epochs,
        gamma=c.gamma,
        gae_lambda=c.gae_lambda,
        clip_range=c.clip_coef,
        ent_coef=c.entropy_coef,
        vf_coef=c.value_coef / 2,  # Its value loss lacks our factor of a half.
        max_grad_norm=c.max_grad_norm,
        policy_kwargs={"net_arch": list(c.hidden), "log_std_init": math.log(c.initial_std)},
        seed=seed,
        device="cpu",
    )


def _free_environment() -> Lanes:
    lanes = BASELINE.arenas
    observations = np.random.default_rng(0).standard_normal((lanes, INPUTS), np.float32)
    dones, infos = np.zeros(lanes, bool), [{}] * lanes
    return Lanes(lanes, lambda: observations, lambda actions: (observations, -(actions[:, 0] ** 2), dones, infos))


def steps_per_second(seconds: float) -> float:
    model, rollout = new_ppo(_free_environment()), BASELINE.arenas * BASELINE.rollout_steps
    model.learn(rollout)
    began, steps = time.perf_counter(), 0
    while time.perf_counter() - began < seconds:
        model.learn(rollout, reset_num_timesteps=False)
        steps += rollout
    return steps / (time.perf_counter() - began)


def predict_seconds() -> float:
    model, observation = new_ppo(_free_environment()), np.zeros(INPUTS, np.float32)
    return min(timeit.repeat(lambda: model.predict(observation), number=1000, repeat=5)) / 1000
