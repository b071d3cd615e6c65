"""The metrics of a number, each from a sample and its resampling weights to one value a resample."""

from typing import NamedTuple

import numpy as np

from chordae.evaluation import rank_correlation
from chordae.evaluation.resampling import BootstrapWeights
from chordae.evaluation.sample import Sample

LIMITS_OF_AGREEMENT = 1.96  # standard deviations of the errors (Bland and Altman, 1999)


class _Moments(NamedTuple):
    """The variances divide by the number of rows. That of a constant is exactly 0."""

    truth_variance: np.ndarray
    estimate_variance: np.ndarray
    covariance: np.ndarray


def _errors(sample: Sample) -> np.ndarray:
    return sample["predicted"] - sample["truth"]


def _variance(values: np.ndarray, weights: BootstrapWeights) -> np.ndarray:
    # A large offset would cancel the digits that matter. The median of some of the rows removes it.
    centred = values - np.median(values[:: 1 + len(values) // 1000])
    mean, square = weights.mean(centred), weights.mean(centred**2)
    return np.where((variance := square - mean**2) > 1e-12 * square, variance, 0)


def _moments(y: np.ndarray, predicted: np.ndarray, weights: BootstrapWeights) -> _Moments:
    truth, estimate, error = (_variance(values, weights) for values in (y, predicted, predicted - y))
    return _Moments(truth, estimate, np.where(truth * estimate > 0, (truth + estimate - error) / 2, 0))


def mae(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    return weights.mean(np.abs(_errors(sample)))


def rmse(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    return np.sqrt(weights.mean(_errors(sample) ** 2))


def r2(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    variance = _variance(sample["truth"], weights)
    return 1 - weights.mean(_errors(sample) ** 2) / np.where(variance > 0, variance, np.nan)


def pearson(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    truth, estimate, covariance = _moments(sample["truth"], sample["predicted"], weights)
    return (covariance / np.sqrt(truth * estimate)).clip(-1, 1)


def spearman(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    return rank_correlation.spearman(sample["truth"], sample.order, weights)


def bias(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    return weights.mean(_errors(sample))


def limit_of_agreement(side: int, sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    spread = np.sqrt(_variance(_errors(sample), weights) * weights.rows / (weights.rows - 1))
    return bias(sample, weights) + side * LIMITS_OF_AGREEMENT * spread


def ccc(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    """Lin's concordance correlation."""
    truth, estimate, covariance = _moments(sample["truth"], sample["predicted"], weights)
    return 2 * covariance / (truth + estimate + bias(sample, weights) ** 2)


def icc(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    return icc_of(sample["truth"], sample["predicted"], weights)


def icc_of(one: np.ndarray, other: np.ndarray, weights: BootstrapWeights) -> np.ndarray:
    """McGraw and Wong's ICC(A,1), whose mean squares come to this for two raters."""
    (first, second, covariance), n = _moments(one, other, weights), weights.rows
    between_raters = (weights.mean(other - one) ** 2 * (n - 1) - (first + second - 2 * covariance)) / n
    return 2 * covariance / (first + second + between_raters)


def calibration_slope(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    """Of the truth on the estimate."""
    _, estimate, covariance = _moments(sample["truth"], sample["predicted"], weights)
    return covariance / estimate


def baseline_mae(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    return weights.mean(np.abs(sample["baseline"] - sample["truth"]))


def mae_minus_baseline(sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    return weights.mean(np.abs(_errors(sample)) - np.abs(sample["baseline"] - sample["truth"]))


def mean_where_given(column: str, sample: Sample, weights: BootstrapWeights) -> np.ndarray:
    return weights.total(np.nan_to_num(sample[column])) / weights.total(np.isfinite(sample[column]))
