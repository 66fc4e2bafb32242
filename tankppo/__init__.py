"""A Robocode Tank Royale bot with an embedded PPO learner.

The supported interface is the `tankppo` command and the files that it stores. Every Python module is internal.
"""

__version__ = "0.1.0"
