"""A sample of grades, and the formulas of its metrics."""

import numpy as np

from chordae.evaluation.resampling import BootstrapWeights
from chordae.evaluation.sample import Sample


def kappa_quadratic(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    """Of the columns `truth` and `called`, which are positions among the grades."""
    truth, called = sample["truth"].astype(float), sample["called"].astype(float)
    chance = weights.mean(truth**2 + called**2) - 2 * weights.mean(truth) * weights.mean(called)
    return 1 - weights.mean((truth - called) ** 2) / chance


def within_one(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    return weights.mean(np.abs(sample["truth"] - sample["called"]) <= 1)
