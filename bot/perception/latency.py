"""How many turns late the bot's intents land, and which of them are still on their way.

An intent carries no turn number, and a server that applies one late may say nothing. But every tick echoes the gun's
and the radar's turn rates in force, and those tell one intent from another. An intent is known here by the turn of the
tick that it answered. A prompt one, with a latency of 0, is applied in the turn after that.
"""

from typing import Annotated

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Record, Table
from tankppo.game.tick import Intent, TankState

REMEMBERED_INTENTS = 32  # A second's worth at the usual pace. One that is later than this is not recognised.
_VOTERS = 5  # The latency is the median of this many delays, so that one stall does not move it.
_SETTLING_DELAYS = 100
_ROUNDING = 1e-9


class SentIntent(Record):
    turn: int  # 0 for none.
    intent: Intent


class Latency(Record):
    turns: int  # Expected of the next intent.
    applied: SentIntent  # The one in force. The server repeats it until another lands.
    delay_count: int  # In this game, as is `delay_sum`.
    delay_sum: int
    unsteady_for: int  # This many more delays must be as expected before the latency counts as steady.
    delays: Annotated[Table[int], _VOTERS]
    sent: Annotated[Table[SentIntent], REMEMBERED_INTENTS]  # By turn, modulo their number.


@kernel
def forget_latency(latency: Latency) -> None:
    latency.turns = latency.delay_count = latency.delay_sum = latency.unsteady_for = 0


@kernel
def forget_intents(latency: Latency) -> None:
    """A round begins with no intent in force."""
    latency.applied.turn, idle = 0, latency.applied.intent
    idle.target_speed = idle.turn_rate = idle.gun_turn_rate = idle.radar_turn_rate = idle.firepower = 0.0
    for index in range(REMEMBERED_INTENTS):
        latency.sent[index].turn = 0


@kernel
def note_sent(latency: Latency, turn: int, intent: Intent) -> None:
    sent = latency.sent[turn % REMEMBERED_INTENTS]
    sent.turn, sent.intent = turn, intent


def note_unsent(latency: Latency, turn: int) -> None:
    """A newer tick came before the answer to this one had left."""
    latency.sent[turn % REMEMBERED_INTENTS].turn = 0


@kernel
def _is_echo(state: TankState, intent: Intent) -> bool:
    """The body's rate is left out, since the server limits it by a speed that a collision can change."""
    error = abs(state.gun_turn_rate - intent.gun_turn_rate) + abs(state.radar_turn_rate - intent.radar_turn_rate)
    return error < _ROUNDING


@kernel
def note_echo(latency: Latency, turn: int, state: TankState) -> None:
    """Work out which intent the tick of `turn` shows in force. Any that were sent before it are lost.

    Changed rates belong to the oldest intent that has them, which measures a delay. Unchanged rates measure nothing:
    they belong to the newest intent that has them and is due, or else to the old one, repeated.
    """
    unchanged = _is_echo(state, latency.applied.intent)
    last = turn - 1 - (latency.turns if unchanged else 0)
    for answered in range(max(latency.applied.turn, turn - 1 - REMEMBERED_INTENTS) + 1, last + 1):
        sent = latency.sent[answered % REMEMBERED_INTENTS]
        if sent.turn == answered and _is_echo(state, sent.intent):
            latency.applied = sent
            if not unchanged:
                _note_delay(latency, turn - 1 - answered)
                return


@kernel
def _note_delay(latency: Latency, delay: int) -> None:
    delays = latency.delays
    for index in range(0 if latency.delay_count else _VOTERS):  # The first stands for all.
        delays[index] = delay
    delays[latency.delay_count % _VOTERS] = delay
    latency.delay_count += 1
    latency.delay_sum += delay
    latency.unsteady_for = max(latency.unsteady_for - 1, 0)
    if delay != latency.turns:
        latency.turns, latency.unsteady_for = _median(delays), _SETTLING_DELAYS * (latency.delay_count > 1)


@kernel
def _median(values: Table[int]) -> int:
    """The least value that over half of them do not exceed."""
    least = REMEMBERED_INTENTS
    for value in values:
        not_above = 0
        for other in values:
            not_above += other <= value
        if 2 * not_above > len(values):
            least = min(least, value)
    return least


@kernel
def intent_due(latency: Latency, turn: int, delay: int) -> Intent:
    """The one that will be in force in the coming `turn`, if those on their way are `delay` turns late."""
    newest = turn - 1 - delay
    for answered in range(newest, max(latency.applied.turn, newest - REMEMBERED_INTENTS), -1):
        sent = latency.sent[answered % REMEMBERED_INTENTS]
        if sent.turn == answered:
            return sent.intent
    return latency.applied.intent
