"""Writing the folder of a team of two of one bot, which holds only its JSON."""

import json
from pathlib import Path

from tankppo.bot.client.identity import MAX_NAME_CHARS
from tankppo.errors import UserError
from tankppo.game.game_types import TEAM_SIZE, TWIN_DUEL
from tankppo.io.files import user_path, write_atomically
from tankppo.match.botdir.export import BotExport

_SUFFIX = "Team"
_DESCRIPTION = "A team that tankppo wrote."


def team_folder(root: Path, export: BotExport) -> Path:
    """`root/NAMETeam`. One that is not ours is refused."""
    export.check_identity()
    folder = user_path(root).absolute() / f"{export.name}{_SUFFIX}"
    about = folder / f"{folder.name}.json"
    if len(folder.name) > MAX_NAME_CHARS:
        raise UserError(f"the team's name, {folder.name}, would be over {MAX_NAME_CHARS} characters; shorten --name")
    if (
        folder.is_dir()
        and any(folder.iterdir())
        and not (about.is_file() and _DESCRIPTION.encode() in about.read_bytes())
    ):
        raise UserError(f"{folder} holds something other than a tankppo team, and is left alone; choose another name")
    return folder


def write_team(folder: Path, export: BotExport, licence: str | None) -> None:
    """With a `licence` it is for the Rumble, which knows a member by name and version."""
    member = f"{export.name} {export.version}" if licence else export.name
    about = {"name": folder.name, "version": export.version, "authors": list(export.authors)}
    about |= {"description": _DESCRIPTION, "gameTypes": [TWIN_DUEL, "classic"], "teamMembers": [member] * TEAM_SIZE}
    about |= {"license": licence} if licence else {}
    write_atomically(folder / f"{folder.name}.json", json.dumps(about, indent=2).encode() + b"\n")
