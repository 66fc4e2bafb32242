"""The generated package for one snapshot: the code that it needs, its player and its weights."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tankppo.bot.plugins.loader import Function, Plugin
from tankppo.bot.plugins.registry import functions_for
from tankppo.bot.plugins.view import Call
from tankppo.bot.policy.player import Player, PlayerSettings, compile_players
from tankppo.compiled.records import as_array
from tankppo.match.standalone import api_seat, kinds
from tankppo.match.standalone.lowering import Link
from tankppo.match.standalone.program import PACKAGE, Module, Program
from tankppo.match.standalone.records import assignments
from tankppo.match.standalone.text import wrapped
from tankppo.ppo.snapshot import Snapshot

_NUMBERS_PER_FILE = 30_000  # At up to 16 characters each, within the Rumble's limit for a file.
_PLUGIN_ARGUMENTS = tuple(kinds.of_field(Call.dtype, name) for name in ("sight", "outputs", "orders"))


def brain_files(snapshot: Snapshot, plugins: Sequence[Plugin] = ()) -> dict[str, str]:
    """By their paths. `plugins` are loaded, and have all that the snapshot needs."""
    player = compile_players([PlayerSettings(snapshot)])[0][0]
    program = Program((player, player.needs, player.hooks), {str(each.path): each.source for each in plugins})
    program.carry(api_seat)
    # Read and not imported, since tankppo itself runs without the official API.
    program.carry(f"{__package__}.api_bot", Path(__file__).with_name("api_bot.py").read_text(encoding="utf-8"))
    own = {"__init__": '"""The bot\'s perception, network and controller. tankppo wrote this package."""\n'}
    own |= {"frozen": _player_source(program, snapshot, player), **_weights_sources(snapshot)}
    return program.files() | {f"{PACKAGE}/{name}.py": source for name, source in own.items()}


def _player_source(program: Program, snapshot: Snapshot, player: Player) -> str:
    module = Module("frozen", "Which inputs the network has, its layers, and how its outputs are read.")
    lines = [f"PLAYER = {program.name_in(module, Player)}()"]
    lines += [line for line in assignments("PLAYER", as_array(player)) if not line.startswith("PLAYER.hooks.")]
    for index, function in enumerate(functions_for(snapshot, "feature")):
        lines += [f"PLAYER.hooks.features[{index}] = {_hook(program, module, function)}"]
    lines += [f"PLAYER.hooks.feature_count = {player.hooks.feature_count}"]
    lines += [f"PLAYER.hooks.mapping = {_hook(program, module, each)}" for each in functions_for(snapshot, "mapping")]
    return "\n".join([module.source(), *lines]) + "\n"


def _hook(program: Program, module: Module, function: Function) -> str:
    """A plugin's function itself takes the place of its address."""
    written = inspect.getclosurevars(function.compiled.__wrapped__).nonlocals["inner"].py_func
    return program.link(module, Link(written, written.__name__, inspect.getmodule(written), _PLUGIN_ARGUMENTS))


def _weights_sources(snapshot: Snapshot) -> dict[str, str]:
    """The critic is left as zeros. The shortest text that gives back each float32 is written."""
    architecture, policy = snapshot.model.architecture, snapshot.model.policy()
    scaling = np.arange(architecture.size, architecture.size + 2 * architecture.inputs)
    needed = np.concatenate([np.sort(architecture.actor_indices()), scaling])
    runs = np.split(needed, np.flatnonzero(np.diff(needed) > 1) + 1)
    pieces: list[Any] = [
        run[at : at + _NUMBERS_PER_FILE] for run in runs for at in range(0, len(run), _NUMBERS_PER_FILE)
    ]
    sources, imports, lines = {}, [], [f"POLICY = [0.0] * {len(policy)}"]
    for number, piece in enumerate(pieces, start=1):
        name = f"weights_{number}"
        sources[name] = f'"""Part {number} of the weights."""\n\nNUMBERS = [{wrapped(map(str, policy[piece]), "")}]\n'
        imports.append(f"from {PACKAGE} import {name}")
        lines.append(f"POLICY[{piece[0]}:{piece[-1] + 1}] = {name}.NUMBERS")
    about = (
        '"""The actor\'s layers, then the means and scales of its inputs. The gaps held what only learning needs."""'
    )
    return sources | {"weights": "\n".join([about, "", *imports, "", *lines]) + "\n"}
