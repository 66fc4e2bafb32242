"""The actor-critic's shape, and where each of its parameters lies in one flat vector."""

import functools
import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from tankppo.compiled.records import Floats, Record, Table
from tankppo.ppo.config import MAX_LAYERS


class Layer(Record):
    """A dense layer: weights [inputs, outputs] from `start`, then its biases."""

    start: int
    inputs: int
    outputs: int


class Layout(Record):
    """`Architecture` as kernels read it. A tower is its tanh layers followed by a linear head."""

    depth: int  # Hidden layers; the head is at this index.
    shared: bool  # The critic's hidden layers are the actor's.
    actor: Annotated[Table[Layer], MAX_LAYERS + 1]
    critic: Annotated[Table[Layer], MAX_LAYERS + 1]
    log_std_start: int
    parameter_count: int


class Dense(NamedTuple):
    weights: Floats
    biases: Floats


class Parts(NamedTuple):
    """Views into a flat vector of parameters or gradients. With a shared trunk the towers' hidden views coincide."""

    actor: list[Dense]
    critic: list[Dense]
    log_std: Floats


@dataclass(frozen=True)
class Architecture:
    inputs: int
    outputs: int
    hidden: tuple[int, ...] = (64, 64)
    shared_trunk: bool = False

    @functools.cached_property
    def layout(self) -> Layout:
        """The order is the actor's hidden layers, the critic's if it has its own, the two heads, then log_std."""
        layout = Layout.new()
        layout.depth, layout.shared = len(self.hidden), self.shared_trunk
        widths, cursor = (self.inputs, *self.hidden), 0
        towers = [layout.actor] if self.shared_trunk else [layout.actor, layout.critic]
        layers = [(tower[i], widths[i], widths[i + 1]) for tower in towers for i in range(layout.depth)]
        layers += [(layout.actor[layout.depth], widths[-1], self.outputs), (layout.critic[layout.depth], widths[-1], 1)]
        for layer, inputs, outputs in layers:
            layer.start, layer.inputs, layer.outputs = cursor, inputs, outputs
            cursor += (inputs + 1) * outputs
        for index in range(layout.depth if self.shared_trunk else 0):
            layout.critic[index] = layout.actor[index]
        layout.log_std_start, layout.parameter_count = cursor, cursor + self.outputs
        return layout

    @property
    def size(self) -> int:
        return int(self.layout.parameter_count)

    def parts(self, vector: Floats) -> Parts:
        layout = self.layout
        actor, critic = (
            [_view(vector, tower[index]) for index in range(layout.depth + 1)]
            for tower in (layout.actor, layout.critic)
        )
        return Parts(actor, critic, vector[layout.log_std_start : layout.parameter_count])

    def critic_mask(self) -> Floats:
        """1 for each parameter that only the critic reads, and 0 for the rest."""
        mask = np.zeros(self.size, np.float32)
        for layer in self.parts(mask).critic[-1 if self.shared_trunk else 0 :]:
            layer.weights[:] = layer.biases[:] = 1.0
        return mask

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
        return parameters


def _view(vector: Floats, layer: Layer) -> Dense:
    middle = layer.start + layer.inputs * layer.outputs
    return Dense(vector[layer.start : middle].reshape(layer.inputs, layer.outputs), vector[middle:][: layer.outputs])


def _orthogonal(rng: np.random.Generator, rows: int, columns: int) -> Floats:
    q, r = np.linalg.qr(rng.standard_normal((max(rows, columns), min(rows, columns))))
    signed: Floats = q * np.sign(np.diag(r))
    return signed if rows >= columns else signed.T
