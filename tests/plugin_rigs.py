"""Plugins for tests."""

from dataclasses import asdict, replace

from rigs import FIXTURES

from tankppo.bot.plugins.registry import load_plugin
from tankppo.training.config import with_terms
from tankppo.training.runs.request import with_plugin

HEAD = "import math\nfrom tankppo.plugin import feature, mapping, reward, sparring_bot\n"
EVERYTHING = (FIXTURES / "plugin-1.py").read_text()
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
    grafted = replace(with_plugin(snapshot, plugin.note), config=asdict(config))
    grafted.model.architecture.parts(grafted.model.parameters).actor[0].weights[len(snapshot.features) :] = 0.1
    return grafted, config
