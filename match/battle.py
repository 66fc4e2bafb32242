"""A battle: start a server, let the entrants join over websockets, play the games and add up the scores."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from tankppo.game.messages import ChangeTps, GameSetup
from tankppo.match.entrants import Entrant, gather
from tankppo.match.official import Venue, official_server
from tankppo.match.referee import BotLeftError, GameResult, Referee, Spectator, referee_at
from tankppo.server_mock.lobby import ServerOptions
from tankppo.server_mock.server import MockServer, mock_server

MOCK = "mock"
OFFICIAL = "official"
_CLEAN_UP_SECONDS = 1.1  # A game started sooner after the last races with the official server's clean-up.


@dataclass(frozen=True)
class Plan:
    setup: GameSetup
    server: str | Venue = MOCK  # MOCK, OFFICIAL, or one that is already running.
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


@dataclass(frozen=True)
class BattleReport:
    turns: int
    seconds: float
    results: list[Standing]  # Best first.


async def run_battle(
    plan: Plan,
    entrants: Sequence[Entrant],
    spectators: Sequence[Spectator] = (),
    before_games: Callable[[Referee], Awaitable[None]] | None = None,
) -> BattleReport:
    async with contextlib.AsyncExitStack() as stack:
        venue, mock = await _open_venue(plan, stack)
        referee = await stack.enter_async_context(referee_at(venue, spectators))
        await gather(entrants, venue, referee, stack, private=not isinstance(plan.server, Venue))
        peers = {peer.session_id: peer for peer in mock.lobby.peers} if mock else {}
        if plan.tps is not None:
            await referee.send(ChangeTps(plan.tps))
        if before_games:
            await before_games(referee)
        began, games = time.monotonic(), []
        for number in range(plan.games):
            await asyncio.sleep(_CLEAN_UP_SECONDS if number and not mock else 0.0)
            games.append(await _play(referee, plan, entrants))
        seconds = time.monotonic() - began
        for entrant in entrants:
            await entrant.finish(plan.games)
        skipped = [sum(peers[s].skipped_turns for s in e.sessions) if mock else e.skipped_turns() for e in entrants]
    return BattleReport(sum(game.turns for game in games), seconds, _standings(entrants, games, skipped))


async def _open_venue(plan: Plan, stack: contextlib.AsyncExitStack) -> tuple[Venue, MockServer | None]:
    if isinstance(plan.server, Venue):
        return plan.server, None
    if plan.server == OFFICIAL:
        return await stack.enter_async_context(official_server()), None
    mock = await stack.enter_async_context(mock_server(ServerOptions(seed=plan.seed)))
    return Venue(mock.url), mock


async def _play(referee: Referee, plan: Plan, entrants: Sequence[Entrant]) -> GameResult:
    owners = {session: entrant for entrant in entrants for session in entrant.sessions}
    referee.wants_drawings = lambda bot: plan.drawings and bot.session_id in owners and owners[bot.session_id].ours
    try:
        return await referee.play(plan.setup, list(owners))
    except BotLeftError as left:
        raise await owners[left.session_id].why_gone(left.session_id) from None


def _standings(entrants: Sequence[Entrant], games: list[GameResult], skipped: list[int | None]) -> list[Standing]:
    rows = [[game.by_session[entrant.sessions[0]] for game in games] for entrant in entrants]
    scores = [sum(results.total_score for results in row) for row in rows]
    standings = [
        Standing(e.name, e.ours, score, score / (sum(scores) or 1), sum(r.first_places for r in row), skips)
        for e, row, score, skips in zip(entrants, rows, scores, skipped, strict=True)
    ]
    return sorted(standings, key=lambda standing: -standing.score)
