"""What teammates may send each other, and what they are called."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Annotated

import msgspec

from tankppo.game import messages as m
from tankppo.game.protocol import ProtocolError
from tankppo.server_mock.rule_set import RuleSet

BATCH = "team-message-batch-v1"
"""The type of a team message that holds several payloads. It is passed on as it is, and the receiver unpacks it."""
MAX_MESSAGES = 64
MAX_PAYLOADS = 128
MAX_MESSAGE_BYTES = 48 * 1024
MAX_TOTAL_BYTES = 256 * 1024
_OLD_MAX_MESSAGES = 5
_OLD_MAX_CHARS = 4096


class _Batch(msgspec.Struct):
    messages: Annotated[list[m.TeamMessage], msgspec.Meta(min_length=1)]


def takes_batches(bot: m.BotProfile | None) -> bool:
    """None is a teammate that has left. The sender cannot know that, so it is not held against it."""
    return bot is None or bot.team_message_batch_version == 1


def check_team_messages(notes: list[m.TeamMessage], teammates: Mapping[int, m.BotProfile | None]) -> None:
    """Raise `ProtocolError` if 1.4.0 refuses an intent with these messages."""
    if len(notes) > MAX_MESSAGES:
        raise ProtocolError(f"An intent may have at most {MAX_MESSAGES} team messages")
    if len(msgspec.json.encode(notes)) > MAX_TOTAL_BYTES:
        raise ProtocolError(f"An intent's team messages may have at most {MAX_TOTAL_BYTES} bytes in all")
    for note in notes:
        if len(note.message.encode()) > MAX_MESSAGE_BYTES:
            raise ProtocolError(f"A team message may have at most {MAX_MESSAGE_BYTES} bytes")
        if not note.message_type.strip():
            raise ProtocolError("A team message needs a messageType")
        if note.receiver_id is not None and note.receiver_id not in teammates:
            raise ProtocolError(f"A team message is for bot {note.receiver_id}, which is not a teammate")
        receivers = teammates.values() if note.receiver_id is None else [teammates[note.receiver_id]]
        if note.message_type == BATCH and not all(map(takes_batches, receivers)):
            raise ProtocolError("A batch of team messages is for a bot whose handshake lacks teamMessageBatchVersion 1")
    if sum(_count_payloads(note.message) if note.message_type == BATCH else 1 for note in notes) > MAX_PAYLOADS:
        raise ProtocolError(f"An intent's team messages may hold at most {MAX_PAYLOADS} payloads")


def _count_payloads(batch: str) -> int:
    try:
        items = msgspec.json.decode(batch, type=_Batch).messages
        complete = all(item.message_type.strip() and msgspec.json.decode(item.message) is not None for item in items)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ProtocolError(f"Invalid batch of team messages: {error}") from error
    if not complete:
        raise ProtocolError("Invalid batch of team messages: each needs a messageType and a message that is not null")
    return len(items)


def delivered(notes: list[m.TeamMessage], rules: RuleSet) -> list[m.TeamMessage]:
    if rules.checks_team_messages:
        return notes
    return [note for note in notes[:_OLD_MAX_MESSAGES] if len(note.message) <= _OLD_MAX_CHARS]


def team_names(bots: Mapping[int, m.BotProfile], team: Collection[int]) -> list[m.BotName]:
    """The names of the bots in `team`. Namesakes, on any side, are numbered in the order of `bots`."""
    names = {
        bot_id: (bot.team_member_name or bot.name) + (f" {bot.version}" if bot.version.strip() else "")
        for bot_id, bot in bots.items()
    }
    namesakes, seen, named = Counter(names.values()), Counter[str](), []
    for bot_id, name in names.items():
        seen[name] += 1
        if bot_id in team:
            named.append(m.BotName(bot_id, f"{name} ({seen[name]})" if namesakes[name] > 1 else name))
    return named
