"""A set of games played side by side. Training, evaluation and the environments differ only in who fills the seats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tankppo.bot.plugins.registry import PluginSources, check_faults
from tankppo.bot.policy.caller import Caller
from tankppo.bot.policy.player import PlayerSettings, compile_players
from tankppo.bot.policy.seat import NOT_RECORDED, Scratch, Seat
from tankppo.compiled.records import Floats, as_array
from tankppo.compiled.rng import seed_state
from tankppo.compiled.threads import ThreadPool, new_counters
from tankppo.controller.mapping import OUTPUTS
from tankppo.game.messages import GameSetup
from tankppo.game.tick import setup_record
from tankppo.ppo.rollout import new_rollout
from tankppo.server_mock.sim.world import new_worlds
from tankppo.training.rollout import loop
from tankppo.training.rollout.loop import KEEPS_OPPONENTS, Game, Schedule, Shared, State, TallyRecord

UNLIMITED = 2**62
_BLOCK_GAMES = 8  # Played in step with each other, so that the actor runs on batches.
_PRICED_BLOCK_GAMES = 2  # Seats that price their shots are so large that more would overflow the cache.
_BLOCKS_PER_THREAD = 4  # At least, so that threads finish at about the same time.


@dataclass(frozen=True)
class GamesConfig:
    setup: GameSetup | None = None  # Of the largest arena; the official default if None.
    rollout_steps: int = 0  # The seats of player 0 are recorded, in rollouts of this length.
    max_game_rounds: int = 0  # See `Schedule` for these.
    max_round_turns: int = UNLIMITED
    start_is_a_step: bool = False
    team_size: int = 1
    settles_rounds: bool = False


class Games:
    """`seating` is [games, seats] of indices into `players`. Each game waits for its `new_game`."""

    def __init__(self, players: Sequence[PlayerSettings], seating: ArrayLike, config: GamesConfig) -> None:
        self._arguments = players, seating, config
        count, size = np.shape(seating)
        self.players, self.policies = compile_players(players)
        self.worlds = new_worlds(count, size, setup_record(config.setup or GameSetup()))
        self.worlds.tanks["team"] = np.arange(size) // config.team_size
        self.games, self.seats = as_array(Game.zeros(count)), as_array(Seat.zeros(count, size))
        self.tallies = as_array(TallyRecord.zeros(count, len(players)))
        self.games["draws_by"], self.seats["player"] = KEEPS_OPPONENTS, seating
        recorded = (self.seats["player"] == 0) & (config.rollout_steps > 0)
        self.seats["lane"]["index"] = np.where(recorded, recorded.cumsum().reshape(count, size) - 1, NOT_RECORDED)
        layout = self.players[0].layout
        self.rollout = new_rollout(
            recorded.sum(), config.rollout_steps, layout.inputs, OUTPUTS, layout.scorers_start > 0
        )
        self._schedules = as_array(Schedule.zeros(1))
        self._schedules[0] = tuple(getattr(config, name) for name in Schedule.dtype.names or ())
        self._state = State(self.worlds, self.games, self.seats.reshape(-1), self.tallies)
        self._scratches: list[Any] = []
        self._has_plugin = any(each.parts for each in players)
        self._block_games = _PRICED_BLOCK_GAMES if self.players[0].needs.prices else _BLOCK_GAMES

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built anew and given the games' bytes, since a plugin's addresses are good for one process."""
        plugins = PluginSources(part for each in self._arguments[0] for part in each.parts)
        return _rebuild, (plugins, self._arguments, [array.tobytes() for array in (*self.memory(), self.tallies)])

    def memory(self) -> list[Any]:
        """The arrays that hold every game under way. Events are left out: each turn writes them afresh."""
        return [self.worlds.arenas, self.worlds.tanks, self.worlds.bullets, self.worlds.harm, self.games, self.seats]

    def new_game(self, index: int, keys: Sequence[int], rounds: int) -> Game:
        """`keys` decide all that is random in it. With no `rounds`, its length and opponents are drawn."""
        game: Game = self.games[index]
        game.rounds_left, game.is_new, game.in_round = rounds, True, False
        game.starts.state, game.draws.state = seed_state(*keys, 1), seed_state(*keys, 1, 1)
        for number, seat in enumerate(self.seats[index]):
            seat.mind.rng.state, seat.rng.state = seed_state(*keys, 2 + number), seed_state(*keys, 2 + number, 1)
        return game

    def play(self, steps: int, odds: Floats | None = None, pool: ThreadPool | None = None) -> None:
        """That many steps of each game, or what is left of it. If any seat is recorded, give `rollout_steps`."""
        threads, claimed = pool.size if pool else 1, new_counters(1)
        self._scratches += [Scratch.zeros(1) for _ in range(threads - len(self._scratches))]
        shared = Shared(self._schedules, self.players, self.policies, np.ones((1, 1)) if odds is None else odds)
        work = steps, min(self._block_games, -(-len(self.games) // (_BLOCKS_PER_THREAD * (threads - 1) + 1)))
        calls = [(self._state, shared, self.rollout, scratch, work, claimed) for scratch in self._scratches[:threads]]
        if pool:
            pool.run(loop.play, calls)
        else:
            loop.play(*calls[0])
        if self._has_plugin:
            check_faults(self.seats)

    def ask(self, caller: Caller, player: int) -> None:
        """For the outputs of that player's living tanks."""
        is_alive = self.seats["mind"]["me"]["energy"] >= 0.0
        caller.answer(self.seats, (self.seats["player"] == player) & self.games["in_round"][:, None] & is_alive)

    def play_out(self, caller: Caller | None = None) -> None:
        """To the end of every game. A `caller` answers for player 0, and needs `start_is_a_step`."""
        while self.games["in_round"].any() or self.games["rounds_left"].any():
            if caller:
                self.ask(caller, 0)
            self.play(1 if caller else UNLIMITED)


def _rebuild(_: PluginSources, arguments: tuple[Any, ...], saved: list[bytes]) -> Games:
    games = Games(*arguments)
    for array, data in zip((*games.memory(), games.tallies), saved, strict=True):
        array.reshape(-1).view(np.uint8)[:] = np.frombuffer(data, np.uint8)
    return games
