"""The settings of the PPO update."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

MAX_LAYERS = 8
MAX_WIDTH = 1024


@dataclass(frozen=True)
class PpoConfig:
    learning_rate: Annotated[float, Meta(description="Adam's step size at the start", gt=0, le=1)] = 1e-3
    lr_schedule: Annotated[
        Literal["constant", "anneal", "inverse", "kl"],
        Meta(description="keep the rate, lower it linearly or inversely with the steps, or adapt it to hold target_kl"),
    ] = "constant"
    min_learning_rate: Annotated[float, Meta(description="the floor of each schedule", ge=0, le=1)] = 2e-5
    anneal_steps: Annotated[
        int, Meta(description="steps over which `anneal` reaches the floor, or `inverse` halves the rate", ge=1)
    ] = 50_000_000
    target_kl: Annotated[float, Meta(description="the KL divergence per update that `kl` aims for", gt=0)] = 0.01
    gamma: Annotated[float, Meta(description="discount per tick", ge=0, le=1)] = 0.99
    gae_lambda: Annotated[float, Meta(description="GAE's trade of bias against variance", ge=0, le=1)] = 0.95
    clip_coef: Annotated[float, Meta(description="how far the probability ratio may leave 1", gt=0)] = 0.2
    value_coef: Annotated[float, Meta(description="weight of the value loss", ge=0)] = 0.5
    entropy_coef: Annotated[float, Meta(description="weight of the entropy bonus", ge=0)] = 0.003
    mean_coef: Annotated[
        float, Meta(description="weight of a pull on the means towards 0, which keeps choices open", ge=0)
    ] = 0.0
    max_grad_norm: Annotated[float, Meta(description="the gradient is scaled down to this norm", gt=0)] = 0.5
    epochs: Annotated[int, Meta(description="passes over each rollout", ge=1, le=100)] = 2
    minibatch_size: Annotated[int, Meta(description="steps per Adam step", ge=1, le=2**20)] = 2048
    min_std: Annotated[float, Meta(description="the floor of each output's standard deviation", ge=1e-3, le=1)] = 0.1
    scorer_rate: Annotated[
        float, Meta(description="Adam's step size for the scorers, which falls with the actor's", ge=0, le=1)
    ] = 3e-3
    refit_steps: Annotated[
        int, Meta(description="steps in which only the critic learns, after the reward has changed", ge=0)
    ] = 500_000
    normalise_advantages: Annotated[bool, Meta(description="standardise each rollout's advantages")] = True
    normalise_observations: Annotated[bool, Meta(description="keep running statistics of the inputs")] = True
    normalise_returns: Annotated[bool, Meta(description="keep a running scale of the discounted return")] = True
    freeze_normalisers_after: Annotated[
        int, Meta(description="samples after which both normalisers stop changing", ge=0)
    ] = 10**15
