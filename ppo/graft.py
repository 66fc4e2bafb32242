"""Giving a trained network more inputs without changing what it does."""

import dataclasses

import numpy as np

from tankppo.compiled.records import Floats
from tankppo.ppo.adam import Adam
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
    parameters, *adam = (
        _widen(vector, old, new) for vector in (model.parameters, model.adam.first_moment, model.adam.second_moment)
    )
    model = dataclasses.replace(
        model, architecture=new, parameters=parameters, observation_moments=moments, adam=Adam(model.adam.steps, *adam)
    )
    return dataclasses.replace(snapshot, model=model, features=snapshot.features + added)


def _widen(vector: Floats, old: Architecture, new: Architecture) -> Floats:
    widened = np.zeros(new.size, np.float32)
    source, target = old.parts(vector), new.parts(widened)
    for before, after in zip(source.actor + source.critic, target.actor + target.critic, strict=True):
        after.weights[: len(before.weights)], after.biases[:] = before.weights, before.biases
    target.log_std[:] = source.log_std
    return widened
