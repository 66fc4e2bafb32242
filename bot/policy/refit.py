"""A critic that was fitted to another reward gives wrong advantages, so it is refitted before the actor moves."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from tankppo.bot.config import RewardConfig
from tankppo.ppo.config import PpoConfig
from tankppo.ppo.snapshot import Snapshot

_DEFAULTS = dataclasses.asdict(RewardConfig()) | {"gamma": PpoConfig.gamma}


def _objective(config: Mapping[str, Any]) -> dict[str, Any]:
    whole = _DEFAULTS | dict(config)
    return {key: value for key, value in whole.items() if value and (key in _DEFAULTS or key.startswith("reward_"))}


def with_config(snapshot: Snapshot, config: Mapping[str, Any]) -> Snapshot:
    """`snapshot` about to learn with `config`. It plays as before, and has the same digest."""
    model = snapshot.model
    if model.steps and config["refit_steps"] and _objective(snapshot.config) != _objective(config):
        unsettled = dataclasses.replace(model.return_moments, count=0.0)  # The next rollout replaces their scale.
        model = dataclasses.replace(model, return_moments=unsettled, refit_steps=config["refit_steps"])
    model = dataclasses.replace(model, refit_steps=min(model.refit_steps, config["refit_steps"]))
    return dataclasses.replace(snapshot, model=model, config=dict(config))
