"""A live seat that is driven by a user's function."""

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.policy.caller import Caller
from tankppo.compiled.records import as_array


class CallerSeat(LiveSeat):
    def __init__(self, caller: Caller, seed: int = 0) -> None:
        super().__init__(caller.player(), seed)
        self._caller = caller
        caller.answer(as_array(self._seats))  # A slow first call, or a wrong answer, comes before any game.

    def _respond(self) -> None:
        self._caller.answer(as_array(self._seats))
        super()._respond()
