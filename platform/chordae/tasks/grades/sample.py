"""A sample of grades, and the formulas of its metrics."""

import numpy as np

from chordae.evaluation.estimate import Estimate, percentile
from chordae.evaluation.resampling import BootstrapWeights
from chordae.evaluation.sample import Sample


def quadratic_kappa(truth: np.ndarray, called: np.ndarray, weights: BootstrapWeights) -> np.ndarray:
    """Of positions among the grades."""
    chance = weights.mean(truth**2 + called**2) - 2 * weights.mean(truth) * weights.mean(called)
    return 1 - weights.mean((truth - called) ** 2) / chance


def kappa_quadratic(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    return quadratic_kappa(sample["truth"], sample["called"], weights)


def within_one(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    return weights.mean(np.abs(sample["truth"] - sample["called"]) <= 1)


def kappa_interval(sample: Sample, value: float, resampled: np.ndarray) -> Estimate:
    return percentile(value, resampled)
