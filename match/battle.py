"""A battle: start a server, let the entrants join over websockets, play the games and add up the scores."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tankppo.game.messages import ChangeTps, GameSetup
from tankppo.match.botdir.health import HANG_TURNS, FailureMonitor
from tankppo.match.entrants import Entrant, gather, play_game, processes_of
from tankppo.match.scoreboard import Commentator, Scoreboard
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.official import official_server
from tankppo.match.servers.referee import Referee, Spectator, referee_at
from tankppo.server_mock.lobby import ServerOptions
from tankppo.server_mock.peer import Peer
from tankppo.server_mock.server import MockServer, mock_server

MOCK = "mock"
OFFICIAL = "official"
_CLEAN_UP_SECONDS = 1.1  # A game started sooner after the last races with the official server's clean-up.
_HANG_SECONDS = 10.0


@dataclass(frozen=True)
class Plan:
    setup: GameSetup
    server: str | Endpoint = MOCK  # MOCK, OFFICIAL, or one that is already running.
    games: int = 1
    tps: int | None = None  # None is unlimited on a server that we start, and leaves any other as it is.
    seed: int | None = None
    drawings: bool = False  # Turn on graphical debugging for our bot.


@dataclass(frozen=True)
class Standing:
    name: str
    ours: bool
    score: int
    share: float
    rounds_won: int
    skipped_turns: int | None
    latency_turns: float | None
    failed_rounds: int  # Those count for nobody.


@dataclass(frozen=True)
class BattleReport:
    turns: int
    seconds: float
    results: list[Standing]  # Best first.


async def run_battle(
    plan: Plan,
    entrants: Sequence[Entrant],
    spectators: Sequence[Spectator] = (),
    before_games: Callable[[Referee], contextlib.AbstractAsyncContextManager[None]] | None = None,
    commentator: Commentator = lambda _: None,
) -> BattleReport:
    board = Scoreboard(entrants, plan.games, plan.setup.number_of_rounds, commentator)
    for entrant in entrants:
        entrant.expect([other.name for other in entrants if other is not entrant])
    async with contextlib.AsyncExitStack() as stack:
        endpoint, mock = await _open_endpoint(plan, stack)
        referee = await stack.enter_async_context(referee_at(endpoint, spectators))
        connected = mock.lobby.peers if mock else []
        await gather(entrants, endpoint, referee, stack, not isinstance(plan.server, Endpoint), connected)
        peers = {peer.session_id: peer for peer in connected}
        if plan.tps is not None:
            await referee.send(ChangeTps(plan.tps))
        if before_games:
            await stack.enter_async_context(before_games(referee))
        began, turns = time.monotonic(), 0
        for number in range(plan.games):
            await asyncio.sleep(_CLEAN_UP_SECONDS if number and not mock else 0.0)
            turns += await _play(referee, plan, entrants, board)
        seconds = time.monotonic() - began
        for bot in (bot for entrant in entrants for bot in entrant.hosted):
            await bot.finish(plan.games)
    return BattleReport(turns, seconds, _standings(entrants, board, peers))


async def _open_endpoint(plan: Plan, stack: contextlib.AsyncExitStack) -> tuple[Endpoint, MockServer | None]:
    if isinstance(plan.server, Endpoint):
        return plan.server, None
    if plan.server == OFFICIAL:
        return await stack.enter_async_context(official_server()), None
    mock = await stack.enter_async_context(mock_server(ServerOptions(seed=plan.seed)))
    return Endpoint(mock.url), mock


async def _play(referee: Referee, plan: Plan, entrants: Sequence[Entrant], board: Scoreboard) -> int:
    """One game. Returns its turns."""
    ours = {session for entrant in entrants if entrant.ours for session in entrant.sessions}
    referee.wants_drawings = lambda bot: plan.drawings and bot.session_id in ours
    hang_turns = max(HANG_TURNS, math.ceil(_HANG_SECONDS * 1e6 / plan.setup.turn_timeout))
    monitor = FailureMonitor(processes_of(entrants), hang_turns)
    return await play_game(referee, plan.setup, entrants, lambda event: board.follow(event, monitor.follow(event)))


def _standings(entrants: Sequence[Entrant], board: Scoreboard, peers: dict[str, Peer]) -> list[Standing]:
    """`peers` are the mock's. Another server tells only the bot of a skipped turn, and only a bot knows its latency."""
    whole, standings = sum(total.score for total in board.totals) or 1, []
    for e, t, failed in zip(entrants, board.totals, board.failed_rounds, strict=True):
        skips = sum(bot.client.skipped_turns for bot in e.hosted) if e.hosted else None
        latency = e.hosted[0].client.latency_turns if e.hosted else None
        if peers:
            skips = sum(peers[session].skipped_turns for session in e.sessions)
        standings.append(Standing(e.name, e.ours, round(t.score), t.score / whole, t.wins, skips, latency, failed))
    return sorted(standings, key=lambda standing: -standing.score)
