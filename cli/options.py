"""Flags that several commands share, and flags made from settings."""

import argparse
import math
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

from tankppo.bot.config import INHERITED_ONLINE, ONLINE_DEFAULTS, TERMS
from tankppo.io.settings import MAX_WHOLE_NUMBER, Setting, override, parse_number, read_toml, settings_of

if TYPE_CHECKING:
    from tankppo.bot.plugins.loader import Plugin

_PLUGIN_HELP = "run this plugin, for the snapshots or the sparring bot that need it; repeat it for more"


def bounded(kind: type[int] | type[float], low: float, high: float = math.inf) -> Callable[[str], Any]:
    """An argparse type for a number in a range."""

    def convert(text: str) -> Any:
        try:
            if low <= (value := parse_number(text)) <= high and math.isfinite(value) and kind(value) == value:
                return kind(value)
        except (ValueError, OverflowError):
            pass
        span = f"of {low} or more" if high == math.inf else f"from {low} to {high}"
        raise argparse.ArgumentTypeError(f"{text!r} is not a {'whole ' if kind is int else ''}number {span}")

    return convert


port_number = bounded(int, 0, 65535)
seed_number = bounded(int, 0, MAX_WHOLE_NUMBER)


def comma_separated(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print only JSON on standard output")


def add_ray(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument("--ray", metavar="ADDRESS", help="do the work on this running Ray cluster, as HOST:PORT")


def add_plugins(parser: argparse.ArgumentParser, text: str = _PLUGIN_HELP) -> None:
    parser.add_argument("--plugin", action="append", default=[], metavar="FILE.py", help=text)


def load_plugins(args: argparse.Namespace) -> list["Plugin"]:
    from tankppo.bot.plugins.registry import load_plugin

    return [load_plugin(path) for path in args.plugin]


def add_plugin_terms(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> None:
    """Accept any `--reward-NAME`, since a plugin's terms are not known until it has been run."""
    flags = {found[1] for text in arguments if (found := re.match(r"--reward-([\w-]+)(=|$)", text))}
    for flag in flags - {term.replace("_", "-") for term in TERMS}:
        parser.add_argument(f"--reward-{flag}", type=_number, default=argparse.SUPPRESS, help=argparse.SUPPRESS)


def add_settings(parser: argparse.ArgumentParser, defaults: Any, title: str, inherited: Collection[str] = ()) -> None:
    """`--config`, and a flag for each field of `defaults`. Those in `inherited` default to the snapshot's values."""
    group = parser.add_argument_group(title, "Each is also a key of the --config file, with _ for -. Flags win.")
    group.add_argument("--config", type=Path, metavar="F.toml", help="read settings from this file")
    for setting in settings_of(type(defaults)).values():
        default = getattr(defaults, setting.name)
        shown = "the snapshot's" if setting.name in inherited else _spelled(default)
        flag, text = "--" + setting.name.replace("_", "-"), f"{setting.description} ({shown})"
        group.add_argument(flag, default=argparse.SUPPRESS, help=text, **_flag_options(setting))


def _spelled(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, tuple) else str(value).lower()


def _flag_options(setting: Setting) -> dict[str, Any]:
    if setting.base is bool:
        return {"action": argparse.BooleanOptionalAction}
    if get_origin(setting.base) is Literal:
        return {"choices": get_args(setting.base)}
    if get_origin(setting.base) is tuple:
        return {"nargs": "*", "metavar": "X"}
    return {"type": _number, "metavar": "N" if setting.base is int else "X"}


def _number(text: str) -> int | float:
    try:
        return parse_number(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r}: {error}") from None


def chosen_settings(args: argparse.Namespace, defaults: Any) -> dict[str, object]:
    """The settings that the user gave, checked: the file's, then the flags'."""
    from_file = read_toml(args.config) if args.config else {}
    override(defaults, from_file, str(args.config))
    known = settings_of(type(defaults))
    from_flags = {name: value for name, value in vars(args).items() if name in known or name.startswith("reward_")}
    override(defaults, from_flags, "command line")
    return from_file | from_flags


def add_bot_arguments(parser: argparse.ArgumentParser) -> None:
    """What `play` and `battle` both say of our bot."""
    parser.add_argument("--name", help="our bot's name; each name has its own weights and history (tankppo)")
    parser.add_argument("--weights", metavar="W", help="a path, a name in the store or a run (the bot's current ones)")
    parser.add_argument("--no-learn", action="store_true", help="play the mean action, and change nothing on disk")
    parser.add_argument("--per-opponent", action="store_true", help="keep separate learning for each opponent")
    parser.add_argument("--secret", metavar="S", help="the server's bot secret ($SERVER_SECRET)")
    parser.add_argument("--seed", type=seed_number, metavar="N", help="makes frozen play repeat")
    add_plugins(parser)
    add_json(parser)
    add_settings(parser, ONLINE_DEFAULTS, "online learning", INHERITED_ONLINE)


def add_viewer_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=port_number, default=0, metavar="P", help="the viewer's port on loopback (a free one)")
    add("--no-browser", action="store_true", help="print the viewer's address without opening it")


def add_colours(parser: argparse.ArgumentParser) -> None:
    parts = "body, turret, radar, bullet, scan, tracks or gun"
    parser.add_argument("--colours", "--colors", metavar="PART=#RRGGBB,...", help=f"PART is {parts}")
