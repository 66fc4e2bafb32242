"""The actor-critic's shape, and where each of its parameters lies in one flat vector."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tankppo.compiled.records import Floats, Ints, Record
from tankppo.ppo import scorer
from tankppo.ppo.nn import dense, tanh
from tankppo.ppo.nn.layer import Place
from tankppo.ppo.nn.stack import KINDS, Stack, add_layer, add_place

# The towers, as bits of `Layer.towers`.
ACTOR = 1
CRITIC = 2


class Layout(Record):
    """`Architecture` as kernels read it."""

    inputs: int
    outputs: int
    scorers_start: int  # 0 if there are none.
    log_std_start: int
    parameter_count: int
    stack: Stack
    observations: Place  # Normalised.
    means: Place
    value: Place


class Parts(NamedTuple):
    """Views into a flat vector of parameters or gradients. With a shared trunk the towers' hidden views coincide."""

    actor: list[dense.Dense]
    critic: list[dense.Dense]
    log_std: Floats
    scorers: Floats  # [scorer, parameter], with no rows if there are none.


@dataclass(frozen=True)
class Architecture:
    inputs: int
    outputs: int
    hidden: tuple[int, ...] = (64, 64)
    shared_trunk: bool = False
    has_scorers: bool = False

    @functools.cached_property
    def layout(self) -> Layout:
        """The order is the actor's hidden layers, any of the critic's own, the two heads, any scorers, and log_std."""
        layout = Layout.new()
        stack, layout.inputs, layout.outputs = layout.stack, self.inputs, self.outputs
        layout.observations, tops = add_place(stack, self.inputs), []
        for towers in [ACTOR | CRITIC] if self.shared_trunk else [ACTOR, CRITIC]:
            top = layout.observations
            for units in self.hidden:
                top = add_layer(stack, tanh, add_layer(stack, dense, top, units, towers), units, towers)
            tops.append(top)
        layout.means = add_layer(stack, dense, tops[0], self.outputs, ACTOR)
        layout.value = add_layer(stack, dense, tops[-1], 1, CRITIC)
        layout.scorers_start = self.has_scorers * stack.parameters
        layout.log_std_start = stack.parameters + self.has_scorers * scorer.SCORERS * scorer.PARAMETERS
        layout.parameter_count = layout.log_std_start + self.outputs
        return layout

    @property
    def size(self) -> int:
        return int(self.layout.parameter_count)

    def parts(self, vector: Floats) -> Parts:
        layout = self.layout
        layers = [layer for layer in layout.stack.layers if KINDS[layer.kind] is dense]
        actor, critic = ([dense.view(x, vector) for x in layers if x.towers & tower] for tower in (ACTOR, CRITIC))
        log_std = vector[layout.log_std_start : layout.parameter_count]
        scorers = vector[layout.stack.parameters : layout.log_std_start].reshape(-1, scorer.PARAMETERS)
        return Parts(actor, critic, log_std, scorers)

    def actor_indices(self) -> Ints:
        """Of every parameter that playing reads: the actor's, and any scorers'."""
        actor, _, log_std, scorers = self.parts(np.arange(self.size))
        return np.concatenate([*(array.ravel() for layer in actor for array in layer), scorers.ravel(), log_std])

    def transposition(self) -> Ints:
        """The order of the layers' parameters in which each matrix of weights is transposed."""
        order, parts = np.arange(self.layout.stack.parameters, dtype=np.uint32), self.parts(np.arange(self.size))
        for weights, _ in parts.actor + parts.critic:
            order[weights.ravel()] = weights.T.ravel()
        return order

    def initial_parameters(self, seed: int, std: float) -> Floats:
        """Orthogonal weights, with a small actor head so that the first policy is centred on zero."""
        rng = np.random.default_rng(seed)
        parameters = np.zeros(self.size, np.float32)
        parts = self.parts(parameters)
        for tower, head_gain in ((parts.actor, 0.01), (parts.critic, 1.0)):
            for layer in tower:
                gain = head_gain if layer is tower[-1] else 1.0
                layer.weights[:] = gain * _orthogonal(rng, *layer.weights.shape)
        parts.log_std[:] = math.log(std)
        if self.has_scorers:
            parts.scorers[:] = scorer.first_parameters(seed)
        return parameters


def _orthogonal(rng: np.random.Generator, rows: int, columns: int) -> Floats:
    q, r = np.linalg.qr(rng.standard_normal((max(rows, columns), min(rows, columns))))
    signed: Floats = q * np.sign(np.diag(r))
    return signed if rows >= columns else signed.T
