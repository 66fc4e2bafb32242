"""A running server, and how to get in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Endpoint:
    url: str
    bot_secret: str | None = None
    controller_secret: str | None = None
