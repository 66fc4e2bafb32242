"""From the names on the command line to those who enter a tournament."""

import hashlib
import json
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tankppo.bot.plugins.registry import guests
from tankppo.errors import UserError, printable
from tankppo.io.files import exists, user_path
from tankppo.match.botdir.directory import BotDirectory, read_bot_directory
from tankppo.match.botdir.files import (
    SOURCE_SUFFIXES,
    bots_in_root,
    files_in,
    find_bot,
    head_of,
    may_be_a_bot,
    subfolders,
)
from tankppo.match.names import distinct
from tankppo.match.opponents import sparring_bots
from tankppo.store.catalogue import UNTRAINED, Store
from tankppo.training.evaluation.games import Opponent, find_opponents
from tankppo.training.tournament.rules import MAX_ENTRANTS

log = logging.getLogger(__name__)

_MAX_NAME_CHARS = 60
_MAX_LISTED_FOLDERS = 10
_DUELS = {"classic", "1v1"}


@dataclass(frozen=True)
class Entry:
    name: str  # Safe to print, and like no other's.
    source: str  # A name in the store, a sparring bot's name or an absolute path.
    fingerprint: str = ""  # Changes when the bot does.
    opponent: Opponent | None = None
    error: str | None = None  # Why there is no `opponent`.

    @property
    def directory(self) -> BotDirectory | None:
        return self.opponent.directory if self.opponent else None


def find_entries(store: Store, names: Sequence[str], game_type: str) -> list[Entry]:
    """In the order given. One that is named twice, or named and in a root folder too, enters once."""
    by_source: dict[str, Entry] = {}
    known = _known_names(store)
    for name in dict.fromkeys(names):
        is_bot = name not in known and may_be_a_bot(name)
        for entry in _entries_at(user_path(name), game_type) if is_bot else [_own_entry(store, name)]:
            by_source.setdefault(entry.source, entry)
            if len(by_source) > MAX_ENTRANTS:
                raise UserError(f"there are too many entrants: the limit is {MAX_ENTRANTS}")
    if len(by_source) < 2:
        raise UserError(f"a tournament needs two entrants or more, not {len(by_source)}")
    taken, named = set[str](), {}
    for entry in sorted(by_source.values(), key=lambda each: each.source not in known):  # No bot can take their names.
        named[entry.source] = distinct(printable(entry.name[:_MAX_NAME_CHARS]), taken, _MAX_NAME_CHARS)
    return [replace(entry, name=named[source]) for source, entry in by_source.items()]


def anchored(store: Store, name: str) -> str:
    """`name`, so spelled that it means the same from any folder."""
    known = _known_names(store)
    is_styled = name.rpartition("+")[0] in known and not exists(user_path(name))
    return name if name in known or is_styled else str(user_path(name).absolute())


def _known_names(store: Store) -> set[str]:
    return {*sparring_bots(), *store.catalogue(), UNTRAINED}


def _own_entry(store: Store, name: str) -> Entry:
    (opponent,) = find_opponents(store, [name], directories=True)
    fingerprint = opponent.digest or (guests()[name].part.fingerprint if name in guests() else "")
    return Entry(re.split(r"[/\\]", name)[-1], anchored(store, name), fingerprint, opponent)


def _entries_at(path: Path, game_type: str) -> Iterator[Entry]:
    if not (folders := bots_in_root(path)):
        entry = _directory_entry(path)
        if problem := _wrong_size(entry, game_type):
            raise UserError(f"{path} cannot enter: {problem}")
        yield entry
        return
    if others := [folder.name for folder in subfolders(path) if folder not in folders]:
        listing = ", ".join(others[:_MAX_LISTED_FOLDERS]) + ", ..." * (len(others) > _MAX_LISTED_FOLDERS)
        log.info("%s", printable(f"Not bot directories, in {path}: {listing}"))
    for folder in folders:
        entry = _directory_entry(folder)
        if problem := _wrong_size(entry, game_type) or _other_game_types(entry, game_type):
            log.info("%s", printable(f"Leaving out {folder}: {problem}"))
        else:
            yield entry


def _directory_entry(path: Path) -> Entry:
    """What is no bot at all is the user's mistake. A bot that cannot be read has failed."""
    files = find_bot(path)
    is_one_of_several = path.is_file() and files.stem.lower() != files.folder.name.lower()
    source = str(files.folder / files.stem if is_one_of_several else files.folder)
    try:
        directory = read_bot_directory(path)
    except UserError as error:
        return Entry(files.stem, source, error=str(error))
    return Entry(directory.name, source, _fingerprint(directory), Opponent(directory.name, directory=directory))


def _wrong_size(entry: Entry, game_type: str) -> str | None:
    return entry.directory.wrong_size(game_type) if entry.directory else None


def _other_game_types(entry: Entry, game_type: str) -> str | None:
    """The GUI hides such a bot."""
    declared = entry.directory.game_types if entry.directory else ()
    if declared and (_DUELS if game_type in _DUELS else {game_type}).isdisjoint(map(str.lower, declared)):
        return f"its gameTypes lack {game_type}; name its own folder to enter it all the same"
    return None


def _fingerprint(directory: BotDirectory) -> str:
    """Of its version, scripts and sources. Not of its data or of what it builds, since playing changes those."""
    parts = []
    for program in directory.programs:
        texts = dict(program.sources)
        if not any(path.suffix.lower() in SOURCE_SUFFIXES for path in texts):
            built = (path for path in files_in(program.folder) if path.suffix.lower() in (".jar", ".class", ".dll"))
            texts |= {path: head_of(path) for path in built}
        files = sorted((path.relative_to(program.folder).as_posix(), text) for path, text in texts.items())
        parts.append((program.variables.get("BOT_VERSION"), files))
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
