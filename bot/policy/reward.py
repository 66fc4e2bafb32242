"""The reward, from ticks alone, so that it is the same live as in training."""

from typing import Annotated

from tankppo.bot.perception.foresight import tick_turn
from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.scene import SHOTS, Shot
from tankppo.bot.perception.standing import hit_rates, prospects, share_so_far
from tankppo.bot.plugins.view import MAX_REWARDS, PluginState
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record, Table
from tankppo.game import rules

_PAID = -1  # The row of a shot whose rollout has ended.


class Terms(Record):
    """A number for each term of the reward: its weight, or what it has paid."""

    energy_lead: float
    damage_dealt: float
    damage_taken: float
    outcome: float
    share: float
    prospects: float
    regret: float
    added: Annotated[Table[float], MAX_REWARDS]  # By a plugin.


@kernel
def is_decided(mind: Mind) -> bool:
    """Whether the latest tick ended the bot's round: it is dead, or no enemy is left."""
    return mind.me.energy < 0.0 or mind.me.enemy_count == 0


@kernel
def tick_reward(mind: Mind, plugin: PluginState, weights: Terms, paid: Terms) -> float:
    """For the tick just perceived, also added to `paid`. If the last two tanks die together, neither has won."""
    ledger = mind.ledger
    lead = weights.energy_lead * (ledger.energy_change - ledger.enemy_energy_change)
    dealt, taken = weights.damage_dealt * ledger.damage_dealt, weights.damage_taken * ledger.damage_taken
    outcome = weights.outcome * ((mind.me.enemy_count == 0) - (1.0 if mind.me.energy < 0.0 else 0.0))
    so_far = share_so_far(mind.standing)  # A share's slope in our score is to its slope in theirs as 1 - it is to -it.
    share = weights.share * 2.0 * ((1.0 - so_far) * ledger.score - so_far * ledger.enemy_score)
    gained, regret = weights.prospects * ledger.prospects_change, weights.regret * mind.regret
    paid.prospects += gained
    paid.regret += regret
    paid.share += share
    paid.energy_lead += lead
    paid.damage_dealt += dealt
    paid.damage_taken += taken
    paid.outcome += outcome
    total = lead + dealt + taken + outcome + share + gained + regret
    for index in range(MAX_REWARDS):
        added = weights.added[index] * plugin.rewards[index].value
        paid.added[index] += added
        total += added
    return total


@kernel
def _hit_reward(mind: Mind, weights: Terms, damage: float, refund: float, energies: tuple[float, float]) -> float:
    """`energies` are ours and the enemy's before the hit."""
    gained = prospects(energies[0] + refund, max(energies[1] - damage, 0.0)) - prospects(energies[0], energies[1])
    per_point = weights.energy_lead + weights.damage_dealt + weights.share * 2.0 * (1.0 - share_so_far(mind.standing))
    return per_point * damage + weights.energy_lead * refund + weights.prospects * gained


@kernel
def credit_shots(mind: Mind, weights: Terms, rewards: Floats, row: int) -> None:
    """Move each hit's reward from `rewards[row]`, that of the tick just perceived, to the decision that fired.

    In a crowd a hit's worth depends on whom it struck, so the whole of the tick's reward is taken to be for its hits.
    """
    energies, whole = (mind.me.energy, mind.enemy.energy), rewards[row]
    for index in range(mind.ledger.hit_count - 1, -1, -1):
        hit = mind.ledger.hits[index]
        energies = energies[0] - hit.refund, energies[1] + hit.damage
        reward = _hit_reward(mind, weights, hit.damage, hit.refund, energies)
        if 0 <= hit.row < len(rewards):
            reward = whole / mind.ledger.hit_count if mind.needs.crowd else reward
            rewards[hit.row] += reward
        rewards[row] -= reward
    for index in range(SHOTS):
        if mind.shots[index].active and mind.shots[index].fired_turn == tick_turn(mind):
            mind.shots[index].row = row


@kernel
def _expected_reward(mind: Mind, weights: Terms, shot: Shot) -> float:
    """Of a shot in flight, at the game's hit rate."""
    damage, refund = rules.bullet_damage(shot.power), rules.hit_refund(shot.power)
    return hit_rates(mind.standing)[0] * _hit_reward(mind, weights, damage, refund, (mind.me.energy, mind.enemy.energy))


@kernel
def settle_shots(mind: Mind, weights: Terms, rewards: Floats) -> None:
    """The record is cut short. Each credited shot in flight is paid what it is expected to earn, and never more."""
    for shot in mind.shots:
        if shot.active and 0 <= shot.row < len(rewards) and not is_decided(mind):
            rewards[shot.row] += _expected_reward(mind, weights, shot)
            shot.row = _PAID


@kernel
def worth_in_flight(mind: Mind, weights: Terms) -> float:
    worth = 0.0
    for shot in mind.shots:
        if shot.active and not is_decided(mind):
            worth += _expected_reward(mind, weights, shot)
    return worth
