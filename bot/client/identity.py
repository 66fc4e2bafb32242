"""How our bot introduces itself, by default or as the official booter's environment says."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from tankppo import __version__
from tankppo.bot.config import DEFAULT_BOT_NAME
from tankppo.errors import UserError, printable
from tankppo.game.messages import BotHandshake, Colours, InitialPosition

MAX_NAME_CHARS = 30
LANGUAGE = "Python 3 (tankppo)"
"""The programming language that our bots declare, by which they are known under any name."""
COLOURS = Colours(
    body_color="#0F766E", turret_color="#14B8A6", radar_color="#F0FDFA", bullet_color="#5EEAD4", scan_color="#5EEAD4"
)


def check_bot_name(name: str) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME_CHARS):
        raise UserError(f"{name!r} cannot be a bot's name: it needs from 1 to {MAX_NAME_CHARS} printable characters")
    return name


def opponent_name(name: str) -> str:
    """Any name that a server passes on, as the bot files it."""
    return printable(name.strip()[:MAX_NAME_CHARS].strip()) or "?"


def parse_colours(text: str | None) -> Colours:
    """Our own colours, changed by `body=#RRGGBB,radar=#RGB`."""
    changes = {}
    for item in filter(str.strip, (text or "").split(",")):
        part, _, colour = (word.strip() for word in item.partition("="))
        if f"{part}_color" not in Colours.__struct_fields__:
            parts = ", ".join(field.removesuffix("_color") for field in Colours.__struct_fields__)
            raise UserError(f"colours: a tank has no part {part!r}; choose from {parts}")
        if not re.fullmatch(r"#([0-9a-fA-F]{3}){1,2}", colour):  # Any other form freezes the official server.
            raise UserError(f"colours: {colour!r} is not a colour; write #RGB or #RRGGBB")
        changes[f"{part}_color"] = colour
    return replace(COLOURS, **changes)


def handshake(name: str | None, secret: str | None, environment: Mapping[str, str] = {}) -> BotHandshake:
    def text(variable: str) -> str | None:
        return environment.get(variable, "").strip() or None

    def items(variable: str) -> list[str] | None:
        return [item.strip() for item in (text(variable) or "").split(",") if item.strip()] or None

    team_id = text("TEAM_ID")
    if team_id and not team_id.isdecimal():
        raise UserError(f"TEAM_ID must be a whole number, not {team_id!r}")
    return BotHandshake(
        name=check_bot_name(name if name is not None else text("BOT_NAME") or DEFAULT_BOT_NAME),
        version=text("BOT_VERSION") or __version__,
        authors=items("BOT_AUTHORS") or ["tankppo"],
        secret=secret,
        description=text("BOT_DESCRIPTION"),
        homepage=text("BOT_HOMEPAGE"),
        country_codes=items("BOT_COUNTRY_CODES"),
        game_types=items("BOT_GAME_TYPES"),
        platform=text("BOT_PLATFORM") or "Python",
        programming_lang=text("BOT_PROG_LANG") or LANGUAGE,
        initial_position=_initial_position(text("BOT_INITIAL_POS")),
        team_id=int(team_id) if team_id else None,
        team_name=text("TEAM_NAME"),
        team_version=text("TEAM_VERSION"),
        team_message_batch_version=1,  # Or a teammate that sends a batch is disconnected.
        is_droid=False,
    )


def _initial_position(text: str | None) -> InitialPosition | None:
    """From `x, y, direction`, any of which may be blank."""
    if text is None:
        return None
    try:
        return InitialPosition(*(float(part) if part.strip() else None for part in text.split(",")))
    except (ValueError, TypeError) as error:
        raise UserError(f"BOT_INITIAL_POS must be 'x, y, direction', not {text!r}") from error
