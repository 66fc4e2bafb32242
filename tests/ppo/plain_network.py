"""The actor-critic in plain numpy, against which the kernels are tested."""

import numpy as np
from scipy import stats


def forward(parts, inputs):
    """The means [rows, outputs], log_std [outputs] and the values [rows]."""
    results = []
    for *hidden, head in (parts.actor, parts.critic):
        x = inputs
        for weights, biases in hidden:
            x = np.tanh(x @ weights + biases)
        results.append(x @ head.weights + head.biases)
    return results[0], parts.log_std, results[1][:, 0]


def evaluate(model, observations):
    """`forward` on raw observations."""
    moments = model.observation_moments
    inputs = ((observations - moments.mean) / np.sqrt(moments.variance + 0.01)).clip(-5, 5)
    return forward(model.architecture.parts(model.parameters), inputs)


def log_probabilities(actions, means, log_std, counted=1):
    return np.sum(counted * stats.norm.logpdf(actions, means, np.exp(log_std)), axis=-1)
