"""A set of games played side by side under the official rules, and who plays in them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tankppo.bot.config import GUEST, RewardConfig, script_of
from tankppo.bot.plugins.registry import _functions, check_faults, guests
from tankppo.bot.policy.player import Wiring, wire
from tankppo.compiled.records import as_array
from tankppo.compiled.rng import seed_state
from tankppo.game.messages import GameSetup
from tankppo.game.tick import setup_record
from tankppo.ppo.snapshot import Part, Snapshot
from tankppo.server_mock.sim.world import new_worlds
from tankppo.training.rollout.bouts import NETWORK, Bout, play_bouts

TO_THE_END = 2**62


class Ring:
    """Player 0 of each game is `ours`, and player 1 is `rival`: a sparring bot's name or a snapshot."""

    def __init__(self, games: int, ours: Snapshot, rival: str | Snapshot, reward: RewardConfig | None = None) -> None:
        self._arguments = games, ours, rival, reward
        self.worlds = new_worlds(games, 2, setup_record(GameSetup()))
        self.bouts = Bout.zeros(games)
        self._scripts = NETWORK, script_of(rival) if isinstance(rival, str) else NETWORK
        networks = ours, ours if isinstance(rival, str) else rival
        self._policies = networks[0].model.policy(), networks[1].model.policy()
        self._wirings = Wiring.zeros(2)
        for wiring, network in zip(self._wirings, networks, strict=True):
            wire(wiring, network, reward or RewardConfig(), learning=False)
        self._guest = guests()[rival].part if isinstance(rival, str) and self._scripts[1] == GUEST else None
        self._link_guest()
        self._has_plugin = any(network.plugin for network in networks) or GUEST in self._scripts

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built anew and given the games' bytes, since a plugin's addresses are good for one process."""
        return Ring, self._arguments, (self._guest, [memory.tobytes() for memory in self._memories()])

    def __setstate__(self, state: tuple[Part | None, list[bytes]]) -> None:
        self._guest, saved = state
        self._link_guest()  # A later plugin may have another bot of that name.
        for memory, data in zip(self._memories(), saved, strict=True):
            memory[:] = np.frombuffer(data, np.uint8)

    def _memories(self) -> list[Any]:
        return [as_array(table).reshape(-1).view(np.uint8) for table in (*self.worlds, self.bouts)]

    def _link_guest(self) -> None:
        if self._guest:
            self._wirings[1].hooks.guest = next(each.address for each in _functions() if each.part == self._guest)

    def new_game(self, index: int, keys: Sequence[int], rounds: int, our_tank: int = 0) -> Bout:
        """`keys` decide all that is random in it."""
        as_array(self.bouts)[index : index + 1].view(np.uint8)[:] = 0
        bout = self.bouts[index]
        bout.rounds, bout.starts.state = rounds, seed_state(*keys, 1)
        for side, player in enumerate(bout.players):
            player.script, player.tank = self._scripts[side], side ^ our_tank
            player.mind.rng.state = seed_state(*keys, 2 + side)
        return bout

    def play(self, turns: int) -> None:
        play_bouts(self.worlds, self.bouts, self._wirings, self._policies, turns)
        if self._has_plugin:
            check_faults(as_array(self.bouts)["players"]["mind"])
