"""The bot as the official API runs it."""

import gc
import random
import traceback
from collections.abc import Mapping
from typing import Any

from robocode_tank_royale.bot_api.bot import Bot
from robocode_tank_royale.bot_api.bot_info import BotInfo
from robocode_tank_royale.bot_api.graphics.color import Color

from tankppo.bot.client.radio import MESSAGE_TYPE
from tankppo.match.standalone.api_seat import ApiSeat

_Text = type(MESSAGE_TYPE, (str,), {})  # The API names a message's type after its class.


class ApiBot(Bot):
    def __init__(self, about: BotInfo, brain: Any, colours: Mapping[str, str]) -> None:
        super().__init__(about)
        self._brain = brain
        self._colours = {part: Color.from_hex_color(colour) for part, colour in colours.items()}
        self._has_failed = False
        self._answered = self._sent = 0  # The turns of the latest answer, and of the latest that has left.

    @property
    def gun_heat(self) -> float:
        """The API would hold back a shot while the gun is hot, but a late bot fires for a turn on which it is cool."""
        return 0.0

    def on_game_started(self, event: Any) -> None:
        seed = random.getrandbits(64)
        self._seat = ApiSeat(self._brain, event.game_setup, event.my_id, self.teammate_ids, seed)
        gc.collect()
        gc.freeze()  # Or a collection would walk through all of the bot's memory in the middle of a turn.

    def run(self) -> None:
        for part, colour in self._colours.items():
            setattr(self, part, colour)
        while self.running:
            self._sent = self.turn_number  # `go` takes in every tick up to this one, and then sends.
            self.go()

    def on_tick(self, tick: Any) -> None:
        """A bot that has fallen behind takes in each tick that is waiting, and only its last answer is sent."""
        if self._answered != self._sent:
            self._seat.withdraw(self._answered)
        self._answered = tick.turn_number
        try:
            intent = self._seat.answer(tick)
        except (ArithmeticError, ValueError, IndexError):  # The last intent stands, and the next tick may go better.
            if not self._has_failed:
                traceback.print_exc()
            self._has_failed = True
            return
        self.set_fire(0.0)  # The API leaves the last shot standing if it thinks that the tank cannot afford this one.
        if intent:
            self._give(intent)
            for teammate, text in self._seat.messages(tick.turn_number) if tick.turn_number == self._sent else ():
                self.send_team_message(teammate, _Text(text))

    def _give(self, intent: Any) -> None:
        self.target_speed, self.turn_rate = intent.target_speed, intent.turn_rate
        self.gun_turn_rate, self.radar_turn_rate = intent.gun_turn_rate, intent.radar_turn_rate
        self.adjust_gun_for_body_turn = intent.adjust_gun_for_body_turn
        self.adjust_radar_for_body_turn = intent.adjust_radar_for_body_turn
        self.adjust_radar_for_gun_turn = intent.adjust_radar_for_gun_turn
        self.set_fire_assist(intent.fire_assist)
        self.set_fire(intent.firepower)
        if intent.rescan:
            self.set_rescan()
