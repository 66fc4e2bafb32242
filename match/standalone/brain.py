"""The generated package for some snapshots: the code that they need, their players and their weights."""

import functools
import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tankppo.bot.client import radio
from tankppo.bot.plugins.loader import Function, Plugin
from tankppo.bot.plugins.registry import functions_for
from tankppo.bot.plugins.view import Call
from tankppo.bot.policy.player import Player, PlayerSettings, compile_players, with_duellists
from tankppo.compiled.records import as_array
from tankppo.game.game_types import GameType
from tankppo.match.standalone import api_seat, kinds
from tankppo.match.standalone.lowering import Link
from tankppo.match.standalone.program import PACKAGE, Module, Program
from tankppo.match.standalone.records import assignments
from tankppo.match.standalone.text import wrapped
from tankppo.ppo.network import Architecture
from tankppo.ppo.snapshot import Snapshot

_NUMBERS_PER_FILE = 30_000  # At up to 16 characters each, within the Rumble's limit for a file.
_PLUGIN_ARGUMENTS = tuple(kinds.of_field(Call.dtype, name) for name in ("sight", "outputs", "orders"))


def brain_files(by_game_type: Mapping[GameType, Snapshot], plugins: Sequence[Plugin] = ()) -> dict[str, str]:
    """By their paths. `plugins` are loaded, and have all that the snapshots need."""
    given = list({snapshot.model.digest(): snapshot for snapshot in by_game_type.values()}.values())
    settings = [PlayerSettings(snapshot) for snapshot in given]
    snapshots = [each.who for each in with_duellists(settings) if isinstance(each.who, Snapshot)]
    players = compile_players(settings)[0]
    fixed = [record for player in players for record in (player, player.needs, player.hooks)]
    program = Program(fixed, {str(each.path): each.source for each in plugins})
    program.carry(radio)
    program.carry(api_seat)
    # Read and not imported, since tankppo itself runs without the official API.
    program.carry(f"{__package__}.api_bot", Path(__file__).with_name("api_bot.py").read_text(encoding="utf-8"))
    own = {"__init__": '"""The bot\'s perception, network and controller. tankppo wrote this package."""\n'}
    digests = [each.model.digest() for each in given]
    numbers = {game_type: digests.index(each.model.digest()) for game_type, each in by_game_type.items()}
    own |= {"frozen": _players_source(program, snapshots, players, numbers), **_weights_sources(snapshots)}
    return program.files() | {f"{PACKAGE}/{name}.py": source for name, source in own.items()}


def _players_source(
    program: Program, snapshots: Sequence[Snapshot], players: Any, numbers: Mapping[GameType, int]
) -> str:
    module = Module("frozen", "Which inputs each network has, its layers, and how its outputs are read.")
    lines = [f"PLAYERS = [{program.name_in(module, Player)}() for _ in range({len(players)})]"]
    lines += [f"BY_GAME_TYPE = {dict(numbers)}"]
    for number, (snapshot, player) in enumerate(zip(snapshots, players, strict=True)):
        name, hook = f"PLAYERS[{number}]", functools.partial(_hook, program, module)
        lines += [line for line in assignments(name, as_array(player)) if not line.startswith(f"{name}.hooks.")]
        for index, function in enumerate(functions_for(snapshot, "feature")):
            lines += [f"{name}.hooks.features[{index}] = {hook(function)}"]
        lines += [f"{name}.hooks.feature_count = {player.hooks.feature_count}"]
        lines += [f"{name}.hooks.mapping = {hook(each)}" for each in functions_for(snapshot, "mapping")]
    return "\n".join([module.source(), *lines]) + "\n"


def _hook(program: Program, module: Module, function: Function) -> str:
    """A plugin's function itself takes the place of its address."""
    written = inspect.getclosurevars(function.compiled.__wrapped__).nonlocals["inner"].py_func
    return program.link(module, Link(written, written.__name__, inspect.getmodule(written), _PLUGIN_ARGUMENTS))


def _weights_sources(snapshots: Sequence[Snapshot]) -> dict[str, str]:
    """The critics are left as zeros. The shortest text that gives back each float32 is written."""
    digests, sources, lines = [each.model.digest() for each in snapshots], dict[str, str](), ["POLICIES = []"]
    for number, snapshot in enumerate(snapshots):
        policy, first = snapshot.model.policy(), digests.index(digests[number])
        lines.append(
            f"POLICIES.append(POLICIES[{first}])" if first < number else f"POLICIES.append([0.0] * {len(policy)})"
        )
        for piece in _pieces(snapshot.model.architecture) if first == number else ():
            name, numbers = f"weights_{len(sources) + 1}", wrapped(map(str, policy[piece]), "")
            sources[name] = f'"""Part {len(sources) + 1} of the weights."""\n\nNUMBERS = [{numbers}]\n'
            lines.append(f"POLICIES[{number}][{piece[0]}:{piece[-1] + 1}] = {name}.NUMBERS")
    about = (
        '"""Each actor\'s layers, then the means and scales of its inputs. The gaps held what only learning needs."""'
    )
    imports = [f"from {PACKAGE} import {name}" for name in sources]
    return sources | {"weights": "\n".join([about, "", *imports, "", *lines]) + "\n"}


def _pieces(architecture: Architecture) -> list[Any]:
    """The indices of what playing needs, in runs that each fit a file."""
    scaling = np.arange(architecture.size, architecture.size + 2 * architecture.inputs)
    needed = np.concatenate([np.sort(architecture.actor_indices()), scaling])
    runs = np.split(needed, np.flatnonzero(np.diff(needed) > 1) + 1)
    return [run[at : at + _NUMBERS_PER_FILE] for run in runs for at in range(0, len(run), _NUMBERS_PER_FILE)]
