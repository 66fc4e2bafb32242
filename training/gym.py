"""All the arenas of a run, and who plays in each."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from tankppo.bot.config import SPARRING_BOTS
from tankppo.bot.policy import wire
from tankppo.bot.reward import TERMS, set_reward_weights
from tankppo.controller.mapping import OUTPUTS
from tankppo.game.messages import GameSetup
from tankppo.game.tick import setup_record
from tankppo.ppo.rollout import Rollout, new_rollout
from tankppo.ppo.snapshot import Snapshot
from tankppo.records import Floats, as_array
from tankppo.rng import seed_state
from tankppo.server_mock.world import new_worlds
from tankppo.threads import Crew, new_counters
from tankppo.training.arena import PAST, SELF, Desk, Duel, Policies, play_rollout
from tankppo.training.config import TrainConfig

_NAMES = {SELF: "self", PAST: "past", **dict(enumerate(SPARRING_BOTS))}


@dataclass
class Results:
    """The learner's finished rounds against one opponent."""

    rounds: int = 0
    wins: int = 0
    score: float = 0.0
    opponent_score: float = 0.0


class Gym:
    def __init__(self, config: TrainConfig, snapshot: Snapshot, crew: Crew, explore: bool = True) -> None:
        size = {"arena_width": config.arena_width, "arena_height": config.arena_height}
        setup = replace(GameSetup(), gun_cooling_rate=config.gun_cooling_rate, **size)
        self.worlds = new_worlds(config.arenas, 2, setup_record(setup))
        self.duels = Duel.zeros(config.arenas)
        opponents = _assign_opponents(config)
        lanes = itertools.count()
        for index, (duel, opponent) in enumerate(zip(self.duels, opponents, strict=True)):
            duel.opponent = opponent
            self.worlds.arenas[index].rng.state = seed_state(config.seed, snapshot.model.steps, index)
            for side, seat in enumerate(duel.seats):
                seat.lane = next(lanes) if side == 0 or opponent == SELF else -1
                seat.rng.state = seed_state(config.seed, snapshot.model.steps, index, side + 1, 1)
                seat.mind.rng.state = seed_state(config.seed, snapshot.model.steps, index, side + 1, 2)

        self.rollout = new_rollout(next(lanes), config.rollout_steps, len(snapshot.features), OUTPUTS)
        self._drawn = np.zeros((opponents.count(PAST), len(snapshot.model.policy())), np.float32)
        self._crew = crew
        self._desks = Desk.zeros(crew.size)
        for desk in self._desks:
            wire(desk.wiring, snapshot)
            set_reward_weights(desk.wiring.reward, config)
            desk.explore = explore
            desk.max_game_rounds, desk.max_round_turns = config.max_game_rounds, config.max_round_turns

    def play(self, policy: Floats, league: Floats) -> Rollout:
        """Play one rollout in every arena. The buffer is reused by the next call."""
        policies = Policies(policy, league, self._drawn)
        claimed = new_counters(1)
        as_array(self.duels)["paid"] = 0.0
        calls = [
            (self.worlds, self.duels, self._desks, policies, self.rollout, n, claimed) for n in range(self._crew.size)
        ]
        self._crew.run(play_rollout, calls)
        return self.rollout

    def results(self) -> dict[str, Results]:
        """By opponent, for the latest rollout."""
        duels = as_array(self.duels)
        results = {}
        for opponent, name in _NAMES.items():
            tallies = duels["tally"][duels["opponent"] == opponent]
            if len(tallies):
                results[name] = Results(*(tallies[field].sum().item() for field in tallies.dtype.names))
        return results

    def rewards(self) -> dict[str, float]:
        """What each term paid per step, in the latest rollout."""
        paid = as_array(self.duels)["paid"]
        return {term: float(paid[term].sum()) / self.rollout.rewards.size for term in TERMS}

    def state(self) -> list[Any]:
        """The arrays that hold every game under way. Events are left out: each turn writes them afresh."""
        worlds = self.worlds
        return [worlds.arenas, worlds.tanks, worlds.bullets, worlds.harm, self.duels, self._drawn]


def _assign_opponents(config: TrainConfig) -> list[int]:
    past = round(config.arenas * config.past_play)
    own = config.arenas - past
    if config.sparring:
        own = min(own, round(config.arenas * config.self_play))
    scripts = itertools.cycle(SPARRING_BOTS.index(name) for name in config.sparring)
    return [PAST] * past + [SELF] * own + list(itertools.islice(scripts, config.arenas - past - own))
