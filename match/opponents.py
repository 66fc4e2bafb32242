"""What the name of an opponent stands for, in every command."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from tankppo.bot.config import CROWD_BOTS, DUEL_BOTS, SPARRING_BOTS, STYLES
from tankppo.bot.plugins.marks import PLAYING
from tankppo.bot.plugins.registry import guests, require
from tankppo.errors import UserError
from tankppo.io.files import exists, user_path
from tankppo.match.botdir.directory import BotDirectory, read_bot_directory
from tankppo.match.botdir.files import may_be_a_bot
from tankppo.store.catalogue import FIRST_SHIPPED, LATEST, Store, Weights


@dataclass(frozen=True)
class Styled:
    """Frozen weights under a simple rule."""

    weights: Weights
    style: str


Found = str | Weights | Styled | BotDirectory


def sparring_bots() -> tuple[str, ...]:
    """The built-in ones, then those of the loaded plugins."""
    return tuple(dict.fromkeys((*SPARRING_BOTS, *sorted(guests()))))


def find_opponent(store: Store, name: str, directories: bool = True, number: int = 1) -> Found:
    """`hard+quiet` is `hard` in the style `quiet`, unless a file or a folder has that very name."""
    base, _, style = name.rpartition("+")
    if not base or style not in STYLES or exists(user_path(name)):
        return _find_plain(store, name, directories, number)
    weights = _find_plain(store, base, directories, number)
    if not isinstance(weights, Weights):
        raise UserError(f"{name}: only a snapshot can be given a style, and {base} is not one")
    return Styled(weights, style)


def _find_plain(store: Store, name: str, directories: bool, number: int) -> str | Weights | BotDirectory:
    """A sparring bot's name comes first, then a name in the store, then a path. Teams differ by their `number`.

    The bots for crowds came in a later release, so they give way to anything of the user's that has their name.
    Weights that came later give way to a bot directory.
    """
    if name in DUEL_BOTS or name in guests():
        return name
    path, (kind, _) = user_path(name), store.catalogue().get(name, (None, None))
    is_stored, gives_way = kind is not None, kind == "shipped" and name not in FIRST_SHIPPED
    if name in CROWD_BOTS and not (is_stored or exists(path)):
        return name
    if (gives_way or not is_stored) and may_be_a_bot(name):
        if not directories:
            what = "a directory" if path.is_dir() else "not a snapshot"
            raise UserError(f"{name} is {what}, and only `battle`, `train` and `eval` can play a bot directory")
        return read_bot_directory(path, team_id=1000 + number)
    try:
        weights = store.load(name)
    except UserError as error:
        if is_stored or exists(path) or "@" in name or name == LATEST:
            raise
        nearest = difflib.get_close_matches(name[:80], sparring_bots(), n=1)
        kinds = f"a sparring bot{', a bot directory' if directories else ''} or a snapshot (see `tankppo weights list`)"
        hint = f"did you mean {nearest[0]!r}?" if nearest else f"give {kinds}."
        choices = f"The sparring bots are {', '.join(sparring_bots())}"
        raise UserError(f"there is no opponent {name!r}; {hint} {choices}") from error
    require(weights.snapshot, PLAYING, name)
    return weights


def find_directories(names: Sequence[str], limit: int) -> list[BotDirectory]:
    """For `train --against`, where every name is a path."""
    if len(names) > limit:
        raise UserError(f"--against takes at most {limit} bot directories, not {len(names)}")
    for name in names:
        if not may_be_a_bot(name):
            hint = f"; for a sparring bot, give --sparring {name}" if name in SPARRING_BOTS else ""
            raise UserError(f"--against takes bot directories, and {name!r} is not a directory{hint}")
    return [read_bot_directory(user_path(name)) for name in names]
