"""How much a plugin slows training. Two runs from `default` take turns on one thread, so that drift hits both alike."""

import argparse
import time

import numpy as np

from tankppo.bot.plugins.loader import Plugin
from tankppo.bot.plugins.registry import load_plugin
from tankppo.compiled.threads import ThreadPool
from tankppo.store.catalogue import Store
from tankppo.training.config import PRESETS
from tankppo.training.evaluation.statistics import mean_interval
from tankppo.training.runs.request import Request, new_config, with_plugin
from tankppo.training.runs.trainer import Trainer


def trainer_with(plugin: Plugin | None, pool: ThreadPool) -> Trainer:
    start, settings = Store().load("default"), {"learning_rate": 2e-4, "refit_steps": 0}
    config = new_config(Request(settings=settings, plugin=plugin), PRESETS["fast"], start)
    trainer = Trainer(config, with_plugin(start.snapshot, plugin.note if plugin else None), pool)
    trainer.iterate()
    return trainer


def seconds_for_update(trainer: Trainer) -> float:
    began = time.process_time()
    trainer.iterate()
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin")
    parser.add_argument("--updates", type=int, default=60)
    args = parser.parse_args()
    with ThreadPool(1) as pool:
        trainers = trainer_with(None, pool), trainer_with(load_plugin(args.plugin), pool)
        plain, extended = np.array([[*map(seconds_for_update, trainers)] for _ in range(args.updates)]).T
    low, high = mean_interval((extended - plain) / plain.mean())
    print(f"{plain.mean():.3f} s an update without it, and {extended.mean():.3f} s with it:")
    print(f"{extended.mean() / plain.mean() - 1:+.1%} ({low:+.1%} to {high:+.1%})")


if __name__ == "__main__":
    main()
