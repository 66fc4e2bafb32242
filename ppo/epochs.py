"""An update's epochs of minibatch steps, run by all threads inside one compiled call.

Each minibatch has three phases, with a barrier after each: every thread takes the gradient of its share of the rows;
sums its share of the parameters over all threads; and takes Adam's step on that share. Shares are fixed, so the same
number of threads always gives the same weights.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tankppo.jit import kernel, vector_kernel
from tankppo.ppo.adam import adam_step
from tankppo.ppo.config import PpoConfig
from tankppo.ppo.gaussian import MAX_LOG_STD
from tankppo.ppo.loss import Objective, add_loss_gradient
from tankppo.ppo.batch import Chunk, new_chunk
from tankppo.ppo.model import Model
from tankppo.ppo.network import Architecture, Layout
from tankppo.records import Floats, Ints, Record, Table, aligned_floats, as_array
from tankppo.threads import Crew, all_reached, new_counters, publish

_PHASES = 3
SUMS = ("policy_loss", "value_loss", "approx_kl", "clipped")


class Worker(Record):
    layout: Layout
    minibatches: int  # In each epoch.
    adam_steps: int  # Before this update.
    rate: float
    max_grad_norm: float
    min_log_std: float
    squared_norm: float  # Of its share of the summed gradient.
    objective: Objective


class _Shared(NamedTuple):
    workers: Table[Worker]
    phases_done: Any
    order: Ints  # [epoch, row]
    parameters: Floats
    first_moment: Floats
    second_moment: Floats
    gradients: Floats  # [thread, parameter], and a last row for their sum.


class Epochs:
    """The buffers of an update, allocated once."""

    def __init__(self, architecture: Architecture, config: PpoConfig, crew: Crew) -> None:
        self._config, self._crew = config, crew
        self._chunks = [new_chunk(architecture) for _ in range(crew.size)]
        self._gradients = aligned_floats((crew.size + 1) * architecture.size).reshape(crew.size + 1, -1)
        self._workers = Worker.zeros(crew.size)
        for worker in self._workers:
            worker.layout, worker.max_grad_norm = architecture.layout, config.max_grad_norm
            worker.min_log_std, objective = math.log(config.min_std), worker.objective
            objective.clip_coef, objective.value_coef = config.clip_coef, config.value_coef
            objective.entropy_coef = config.entropy_coef

    def run(self, model: Model, batch: Floats, rate: float, rng: np.random.Generator) -> dict[str, float]:
        """Change `model` in place, and return the mean of each of `SUMS`."""
        rows, workers = len(batch), as_array(self._workers)
        order = np.array([rng.permutation(rows) for _ in range(self._config.epochs)])
        # Even parts, so that a rollout just over a multiple of the size leaves no minibatch of one.
        minibatches = max(1, round(rows / self._config.minibatch_size))
        workers["minibatches"], workers["adam_steps"], workers["rate"] = minibatches, model.adam.steps, rate
        for name in SUMS:
            workers["objective"][name] = 0.0
        moments = model.adam.first_moment, model.adam.second_moment
        shared = _Shared(
            self._workers, new_counters(self._crew.size), order, model.parameters, *moments, self._gradients
        )
        self._crew.run_in_step(_work, [(shared, batch, chunk, thread) for thread, chunk in enumerate(self._chunks)])
        model.adam.steps += minibatches * len(order)
        return {name: float(workers["objective"][name].sum()) / order.size for name in SUMS}


@kernel
def _work(shared: _Shared, batch: Floats, chunk: Chunk, thread: int) -> bool:
    """Go on from this thread's last finished phase. False means that it tired of waiting for another thread."""
    worker = shared.workers[thread]
    for phase in range(shared.phases_done[thread, 0], _PHASES * worker.minibatches * len(shared.order)):
        if not all_reached(shared.phases_done, phase):
            return False
        step = phase // _PHASES
        if phase % _PHASES == 0:
            _take_gradient(shared, batch, chunk, thread, step)
        elif phase % _PHASES == 1:
            worker.squared_norm = _sum_gradients(
                shared.gradients, _share(len(shared.parameters), thread, len(shared.workers))
            )
        else:
            _descend(shared, thread, step)
        publish(shared.phases_done, thread, phase + 1)
    return True


@kernel
def _share(count: int, part: int, parts: int) -> tuple[int, int]:
    return count * part // parts, count * (part + 1) // parts


@kernel
def _take_gradient(shared: _Shared, batch: Floats, chunk: Chunk, thread: int, step: int) -> None:
    worker, gradient = shared.workers[thread], shared.gradients[thread]
    start, stop = _share(shared.order.shape[1], step % worker.minibatches, worker.minibatches)
    first, last = _share(stop - start, thread, len(shared.workers))
    rows = shared.order[step // worker.minibatches][start + first : start + last]
    worker.objective.weight = 1.0 / (stop - start)
    gradient[:] = 0.0
    add_loss_gradient(worker.layout, shared.parameters, batch, rows, chunk, worker.objective, gradient)


@vector_kernel
def _sum_gradients(gradients: Floats, share: tuple[int, int]) -> float:
    """Into the last row. Returns the sum of squares."""
    summed, squares = gradients[-1][share[0] : share[1]], 0.0
    summed[:] = 0.0
    for thread in range(len(gradients) - 1):
        part = gradients[thread][share[0] :]
        for index in range(len(summed)):
            summed[index] += part[index]
    for index in range(len(summed)):
        squares += summed[index] * summed[index]
    return squares


@kernel
def _descend(shared: _Shared, thread: int, step: int) -> None:
    worker, parameters, squares = shared.workers[thread], shared.parameters, 0.0
    for other in range(len(shared.workers)):
        squares += shared.workers[other].squared_norm
    norm = math.sqrt(squares)
    scale = worker.max_grad_norm / norm if norm > worker.max_grad_norm else 1.0
    start, stop = _share(len(parameters), thread, len(shared.workers))
    moments = shared.first_moment[start:], shared.second_moment[start:]
    adam_step(
        parameters[start:stop], shared.gradients[-1][start:], moments, worker.adam_steps + step + 1, scale, worker.rate
    )
    for index in range(max(start, worker.layout.log_std_start), stop):
        parameters[index] = min(max(parameters[index], worker.min_log_std), MAX_LOG_STD)
