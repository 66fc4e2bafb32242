"""Finding the bot at a path that someone gives, and reading its files."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tankppo.errors import UserError
from tankppo.io.files import exists, user_path

SCRIPT_SUFFIXES = (".sh", ".command", ".cmd", ".bat")
SOURCE_SUFFIXES = (".py", ".java", ".cs", ".kt", ".js", ".ts")
_BOT_SUFFIXES = (".json", *SCRIPT_SUFFIXES, *SOURCE_SUFFIXES, ".jar", ".class", ".csproj", ".dll")
_DEFINING_SUFFIXES = ("", ".json", ".sh", ".py")
_GENERATED = ("bin", "obj", "build", "out", "target", "node_modules", "venv", "__pycache__")
_MAX_DEPTH = 3
_MAX_FOLDERS = 500
_MAX_SOURCES = 100
_HEAD_BYTES = 2**17
_DESCRIPTION = re.compile(r'"(authors|teamMembers)"\s*:', re.IGNORECASE)
_BOT_API = re.compile(r"robocode[._]tank_?royale", re.IGNORECASE)
_START = re.compile(r"\.start\(\)", re.IGNORECASE)


@dataclass(frozen=True)
class BotFiles:
    """The files in `folder` that are named `stem`, in any letter case, since many were written on Windows."""

    folder: Path
    stem: str

    def all(self) -> list[Path]:
        stem = self.stem.lower()
        found = (path for path in files_in(self.folder) if f"{path.name.lower()}.".startswith(f"{stem}."))
        return sorted(found, key=lambda path: not path.name.startswith(self.stem))

    def find(self, suffix: str) -> Path | None:
        return next((path for path in self.all() if path.name.lower() == f"{self.stem}{suffix}".lower()), None)


def may_be_a_bot(name: str) -> bool:
    """Whether a path, as typed, is to be read as a bot, not as a snapshot."""
    path = user_path(name)
    return bool(name) and exists(path) and (path.is_dir() or path.suffix.lower() in _BOT_SUFFIXES)


def find_bot(path: Path) -> BotFiles:
    """The bot that is named as the folder, as the booter has it, or else the only one in or below the folder."""
    if not path.is_dir():
        return _bot_of_file(path)
    folder = path.resolve()
    if not os.access(folder, os.R_OK | os.X_OK):
        raise UserError(f"cannot read the bot directory {folder}: there is no permission")
    found = _bots_at(path)
    if not found:
        raise UserError(f"{folder} is not a bot directory: it has no {folder.name}.json, and no bot's script or source")
    if len(found) > 1:
        folders = [bot.folder for bot in found]
        places = (bot.folder if folders.count(bot.folder) == 1 else bot.find(".json") or bot.all()[0] for bot in found)
        listing = "".join(f"\n    {path / place.relative_to(folder)}" for place in itertools.islice(places, 10))
        raise UserError(f"{path} holds {len(found)} bots; name those that are to play, such as:{listing}")
    return found[0]


def bots_in_root(path: Path) -> list[Path]:
    """The folders of the bots in a root folder, as the GUI takes one. Empty if `path` has a bot of its own."""
    if _named_bots(path, _DEFINING_SUFFIXES) or any(map(_is_described, _bots_in(path))):
        return []
    if len(folders := subfolders(path)) > _MAX_FOLDERS:
        raise UserError(f"{path} is too large: the limit for a root folder is {_MAX_FOLDERS} folders")
    return [folder for folder in folders if len(found := _bots_at(folder)) == 1 and _is_surely_a_bot(found[0])]


def _is_surely_a_bot(bot: BotFiles) -> bool:
    """Nobody has named it, so a script that is merely named as its folder must not be run."""
    return bool(bot.find(".json")) or (_is_described(bot) and bot in _bots_in(bot.folder))


def _bots_at(path: Path) -> list[BotFiles]:
    folder = path.resolve()
    return _named_bots(path, _DEFINING_SUFFIXES) or _bots_in(folder) or _named_bots(path) or _bots_below(folder)


def _named_bots(path: Path, suffixes: tuple[str, ...] = ()) -> list[BotFiles]:
    """The one named as the folder, if it has a file with one of `suffixes`, or without them any file."""
    folder = path.resolve()
    named = [BotFiles(folder, name) for name in (path.name, folder.name) if name]  # They differ for a link.
    return [files for files in named if (any(map(files.find, suffixes)) if suffixes else files.all())][:1]


def _is_described(bot: BotFiles) -> bool:
    return bool(bot.find(".json")) or bot.stem.lower() == bot.folder.name.lower()


def _bots_below(top: Path) -> list[BotFiles]:
    """Stricter than in the folder that was named, since a stray program that mentions the API must not be run."""
    return [bot for folder in _folders_from(top) for bot in _bots_in(folder) if _is_described(bot)]


def _bot_of_file(path: Path) -> BotFiles:
    files = BotFiles(path.resolve().parent, path.resolve().stem)
    if files not in _bots_in(files.folder) and files.stem.lower() != files.folder.name.lower():
        raise UserError(f"{path} is neither a snapshot nor a bot's own JSON or script; for a bot, give its folder")
    return files


def _bots_in(folder: Path) -> list[BotFiles]:
    """Those with a description or, failing that, the programs that start a bot of an official API."""
    paths = files_in(folder)
    stems = [path.stem for path in paths if path.suffix.lower() == ".json" and _DESCRIPTION.search(head_of(path))]
    if not stems:
        texts = ((path, head_of(path)) for path in paths if path.suffix.lower() in SOURCE_SUFFIXES)
        stems = [path.stem for path, text in texts if _BOT_API.search(text) and _START.search(text)]
    return [BotFiles(folder, stem) for stem in dict.fromkeys(stems)]


def _folders_from(top: Path) -> list[Path]:
    """`top` and those below it, nearest first."""
    folders = [top]
    for folder in folders:
        if len(folder.parts) - len(top.parts) < _MAX_DEPTH and len(folders) < _MAX_FOLDERS:
            folders += subfolders(folder)
    return folders[:_MAX_FOLDERS]


def subfolders(folder: Path) -> list[Path]:
    """Without hidden ones, and what builds and package managers make."""
    return [path for path in folders_in(folder) if path.name[0] != "." and path.name not in _GENERATED]


def sources_in(folder: Path) -> Iterator[tuple[Path, str]]:
    """A bot's scripts and source files, with their text."""
    paths = (path for below in _folders_from(folder) for path in files_in(below))
    sources = (path for path in paths if path.suffix.lower() in (*SCRIPT_SUFFIXES, *SOURCE_SUFFIXES))
    return ((path, head_of(path)) for path in itertools.islice(sources, _MAX_SOURCES))


def files_in(folder: Path) -> list[Path]:
    return [path for path in _entries(folder) if path.is_file() and not path.name.startswith("._")]  # From macOS.


def folders_in(folder: Path) -> list[Path]:
    return [path for path in _entries(folder) if path.is_dir()]


def _entries(folder: Path) -> list[Path]:
    with contextlib.suppress(OSError):
        return sorted(filter(exists, folder.iterdir()))
    return []


def head_of(path: Path) -> str:
    """The start of a file, or nothing if it cannot be read."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return decoded(file.read(_HEAD_BYTES))
    return ""


def decoded(data: bytes) -> str:
    """As the booter reads a file, except that a byte-order mark and UTF-16 are allowed."""
    return data.decode(json.detect_encoding(data), errors="replace")
