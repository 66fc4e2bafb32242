"""One decision of the learned bot: mind -> observation -> actor-critic -> six outputs -> orders -> intent.

Live play and training both run these kernels; there is no second copy.
"""

from typing import Annotated

from tankppo.bot.perception.features import FEATURES, Features
from tankppo.bot.perception.histograms.gunnery import circular_angle, escape_angle, statistical_angle
from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.neighbours.aiming import predicted_angle, turns_to_cool
from tankppo.bot.perception.neighbours.routes import note_move
from tankppo.bot.perception.observe import observe
from tankppo.bot.perception.perceive import note_intent, perceive
from tankppo.bot.perception.tracking import has_lock
from tankppo.bot.plugins.hooks import consult, remap
from tankppo.bot.policy.player import Wiring
from tankppo.bot.policy.search import steer_search
from tankppo.bot.radar import sweep_radar
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record, SameBytesAs
from tankppo.compiled.rng import Rng
from tankppo.controller import mapping
from tankppo.controller.mapping import OUTPUTS, References
from tankppo.controller.orders import carry_out
from tankppo.game.tick import Intent, Tick
from tankppo.ppo.config import MAX_WIDTH
from tankppo.ppo.gaussian import log_probability, sample
from tankppo.ppo.inference import Workspace, load_observation, run_actor, run_critic
from tankppo.ppo.rollout import CONTINUES, TRUNCATED, Rollout

_AIM_MATTERS_TURNS = 1.5


class Decision(Record):
    """Scratch space for one decision, which also holds its outcome."""

    features: Features
    feature_vector: Annotated[Floats, len(FEATURES), SameBytesAs("features")]
    references: References
    work: Workspace
    observation: Annotated[Floats, MAX_WIDTH]
    action: Annotated[Floats, OUTPUTS]
    counted: Annotated[Floats, OUTPUTS]


@kernel
def take_in(mind: Mind, wiring: Wiring, tick: Tick, new_round: bool) -> None:
    perceive(mind, tick, new_round)
    consult(mind, wiring.hooks)


@kernel
def _look(mind: Mind, wiring: Wiring, policy: Floats, decision: Decision) -> None:
    observe(mind, wiring.groups, decision.features)
    for index in range(wiring.inputs):
        position = wiring.positions[index]
        if position >= 0:
            decision.observation[index] = decision.feature_vector[position]
        else:
            decision.observation[index] = mind.plugin.features[~position].value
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
    size = mind.setup.width, mind.setup.height
    if wiring.mapping == mapping.ARENA:
        orders.power = power
        mapping.map_to_arena(action, size, orders)
    else:
        # A bullet leaves along the direction that the previous tick chose, so it must have that tick's power too.
        orders.power = mind.loaded_power
        _find_references(mind, wiring, action, power, decision.references)
        if wiring.mapping == mapping.RELATIVE:
            mapping.map_relative(action, decision.references, orders)
        else:
            mapping.map_orbit(action, decision.references, size, orders)
            note_move(mind, mapping.one_of_three(action[0]), mapping.chosen_lean(action))
    mind.loaded_power = power
    searching = steer_search(mind)
    if searching:
        mind.regret = 0.0
    if wiring.hooks.mapping:
        remap(mind, wiring.hooks.mapping, action)
    carry_out(orders, mind.me, mind.setup, intent)
    sweep_radar(mind, intent)
    note_intent(mind, intent)
    _mark_counted(mind, wiring, intent, searching, decision.counted[:])


@kernel
def _find_references(mind: Mind, wiring: Wiring, action: Floats, power: float, references: References) -> None:
    enemy = mind.enemy
    references.x, references.y, references.orbit = mind.me.x, mind.me.y, mind.now.course.orbit
    references.towards_x, references.towards_y, references.distance = enemy.towards_x, enemy.towards_y, enemy.distance
    if wiring.mapping == mapping.ORBIT:
        references.predicted_angle = predicted_angle(mind, mapping.one_of_three(action[mapping.PREDICTOR]), power)
    elif action[mapping.PREDICTOR] > 0.0:
        references.predicted_angle = statistical_angle(mind, power)
    else:
        references.predicted_angle = circular_angle(mind, power, enemy.pose.turn_rate)
    references.escape_angle = escape_angle(mind, power)


@kernel
def _mark_counted(mind: Mind, wiring: Wiring, intent: Intent, searching: bool, counted: Floats) -> None:
    """Except in arena coordinates, aim and power count only if a shot can follow, and fire only with a cool gun.

    The goto outputs do not count during a search. A plugin's mapping may make any use of any output, so
    then all count.
    """
    counted[:] = 1.0
    if searching and not wiring.hooks.mapping:
        counted[0] = counted[1] = 0.0
    if wiring.mapping != mapping.ARENA and not wiring.hooks.mapping:
        heat = mind.me.gun_heat
        nearly_cool = heat <= _AIM_MATTERS_TURNS * mind.setup.gun_cooling_rate
        if wiring.mapping == mapping.ORBIT:
            nearly_cool = turns_to_cool(mind) <= 1
        counted[2] = counted[mapping.PREDICTOR] = counted[mapping.POWER] = nearly_cool and intent.firepower == 0.0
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
