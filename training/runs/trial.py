"""Trying a plugin in some games before a run begins."""

import copy
import dataclasses

from tankppo.bot.config import DUEL_BOTS
from tankppo.compiled.threads import ThreadPool
from tankppo.ppo.snapshot import PluginNote, Snapshot
from tankppo.training.config import TrainConfig
from tankppo.training.league.arenas import Arenas
from tankppo.training.runs.request import names_of, with_plugin

_ARENAS = 20
_TICKS = 1500  # Long enough for most rounds to end.


def first_snapshot(config: TrainConfig, start: Snapshot, plugin: PluginNote | None, pool: ThreadPool) -> Snapshot:
    """`start` with the run's plugin, if it has one, in place of its own."""
    first = with_plugin(start, plugin)
    return _try_plugin(config, first, len(start.features), pool) if plugin else first


def _try_plugin(config: TrainConfig, snapshot: Snapshot, known_inputs: int, pool: ThreadPool) -> Snapshot:
    """Raise if a function fails. Otherwise give the inputs after the first `known_inputs` the scale that they had.

    A trained normaliser has seen so many samples that it would take as many again to learn that scale. The weights of
    those inputs are zero, so the snapshot plays as before.
    """
    opponents = (*names_of(snapshot.plugin, "sparring_bot"), *DUEL_BOTS)
    mix = {"self_play": 0.0, "past_play": 0.0, "league_play": 0.0, "sparring": opponents}
    small = dataclasses.replace(config, arenas=_ARENAS, rollout_steps=_TICKS, **mix)  # type: ignore[arg-type]
    model, policy = copy.deepcopy(snapshot.model), snapshot.model.policy()
    arenas = Arenas(small, dataclasses.replace(snapshot, config=dataclasses.asdict(config)), pool)
    seen = arenas.play(policy).observations[..., known_inputs:].astype("f8")
    if config.normalise_observations:
        model.observation_moments.mean[known_inputs:] = seen.mean(axis=(0, 1))
        model.observation_moments.variance[known_inputs:] = seen.var(axis=(0, 1))
    return dataclasses.replace(snapshot, model=model)
