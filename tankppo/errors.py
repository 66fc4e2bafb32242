"""The error that a user can put right, and a way to show other people's text safely."""


class UserError(Exception):
    """Bad input or a missing prerequisite. The command prints the message and exits 2, with no traceback."""


def printable(text: str) -> str:
    """Replace control characters, so that a bot's name or a server's message cannot drive the terminal."""
    return "".join(char if char.isprintable() else "\N{REPLACEMENT CHARACTER}" for char in text)
