"""The reward, from ticks alone, so that it is the same live as in training."""

from tankppo.bot.config import RewardConfig
from tankppo.bot.perception.mind import Mind
from tankppo.jit import kernel
from tankppo.records import Record


class RewardWeights(Record):
    energy_lead: float
    damage_dealt: float
    damage_taken: float
    outcome: float


def set_reward_weights(weights: RewardWeights, config: RewardConfig) -> None:
    for name in RewardWeights.dtype.names or ():
        setattr(weights, name, getattr(config, f"reward_{name}"))


@kernel
def is_decided(mind: Mind) -> bool:
    """Whether the latest tick ended the bot's round: it is dead, or no enemy is left."""
    return mind.me.energy < 0.0 or mind.me.enemy_count == 0


@kernel
def tick_reward(mind: Mind, weights: RewardWeights) -> float:
    """For the tick just perceived. If the last two tanks die together, neither has won or lost."""
    ledger = mind.ledger
    outcome = (mind.me.enemy_count == 0) - (1.0 if mind.me.energy < 0.0 else 0.0)
    return (
        weights.energy_lead * (ledger.energy_change - ledger.enemy_energy_change)
        + weights.damage_dealt * ledger.damage_dealt
        + weights.damage_taken * ledger.damage_taken
        + weights.outcome * outcome
    )


@kernel
def unseen_death_reward(weights: RewardWeights) -> float:
    """For a bot that died with no last tick, as one killed by the inactivity zap can."""
    return -weights.outcome
