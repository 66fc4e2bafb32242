"""`battle` and `play`: a frozen policy on a server, over websockets."""

import contextlib
import dataclasses
import gc
import logging
import math
import os
import secrets
from collections.abc import Iterable
from concurrent.futures import wait as wait_for
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from tankppo.api import arguments
from tankppo.api.arguments import PathLike
from tankppo.api.policies import WeightsLike, load, source_or_name
from tankppo.bot.client.connection import ConnectionLostError, server_url
from tankppo.bot.client.identity import COLOURS, handshake
from tankppo.bot.client.live_seat import GameReport
from tankppo.bot.client.reconnect import keep_playing
from tankppo.bot.client.session import BotSession
from tankppo.errors import UserError
from tankppo.game.messages import MAX_ARENA_SIDE
from tankppo.game.protocol import GAME_TYPES
from tankppo.match.battle import MOCK, BattleReport, Plan, run_battle
from tankppo.match.lineup import Lineup, LineupRequest, frozen_seat, short_name
from tankppo.match.plans import SetupRequest, choose_server, choose_setup
from tankppo.match.processes.background import POLL_SECONDS, Job, in_background
from tankppo.match.replay_file import ReplayWriter
from tankppo.server_mock.server import warm_up
from tankppo.store.catalogue import Store

log = logging.getLogger(__name__)

_Side = Annotated[int, Meta(ge=100, le=MAX_ARENA_SIDE)]


@dataclass(frozen=True)
class _Numbers:
    rounds: Annotated[int, Meta(description="in a game", ge=1, le=10**6)] = 0  # The game type's.
    games: Annotated[int, Meta(description="to play", ge=1)] = 1
    arena: Annotated[tuple[_Side, _Side], Meta(description="its width and height")] = (0, 0)
    turn_timeout: Annotated[float, Meta(description="in milliseconds", ge=0.1, le=10**6)] = 30.0
    seed: Annotated[int, Meta(description="of all that is random", ge=0)] = 0
    wait: Annotated[float, Meta(description="seconds without a server", ge=0)] = math.inf


def battle(
    weights: WeightsLike = "default",
    against: WeightsLike | Iterable[WeightsLike] = "surfer",
    *,
    server: str = MOCK,
    rounds: int | None = None,
    games: int = 1,
    game_type: str = "classic",
    arena: tuple[int, int] | None = None,
    turn_timeout: float = 30.0,
    seed: int | None = None,
    record: PathLike | None = None,
    secret: str | None = None,
    controller_secret: str | None = None,
    plugin: PathLike | None = None,
) -> dict[str, Any]:
    """What `tankppo battle --no-learn --json` prints. All of `against` share the arena with `weights`."""
    given = {"rounds": rounds, "games": games, "arena": arena, "turn_timeout": turn_timeout, "seed": seed}
    numbers = arguments.checked(_Numbers(seed=secrets.randbits(60)), "battle", **given)
    if arguments.optional_text("game_type", game_type) not in GAME_TYPES:
        raise UserError(f"there is no game_type {game_type!r:.80}; choose from {', '.join(GAME_TYPES)}")
    ours, replay = load(weights, plugin=plugin)._source, arguments.optional_path("record", record)
    if not (opponents := [source_or_name("against", each) for each in arguments.one_or_many(against)]):
        raise UserError("a battle needs an opponent, such as against='walls'")
    request = LineupRequest(opponents, short_name(ours), ours, learn=False, seed=numbers.seed, game_type=game_type)
    lineup = Lineup(Store(), request)
    wanted = SetupRequest(game_type, numbers.turn_timeout, None if arena is None else numbers.arena, numbers.rounds)
    where = choose_server(
        arguments.name_or_path("server", server, "'mock', 'official' or a URL"),
        _bot_secret(secret),
        arguments.optional_text("controller_secret", controller_secret),
    )
    plan = Plan(choose_setup(wanted, lineup.tanks), where, numbers.games, seed=numbers.seed, drawings=bool(replay))
    return dataclasses.asdict(_fight(plan, lineup, replay))


def _fight(plan: Plan, lineup: Lineup, replay: str | None) -> BattleReport:
    reports: list[BattleReport] = []

    async def fight() -> None:
        reports.append(await run_battle(plan, entrants, recorders, commentator=log.info))

    with contextlib.ExitStack() as stack:
        recorders = [stack.enter_context(ReplayWriter(Path(replay), plan.games))] if replay else []
        entrants = lineup.enter(stack)
        if plan.server == MOCK:
            warm_up()
        _run(fight)
    return reports[0]


def play(
    weights: WeightsLike = "default",
    url: str | None = None,
    *,
    games: int | None = None,
    name: str | None = None,
    secret: str | None = None,
    wait: float | None = 60.0,
    seed: int = 0,
    plugin: PathLike | None = None,
) -> list[dict[str, Any]]:
    """Join a server, and return what `tankppo play --no-learn --json` prints for each game.

    Without `games`, it stays until Ctrl-C, or until the server has been gone for `wait` seconds.
    """
    numbers = arguments.checked(_Numbers(), "play", games=games, seed=seed, wait=wait)
    address = server_url(arguments.optional_text("url", url) or os.environ.get("SERVER_URL") or "localhost")
    ours, reports = load(weights, plugin=plugin)._source, list[GameReport]()
    if arguments.optional_text("name", name) is None and not os.environ.get("BOT_NAME"):
        name = short_name(ours)
    hello = handshake(name, _bot_secret(secret), os.environ)
    seat = frozen_seat(hello.name, ours, numbers.seed)
    session = BotSession(seat, hello, COLOURS, reports.append, booted=bool(os.environ.get("BOT_BOOTED")))
    log.info("Joining %s", address)
    with contextlib.suppress(*(ConnectionLostError, KeyboardInterrupt) if games is None else ()):
        _run(lambda: keep_playing(session, address, None if games is None else numbers.games, numbers.wait))
    return [dataclasses.asdict(report) for report in reports]


def _bot_secret(secret: object) -> str | None:
    return arguments.optional_text("secret", secret) or os.environ.get("SERVER_SECRET")


def _run(job: Job) -> None:
    """On an event loop of its own, since a notebook's is already running."""
    gc.freeze()  # A full collection of numba's many objects would outlast a turn's timeout.
    try:
        with in_background([job]) as playing:
            while not wait_for([playing], POLL_SECONDS).done:  # Windows would not hear Ctrl-C in one long wait.
                pass
            playing.result()
    finally:
        gc.unfreeze()
