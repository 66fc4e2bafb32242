"""The settings of the reward and of online learning."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from tankppo.ppo.config import PpoConfig

DEFAULT_BOT_NAME = "tankppo"
SIMPLE_BOTS = ("sitter", "spinner", "walls", "crazy", "rammer", "orbiter", "surfer")
DUEL_BOTS = (*SIMPLE_BOTS, "champion", "wildcard")
CROWD_BOTS = ("skirmisher", "wingman")  # Each leaves the last enemy to `champion`.
SPARRING_BOTS = (*DUEL_BOTS, *CROWD_BOTS)
GUEST = len(SPARRING_BOTS)  # The number of a plugin's sparring bot.
TRAINING_STYLES = ("plain", "quiet", "light", "steady", "heavy", "close")
STYLES = (
    *TRAINING_STYLES,
    *("bursts", "erratic", "trailing", "ramming", "scripted", "flat", "flat-light", "patient", "cornered"),
)
"""Rules that can be laid over a snapshot; see `policy/styles.py`. Exams can use those that no league has."""


def script_of(name: str) -> int:
    return SPARRING_BOTS.index(name) if name in SPARRING_BOTS else GUEST


@dataclass(frozen=True)
class RewardConfig:
    reward_energy_lead: Annotated[float, Meta(description="reward per point of energy lead gained")] = 0.04
    reward_damage_dealt: Annotated[float, Meta(description="reward per point of damage scored")] = 0.0
    reward_damage_taken: Annotated[float, Meta(description="reward per point of damage conceded")] = 0.0
    reward_outcome: Annotated[float, Meta(description="reward for outliving the enemy, and penalty for dying")] = 1.0
    reward_share: Annotated[float, Meta(description="reward per point of score, by its effect on the share")] = 0.0
    reward_prospects: Annotated[float, Meta(description="reward as the prospects rise from -1 (lost) to 1 (won)")] = 0.0
    reward_regret: Annotated[float, Meta(description="reward per expected hit over the safest move's")] = 0.0
    credit_shots: Annotated[bool, Meta(description="pay for a hit on the tick that fired it")] = False


TERMS = tuple(name.removeprefix("reward_") for name in RewardConfig.__annotations__ if name.startswith("reward_"))


@dataclass(frozen=True)
class OnlineConfig(RewardConfig, PpoConfig):
    rollout_steps: Annotated[int, Meta(description="the most ticks per update", ge=1, le=2**20)] = 2048
    exploration: Annotated[
        float, Meta(description="the part of the snapshot's standard deviations with which it samples", ge=0.05, le=1)
    ] = 0.5
    checkpoint_seconds: Annotated[float, Meta(description="longest time between saves", gt=0)] = 60.0


ONLINE_DEFAULTS = OnlineConfig(
    learning_rate=1e-4,
    scorer_rate=1e-3,
    minibatch_size=512,
    epochs=3,
    entropy_coef=0.001,
    refit_steps=20_000,
    freeze_normalisers_after=100_000,
)

INHERITED_ONLINE = ("gamma", "min_std", "normalise_observations", "normalise_returns", *RewardConfig.__annotations__)
"""Online learning takes these from the snapshot unless told otherwise, since its critic was fitted to them."""
