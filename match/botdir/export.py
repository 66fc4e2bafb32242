"""Writing a bot directory from which the official GUI and booter can start our bot."""

import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tankppo.bot.client.identity import LANGUAGE, check_bot_name, parse_colours
from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.plugins.loader import Plugin
from tankppo.bot.plugins.marks import LEARNING, PLAYING
from tankppo.bot.plugins.registry import require
from tankppo.errors import UserError
from tankppo.io.files import cache_folder, user_path, write_atomically
from tankppo.match.botdir.directory import BotJson
from tankppo.ppo.learner import warm_up
from tankppo.store.catalogue import DEFAULT, Store, Weights
from tankppo.store.choices import use
from tankppo.store.snapshot_file import SUFFIX, write_snapshot

_MAX_VERSION_CHARS = 20
_MISSING = "tankppo: this bot's Python is missing; run tankppo bot-dir again. It was"


@dataclass(frozen=True)
class BotExport:
    name: str
    version: str
    authors: Sequence[str]
    colours: str | None = None
    weights: Weights | None = None
    learn: bool = True
    plugins: Sequence[Plugin] = ()
    play_flags: Sequence[str] = ()

    def check_identity(self) -> None:
        check_bot_name(self.name)
        if re.search(r'[/\\:*?"<>|]|^[. ]|[. ]$', self.name):
            raise UserError(
                f'{self.name!r} cannot name a folder: leave out / \\ : * ? " < > | and outer dots or spaces'
            )
        if not (0 < len(self.version) <= _MAX_VERSION_CHARS and self.version.isprintable()):
            raise UserError(f"a bot's version needs from 1 to {_MAX_VERSION_CHARS} printable characters")
        if not (self.authors and all(author.isprintable() for author in self.authors)):
            raise UserError("a bot needs at least one author, in printable characters")
        parse_colours(self.colours)

    def check(self, folder: Path) -> None:
        self.check_identity()
        if self.weights:
            require(self.weights.snapshot, LEARNING if self.learn else PLAYING, self.weights.label)
        about = folder / f"{self.name}.json"
        if (
            folder.is_dir()
            and any(folder.iterdir())
            and not (about.is_file() and LANGUAGE.encode() in about.read_bytes())
        ):
            raise UserError(
                f"{folder} holds something other than a tankppo bot, and is left alone; choose another name"
            )


def write_bot_directory(root: Path, export: BotExport, store: Store) -> Path:
    """Write or refresh `root/NAME`, and return its Unix script."""
    name = export.name
    folder = user_path(root).absolute() / name
    export.check(folder)
    arguments = [
        "play",
        *export.play_flags,
        *(["--colours", "".join(export.colours.split())] if export.colours else []),
    ]
    arguments += [] if export.learn else ["--no-learn"]
    if export.weights and not export.learn:
        write_snapshot(folder / f"weights{SUFFIX}", export.weights.snapshot)
        arguments += ["--weights", f"weights{SUFFIX}"]
    for number, plugin in enumerate(export.plugins, start=1):  # A copy, which later edits cannot break.
        copy = f"plugin-{number}.py"
        write_atomically(folder / copy, plugin.source.encode())
        arguments += ["--plugin", copy]

    about = BotJson(name, export.version, list(export.authors), platform="Python", programming_lang=LANGUAGE)
    write_atomically(folder / f"{name}.json", msgspec.json.format(msgspec.json.encode(about)) + b"\n")
    pinned = {"TANKPPO_HOME": str(store.home), "TANKPPO_CACHE": str(cache_folder())}
    write_atomically(folder / f"{name}.cmd", _windows_script(name, pinned, arguments).encode())
    # The booter hands a .sh path to `bash -c` unquoted, but runs a file with no suffix directly.
    script, unused = folder / f"{name}.sh", folder / name
    if re.search(r"[^\w@%+=:,./\\-]", str(script)):
        script, unused = unused, script
    write_atomically(script, _unix_script(name, pinned, arguments).encode(), mode=0o755)
    unused.unlink(missing_ok=True)
    if export.weights and export.learn:  # Once, here: --weights in the script would undo its learning each time.
        use(store, export.weights, name)
    return script


def warm_cache(store: Store) -> None:
    """The GUI waits only 30 s for a bot, which a cold compile can exceed."""
    LiveSeat(store.load(DEFAULT).snapshot)
    warm_up()


def _unix_script(name: str, pinned: dict[str, str], arguments: list[str]) -> str:
    lines = [
        "#!/bin/sh",
        "# Written by `tankppo bot-dir`.",
        'cd "$(dirname "$0")" || exit 2',
        f"python={shlex.quote(sys.executable)}",
        f'[ -x "$python" ] || {{ echo "{_MISSING} $python" >&2; exit 2; }}',
        *(f"export {variable}={shlex.quote(value)}" for variable, value in pinned.items()),
        f'[ -n "$BOT_NAME" ] || export BOT_NAME={shlex.quote(name)}',
        f'exec "$python" -P -m tankppo {shlex.join(arguments)} "$@"',
    ]
    return "\n".join(lines) + "\n"


def _windows_script(name: str, pinned: dict[str, str], arguments: list[str]) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("%", "%%") + '"'

    python = quoted(sys.executable)
    lines = [
        "@echo off",
        "rem Written by `tankppo bot-dir`.",
        "setlocal",
        "chcp 65001 >nul",
        'cd /d "%~dp0"',
        f"if not exist {python} (echo {_MISSING} {python} 1>&2 & exit /b 2)",
        *(f"set {quoted(f'{variable}={value}')}" for variable, value in pinned.items()),
        f"if not defined BOT_NAME set {quoted(f'BOT_NAME={name}')}",
        f"{python} -P -m tankppo {' '.join(map(quoted, arguments))} %*",
    ]
    return "\r\n".join(lines) + "\r\n"
