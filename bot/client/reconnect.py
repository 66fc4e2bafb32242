"""Waiting for a server that is not up yet, and coming back to one that has gone away."""

import asyncio
import logging
import random
import time

from tankppo.bot.client.connection import ConnectionLostError, NoServerError, WrongServerError, run_bot
from tankppo.bot.client.session import BotSession

log = logging.getLogger(__name__)

PING_SECONDS = 20.0
FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 5.0


async def keep_playing(session: BotSession, url: str, games: int | None, patience: float) -> None:
    """As `run_bot`, giving up only after `patience` seconds with no server. A refusal is never tried again."""
    pause, alone_since, has_said = FIRST_PAUSE_SECONDS, time.monotonic(), False
    while True:
        began, greetings, games_begun = time.monotonic(), session.greetings, session.games_begun
        try:
            await run_bot(session, url, games, PING_SECONDS)
            return
        except (ConnectionLostError, NoServerError) as error:
            if isinstance(error, WrongServerError) and not session.greetings:
                raise
            problem = error
        if session.greetings > greetings:
            alone_since, has_said = time.monotonic(), False
            # A server that drops us as soon as we are in is not tried any faster than one that is down.
            if session.games_begun > games_begun or alone_since - began > LONGEST_PAUSE_SECONDS:
                pause = FIRST_PAUSE_SECONDS
        left = alone_since + patience - time.monotonic()
        if left <= 0.0:
            raise ConnectionLostError(f"the connection to {url} was lost") if session.greetings else problem
        if not has_said:
            log.info("Waiting for the server: %s", problem)
        await asyncio.sleep(min(pause * random.uniform(0.75, 1.0), left))  # So that many bots do not come at once.
        pause, has_said = min(2.0 * pause, LONGEST_PAUSE_SECONDS), True
