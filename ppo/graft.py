"""Giving a trained network more inputs, or scorers. What is added starts with no say."""

import dataclasses

import numpy as np

from tankppo.compiled.records import Floats
from tankppo.ppo import scorer
from tankppo.ppo.adam import Adam
from tankppo.ppo.model import Model
from tankppo.ppo.network import Architecture
from tankppo.ppo.normaliser import RunningMoments
from tankppo.ppo.snapshot import Snapshot


def with_features(snapshot: Snapshot, features: tuple[str, ...]) -> Snapshot:
    """`snapshot` with those of `features` that it lacks, by name, after its own. Their weights start at zero."""
    added = tuple(name for name in dict.fromkeys(features) if name not in snapshot.features)
    model, old = snapshot.model, snapshot.model.architecture
    new = dataclasses.replace(old, inputs=old.inputs + len(added))
    seen = model.observation_moments
    moments = RunningMoments(
        seen.count, np.pad(seen.mean, (0, len(added))), np.pad(seen.variance, (0, len(added)), constant_values=1.0)
    )
    model = dataclasses.replace(_reshaped(model, new), observation_moments=moments)
    return dataclasses.replace(snapshot, model=model, features=snapshot.features + added)


def with_scorers(snapshot: Snapshot, seed: int) -> Snapshot:
    """`snapshot` with untrained scorers, unless it has some."""
    if snapshot.model.architecture.has_scorers:
        return snapshot
    model = _reshaped(snapshot.model, dataclasses.replace(snapshot.model.architecture, has_scorers=True))
    model.architecture.parts(model.parameters).scorers[:] = scorer.first_parameters(seed)
    return dataclasses.replace(snapshot, model=model)


def _reshaped(model: Model, new: Architecture) -> Model:
    vectors = model.parameters, model.adam.first_moment, model.adam.second_moment
    parameters, *moments = (_widen(vector, model.architecture, new) for vector in vectors)
    return dataclasses.replace(model, architecture=new, parameters=parameters, adam=Adam(model.adam.steps, *moments))


def _widen(vector: Floats, old: Architecture, new: Architecture) -> Floats:
    widened = np.zeros(new.size, np.float32)
    source, target = old.parts(vector), new.parts(widened)
    for before, after in zip(source.actor + source.critic, target.actor + target.critic, strict=True):
        after.weights[: len(before.weights)], after.biases[:] = before.weights, before.biases
    target.log_std[:], target.scorers[: len(source.scorers)] = source.log_std, source.scorers
    return widened
