"""All the arenas of a run, and whom the learner meets in each."""

import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tankppo.bot.config import DUEL_BOTS, SPARRING_BOTS, TERMS
from tankppo.bot.policy.player import PlayerSettings
from tankppo.compiled.records import Floats
from tankppo.compiled.threads import ThreadPool
from tankppo.game.game_types import MELEE, tank_count, team_size
from tankppo.game.messages import GameSetup
from tankppo.match.scores import Tally
from tankppo.ppo.rollout import Rollout
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import load_shipped
from tankppo.training.config import MAX_LEAGUE, SPARRING_WEIGHTS, TrainConfig
from tankppo.training.league.ratings import AMONG_PAST, BY_RATING, League
from tankppo.training.rollout.games import Games, GamesConfig

SHORTEST_SIDE, LONGEST_SIDE = 400, 2000  # Of the arenas that vary.
SELF, PAST, TARGET = "self", "past", "target"
_LONGEST_DELAY = 3


class Arenas:
    """The players are the learner, the sparring bots, any `others`, its styled copies, and then the league's slots.

    `config.sparring` may name `others`, which can be snapshots of any shape. A `target` is the only opponent. The
    league begins as `past`, or else as the learner itself. A target is as wary as it was given, whatever
    `config.wary` says of the rest.
    """

    def __init__(
        self,
        config: TrainConfig,
        snapshot: Snapshot,
        pool: ThreadPool,
        past: Sequence[Floats] = (),
        others: Mapping[str, PlayerSettings] = {},
        target: PlayerSettings | None = None,
    ) -> None:
        if target:
            config, others = only_against_target(config), {TARGET: target}
        copy = functools.partial(PlayerSettings, snapshot, is_wary=config.wary)
        styled = {f"{SELF}+{style}": copy(style=style, own_metrics=True) for style in config.styles}
        named = {SELF: copy(config, samples=True)} | {n: PlayerSettings(n) for n in DUEL_BOTS}
        named |= {part.name: PlayerSettings(part) for part in snapshot.parts("sparring_bot")} | dict(others) | styled
        named |= {n: _sparring_player(n, config.wary) for n in dict.fromkeys(config.sparring) if n not in named}
        self._names, self._pool, self._config = list(named), pool, config
        self._added_terms = [part.name for part in snapshot.parts("reward")]
        self._policy_size = len(snapshot.model.policy())

        rated, among_past, fixed = divide_arenas(config)
        slots = [copy(samples=config.past_samples, own_metrics=config.own_metrics)] * league_slots(config)
        drawn = [*config.sparring, *(f"{SELF}+{style}" for style in config.styles)]
        opponents = [len(named)] * (rated + among_past) + [self._names.index(name) for name in fixed]
        self._met = {*fixed, *([PAST] if rated + among_past else ()), *(drawn if rated else ())}
        self._copies = [0, *map(self._names.index, styled)]
        self.games = _new_games(config, [*named.values(), *slots], opponents)
        self.games.games["draws_by"][: rated + among_past] = [BY_RATING] * rated + [AMONG_PAST] * among_past
        for index in range(config.arenas):
            self.games.new_game(index, (config.seed, snapshot.model.steps, index), rounds=0)

        listed = np.array([drawn.count(name) for name in named])
        self.league = League(
            listed, self.games.policies[: len(named) + len(slots)], config.league_size, config.league_draw == "hardest"
        )
        self.sparring_players = range(1, len(named))
        for policy in past or [snapshot.model.policy()]:
            self.league.admit(policy, "start")

    def change_target(self, policy: Floats) -> None:
        self.games.policies[self._names.index(TARGET), : len(policy)] = policy

    def play(self, policy: Floats, imitation: float = 0.0) -> Rollout:
        """Play one rollout in every arena. The buffer is reused by the next call."""
        games = self.games
        games.policies[self._copies, : len(policy)] = policy
        games.players[0].reward.regret = self._config.reward_regret - imitation
        games.seats["paid"] = games.tallies[:] = 0
        games.play(self._config.rollout_steps, self.league.odds(), self._pool)
        self.league.rate(games.tallies[:, : len(self.league.ratings)])
        return games.rollout

    def admit(self, policy: Floats, label: str) -> None:
        self.league.admit(policy, label, self.games.seats["player"].ravel().tolist())

    def payoffs(self) -> dict[str, float]:
        """The learner's recent share of the score against each opponent that is drawn by rating."""
        league = self.league
        names = {player: self._names[player] for player in self.sparring_players if self._names[player] in self._met}
        names |= {slot: league.labels[slot] for slot in league.past}
        return {name: round(1.0 - float(league.ratings[player]), 3) for player, name in names.items()}

    def past_policies(self) -> list[Floats]:
        """The oldest first."""
        return [self.games.policies[slot, : self._policy_size] for slot in self.league.past]

    def results(self) -> dict[str, Tally]:
        """By opponent, for the latest rollout."""
        tallies, named = self.games.tallies, len(self._names)
        columns = {SELF: tallies[:, 0], PAST: tallies[:, named:]}
        columns |= {self._names[player]: tallies[:, player] for player in self.sparring_players}
        return {
            name: Tally(*(column[field].sum().item() for field in column.dtype.names))
            for name, column in columns.items()
            if name in self._met
        }

    def rewards(self) -> dict[str, float]:
        """What each term paid per step, in the latest rollout."""
        paid = self.games.seats["paid"]
        terms = {term: paid[term] for term in TERMS} | dict(zip(self._added_terms, paid["added"].T, strict=False))
        return {term: float(amounts.sum()) / self.games.rollout.rewards.size for term, amounts in terms.items()}

    def memory(self) -> list[Any]:
        return [*self.games.memory(), *self.league.memory()]


def _sparring_player(name: str, is_wary: bool) -> PlayerSettings:
    assert name in (*SPARRING_BOTS, *SPARRING_WEIGHTS)
    who = name if name in SPARRING_BOTS else load_shipped(name).snapshot
    return PlayerSettings(who, own_metrics=True, is_wary=is_wary)


def learners_in(game_type: str) -> int:
    """The first seats of an arena that is not self-play. More would teach a melee's learner mostly about itself."""
    return 3 if game_type == MELEE else team_size(game_type)


def only_against_target(config: TrainConfig) -> TrainConfig:
    alone = dataclasses.replace(config, sparring=(TARGET,), styles=(), league_size=1, late_play=0.0, varied_arenas=0.0)
    return dataclasses.replace(alone, self_play=0.0, past_play=0.0, league_play=0.0, unaided_play=0.0)


def divide_arenas(config: TrainConfig) -> tuple[int, int, list[str]]:
    """How many draw each opponent by rating, how many from the past snapshots, and the opponent in each of the rest."""
    past = round(config.arenas * config.past_play)
    own = config.arenas - past
    if config.sparring:
        own = min(own, round(config.arenas * config.self_play))
    rated = round((config.arenas - past - own) * config.league_play)
    scripts = itertools.islice(itertools.cycle(config.sparring), config.arenas - past - own - rated)
    return rated, past, [*[SELF] * own, *scripts]


def league_slots(config: TrainConfig) -> int:
    rated, past, _ = divide_arenas(config)
    return config.league_size + min(rated + past, MAX_LEAGUE)


def _new_games(config: TrainConfig, players: Sequence[PlayerSettings], opponents: Sequence[int]) -> Games:
    """Which arenas vary, their sizes, and which are late or unaided, depend on the seed alone."""
    rng = np.random.default_rng([config.seed, config.arenas])
    sizes = np.exp(rng.uniform(np.log(SHORTEST_SIDE), np.log(LONGEST_SIDE), (config.arenas, 2))).round()
    usual = rng.permutation(config.arenas) >= config.arenas * config.varied_arenas
    sizes[usual] = config.arena_width, config.arena_height
    width, height = sizes.max(axis=0).astype(int).tolist()
    largest = GameSetup(gun_cooling_rate=config.gun_cooling_rate, arena_width=width, arena_height=height)
    seats, team = tank_count(config.game_type), team_size(config.game_type)
    learners = learners_in(config.game_type)
    lengths = config.rollout_steps, config.max_game_rounds, config.max_round_turns
    seating = [[0] * learners + [opponent] * (seats - learners) for opponent in opponents]
    games = Games(players, seating, GamesConfig(largest, *lengths, team_size=team, settles_rounds=True))
    games.worlds.arenas["setup"]["width"], games.worlds.arenas["setup"]["height"] = sizes.T
    late = rng.permutation(config.arenas) < int(config.arenas * config.late_play)
    games.games["delay"] = late * rng.integers(1, _LONGEST_DELAY + 1, config.arenas)
    games.seats["is_unaided"][rng.permutation(config.arenas) < int(config.arenas * config.unaided_play)] = True
    return games
