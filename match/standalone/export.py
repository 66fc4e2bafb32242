"""Writing a standalone bot's folder, laid out as an entry for the Rumble."""

import json
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from tankppo import __version__
from tankppo.bot.client.identity import parse_colours
from tankppo.errors import UserError
from tankppo.game.game_types import GameType
from tankppo.io.files import WriteError, exists, read_text, user_path, write_atomically
from tankppo.match.botdir.directory import MAX_BOT_JSON_BYTES
from tankppo.match.botdir.export import BotExport
from tankppo.match.standalone import rumble
from tankppo.match.standalone.brain import brain_files
from tankppo.match.standalone.program import PACKAGE
from tankppo.ppo.snapshot import Snapshot

LANGUAGE = "Python 3 (tankppo, standalone)"
"""What such a bot declares, and by which its folder is known again."""

_MAX_AUTHORS, _MAX_AUTHOR_CHARS = 20, 50  # The official API's limits.
_QUICK_WEIGHTS = 100_000  # So many take about 4 ms a turn.
_IMPORTED = {PACKAGE, "robocode_tank_royale", "websockets", *sys.stdlib_module_names}

_MAIN = '''"""A frozen PPO policy for Robocode Tank Royale. tankppo {version} wrote it, from the weights {digests}."""

import os
import sys

from robocode_tank_royale.bot_api import BotInfo

COLOURS = {colours}


def main():
    sys.dont_write_bytecode = True  # An entry may not write to its own folder.
    from brain.api_bot import ApiBot
    from brain.frozen import BY_GAME_TYPE, PLAYERS
    from brain.weights import POLICIES

    about = BotInfo.from_file(os.path.join(os.path.dirname(__file__), os.pardir, "{name}.json"))
    if os.environ.get("RUMBLE_SMOKE") == "1":
        print("RUMBLE_SMOKE_READY", about.name)
    else:
        ApiBot(about, (PLAYERS, POLICIES, BY_GAME_TYPE), COLOURS).start()


if __name__ == "__main__":
    main()
'''
_UNIX_SCRIPT = """#!/bin/sh
python=${{RUMBLE_PYTHON:-python3}}
exec "$python" "$(dirname -- "$0")/src/{name}.py" "$@"
"""
_WINDOWS_SCRIPT = """@setlocal
@if not defined RUMBLE_PYTHON set RUMBLE_PYTHON=python
@"%RUMBLE_PYTHON%" "%~dp0src\\{name}.py" %*
"""


def write_standalone(
    root: Path, export: BotExport, by_game_type: Mapping[GameType, Snapshot], licence: str
) -> tuple[Path, list[str]]:
    """Write or refresh `root/NAME`. Returns that folder, and warnings for the user."""
    name = export.name
    folder = user_path(root).absolute() / name
    _check(export)
    about = _earlier_json(folder) | {"name": name, "version": export.version, "authors": list(export.authors)}
    about.setdefault("gameTypes", rumble.GAME_TYPES)
    about |= {"platform": "Python", "programmingLang": LANGUAGE, "license": licence}
    # The JSON goes first, so that a folder which is left half written is still known as ours.
    files = {f"{name}.json": json.dumps(about, indent=2) + "\n", "requirements.txt": f"{rumble.API}\n"}
    files |= {f"src/{name}.py": _main_source(export, by_game_type.values())}
    files |= {f"src/{path}": source for path, source in brain_files(by_game_type, export.plugins).items()}
    warnings = [f"The Rumble will send it to a moderator: {doubt}." for doubt in rumble.screen(files)]
    if (count := max(len(each.model.architecture.actor_indices()) for each in by_game_type.values())) > _QUICK_WEIGHTS:
        warnings.append(f"Its actor has {count:,} weights. With over {_QUICK_WEIGHTS:,}, plain Python may skip turns.")

    for path, text in files.items():
        write_atomically(folder / path, text.encode())
    for suffix, script, mode in ((".sh", _UNIX_SCRIPT, 0o755), (".cmd", _WINDOWS_SCRIPT, 0o666)):
        if not exists(folder / f"{name}{suffix}"):  # The user may have put the Rumble's own launcher here.
            write_atomically(folder / f"{name}{suffix}", script.format(name=name).encode(), mode)
    _remove_stale(folder / "src" / PACKAGE, {folder / path for path in files})
    return folder, warnings


def _check(export: BotExport) -> None:
    export.check_identity()
    name, authors = export.name, export.authors
    if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        raise UserError(f"{name!r} cannot name a standalone bot: use ASCII letters, digits, '_', '-' and '.'")
    if name in _IMPORTED:
        raise UserError(f"{name!r} cannot name a standalone bot, since {name}.py would hide Python's module {name}")
    if len(authors) > _MAX_AUTHORS or max(map(len, authors)) > _MAX_AUTHOR_CHARS:
        raise UserError(f"the official API takes up to {_MAX_AUTHORS} authors, of {_MAX_AUTHOR_CHARS} characters each")


def _earlier_json(folder: Path) -> dict[str, Any]:
    """The user may have added a description, say. A folder that is not ours is refused."""
    path, about = folder / f"{folder.name}.json", None
    if not (folder.is_dir() and any(folder.iterdir())):
        return {}
    try:
        about = json.loads(read_text(path, MAX_BOT_JSON_BYTES, "bot's JSON")) if exists(path) else None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON, and is left alone: {error}") from error
    if not isinstance(about, dict) or about.get("programmingLang") != LANGUAGE:
        raise UserError(f"{folder} holds something other than a standalone bot, and is left alone; choose another name")
    return about


def _main_source(export: BotExport, snapshots: Iterable[Snapshot]) -> str:
    colours = {part: colour for part, colour in asdict(parse_colours(export.colours)).items() if colour}
    digests = ", ".join(dict.fromkeys(each.model.digest() for each in snapshots))
    about = {"version": __version__, "digests": digests, "name": export.name}
    return _MAIN.format(colours=json.dumps(colours, indent=4), **about)


def _remove_stale(package: Path, current: set[Path]) -> None:
    """Other weights may have needed other modules."""
    for path in set(package.glob("*.py")) - current:
        try:
            path.unlink()
        except OSError as error:
            raise WriteError(f"cannot remove {path}: {error.strerror}") from error
