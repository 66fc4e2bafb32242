"""The reward, from ticks alone, so that it is the same live as in training."""

from tankppo.bot.config import RewardConfig
from tankppo.bot.perception.mind import Mind
from tankppo.jit import kernel
from tankppo.records import Record

TERMS = tuple(name.removeprefix("reward_") for name in RewardConfig.__annotations__)


class Terms(Record):
    """A number for each term of the reward: its weight, or what it has paid."""

    energy_lead: float
    damage_dealt: float
    damage_taken: float
    outcome: float


def set_reward_weights(weights: Terms, config: RewardConfig) -> None:
    for name in TERMS:
        setattr(weights, name, getattr(config, f"reward_{name}"))


@kernel
def is_decided(mind: Mind) -> bool:
    """Whether the latest tick ended the bot's round: it is dead, or no enemy is left."""
    return mind.me.energy < 0.0 or mind.me.enemy_count == 0


@kernel
def tick_reward(mind: Mind, weights: Terms, paid: Terms) -> float:
    """For the tick just perceived, also added to `paid`. If the last two tanks die together, neither has won."""
    ledger = mind.ledger
    lead = weights.energy_lead * (ledger.energy_change - ledger.enemy_energy_change)
    dealt, taken = weights.damage_dealt * ledger.damage_dealt, weights.damage_taken * ledger.damage_taken
    outcome = weights.outcome * ((mind.me.enemy_count == 0) - (1.0 if mind.me.energy < 0.0 else 0.0))
    paid.energy_lead += lead
    paid.damage_dealt += dealt
    paid.damage_taken += taken
    paid.outcome += outcome
    return lead + dealt + taken + outcome


@kernel
def unseen_death_reward(weights: Terms, paid: Terms) -> float:
    """For a bot that died with no last tick, as one killed by the inactivity zap can."""
    paid.outcome -= weights.outcome
    return -weights.outcome
