"""Plugins for tests."""

from dataclasses import asdict, replace

from tankppo.bot.plugins.registry import load_plugin
from tankppo.training.config import with_terms
from tankppo.training.request import with_plugin

HEAD = "import math\nfrom tankppo.plugin import feature, mapping, reward, sparring_bot\n"
EVERYTHING = f"""{HEAD}
REACH = 400.0

def closeness(view):
    return REACH / (REACH + view.distance)

@feature
def near(view):
    return closeness(view) + 0.1 * view.random

@feature
def ticks_seen(view):
    view.memory[0] += 1.0
    return view.memory[0] / 1000.0

@reward(weight=-0.5)
def clumsy(view):
    return view.hit_wall + view.fired * view.wave_power

@mapping
def thrifty(view, outputs, orders):
    orders.power = min(orders.power, 1.0 + outputs[5] ** 2)

@sparring_bot
def darter(view, orders):
    view.memory[0] += view.random - 0.5
    orders.goto_x = view.width * (0.5 + 0.4 * math.sin(view.memory[0]))
    orders.goto_y = view.height * (0.5 + 0.4 * math.cos(view.memory[0]))
    orders.aim_x, orders.aim_y, orders.fire = view.lead_x, view.lead_y, view.scan_age == 0
"""
TWO_FEATURES = (
    f"{HEAD}@feature\ndef far(view):\n    return view.distance\n@feature\ndef dice(view):\n    return view.random\n"
)


def write_plugin(folder, source, name="my plugin.py"):
    (folder / name).write_text(source)
    return folder / name


def extended(snapshot, config, path):
    """The snapshot and the config with which a run would start, but with weights on the new inputs."""
    plugin = load_plugin(path)
    config = with_terms(config, plugin.weights)
    grafted = replace(with_plugin(snapshot, plugin), config=asdict(config))
    grafted.model.architecture.parts(grafted.model.parameters).actor[0].weights[len(snapshot.features) :] = 0.1
    return grafted, config
