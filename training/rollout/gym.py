"""All the arenas of a run, and who plays in each."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from tankppo.bot.config import TERMS, script_of
from tankppo.bot.plugins.registry import check_faults, functions_for
from tankppo.bot.policy.player import wire
from tankppo.compiled.records import Floats, as_array
from tankppo.compiled.rng import seed_state
from tankppo.compiled.threads import ThreadPool, new_counters
from tankppo.controller.mapping import OUTPUTS
from tankppo.game.messages import GameSetup
from tankppo.game.tick import setup_record
from tankppo.ppo.rollout import Rollout, new_rollout
from tankppo.ppo.snapshot import Snapshot
from tankppo.server_mock.sim.world import Worlds, new_worlds
from tankppo.training.config import TrainConfig
from tankppo.training.rollout.arena import FIRST_PAST, OWN, PAST, RETIRED, SELF, Desk, Duel, Policies, play_rollout

SHORTEST_SIDE, LONGEST_SIDE = 400, 2000  # Of the arenas that vary.


@dataclass
class Results:
    """The learner's finished rounds against one opponent."""

    rounds: int = 0
    wins: int = 0
    score: float = 0.0
    opponent_score: float = 0.0


class Gym:
    def __init__(self, config: TrainConfig, snapshot: Snapshot, pool: ThreadPool, explore: bool = True) -> None:
        self.worlds = _new_arenas(config)
        self.duels = Duel.zeros(config.arenas)
        opponents, rated = _assign_opponents(config)
        lanes = itertools.count()
        for index, (duel, opponent) in enumerate(zip(self.duels, opponents, strict=True)):
            duel.opponent, duel.by_rating = opponent, index < rated
            duel.entry = OWN if opponent == SELF else RETIRED if opponent == PAST else opponent
            self.worlds.arenas[index].rng.state = seed_state(config.seed, snapshot.model.steps, index)
            for side, seat in enumerate(duel.seats):
                seat.lane = next(lanes) if side == 0 or opponent == SELF else -1
                seat.rng.state = seed_state(config.seed, snapshot.model.steps, index, side + 1, 1)
                seat.mind.rng.state = seed_state(config.seed, snapshot.model.steps, index, side + 1, 2)

        self.rollout = new_rollout(next(lanes), config.rollout_steps, len(snapshot.features), OUTPUTS)
        self._drawn = np.zeros((opponents.count(PAST), len(snapshot.model.policy())), np.float32)
        drawable = [script_of(name) for name in config.sparring if rated]
        self._pool, self._names = pool, _opponent_names(opponents + drawable, config)
        self._added_terms = [part.name for part in snapshot.plugin.of_kind("reward")] if snapshot.plugin else []
        self._desks = Desk.zeros(pool.size)
        for desk in self._desks:
            wire(desk.wiring, snapshot, config, learning=True)
            for guest in functions_for(snapshot, "sparring_bot"):
                desk.wiring.hooks.guest = guest.address
            desk.explore = explore
            desk.max_game_rounds, desk.max_round_turns = config.max_game_rounds, config.max_round_turns

    def play(self, policy: Floats, league: Floats, odds: Floats | None = None) -> Rollout:
        """Play one rollout in every arena. The buffer is reused by the next call."""
        policies = Policies(policy, league, np.ones(1) if odds is None else odds, self._drawn)
        claimed = new_counters(1)
        as_array(self.duels)["paid"] = as_array(self.duels)["tallies"] = 0
        calls = [
            (self.worlds, self.duels, self._desks, policies, self.rollout, n, claimed) for n in range(self._pool.size)
        ]
        self._pool.run(play_rollout, calls)
        check_faults(as_array(self.duels)["seats"]["mind"])
        return self.rollout

    def tallies(self) -> Any:
        """The latest rollout's `Tally` for each entry, summed over the arenas."""
        tallies = as_array(self.duels)["tallies"]
        return np.rec.fromarrays([tallies[field].sum(axis=0) for field in tallies.dtype.names], tallies.dtype)

    def results(self) -> dict[str, Results]:
        """By opponent, for the latest rollout."""
        tallies = self.tallies()
        return {
            name: Results(*(tallies[field][entries].sum().item() for field in tallies.dtype.names))
            for name, entries in self._names.items()
        }

    def retire(self, count: int) -> None:
        """The league has lost its oldest `count` snapshots. Games against them go on."""
        entries = as_array(self.duels)["entry"]
        entries[entries >= FIRST_PAST] = np.maximum(entries[entries >= FIRST_PAST] - count, RETIRED)

    def rewards(self) -> dict[str, float]:
        """What each term paid per step, in the latest rollout."""
        paid = as_array(self.duels)["paid"]
        terms = {term: paid[term] for term in TERMS} | dict(zip(self._added_terms, paid["added"].T, strict=False))
        return {term: float(amounts.sum()) / self.rollout.rewards.size for term, amounts in terms.items()}

    def state(self) -> list[Any]:
        """The arrays that hold every game under way. Events are left out: each turn writes them afresh."""
        worlds = self.worlds
        return [worlds.arenas, worlds.tanks, worlds.bullets, worlds.harm, self.duels, self._drawn]


def _new_arenas(config: TrainConfig) -> Worlds:
    """Which arenas vary, and their sizes, depend on the seed alone."""
    rng = np.random.default_rng([config.seed, config.arenas])
    sizes = np.exp(rng.uniform(np.log(SHORTEST_SIDE), np.log(LONGEST_SIDE), (config.arenas, 2))).round()
    usual = rng.permutation(config.arenas) >= config.arenas * config.varied_arenas
    sizes[usual] = config.arena_width, config.arena_height
    width, height = sizes.max(axis=0).astype(int).tolist()
    largest = GameSetup(gun_cooling_rate=config.gun_cooling_rate, arena_width=width, arena_height=height)
    worlds = new_worlds(config.arenas, 2, setup_record(largest))
    worlds.arenas["setup"]["width"], worlds.arenas["setup"]["height"] = sizes.T
    return worlds


def _opponent_names(opponents: list[int], config: TrainConfig) -> dict[str, slice]:
    """Those that can be met, and their entries."""
    names = {"self": slice(OWN, OWN + 1)} if SELF in opponents else {}
    if PAST in opponents:
        names["past"] = slice(RETIRED, None)
    for script, name in sorted((script_of(name), name) for name in config.sparring):
        if script in opponents:
            names[name] = slice(script, script + 1)
    return names


def _assign_opponents(config: TrainConfig) -> tuple[list[int], int]:
    """And how many of the first arenas draw theirs by rating. Those start as PAST, since they may become so."""
    past = round(config.arenas * config.past_play)
    own = config.arenas - past
    if config.sparring:
        own = min(own, round(config.arenas * config.self_play))
    rated = round((config.arenas - past - own) * config.league_play)
    scripts = itertools.cycle(script_of(name) for name in config.sparring)
    fixed = list(itertools.islice(scripts, config.arenas - past - own - rated))
    return [PAST] * (rated + past) + [SELF] * own + fixed, rated
