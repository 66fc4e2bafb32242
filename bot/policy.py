"""One decision of the learned bot: mind -> observation -> actor-critic -> six outputs -> orders -> intent.

Live play and training both run these kernels; there is no second copy.
"""

from typing import Annotated

from tankppo.bot.perception.features import FEATURES, PLAIN, RELATIVE, Features, any_only_in, positions_of
from tankppo.bot.perception.gunnery import circular_angle, escape_angle, statistical_angle
from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.observe import observe_common, observe_plain, observe_relative
from tankppo.bot.perception.tracking import has_lock
from tankppo.bot.radar import sweep_radar
from tankppo.bot.reward import Terms
from tankppo.controller import mapping
from tankppo.controller.mapping import OUTPUTS, References
from tankppo.controller.orders import carry_out
from tankppo.game.tick import Intent
from tankppo.jit import kernel
from tankppo.ppo.config import MAX_WIDTH
from tankppo.ppo.gaussian import log_probability, sample
from tankppo.ppo.inference import Workspace, load_observation, run_actor, run_critic
from tankppo.ppo.network import Layout
from tankppo.ppo.rollout import CONTINUES, TRUNCATED, Rollout
from tankppo.ppo.snapshot import Snapshot
from tankppo.records import Floats, Record, SameBytesAs, Table
from tankppo.rng import Rng

_AIM_MATTERS_TURNS = 1.5


class Wiring(Record):
    """How a network is connected to the game."""

    layout: Layout
    inputs: int
    positions: Annotated[Table[int], MAX_WIDTH]  # Of its inputs among the features.
    needs_plain: bool
    needs_relative: bool
    keeps_statistics: bool
    mapping: int
    reward: Terms


class Decision(Record):
    """Scratch space for one decision, which also holds its outcome."""

    features: Features
    feature_vector: Annotated[Floats, len(FEATURES), SameBytesAs("features")]
    references: References
    work: Workspace
    observation: Annotated[Floats, MAX_WIDTH]
    action: Annotated[Floats, OUTPUTS]
    counted: Annotated[Floats, OUTPUTS]


def wire(wiring: Wiring, snapshot: Snapshot) -> None:
    """Fill in all of `wiring` but its reward, for a snapshot that `check_playable` has passed."""
    wiring.layout, wiring.inputs = snapshot.model.architecture.layout, len(snapshot.features)
    for index, position in enumerate(positions_of(snapshot.features)):
        wiring.positions[index] = position
    wiring.mapping = mapping.MAPPINGS[snapshot.mapping]
    wiring.needs_plain = any_only_in(PLAIN, snapshot.features)
    wiring.needs_relative = any_only_in(RELATIVE, snapshot.features)
    wiring.keeps_statistics = wiring.needs_relative or wiring.mapping == mapping.RELATIVE


@kernel
def _look(mind: Mind, wiring: Wiring, policy: Floats, decision: Decision) -> None:
    observe_common(mind, decision.features)
    if wiring.needs_plain:
        observe_plain(mind, decision.features)
    if wiring.needs_relative:
        observe_relative(mind, decision.features)
    for index in range(wiring.inputs):
        decision.observation[index] = decision.feature_vector[wiring.positions[index]]
    load_observation(wiring.layout, policy, decision.observation[: wiring.inputs], decision.work)


@kernel
def decide(mind: Mind, wiring: Wiring, policy: Floats, decision: Decision, rng: Rng, explore: bool) -> None:
    """Choose the six outputs: a sample if `explore`, else the mean."""
    _look(mind, wiring, policy, decision)
    run_actor(wiring.layout, policy, decision.work)
    if explore:
        sample(decision.work.means[:], policy[wiring.layout.log_std_start :], rng, decision.action[:])
    else:
        for output in range(OUTPUTS):
            decision.action[output] = decision.work.means[output]


@kernel
def act(mind: Mind, wiring: Wiring, decision: Decision, intent: Intent) -> None:
    """Turn the outputs into an intent, and note which of them could make a difference."""
    orders, action = mind.orders, decision.action[:]
    power = mapping.chosen_power(action)
    orders.fire = mapping.wants_to_fire(action) and has_lock(mind)
    if wiring.mapping == mapping.RELATIVE:
        # A bullet leaves along the direction that the previous tick chose, so it must have that tick's power too.
        orders.power = mind.loaded_power
        _find_references(mind, power, decision.references)
        mapping.map_relative(action, decision.references, orders)
    else:
        orders.power = power
        mapping.map_to_arena(action, (mind.setup.width, mind.setup.height), orders)
    mind.loaded_power = power
    carry_out(orders, mind.me, mind.setup, intent)
    sweep_radar(mind, intent)
    _mark_counted(mind, wiring, intent, decision.counted[:])


@kernel
def _find_references(mind: Mind, power: float, references: References) -> None:
    enemy = mind.enemy
    references.x, references.y, references.orbit = mind.me.x, mind.me.y, mind.now.course.orbit
    references.towards_x, references.towards_y, references.distance = enemy.towards_x, enemy.towards_y, enemy.distance
    references.circular_angle = circular_angle(mind, power, enemy.pose.turn_rate)
    references.statistical_angle = statistical_angle(mind, power)
    references.escape_angle = escape_angle(mind, power)


@kernel
def _mark_counted(mind: Mind, wiring: Wiring, intent: Intent, counted: Floats) -> None:
    """With the relative mapping, aim and power count only if a shot can follow, and fire only with a cool gun."""
    counted[:] = 1.0
    if wiring.mapping == mapping.RELATIVE:
        heat = mind.me.gun_heat
        shot_can_follow = heat <= _AIM_MATTERS_TURNS * mind.setup.gun_cooling_rate and intent.firepower == 0.0
        counted[2] = counted[3] = counted[mapping.POWER] = shot_can_follow
        counted[mapping.FIRE] = heat == 0.0


@kernel
def record(wiring: Wiring, policy: Floats, decision: Decision, rollout: Rollout, at: tuple[int, int]) -> None:
    """Store the decision just taken at [lane, step], with its log-probability. The caller fills in its value."""
    lane, step = at
    for index in range(wiring.inputs):
        rollout.observations[lane, step, index] = decision.observation[index]
    for output in range(OUTPUTS):
        rollout.actions[lane, step, output] = decision.action[output]
        rollout.counted[lane, step, output] = decision.counted[output]
    log_std = policy[wiring.layout.log_std_start :]
    rollout.log_probs[at] = log_probability(decision.action[:], decision.work.means[:], log_std, decision.counted[:])
    rollout.rewards[at], rollout.endings[at], rollout.bootstrap[at] = 0.0, CONTINUES, 0.0


@kernel
def truncate(
    mind: Mind, wiring: Wiring, policy: Floats, decision: Decision, rollout: Rollout, at: tuple[int, int]
) -> None:
    """End the record at [lane, step] with the value of the state that the mind is in now."""
    _look(mind, wiring, policy, decision)
    rollout.endings[at] = TRUNCATED
    rollout.bootstrap[at] = run_critic(wiring.layout, policy, decision.work, False)
