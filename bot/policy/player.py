"""How a snapshot is connected to the game: its inputs, its action mapping, its reward and its plugin."""

from collections.abc import Sequence
from typing import Annotated

from tankppo.bot.config import TERMS, RewardConfig
from tankppo.bot.perception.features import FEATURES, FRAME, groups_of
from tankppo.bot.perception.mind import HISTOGRAMS, NEIGHBOURS
from tankppo.bot.plugins.hooks import Hooks
from tankppo.bot.plugins.registry import functions_for
from tankppo.bot.policy.reward import Terms
from tankppo.compiled.records import Record, Table
from tankppo.controller import mapping
from tankppo.ppo.config import MAX_WIDTH
from tankppo.ppo.network import Layout
from tankppo.ppo.snapshot import Snapshot

_STATISTICS = {mapping.ARENA: 0, mapping.RELATIVE: HISTOGRAMS, mapping.ORBIT: NEIGHBOURS}


class Wiring(Record):
    layout: Layout
    inputs: int
    positions: Annotated[Table[int], MAX_WIDTH]  # Of its inputs among the features; ~n for a plugin's nth.
    groups: int  # Of features.
    keeps_statistics: int
    mapping: int
    reward: Terms
    credits_shots: bool
    hooks: Hooks


def statistics_for(features: Sequence[str], mapping_name: str) -> int:
    """The kinds that a mind must keep for these."""
    groups = groups_of(features)
    statistics = groups & (HISTOGRAMS | NEIGHBOURS) | _STATISTICS[mapping.MAPPINGS[mapping_name]]
    return statistics or (HISTOGRAMS if groups & FRAME else 0)  # Either kind follows the enemy's waves.


def wire(wiring: Wiring, snapshot: Snapshot, reward: RewardConfig, learning: bool) -> None:
    """For a snapshot that `check_playable` has passed. Its plugin's reward terms are needed only for `learning`."""
    wiring.layout, wiring.inputs = snapshot.model.architecture.layout, len(snapshot.features)
    added = snapshot.plugin.features if snapshot.plugin else ()
    for index, name in enumerate(snapshot.features):
        wiring.positions[index] = FEATURES[name][0] if name in FEATURES else ~added.index(name)
    wiring.mapping, wiring.groups = mapping.MAPPINGS[snapshot.mapping], groups_of(snapshot.features)
    # A plugin's view has the nearest wave.
    wiring.keeps_statistics = statistics_for(snapshot.features, snapshot.mapping) or HISTOGRAMS * bool(snapshot.plugin)
    for name in TERMS:
        setattr(wiring.reward, name, getattr(reward, f"reward_{name}"))
    wiring.credits_shots = reward.credit_shots
    _hook_up(wiring, snapshot, learning)


def _hook_up(wiring: Wiring, snapshot: Snapshot, learning: bool) -> None:
    hooks, features = wiring.hooks, functions_for(snapshot, "feature")
    rewards = functions_for(snapshot, "reward") if learning else []
    hooks.feature_count, hooks.reward_count = len(features), len(rewards)
    for index, function in enumerate(features):
        hooks.features[index] = function.address
    for index, function in enumerate(rewards):
        hooks.rewards[index] = function.address
        wiring.reward.added[index] = snapshot.config[f"reward_{function.part.name}"]
    for function in functions_for(snapshot, "mapping"):
        hooks.mapping = function.address
