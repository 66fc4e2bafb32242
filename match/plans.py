"""From what a user asks of a battle to its plan."""

import logging
from dataclasses import dataclass

from msgspec.structs import replace

from tankppo.bot.client.connection import server_url
from tankppo.errors import UserError
from tankppo.game.game_types import MELEE, MELEE_SIZE, TWIN_DUEL, tank_count
from tankppo.game.messages import GameSetup
from tankppo.game.protocol import GAME_TYPES
from tankppo.match.battle import MOCK, OFFICIAL
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.official import java_command
from tankppo.match.servers.official_jars import official_jar
from tankppo.server_mock.lobby import setup_problem

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SetupRequest:
    """The game type decides whatever is None."""

    game_type: str
    turn_timeout_ms: float
    arena: tuple[int, int] | None = None
    rounds: int | None = None
    gun_cooling_rate: float | None = None


def choose_setup(request: SetupRequest, tanks: int, has_our_bot: bool = True) -> GameSetup:
    preset = GAME_TYPES[request.game_type]
    width, height = request.arena or (preset.arena_width, preset.arena_height)
    setup = replace(
        preset,
        arena_width=width,
        arena_height=height,
        min_number_of_participants=tanks,
        number_of_rounds=request.rounds or preset.number_of_rounds,
        gun_cooling_rate=request.gun_cooling_rate or preset.gun_cooling_rate,
        turn_timeout=round(request.turn_timeout_ms * 1000),
    )
    if request.game_type == "1v1" and tanks != 2:
        wanted = f"one opponent, not {tanks - 1}" if has_our_bot else f"two bots, not {tanks}"
        raise UserError(f"a 1v1 game takes {wanted}")
    if request.game_type == TWIN_DUEL and tanks != tank_count(TWIN_DUEL):
        how = "name one opponent, which plays twice, or one team of two" if has_our_bot else "two teams of two"
        raise UserError(
            f"a twinduel game takes four tanks, not {tanks}: {how}. The game type `custom` takes any number"
        )
    if request.game_type == MELEE and tanks < MELEE_SIZE:
        log.warning("an official melee has %d tanks, and this one has %d", MELEE_SIZE, tanks)
    if problem := setup_problem(setup, tanks):
        raise UserError(problem)
    return setup


def choose_server(server: str, bot_secret: str | None, controller_secret: str | None) -> str | Endpoint:
    if server == OFFICIAL:  # Find out now, before anything is compiled or saved.
        java_command()
        official_jar()
    return server if server in (MOCK, OFFICIAL) else Endpoint(server_url(server), bot_secret, controller_secret)
