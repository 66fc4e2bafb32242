"""Layers joined into a network: the one forward pass, for acting and learning alike, and the backward pass."""

from collections.abc import Callable
from types import ModuleType
from typing import Annotated, Any

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record, Table, aligned_floats
from tankppo.ppo.config import MAX_LAYERS, MAX_WIDTH
from tankppo.ppo.nn import dense, tanh
from tankppo.ppo.nn.layer import PADDING, Layer, Place, Tape, padded

KINDS = (dense, tanh)


class Stack(Record):
    """Each layer reads the network's input, which has the first place, or the outputs of an earlier layer."""

    depth: int
    parameters: int
    floats_per_row: int  # Of all the places.
    layers: Annotated[Table[Layer], 2 * (2 * MAX_LAYERS + 1)]


def add_place(stack: Stack, width: int) -> Place:
    place = Place.new()
    place.offset, place.width, place.pitch = stack.floats_per_row, width, padded(width)
    stack.floats_per_row += place.pitch
    return place


def add_layer(stack: Stack, kind: ModuleType, inputs: Place, units: int, towers: int) -> Place:
    """Returns the place of its outputs. A layer with no parameters works in place."""
    (outputs, parameters), layer = kind.shape(inputs.width, units), stack.layers[stack.depth]
    layer.kind, layer.start, layer.towers, layer.inputs = KINDS.index(kind), stack.parameters, towers, inputs
    layer.outputs = add_place(stack, outputs) if parameters else inputs
    for earlier in map(stack.layers.__getitem__, range(stack.depth)):
        earlier.shares_inputs |= earlier.inputs == inputs != earlier.outputs
    stack.depth, stack.parameters = stack.depth + 1, stack.parameters + parameters
    return layer.outputs


def new_tape(stack: Stack, rows: int) -> Tape:
    values = rows * stack.floats_per_row
    return Tape(*map(aligned_floats, (values, values, stack.parameters + PADDING, PADDING * MAX_WIDTH)))


def _by_kind(name: str, kind: int = 0) -> Callable[..., None]:
    """A kernel that calls the function `name` of a layer's own module. Kernels have no virtual calls."""
    own: Callable[..., None] = getattr(KINDS[kind], name)
    if kind == len(KINDS) - 1:
        return own
    later = _by_kind(name, kind + 1)

    def call(layer: Layer, *arguments: Any) -> None:
        if layer.kind == kind:
            own(layer, *arguments)
        else:
            later(layer, *arguments)

    call.__qualname__ = f"{name}_from_kind_{kind}"
    return kernel(call)


_forward, _backward = _by_kind("forward"), _by_kind("backward")


@kernel
def forward(stack: Stack, towers: int, parameters: Floats, values: Floats, rows: int) -> None:
    """Run the layers that any of `towers` depends on."""
    for index in range(stack.depth):
        if stack.layers[index].towers & towers:
            _forward(stack.layers[index], parameters, values, rows)


@kernel
def backward(stack: Stack, tape: Tape, gradient: Floats, rows: int) -> None:
    """From the errors of every tower's result, add to the gradient."""
    for index in range(stack.depth - 1, -1, -1):
        _backward(stack.layers[index], tape, gradient, rows)
