"""A live server's pause and speed. They are kept here, so that every page shows the same, true ones."""

import contextlib

from websockets.exceptions import ConnectionClosed

from tankppo.game import messages as m
from tankppo.match.servers.referee import Referee


class Pace:
    """Follows what the server announces, whichever controller asked for it. With a referee it can also be set."""

    def __init__(self, tps: int) -> None:
        self.tps = tps  # When not paused. -1 is unlimited.
        self._referee: Referee | None = None
        # A server has two pauses: a speed of 0, which also holds the games to come, and that of one game.
        self._is_stopped = self._is_held = False

    @property
    def is_paused(self) -> bool:
        return self._is_stopped or self._is_held

    def follow(self, message: m.Message) -> None:
        if isinstance(message, m.TpsChangedEvent):
            self._is_stopped, self.tps = message.tps == 0, message.tps or self.tps
        elif isinstance(message, m.GamePausedEventForObserver):
            self._is_held = True
        elif isinstance(message, m.GameResumedEventForObserver | m.GameStartedEventForObserver | m.GameAbortedEvent):
            self._is_held = False

    async def control(self, referee: Referee) -> None:
        """What a page has set until now takes effect."""
        self._referee = referee
        await self.set(self.is_paused, self.tps)

    async def let_go(self) -> None:
        """A server that outlives the battle must not be left at a speed of 0, which would hold up its next one."""
        if self._is_stopped:
            await self.set(False, self.tps)
        self._referee = None

    async def set(self, paused: bool, tps: int) -> None:
        was_held = self._is_held
        self.tps, self._is_stopped, self._is_held = tps, paused, paused and was_held
        await self._send(m.ChangeTps(0 if paused else tps))
        if was_held and not paused:
            await self._send(m.ResumeGame())

    async def step(self) -> None:
        """Play one turn of a paused game."""
        if self.is_paused:
            await self._send(m.NextTurn())

    async def _send(self, command: m.Message) -> None:
        if self._referee is not None:
            with contextlib.suppress(ConnectionClosed):  # The battle is over.
                await self._referee.send(command)
