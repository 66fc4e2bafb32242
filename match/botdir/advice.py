"""The likely cause of a bot's trouble, from what it printed and from its own files."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from tankppo.match.botdir.directory import BotProgram

_NO_MODULE = re.compile(r"No module named '?(\w+)")
_OWN_PYTHON = re.compile(r"venv|conda |/python|\b(uv|poetry|pipenv) run|PATH=")
_NO_JAVA_API = re.compile(r"package dev\.robocode\.tankroyale\S* does not|FoundError: dev/robocode/tankroyale/botapi")
_CLASS_PATH = re.compile(r"""^[^#\n]*?(?:-cp|-classpath|--class-path)\s+("[^"]*"|'[^']*'|\S+)""", re.MULTILINE)
_LEAVES_FOLDER = re.compile(r"^\s*(cd|pushd)\s(?!.*(dirname[^/\n]*|%~dp0\W*)$)", re.MULTILINE)
_NO_PROGRAM = re.compile(r"([\w.+-]+): (?:command )?not found$|^'([\w.+-]+)' is not recognized", re.MULTILINE)
_CANNOT_CONNECT = re.compile(r"(?:Connection error with|Could not create web socket for URL:) (wss?://[\w.:\[\]-]+)")
_ADDRESS = re.compile(r"wss?://[\w.-]+(:\d+)?")
_ONLY_A_DEFAULT = re.compile(r"^\s*(#|//|/?\*|rem\b|if\b)|env|:-|:=|-z |default", re.IGNORECASE)
_IGNORES_URL = "so it probably ignores SERVER_URL, which is {url}. Take the fixed address out of the bot"
_FIXES = {
    r"jdk\.compiler": "A .java file is compiled as it starts, so it needs a JDK, and this `java` is only a runtime.",
    r"load main class \S+\.jar": "The shell took a * in its class path for a list of files: put the path in quotes.",
}


def advice(program: BotProgram, url: str, outputs: Mapping[str, str]) -> list[str]:
    """`outputs` is what the bot printed with each Python that was tried, the latest last."""
    *_, output = outputs.values()
    lines = [fix for sign, fix in _FIXES.items() if re.search(sign, output)]
    if program.command.redirects_errors and not output.strip():
        lines.append("Its script redirects its output: take that out to see the cause.")
    if _NO_MODULE.search(output):
        lines += dict.fromkeys(filter(None, (_missing_module(program, *attempt) for attempt in outputs.items())))
    if _NO_JAVA_API.search(output):
        lines.append(f"It needs the official Java bot API, robocode-tankroyale-bot-api.jar, {_where_jars_go(program)}")
    if found := _NO_PROGRAM.search(output):
        lines.append(f"Its script needs `{found[1] or found[2]}`, which is not on PATH.")
    if address := wrong_address(output, url):
        lines.append(f"It tried to reach {address}, {_IGNORES_URL.format(url=url)}.")
    return lines


def wrong_address(output: str, url: str) -> str | None:
    """The address, if an official API says that it failed to reach another server than the one at `url`."""
    found = _CANNOT_CONNECT.search(output)
    return found[1] if found and not url.startswith(found[1].rstrip(":.")) else None


def why_late(program: BotProgram, url: str) -> str:
    for path, text in program.sources.items():
        for line in text.splitlines():
            if (found := _ADDRESS.search(line)) and not _ONLY_A_DEFAULT.search(line):
                return f"{path.name} has the address {found[0]}, {_IGNORES_URL.format(url=url)}."
    return f"It may be compiling or installing, or it may have a fixed address and ignore SERVER_URL, which is {url}."


def _missing_module(program: BotProgram, python: str, output: str) -> str | None:
    if not (found := _NO_MODULE.search(output)):
        return None
    if _OWN_PYTHON.search(program.command.script):
        python, install = "The Python that its script chooses", "pip install"
    else:
        install = f"{python} -m pip install"
    if found[1] == "robocode_tank_royale":
        return f"{python} lacks the official Python bot API: {install} robocode-tank-royale"
    if (requirements := program.folder / "requirements.txt").is_file():
        return f"{python} lacks the module {found[1]}: try {install} -r {requirements}"
    return f"{python} lacks the module {found[1]}: install it there, or activate the environment that has it."


def _where_jars_go(program: BotProgram) -> str:
    script = program.command.script
    found = _CLASS_PATH.search(script or " ".join(program.command.words))
    if found is None:
        return "on the class path that it is started with."
    class_path = found[1].strip("\"'")
    if os.pathsep == ":" and ";" in class_path:
        return f"on its class path, {class_path}, whose parts must here be separated by `:`, not `;`."
    jars = [part for part in class_path.split(os.pathsep) if part.endswith(("*", ".jar"))]
    if not jars or re.search(r"[$%~`]", class_path) or _LEAVES_FOLDER.search(script):
        return f"on the class path that its script gives, {class_path}"
    places = (Path(os.path.normpath(program.folder / jar)) for jar in jars)
    return " or ".join(f"in {place.parent}" if "*" in place.name else f"as {place}" for place in places)
