"""From the names on the command line, or the policies of the Python API, to entrants."""

import contextlib
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tankppo.bot.client.caller_seat import CallerSeat
from tankppo.bot.client.identity import MAX_NAME_CHARS, check_bot_name
from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.config import DEFAULT_BOT_NAME
from tankppo.bot.online.online_seat import OnlineSeat
from tankppo.bot.plugins.marks import LEARNING, PLAYING
from tankppo.bot.plugins.registry import require
from tankppo.bot.policy.caller import Caller
from tankppo.bot.policy.player import PlayerSettings
from tankppo.errors import UserError
from tankppo.game.game_types import team_size
from tankppo.match.botdir.directory import BotDirectory
from tankppo.match.entrants import FIRST_TEAM_ID, BootedBot, Entrant, hosted_side
from tankppo.match.names import distinct, visible
from tankppo.match.opponents import Styled, find_opponent
from tankppo.store.bot_weights import BotWeights, FixedWeights
from tankppo.store.catalogue import Store, Weights

_OUR_TEAM_ID = FIRST_TEAM_ID + 1


@dataclass(frozen=True)
class LineupRequest:
    opponents: Sequence[str | Weights | Caller]
    name: str = DEFAULT_BOT_NAME
    weights: str | Weights | Caller | None = None  # Unless they are given by name, they are frozen.
    learn: bool = True
    opponents_learn: bool = False
    per_opponent: bool = False
    seed: int = 0
    settings: Mapping[str, object] = field(default_factory=dict)
    game_type: str = "classic"


class Lineup:
    """Making one checks every name and file, and starts nothing."""

    def __init__(self, store: Store, request: LineupRequest) -> None:
        self._store, self._request = store, request
        check_bot_name(request.name)
        self._weights = store.load(request.weights) if request.weights and isinstance(request.weights, str) else None
        self._opponents = [
            find_opponent(store, each, number=number) if isinstance(each, str) else each
            for number, each in enumerate(request.opponents, start=1)
        ]
        snapshots = [opponent for opponent in self._opponents if isinstance(opponent, Weights)]
        if request.opponents_learn and not snapshots:
            raise UserError("--opponents-learn needs an opponent that is a snapshot, such as `default`")
        for weights in snapshots if request.opponents_learn else ():
            require(weights.snapshot, LEARNING, weights.label)
        self._size = team_size(request.game_type) if len(self._opponents) == 1 else 1  # Of a side.
        for number, opponent in enumerate(self._opponents):
            if isinstance(opponent, BotDirectory) and self._size > 1:
                opponent.check_size(request.game_type)
                self._opponents[number] = opponent.as_side(FIRST_TEAM_ID, self._size)
        self.tanks = self._size + sum(
            len(each.programs) if isinstance(each, BotDirectory) else self._size for each in self._opponents
        )

    def enter(self, stack: contextlib.ExitStack) -> list[Entrant]:
        """Our bot first. `stack` saves and closes the seats."""
        request, names = self._request, {visible(self._request.name)}
        learned: list[OnlineSeat] = []
        seeds = itertools.count(request.seed)

        def learning_seat(name: str, weights: Weights | None, learn: bool, per_opponent: bool) -> LiveSeat:
            source = BotWeights(self._store, name, weights, learn)
            learned.append(OnlineSeat(name, source, next(seeds), request.settings, per_opponent))
            stack.callback(learned[-1].close)
            return learned[-1]

        team, entrants = range(self._size), list[Entrant]()  # Only the first member of a team learns.
        if isinstance(request.weights, Weights | Caller):
            seats = [frozen_seat(request.name, request.weights, next(seeds)) for _ in team]
        else:
            seats = [
                learning_seat(request.name, self._weights, request.learn and not n, request.per_opponent) for n in team
            ]
        entrants.append(hosted_side(request.name, seats, _OUR_TEAM_ID, ours=True))
        for number, opponent in enumerate(self._opponents, start=1):
            if isinstance(opponent, BotDirectory):
                continue
            if isinstance(opponent, str):
                name = distinct(opponent[:MAX_NAME_CHARS], names)
                seats = [LiveSeat(opponent, request.seed + number + n) for n in team]
            elif isinstance(opponent, Styled):
                name = distinct(f"{short_name(opponent.weights)}+{opponent.style}"[-MAX_NAME_CHARS:], names)
                player = PlayerSettings(opponent.weights.snapshot, style=opponent.style)
                seats = [LiveSeat(player, next(seeds)) for _ in team]
            elif request.opponents_learn and isinstance(opponent, Weights):
                name = distinct("rival", names)
                seats = [learning_seat(name, opponent, not n, per_opponent=False) for n in team]
            else:
                name = distinct(short_name(opponent), names)
                seats = [frozen_seat(name, opponent, next(seeds)) for _ in team]
            entrants.append(hosted_side(name, seats, FIRST_TEAM_ID))
        # Directories are named last, since a learning opponent's name says which weights are its own.
        for number, opponent in enumerate(self._opponents, start=1):
            if isinstance(opponent, BotDirectory):
                entrants.insert(number, BootedBot(opponent, distinct(opponent.name, names)))
        for learner in learned:
            learner.wait_until_ready()
        return entrants


def short_name(player: Weights | Caller) -> str:
    """For a bot: the last part of a path, cut to fit."""
    return player.label if isinstance(player, Caller) else re.split(r"[/\\]", player.label)[-1][:MAX_NAME_CHARS]


def frozen_seat(name: str, player: Weights | Caller, seed: int) -> LiveSeat:
    """It holds nothing that needs closing."""
    require(player.snapshot, PLAYING, player.label)
    return CallerSeat(player, seed) if isinstance(player, Caller) else OnlineSeat(name, FixedWeights(player), seed)
