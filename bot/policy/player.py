"""Who fills a seat, and how: its weights, inputs, mapping, sampling, latency and reward. Many seats may share one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from tankppo.bot.config import CROWD_BOTS, GUEST, STYLES, TERMS, RewardConfig, script_of
from tankppo.bot.perception.features import FEATURES, needs_of
from tankppo.bot.perception.scene import Needs
from tankppo.bot.plugins.hooks import Hooks
from tankppo.bot.plugins.registry import function_of, functions_for, guests
from tankppo.bot.policy.reward import Terms
from tankppo.compiled.records import Floats, Record, Table, aligned_floats
from tankppo.controller import mapping
from tankppo.ppo.config import MAX_WIDTH
from tankppo.ppo.network import Layout
from tankppo.ppo.snapshot import Part, Snapshot

# What decides.
NETWORK = 0
SCRIPT = 1
CALLER = 2  # It has a snapshot's inputs and mapping, but its outputs are written from outside.

_FLOATS_PER_CACHE_LINE = 16


@dataclass
class PlayerSettings:
    who: Snapshot | str | Part  # A snapshot that is playable, or a sparring bot.
    reward: RewardConfig | None = None  # Without one it is paid nothing, and needs no plugin's reward terms.
    samples: bool = False  # Otherwise it takes the mean action.
    latency: int = 0  # Turns by which a simulated game delays its intents.
    is_caller: bool = False
    style: str = STYLES[0]  # Of a snapshot.
    own_metrics: bool = False  # A snapshot draws how its predictors weigh each trait, for each game.
    is_wary: bool = True  # A snapshot that prices its shots adds noise against an enemy that foresees it.

    def __post_init__(self) -> None:
        if isinstance(self.who, str) and (script_of(self.who) == GUEST or self.who in guests()):
            self.who = guests()[self.who].part  # A later plugin may have another bot of that name.

    @property
    def duellist(self) -> Snapshot | str | None:
        """Who takes over for the last enemy. A caller is never relieved."""
        if isinstance(self.who, Snapshot):
            return None if self.is_caller else self.who.duellist
        return "champion" if self.who in CROWD_BOTS else None

    @property
    def parts(self) -> Sequence[Part]:
        """Of a plugin, that it may need."""
        if isinstance(self.who, Snapshot):
            return self.who.plugin.parts if self.who.plugin else ()
        return [self.who] if isinstance(self.who, Part) else []


class Player(Record):
    """`PlayerSettings` as kernels read them. It holds a plugin's addresses, so it is never saved."""

    kind: int
    script: int
    samples: bool
    is_paid: bool
    credits_shots: bool
    own_metrics: bool
    style: int
    latency: int
    duellist: int  # The player that takes over for the last enemy, or 0 for none.
    needs: Needs
    mapping: int
    reward: Terms
    hooks: Hooks
    positions: Annotated[Table[np.int16], MAX_WIDTH]  # Of its inputs among the features; ~n for a plugin's nth.
    layout: Layout


def with_duellists(given: Sequence[PlayerSettings]) -> list[PlayerSettings]:
    """Those given, then their duellists."""
    duellists = {id(one.duellist): PlayerSettings(one.duellist, is_wary=one.is_wary) for one in given if one.duellist}
    return [*given, *duellists.values()]


def compile_players(given: Sequence[PlayerSettings]) -> tuple[Table[Player], Floats]:
    """The records, and a row of weights for each, in the order of `with_duellists`."""
    settings = with_duellists(given)
    players = Player.zeros(len(settings))
    weights = {n: each.who.model.policy() for n, each in enumerate(settings) if isinstance(each.who, Snapshot)}
    width = max(map(len, weights.values()), default=1)
    policies = aligned_floats(len(settings) * (width + -width % _FLOATS_PER_CACHE_LINE)).reshape(len(settings), -1)
    for number, (player, each) in enumerate(zip(players, settings, strict=True)):
        player.samples, player.latency = each.samples, each.latency
        player.style, player.own_metrics = STYLES.index(each.style), each.own_metrics
        if isinstance(each.who, Snapshot):
            player.kind = CALLER if each.is_caller else NETWORK
            policies[number, : len(weights[number])] = weights[number]
            _describe_network(player, each.who)
            player.needs.wary = each.is_wary and player.needs.refines
            if each.reward:
                _describe_reward(player, each.who, each.reward)
        elif isinstance(each.who, Part):
            player.kind, player.script, player.hooks.guest = SCRIPT, GUEST, function_of(each.who).address
        else:
            player.kind, player.script = SCRIPT, script_of(each.who)
            player.needs.crowd = each.who in CROWD_BOTS
        player.needs.tracks = player.needs.crowd or bool(each.duellist) or number >= len(given)
        if number < len(given) and each.duellist:
            player.duellist = [id(other.who) for other in settings].index(id(each.duellist), len(given))
    return players, policies


def _describe_network(player: Player, snapshot: Snapshot) -> None:
    player.layout = snapshot.model.architecture.layout
    added = snapshot.plugin.features if snapshot.plugin else ()
    for index, name in enumerate(snapshot.features):
        player.positions[index] = np.int16(FEATURES[name][0] if name in FEATURES else ~added.index(name))
    player.mapping = mapping.MAPPINGS[snapshot.mapping]
    player.needs = needs_of(snapshot.features, snapshot.mapping, bool(snapshot.plugin))
    for index, function in enumerate(functions_for(snapshot, "feature")):
        player.hooks.features[index], player.hooks.feature_count = function.address, index + 1
    for function in functions_for(snapshot, "mapping"):
        player.hooks.mapping = function.address


def _describe_reward(player: Player, snapshot: Snapshot, reward: RewardConfig) -> None:
    player.is_paid, player.credits_shots = True, reward.credit_shots
    for name in TERMS:
        setattr(player.reward, name, getattr(reward, f"reward_{name}"))
    for index, function in enumerate(functions_for(snapshot, "reward")):
        player.hooks.rewards[index], player.hooks.reward_count = function.address, index + 1
        player.reward.added[index] = snapshot.config[f"reward_{function.part.name}"]
