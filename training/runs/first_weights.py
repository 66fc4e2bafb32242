"""The weights with which a run from scratch begins."""

import math

from tankppo.bot.perception.features import feature_set
from tankppo.controller.mapping import OUTPUTS
from tankppo.ppo.model import Model
from tankppo.ppo.network import Architecture
from tankppo.ppo.snapshot import Snapshot
from tankppo.training.config import TrainConfig

_SAFEST_MOVE = "safest_move.1"
_THREE_MOVES = "orbit", "priced"
_USUAL_MEAN, _USUAL_SPREAD = 0.68, 0.55  # Of the safest move. The normaliser will soon have found the same.
_SHARPNESS = 5.0
_MOVE_OUTPUT, _MOVE_STD = 1.1, 0.25


def architecture_of(config: TrainConfig) -> Architecture:
    has_scorers = config.scorers and config.mapping == "priced"
    return Architecture(len(feature_set(config.features)), OUTPUTS, config.hidden, config.shared_trunk, has_scorers)


def fresh_snapshot(config: TrainConfig) -> Snapshot:
    features = feature_set(config.features)
    model = Model.fresh(architecture_of(config), config.seed, config.initial_std)
    if config.starts_dodging and _SAFEST_MOVE in features and config.mapping in _THREE_MOVES and min(config.hidden) > 1:
        _pass_on_move(model, features.index(_SAFEST_MOVE))
    return Snapshot(model, features, f"{config.mapping}.1")


def _pass_on_move(model: Model, source: int) -> None:
    """Wire that input to output 0, through two units of each layer: one for each border between the three moves."""
    moments, parts = model.observation_moments, model.architecture.parts(model.parameters)
    moments.mean[source], moments.variance[source] = _USUAL_MEAN, _USUAL_SPREAD**2
    first, *middle, head = parts.actor
    for layer in (first, *middle):
        layer.weights[:, :2] = 0.0
    first.weights[source, :2] = _SHARPNESS * _USUAL_SPREAD
    first.biases[:2] = _SHARPNESS * (_USUAL_MEAN - 0.5), _SHARPNESS * (_USUAL_MEAN + 0.5)
    for layer in middle:
        layer.weights[0, 0] = layer.weights[1, 1] = 2.0
    head.weights[:2, 0], parts.log_std[0] = _MOVE_OUTPUT / 2.0, math.log(_MOVE_STD)
