"""A fully jitted JAX PPO with the network, batch, epochs and precision of preset `baseline`."""

import time
from typing import Any

import jax
import jax.numpy as jnp
import optax

INPUTS, OUTPUTS, HIDDEN, LANES, STEPS, MINIBATCH, EPOCHS = 44, 6, 64, 256, 128, 2048, 2
_OPTIMISER = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(1e-3))


def _tower(key: Any, outputs: int) -> Any:
    shapes = (INPUTS, HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, outputs)
    return [(jax.nn.initializers.orthogonal()(key, shape), jnp.zeros(shape[1])) for shape in shapes]


def _apply(tower: Any, x: Any) -> Any:
    for weights, biases in tower[:-1]:
        x = jnp.tanh(x @ weights + biases)
    return x @ tower[-1][0] + tower[-1][1]


def _log_prob(actions: Any, means: Any, log_std: Any) -> Any:
    return (-0.5 * ((actions - means) * jnp.exp(-log_std)) ** 2 - log_std).sum(-1)


def _loss(parameters: Any, observations: Any, actions: Any, log_probs: Any, advantages: Any, targets: Any) -> Any:
    actor, critic, log_std = parameters
    ratio = jnp.exp(_log_prob(actions, _apply(actor, observations), log_std) - log_probs)
    surrogate = jnp.minimum(ratio * advantages, ratio.clip(0.8, 1.2) * advantages).mean()
    return -surrogate + 0.25 * ((_apply(critic, observations)[:, 0] - targets) ** 2).mean() - 0.003 * log_std.sum()


def _collect(parameters: Any, observations: Any, key: Any) -> Any:
    actor, critic, log_std = parameters

    def act(_: None, given: Any) -> Any:
        seen, key = given
        means = _apply(actor, seen)
        actions = means + jnp.exp(log_std) * jax.random.normal(key, means.shape)
        return None, (actions, _log_prob(actions, means, log_std), _apply(critic, seen)[:, 0])

    def back(carry: Any, given: Any) -> Any:
        (advantage, next_value), (reward, value) = carry, given
        advantage = reward + 0.99 * next_value - value + 0.99 * 0.95 * advantage
        return (advantage, value), advantage

    _, (actions, log_probs, values) = jax.lax.scan(act, None, (observations, jax.random.split(key, STEPS)))
    _, advantages = jax.lax.scan(back, (jnp.zeros(LANES),) * 2, (-(actions[..., 0] ** 2), values), reverse=True)
    standardised = (advantages - advantages.mean()) / (advantages.std() + 1e-6)
    batch = observations, actions, log_probs, standardised, advantages + values
    return [array.reshape(LANES * STEPS, *array.shape[2:]) for array in batch]


@jax.jit
def _iterate(state: Any, observations: Any, key: Any) -> Any:
    keys = jax.random.split(key, EPOCHS + 1)
    batch = _collect(state[0], observations, keys[0])

    def descend(state: Any, rows: Any) -> Any:
        gradient = jax.grad(_loss)(state[0], *(array[rows] for array in batch))
        change, optimiser_state = _OPTIMISER.update(gradient, state[1])
        return (optax.apply_updates(state[0], change), optimiser_state), None

    order = jnp.concatenate([jax.random.permutation(key, LANES * STEPS) for key in keys[1:]])
    return jax.lax.scan(descend, state, order.reshape(-1, MINIBATCH))[0]


def steps_per_second(seconds: float) -> float:
    key = jax.random.key(0)
    parameters = _tower(key, OUTPUTS), _tower(key, 1), jnp.full(OUTPUTS, -0.5)
    observations = jax.random.normal(key, (STEPS, LANES, INPUTS))
    state = parameters, _OPTIMISER.init(parameters)
    for _ in range(2):
        state = jax.block_until_ready(_iterate(state, observations, key))
    began, iterations = time.perf_counter(), 0
    while time.perf_counter() - began < seconds:
        iterations += 1
        state = jax.block_until_ready(_iterate(state, observations, jax.random.key(iterations)))
    return iterations * LANES * STEPS / (time.perf_counter() - began)
