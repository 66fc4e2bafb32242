"""Does our speed cost anything? One update against PyTorch's autograd, and scores against Stable-Baselines3's."""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from typing import Any

import numpy as np
import torch
from peers.sb3_ppo import BASELINE, Lanes, new_ppo
from stable_baselines3.common.vec_env import VecNormalize

from tankppo.bot.policy.decision import _look, act
from tankppo.bot.sparring.scripts import run_script
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Table
from tankppo.compiled.threads import ThreadPool
from tankppo.ppo.learner import Learner, Progress
from tankppo.ppo.model import Model
from tankppo.ppo.rollout import CONTINUES, TERMINAL, TRUNCATED, Rollout
from tankppo.ppo.snapshot import Snapshot
from tankppo.server_mock.sim.simulator import play_turn
from tankppo.server_mock.sim.world import World, Worlds
from tankppo.training.league.arenas import Arenas
from tankppo.training.rollout.arena import Desk, Duel, _take_in_turn, next_round
from tankppo.training.runs.trainer import Trainer, fresh_snapshot


def _targets(rollout: Rollout, scale: float) -> tuple[Any, Any]:
    advantages, following = np.zeros(rollout.rewards.shape), np.zeros((2, len(rollout.rewards)))
    for t in reversed(range(advantages.shape[1])):
        goes_on = rollout.endings[:, t] == CONTINUES
        next_value = goes_on * following[0] + (rollout.endings[:, t] == TRUNCATED) * rollout.bootstrap[:, t]
        delta = scale * rollout.rewards[:, t] + BASELINE.gamma * next_value - rollout.values[:, t]
        advantages[:, t] = delta + goes_on * BASELINE.gamma * BASELINE.gae_lambda * following[1]
        following = np.array([rollout.values[:, t], advantages[:, t]])
    return (advantages - advantages.mean()) / advantages.std(), advantages + rollout.values


def autograd_update(model: Model, rollout: Rollout, reward_scale: float) -> Any:
    """The parameters after a model's first update, in float64."""
    c, parts = BASELINE, model.architecture.parts
    flat = torch.tensor(model.parameters, dtype=torch.float64, requires_grad=True)
    optimiser, rng = torch.optim.Adam([flat], c.learning_rate), np.random.default_rng([c.seed, 0])
    columns = (rollout.observations / math.sqrt(1.01)).clip(-5, 5), rollout.actions, rollout.log_probs
    data = [torch.tensor(a, dtype=torch.float64).flatten(0, 1) for a in (*columns, *_targets(rollout, reward_scale))]

    def tower(layers: Any, x: Any) -> Any:
        for weights, biases in layers[:-1]:
            x = torch.tanh(x @ weights + biases)
        return x @ layers[-1].weights + layers[-1].biases

    for rows in np.concatenate([rng.permutation(len(data[0])) for _ in range(c.epochs)]).reshape(-1, c.minibatch_size):
        inputs, actions, old_log_probs, advantages, targets = (column[rows] for column in data)
        actor, critic, log_std = parts(flat)
        policy = torch.distributions.Normal(tower(actor, inputs), log_std.exp())
        ratio = (policy.log_prob(actions).sum(1) - old_log_probs).exp()
        surrogate = torch.minimum(ratio * advantages, ratio.clamp(1 - c.clip_coef, 1 + c.clip_coef) * advantages)
        value_loss = 0.5 * (tower(critic, inputs)[:, 0] - targets) ** 2
        optimiser.zero_grad()
        (c.value_coef * value_loss - surrogate - c.entropy_coef * policy.entropy().sum(1)).mean().backward()
        torch.nn.utils.clip_grad_norm_([flat], c.max_grad_norm)
        optimiser.step()
    return flat.detach().numpy()


def compare_update() -> None:
    snapshot, pool = fresh_snapshot(BASELINE), ThreadPool(2)
    before, policy = snapshot.model, snapshot.model.policy()
    arenas, learner = Arenas(BASELINE, snapshot, pool), Learner(before, BASELINE, Progress(BASELINE.seed), pool)
    rollout = [arenas.play(policy) for _ in range(4)][-1]  # By now rounds are ending.
    learner.update(rollout)
    theirs = autograd_update(before, rollout, learner.model.return_moments.variance[0] ** -0.5)
    gap, change = learner.model.parameters - theirs, theirs - before.parameters
    print(f"one update of {learner.model.adam.steps} Adam steps, {(rollout.endings == TERMINAL).sum()} terminal rows:")
    print(f"  largest change {abs(change).max():.1e}, largest difference {abs(gap).max():.1e}")
    print(f"  norm of the difference over norm of the change {np.linalg.norm(gap) / np.linalg.norm(change):.1e}")


@kernel
def _step(worlds: Worlds, duels: Table[Duel], desks: Table[Desk], policies: Floats, rollout: Rollout) -> None:
    """One turn of the training arena on `rollout.actions`, leaving the next observations in `rollout`."""
    desk, policy = desks[0], policies[0]
    for i in range(len(duels)):
        world, duel = (
            World(worlds.arenas[i], worlds.tanks[i], worlds.bullets[i], worlds.events[i], worlds.harm[i]),
            duels[i],
        )
        if duel.rounds_left > 0:
            for side in range(2):
                seat, intent = duel.seats[side], world.tanks[side].intent
                if seat.lane < 0:
                    run_script(duel.opponent, seat.mind, seat.habits, intent)
                    continue
                for output in range(len(desk.decision.action)):
                    desk.decision.action[output] = rollout.actions[seat.lane, 0, output]
                act(seat.mind, desk.wiring, desk.decision, intent)
            play_turn(world)
            _take_in_turn(world, duel, desk, policy, rollout, 0)
        if duel.rounds_left == 0 or world.arena.round_over:
            next_round(world, duel, desk, policies, policy)
        for side in range(2):
            if duel.seats[side].lane >= 0:
                _look(duel.seats[side].mind, desk.wiring, policy, desk.decision)
                for index in range(desk.wiring.inputs):
                    rollout.observations[duel.seats[side].lane, 0, index] = desk.decision.observation[index]


def train_sb3(seed: int, steps: int) -> Snapshot:
    """In the arena of preset `baseline`. The result is copied into a snapshot, to be judged as ours is."""
    config = replace(BASELINE, seed=seed, rollout_steps=1)
    snapshot = fresh_snapshot(config)
    arenas, policies = Arenas(config, snapshot, ThreadPool(1)), snapshot.model.policy()[np.newaxis]
    rollout, lanes = arenas.rollout, len(arenas.rollout.rewards)

    def step(actions: Any) -> Any:
        rollout.actions[:, 0] = actions
        _step(arenas.worlds, arenas.duels, arenas._desks, policies, rollout)
        dones = rollout.endings[:, 0] == TERMINAL
        return rollout.observations[:, 0].copy(), rollout.rewards[:, 0].copy(), dones, [{} for _ in range(lanes)]

    env = VecNormalize(Lanes(lanes, lambda: step(0.0)[0], step), clip_obs=5.0, gamma=config.gamma, epsilon=0.01)
    ppo = new_ppo(env, seed)
    torch.set_num_threads(1)
    network, model = ppo.learn(steps).policy, snapshot.model
    layers = [*network.mlp_extractor.policy_net[::2], network.action_net]
    for ours, theirs in zip(model.architecture.parts(model.parameters).actor, layers, strict=True):
        ours.weights[:], ours.biases[:] = theirs.weight.detach().numpy().T, theirs.bias.detach().numpy()
    model.parameters[-6:] = network.log_std.detach().numpy()
    model.observation_moments.mean, model.observation_moments.variance = env.obs_rms.mean, env.obs_rms.var
    return snapshot


def train_ours(seed: int, steps: int) -> Snapshot:
    config = replace(BASELINE, seed=seed)
    trainer = Trainer(config, fresh_snapshot(config), ThreadPool(1))
    while trainer.steps < steps:
        trainer.iterate()
    return trainer.snapshot()


def mean_share(snapshot: Snapshot, explore: bool) -> float:
    """Over the seven sparring bots, in 20 arenas each of 4,000 turns."""
    config, policy = (
        replace(BASELINE, seed=10**6, self_play=0.0, arenas=140, rollout_steps=4000),
        snapshot.model.policy(),
    )
    arenas = Arenas(config, snapshot, ThreadPool(1), explore)
    arenas.play(policy)
    return float(np.mean([r.score / (r.score + r.opponent_score) for r in arenas.results().values()]))


def score(learner: str, seed: int, steps: int) -> str:
    snapshot = {"tankppo": train_ours, "SB3": train_sb3}[learner](seed, steps)
    return (
        f"{learner:8} seed {seed}: {mean_share(snapshot, False):.1%} frozen, {mean_share(snapshot, True):.1%} sampling"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=4_000_000)
    steps = parser.parse_args().steps
    compare_update()
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        for job in [pool.submit(score, learner, seed, steps) for learner in ("SB3", "tankppo") for seed in range(3)]:
            print(job.result(), flush=True)
