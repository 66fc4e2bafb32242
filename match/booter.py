"""Reading a Tank Royale bot directory, and working out how the official booter would start it."""

import importlib.util
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from tankppo.errors import UserError
from tankppo.files import read_text
from tankppo.match.official import Venue

MAX_BOT_JSON_BYTES = 2**20

_JAVA_FIX = "It needs the official Java bot API: put robocode-tankroyale-bot-api.jar in {lib}"
_API_FIXES = {
    "No module named 'robocode_tank_royale'": (
        "It needs the official Python bot API: {python} -m pip install robocode-tank-royale"
    ),
    "package dev.robocode.tankroyale": _JAVA_FIX,
    "dev/robocode/tankroyale/botapi": _JAVA_FIX,
}


class BotJson(msgspec.Struct, rename="camel", omit_defaults=True):
    """`NAME/NAME.json`."""

    name: str
    version: str
    authors: list[str]
    description: str | None = None
    homepage: str | None = None
    country_codes: list[str] | None = None
    game_types: list[str] | None = None
    platform: str | None = None
    programming_lang: str | None = None
    initial_position: str | None = None
    base: str | None = None
    team_members: list[str] | None = None


@dataclass(frozen=True)
class Launch:
    """One bot process."""

    name: str
    folder: Path
    command: list[str]
    variables: dict[str, str]

    def environment(self, venue: Venue) -> dict[str, str]:
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith(("BOT_", "TEAM_", "SERVER_"))
        }
        secret = {"SERVER_SECRET": venue.bot_secret} if venue.bot_secret else {}
        # The official bot APIs would try to reach even a loopback server through a proxy that the environment names.
        exempt = inherited.get("no_proxy") or inherited.get("NO_PROXY")
        direct = dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(filter(None, (exempt, urlsplit(venue.url).hostname))))
        direct = {} if exempt == "*" else direct
        return inherited | direct | {"PATH": _search_path(), "SERVER_URL": venue.url} | secret | self.variables

    def advice(self, error_output: str) -> str:
        fix = next((fix for sign, fix in _API_FIXES.items() if sign in error_output), "")
        return fix.format(python=_python(), lib=self.folder.parent / "lib")


@dataclass(frozen=True)
class BotDirectory:
    name: str
    launches: list[Launch]  # Several for a team.


def read_bot_directory(folder: Path, team_id: int = 1001) -> BotDirectory:
    folder = folder.resolve()
    about = _read_json(folder)
    if not about.team_members:
        return BotDirectory(about.name, [_launch(folder, about, {})])
    team = {"TEAM_ID": str(team_id), "TEAM_NAME": about.name, "TEAM_VERSION": about.version}
    members = [folder.parent / member for member in about.team_members]
    return BotDirectory(about.name, [_launch(member, _read_json(member), team) for member in members])


def _read_json(folder: Path) -> BotJson:
    path = folder / f"{folder.name}.json"
    if not path.is_file():
        raise UserError(f"{folder} is not a bot directory: it has no {path.name}")
    try:
        return msgspec.json.decode(read_text(path, MAX_BOT_JSON_BYTES, "bot description"), type=BotJson)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{path} is not a valid bot description: {error}") from error


def _launch(folder: Path, about: BotJson, team: dict[str, str]) -> Launch:
    values = {
        "BOT_BOOTED": "true",
        "BOT_NAME": about.name,
        "BOT_VERSION": about.version,
        "BOT_AUTHORS": ", ".join(about.authors),
        "BOT_DESCRIPTION": about.description,
        "BOT_HOMEPAGE": about.homepage,
        "BOT_COUNTRY_CODES": ", ".join(about.country_codes or ()),
        "BOT_GAME_TYPES": ", ".join(about.game_types or ()),
        "BOT_PLATFORM": about.platform,
        "BOT_PROG_LANG": about.programming_lang,
        "BOT_INITIAL_POS": about.initial_position,
    }
    command = _script_command(folder) or _template_command(folder, about)
    return Launch(
        about.name, folder, command, {key: value.replace("\0", "") for key, value in (values | team).items() if value}
    )


def _script_command(folder: Path) -> list[str] | None:
    """The booter's order of preference. Shell scripts go through bash, so spaces and a lost execute bit are fine."""
    runners = {".sh": ["bash"], ".py": [_python()]}
    if sys.platform == "win32":
        runners = {".bat": ["cmd.exe", "/c"], ".cmd": ["cmd.exe", "/c"]} | runners
    elif sys.platform == "darwin":
        runners = {".command": ["bash"]} | runners
    for suffix, runner in runners.items():
        if (script := folder / f"{folder.name}{suffix}").is_file():
            return [*runner, str(script)]
    name = folder.name.lower()
    for path in sorted(path for path in folder.iterdir() if path.is_file()):
        if path.name.lower() == name or (path.name.lower().startswith(f"{name}.") and _has_shebang(path)):
            return [str(path)]
    return None


def _has_shebang(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"#!"


def _template_command(folder: Path, about: BotJson) -> list[str]:
    base, platform = about.base or folder.name, (about.platform or "").lower()
    if (folder / f"{base}.java").is_file():
        return ["java", "-cp", "../lib/*", f"{base}.java"]
    if (folder / f"{base}.py").is_file():
        return [_python(), f"{base}.py"]
    if "net" in platform or any(folder.glob("*.csproj")):
        return ["dotnet", "run", "-c", "Release"]
    raise UserError(f"cannot start the bot in {folder}: it has no {folder.name}.sh, {base}.py, {base}.java or .csproj")


def _search_path() -> str:
    """If our own interpreter has the official bot API, bots get that interpreter, even when no venv is activated."""
    path = os.environ.get("PATH", os.defpath)
    has_api = importlib.util.find_spec("robocode_tank_royale") is not None
    return f"{Path(sys.executable).parent}{os.pathsep}{path}" if has_api else path


def _python() -> str:
    path = _search_path()
    return shutil.which("python", path=path) or shutil.which("python3", path=path) or sys.executable
