"""An update's epochs of minibatch steps, run by all threads inside one compiled call.

A minibatch is cut into pieces and goes through three phases, with a barrier after each: take each piece's gradient;
sum those gradients, slice by slice; take Adam's step on each slice. Threads claim pieces as they come free, so a slow
core holds up little. Every sum runs in the order of the pieces, so the weights do not depend on the threads at all.
"""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tankppo.compiled.jit import kernel, vector_kernel
from tankppo.compiled.records import Floats, Ints, Record, Table, aligned_floats, as_array
from tankppo.compiled.threads import ThreadPool, all_reached, claim, new_counters, publish, share_of
from tankppo.ppo.adam import adam_step
from tankppo.ppo.batch import Chunk, new_chunk
from tankppo.ppo.config import PpoConfig
from tankppo.ppo.gaussian import MAX_LOG_STD
from tankppo.ppo.loss import Objective, add_loss_gradient
from tankppo.ppo.model import Model
from tankppo.ppo.network import Architecture, Layout
from tankppo.ppo.nn.layer import PADDING, padded
from tankppo.ppo.nn.stack import prepare

_PHASES = 3
_PIECE_ROWS = 256
_MAX_PIECES = 64
SUMS = ("policy_loss", "value_loss", "approx_kl", "clipped")


class Plan(Record):
    layout: Layout
    minibatches: int  # In each epoch.
    adam_steps: int  # Before this update.
    rate: float
    max_grad_norm: float
    min_log_std: float
    critic_only: bool


class Piece(Record):
    squared_norm: float  # Of its slice of the summed gradient.
    objective: Objective


class _Shared(NamedTuple):
    plans: Table[Plan]  # One.
    pieces: Table[Piece]
    phases_done: Any  # A counter for each thread.
    claimed: Any  # Two counters, for even and odd minibatches.
    order: Ints  # [epoch, row]
    parameters: Floats
    moments: tuple[Floats, Floats]
    gradients: Floats  # [piece, parameter]. The first row ends up holding their sum.
    critic_mask: Floats


class Epochs:
    """The buffers of an update, allocated once."""

    def __init__(self, architecture: Architecture, config: PpoConfig, pool: ThreadPool) -> None:
        pieces = min(math.ceil(config.minibatch_size / _PIECE_ROWS), _MAX_PIECES)
        self._config, self._pool = config, pool
        self._chunks = [new_chunk(architecture) for _ in range(pool.size)]
        self._parameters = aligned_floats(architecture.size + PADDING)[: architecture.size]
        self._gradients = aligned_floats(pieces * padded(architecture.size)).reshape(pieces, -1)
        self._critic_mask = architecture.critic_mask()
        self._plans, self._pieces = Plan.zeros(1), Piece.zeros(pieces)
        plan = self._plans[0]
        plan.layout, plan.max_grad_norm = architecture.layout, config.max_grad_norm
        plan.min_log_std = math.log(config.min_std)
        for name in ("clip_coef", "value_coef", "entropy_coef"):
            as_array(self._pieces)["objective"][name] = getattr(config, name)

    def shuffle(self, rows: int | Ints, rng: np.random.Generator) -> Ints:
        """The order in each epoch of these rows, or of this many."""
        return np.array([rng.permutation(rows) for _ in range(self._config.epochs)])

    def run(self, model: Model, batch: Floats, rate: float, order: Ints) -> dict[str, float]:
        """Change `model` in place, and return the mean of each of `SUMS`."""
        plan, objectives, adam = self._plans[0], as_array(self._pieces)["objective"], model.adam
        # Even parts, so that a rollout just over a multiple of the size leaves no minibatch of one.
        minibatches = max(1, round(order.shape[1] / self._config.minibatch_size))
        plan.minibatches, plan.adam_steps, plan.rate = minibatches, adam.steps, rate
        plan.critic_only = model.refit_steps > 0
        for name in SUMS:
            objectives[name] = 0.0
        counters, moments = (new_counters(self._pool.size), new_counters(2)), (adam.first_moment, adam.second_moment)
        self._parameters[:] = model.parameters
        buffers = self._parameters, moments, self._gradients, self._critic_mask
        shared = _Shared(self._plans, self._pieces, counters[0], counters[1], order, *buffers)
        with self._actor_held(model) if plan.critic_only else contextlib.nullcontext():
            self._pool.run_in_step(_work, [(shared, batch, chunk, n) for n, chunk in enumerate(self._chunks)])
            model.parameters[:] = self._parameters
        adam.steps += minibatches * len(order)
        return {name: float(objectives[name].sum()) / order.size for name in SUMS}

    @contextlib.contextmanager
    def _actor_held(self, model: Model) -> Iterator[None]:
        """With no gradient it would still coast on its momentum, and Adam would forget the size of its gradients."""
        held, adam = self._critic_mask == 0.0, model.adam
        parameters, second_moment = model.parameters[held], adam.second_moment[held]
        adam.first_moment[held] = 0.0
        yield
        model.parameters[held], adam.second_moment[held] = parameters, second_moment


@kernel
def _work(shared: _Shared, batch: Floats, chunk: Chunk, thread: int) -> bool:
    """Go on from this thread's last finished phase. False means that it tired of waiting for another thread."""
    pieces, threads = len(shared.pieces), len(shared.phases_done)
    for phase in range(shared.phases_done[thread, 0], _PHASES * shared.plans[0].minibatches * len(shared.order)):
        if not all_reached(shared.phases_done, phase):
            return False
        step = phase // _PHASES
        if phase % _PHASES == 0:
            publish(shared.claimed, (step + 1) % 2, 0)
            prepare(shared.plans[0].layout.stack, shared.parameters, chunk.prepared)
            piece = claim(shared.claimed, step % 2, 1)
            while piece < pieces:
                _take_gradient(shared, batch, chunk, piece, step)
                piece = claim(shared.claimed, step % 2, 1)
        else:
            first, last = share_of(pieces, thread, threads)
            for piece in range(first, last):
                start, stop = share_of(len(shared.parameters), piece, pieces)
                if phase % _PHASES == 1:
                    shared.pieces[piece].squared_norm = _sum_gradients(shared.gradients, start, stop)
                else:
                    _descend(shared, start, stop, step)
        publish(shared.phases_done, thread, phase + 1)
    return True


@kernel
def _take_gradient(shared: _Shared, batch: Floats, chunk: Chunk, piece: int, step: int) -> None:
    plan, objective, gradient = shared.plans[0], shared.pieces[piece].objective, shared.gradients[piece]
    start, stop = share_of(shared.order.shape[1], step % plan.minibatches, plan.minibatches)
    first, last = share_of(stop - start, piece, len(shared.pieces))
    rows = shared.order[step // plan.minibatches][start + first : start + last]
    objective.weight = 1.0 / (stop - start)
    gradient[:] = 0.0
    add_loss_gradient(plan.layout, shared.parameters, batch, rows, chunk, objective, gradient)
    for index in range(len(shared.critic_mask) if plan.critic_only else 0):
        gradient[index] *= shared.critic_mask[index]


@vector_kernel
def _sum_gradients(gradients: Floats, start: int, stop: int) -> float:
    """Into the first row. Returns the sum of squares."""
    summed, squares = gradients[0][start:stop], 0.0
    for piece in range(1, len(gradients)):
        part = gradients[piece][start:]
        for index in range(len(summed)):
            summed[index] += part[index]
    for index in range(len(summed)):
        squares += summed[index] * summed[index]
    return squares


@kernel
def _descend(shared: _Shared, start: int, stop: int, step: int) -> None:
    plan, parameters, squares = shared.plans[0], shared.parameters, 0.0
    for piece in range(len(shared.pieces)):
        squares += shared.pieces[piece].squared_norm
    norm = math.sqrt(squares)
    scale = plan.max_grad_norm / norm if norm > plan.max_grad_norm else 1.0
    moments = shared.moments[0][start:], shared.moments[1][start:]
    adam_step(
        parameters[start:stop], shared.gradients[0][start:], moments, plan.adam_steps + step + 1, scale, plan.rate
    )
    for index in range(max(start, plan.layout.log_std_start), stop):
        parameters[index] = min(max(parameters[index], plan.min_log_std), MAX_LOG_STD)
