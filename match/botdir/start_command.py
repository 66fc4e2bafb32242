"""The command that starts a bot: its script, in the booter's order of preference, or else its platform's template."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from tankppo.errors import UserError
from tankppo.match.botdir.files import SCRIPT_SUFFIXES, BotFiles, files_in, head_of

PYTHON = "python"
"""Stands in a command for whichever interpreter is being tried."""

_LIBRARIES = "../lib/*"
_PLATFORMS = {"java": "jvm|java|kotlin", "dotnet": r"dotnet|\.net|csharp|c#", PYTHON: "python", "node": "node"}
_PAUSE = re.compile(r"(^|[;&|])[ \t]*@?(read|pause)\b", re.MULTILINE | re.IGNORECASE)
_BACKGROUND = re.compile(r"[^&>|]&(?![&>])")


@dataclass(frozen=True)
class Command:
    words: list[str]
    script: str = ""  # The text of the bot's own script, if it has one.

    @property
    def waits_for_a_key(self) -> bool:
        """Such a script outlives a bot that has crashed, unless its standard input is closed."""
        return bool(_PAUSE.search(self.script)) and not self.uses_background

    @property
    def uses_background(self) -> bool:
        return self.words[0] == "bash" and bool(_BACKGROUND.search(self.script))

    @property
    def redirects_errors(self) -> bool:
        return "2>" in self.script or "&>" in self.script


def start_command(files: BotFiles, base: str | None, platform: str | None) -> Command:
    command = _script_command(files) or _template_command(files, base or files.stem, platform or "")
    program = command.words[0]
    if program not in (PYTHON, "python3") and not Path(program).is_absolute() and not shutil.which(program):
        raise UserError(f"the bot in {files.folder} needs `{program}`, which is not on PATH")
    return command


def _script_command(files: BotFiles) -> Command | None:
    for suffix in (".bat", ".cmd") if sys.platform == "win32" else ():
        if script := files.find(suffix):
            return Command(["cmd.exe", "/c", str(script)], head_of(script))
    if script := (files.find(".command") if sys.platform == "darwin" else None) or files.find(".sh"):
        return _interpreted(script)
    if script := files.find(".py"):
        return Command([PYTHON, str(script)])
    for path in files.all():
        if head_of(path).lstrip().startswith("#!"):
            return _interpreted(path)
        if path == files.find(""):
            return Command([str(path)])
    return None


def _interpreted(script: Path) -> Command:
    """The interpreter is named outright, so a lost execute bit, spaces, CRLF and a byte-order mark do no harm."""
    text = head_of(script)
    first_line = text.lstrip().partition("\n")[0]
    words = first_line[2:].split() if first_line.startswith("#!") else []
    if words and Path(words[0]).name == "env":
        words = [word for word in words[1:] if word != "-S"]
    program, *options = words or ["bash"]
    if Path(program).name not in ("sh", "bash"):
        return Command([program if Path(program).is_file() else Path(program).name, *options, str(script)])
    unix_text = text.replace("\r\n", "\n")
    if "\r\n" in text or _has_byte_order_mark(script):
        return Command(["bash", *options, "-c", unix_text.replace("\0", ""), str(script)], unix_text)
    return Command(["bash", *options, str(script)], text)


def _has_byte_order_mark(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(3) == "\N{BYTE ORDER MARK}".encode()
    except OSError as error:
        raise UserError(f"cannot read the script {path}: {error.strerror}") from error


def _template_command(files: BotFiles, base: str, platform: str) -> Command:
    """The first three are the booter's own. The declared platform goes first, and failing that whatever is there."""
    main = BotFiles(files.folder / Path(base).parent, Path(base).name)

    def run(suffix: str, *words: str) -> list[str]:
        return [*words, os.path.relpath(path, files.folder)] if (path := main.find(suffix)) else []

    has_project = any(path.suffix.lower() in (".csproj", ".fsproj", ".vbproj") for path in files_in(files.folder))
    compiled = main.find(".class")
    commands = [
        run(".java", "java", "-cp", _LIBRARIES),
        run(".py", PYTHON),
        ["dotnet", "run", "-c", "Release"] if has_project else [],
        run(".jar", "java", "-jar"),
        ["java", "-cp", f".{os.pathsep}{_LIBRARIES}", compiled.stem] if compiled else [],
        run(".dll", "dotnet"),
        run(".js", "node"),
    ]
    if not any(commands):
        raise UserError(f"cannot start the bot in {files.folder}: {_what_is_missing(files, base)}")
    return Command(min(filter(None, commands), key=lambda words: not re.search(_PLATFORMS[words[0]], platform.lower())))


def _what_is_missing(files: BotFiles, base: str) -> str:
    wanted = f"{files.stem}{'.cmd' if sys.platform == 'win32' else '.sh'}"
    if foreign := next(filter(None, map(files.find, SCRIPT_SUFFIXES)), None):
        return f"its only script, {foreign.name}, is for another operating system; write a {wanted} that does the same"
    others = [path.name for path in files_in(files.folder) if path.suffix.lower() in (*SCRIPT_SUFFIXES, ".py", ".jar")]
    hint = f". If one of {', '.join(others[:5])} starts it, write a {wanted} that runs that" if others else ""
    return f"it has no {wanted}, {base}.py, {base}.java, {base}.jar or .csproj{hint}"
