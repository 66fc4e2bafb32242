"""An update's epochs of minibatch steps, run by all threads inside one compiled call.

A minibatch is cut into pieces and goes through three phases, with a barrier after each: take each piece's gradient;
sum those gradients, slice by slice; take Adam's step on each slice. Threads claim pieces as they come free, so a slow
core holds up little. Every sum runs in the order of the pieces, so the weights do not depend on the threads at all.
"""

import math
from typing import NamedTuple

import numpy as np

from tankppo.compiled.jit import kernel, vector_kernel
from tankppo.compiled.records import Floats, Ints, Table, aligned_floats, as_array
from tankppo.compiled.threads import ThreadPool, all_reached, claim, new_counters, publish, share_of
from tankppo.ppo.adam import adam_step
from tankppo.ppo.batch import Batch
from tankppo.ppo.config import PpoConfig
from tankppo.ppo.gaussian import MAX_LOG_STD
from tankppo.ppo.loss import CHUNK_ROWS, Objective, add_loss_gradient
from tankppo.ppo.model import Model
from tankppo.ppo.network import Architecture, Layout
from tankppo.ppo.nn.layer import PADDING, Tape, padded
from tankppo.ppo.nn.stack import new_tape

_PHASES = 3
_PIECE_ROWS = 256
_MAX_PIECES = 64
SUMS = ["policy_loss", "value_loss", "approx_kl", "clip_fraction"]


class _Update(NamedTuple):
    """What the threads share."""

    layout: Layout
    objectives: Table[Objective]  # One for each piece.
    parameters: Floats
    gradients: Floats  # [piece, parameter]. The first row ends up holding their sum.
    squared_norms: Floats  # Of each slice of that sum.
    transposition: Ints
    max_grad_norm: float
    min_log_std: float
    phases_done: Ints  # A counter for each thread.
    claims: Ints  # One counter.
    order: Ints  # [epoch, row]
    minibatches: int  # In each epoch.
    adam: tuple[int, Floats, Floats]  # Its steps before this update, and its moments.
    rate: float
    held: Ints  # The parameters that may not learn.


class Epochs:
    """The buffers of an update, allocated once."""

    def __init__(self, architecture: Architecture, config: PpoConfig, pool: ThreadPool) -> None:
        pieces, size = min(math.ceil(config.minibatch_size / _PIECE_ROWS), _MAX_PIECES), architecture.size
        self._config, self._pool, self._actor = config, pool, architecture.actor_indices()
        self._scorers = architecture.parts(np.arange(size)).scorers.flatten()
        self._tapes = [new_tape(architecture.layout.stack, CHUNK_ROWS) for _ in range(pool.size)]
        self._parameters, self._objectives = aligned_floats(size + PADDING)[:size], as_array(Objective.zeros(pieces))
        gradients = aligned_floats(pieces * padded(size + PADDING)).reshape(pieces, -1)
        buffers = self._objectives, self._parameters, gradients, np.zeros(pieces), architecture.transposition()
        self._lasting = architecture.layout, *buffers, float(config.max_grad_norm), math.log(config.min_std)
        for name in ("clip_coef", "value_coef", "entropy_coef", "mean_coef"):
            self._objectives[name] = getattr(config, name)

    def run(self, model: Model, batch: Batch, rate: float, order: Ints) -> dict[str, float]:
        """Change `model` in place, and return the mean of each of `SUMS`. `order` [epoch, row] indexes `batch`."""
        # Even parts, so that a rollout just over a multiple of the size leaves no minibatch of one.
        minibatches, adam = max(1, round(order.shape[1] / self._config.minibatch_size)), model.adam
        # With no gradient, what is held would still coast on its momentum, and Adam would forget its gradients' size.
        held = self._actor if model.refit_steps else self._scorers  # Those have losses of their own.
        kept, adam.first_moment[held] = (model.parameters[held], adam.second_moment[held]), 0.0
        self._parameters[:], self._objectives[SUMS] = model.parameters, 0.0
        counters = new_counters(self._pool.size), new_counters(1)
        state = adam.steps, adam.first_moment, adam.second_moment
        update = _Update(*self._lasting, *counters, order, minibatches, state, float(rate), held)
        self._pool.run_in_step(_work, [(update, batch, tape, n) for n, tape in enumerate(self._tapes)])
        model.parameters[:] = self._parameters
        model.parameters[held], adam.second_moment[held] = kept
        adam.steps += minibatches * len(order)
        return {name: float(self._objectives[name].sum()) / order.size for name in SUMS}


@kernel
def _work(update: _Update, batch: Batch, tape: Tape, thread: int) -> bool:
    """Go on from this thread's last finished phase. False means that it tired of waiting for another thread."""
    pieces, threads = len(update.gradients), len(update.phases_done)
    for phase in range(update.phases_done[thread, 0], _PHASES * update.minibatches * len(update.order)):
        if not all_reached(update.phases_done, phase):
            return False
        step = phase // _PHASES
        if phase % _PHASES == 0:
            for index, source in enumerate(update.transposition):
                tape.transposed[index] = update.parameters[source]
            used = step * (pieces + threads)  # A step takes a claim for each piece, and each thread's last finds none.
            piece = claim(update.claims, 0, 1) - used
            while piece < pieces:
                _take_gradient(update, batch, tape, piece, step)
                piece = claim(update.claims, 0, 1) - used
        else:
            for piece in range(*share_of(pieces, thread, threads)):
                start, stop = share_of(len(update.parameters), piece, pieces)
                if phase % _PHASES == 1:
                    update.squared_norms[piece] = _sum_gradients(update.gradients, start, stop)
                else:
                    _descend(update, start, stop, step)
        publish(update.phases_done, thread, phase + 1)
    return True


@kernel
def _take_gradient(update: _Update, batch: Batch, tape: Tape, piece: int, step: int) -> None:
    objective, gradient = update.objectives[piece], update.gradients[piece]
    start, stop = share_of(update.order.shape[1], step % update.minibatches, update.minibatches)
    first, last = share_of(stop - start, piece, len(update.gradients))
    rows = update.order[step // update.minibatches][start + first : start + last]
    objective.weight = 1.0 / (stop - start)
    gradient[:] = 0.0
    add_loss_gradient(update.layout, update.parameters, batch, rows, tape, objective, gradient)
    for index in update.held:
        gradient[index] = 0.0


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
def _descend(update: _Update, start: int, stop: int, step: int) -> None:
    (steps, first, second), parameters = update.adam, update.parameters
    scale = min(1.0, update.max_grad_norm / math.sqrt(update.squared_norms.sum()))
    moments = first[start:], second[start:]
    adam_step(parameters[start:stop], update.gradients[0][start:], moments, steps + step + 1, scale, update.rate)
    for index in range(max(start, update.layout.log_std_start), stop):
        parameters[index] = min(max(parameters[index], update.min_log_std), MAX_LOG_STD)
