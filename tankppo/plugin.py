"""What a plugin file imports. docs/plugins.md describes it."""

from tankppo.bot.plugins.marks import feature, mapping, reward, sparring_bot
from tankppo.bot.plugins.view import View
from tankppo.controller.orders import Orders

__all__ = ["Orders", "View", "feature", "mapping", "reward", "sparring_bot"]
