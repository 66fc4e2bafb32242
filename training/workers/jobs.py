"""Doing a job in another process, which must first load the user's plugins. Their text travels with every job."""

import pickle
from collections.abc import Callable, Sequence
from typing import TypeVar

from tankppo.bot.plugins.loader import Plugin
from tankppo.bot.plugins.registry import PluginSources

J = TypeVar("J")
R = TypeVar("R")


def pack_plugins(plugins: Sequence[Plugin]) -> bytes:
    """`plugins` are in the order in which they were loaded. In a worker too, the last wins a sparring bot's name."""
    return pickle.dumps([PluginSources(plugin.note.parts) for plugin in reversed(plugins)])


def do_job(plugins: bytes, function: Callable[[J], R], job: J) -> R:
    """The plugins are unpacked only here, so that one that cannot be loaded fails the job and not its worker."""
    pickle.loads(plugins)
    return function(job)
