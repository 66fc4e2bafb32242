"""The Python API, which is used as `tankppo.train` and so on. docs/python.md describes it."""

from tankppo.api.live import battle, play
from tankppo.api.policies import Policy, load, wrap
from tankppo.api.simulated import evaluate, train

__all__ = ["Policy", "battle", "evaluate", "load", "play", "train", "wrap"]
