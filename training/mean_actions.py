"""The actor alone, on observations that come from outside."""

import numpy as np

from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Table
from tankppo.ppo.inference import Workspace, load_observation, run_actor
from tankppo.ppo.model import Model
from tankppo.ppo.network import Layout


@kernel
def _fill_means(layouts: Table[Layout], policy: Floats, works: Table[Workspace], inputs: Floats, means: Floats) -> None:
    for row in range(len(inputs)):
        load_observation(layouts[0], policy, inputs[row], works[0])
        run_actor(layouts[0], policy, works[0])
        for output in range(means.shape[1]):
            means[row, output] = works[0].means[output]


class MeanActions:
    def __init__(self, model: Model) -> None:
        self._policy, self._outputs = model.policy(), model.architecture.outputs
        self._layouts = Layout.zeros(1)
        self._layouts[0] = model.architecture.layout

    def __call__(self, observations: Floats) -> Floats:
        """[rows, inputs] to [rows, outputs], before squashing."""
        means = np.empty((len(observations), self._outputs), np.float32)
        _fill_means(self._layouts, self._policy, Workspace.zeros(1), observations, means)
        return means
