"""Spearman's correlation under resampling weights. Ties take their mean rank, so it is exact."""

import numpy as np
import pandas as pd

from chordae.evaluation.bootstrap_kernels import compiled
from chordae.evaluation.resampling import BLOCK, BootstrapWeights


def mean_ranks(values: np.ndarray) -> np.ndarray:
    """From 1. Pandas gives them without the slow import of `scipy.stats`."""
    return pd.Series(values).rank().to_numpy()


def spearman(x: np.ndarray, y: np.ndarray, weights: BootstrapWeights) -> np.ndarray:
    """One value a resample, and NaN where `x` or `y` does not vary."""
    x_level, y_level = (np.unique(each, return_inverse=True)[1] for each in (x, y))
    if not len(x):
        return np.full(weights.counts.shape[1], np.nan)
    order, found = np.argsort(x_level), []
    patient, x_level, y_level = weights.patient[order], x_level[order], y_level[order]
    for start in range(0, weights.counts.shape[1], BLOCK):
        counts = np.ascontiguousarray(weights.counts[:, start : start + BLOCK])
        ranks = [np.zeros((level.max() + 1, counts.shape[1]), np.int32) for level in (x_level, y_level)]
        spread = np.sqrt(
            _rank(counts, patient, x_level, ranks[0]) * _rank(counts, patient, y_level, ranks[1])
        )
        with np.errstate(invalid="ignore"):
            found.append(_products(counts, patient, x_level, y_level, *ranks) / spread)
    return np.concatenate(found).clip(-1, 1)


@compiled
def _rank(counts: np.ndarray, patient: np.ndarray, level: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Fill `ranks` (levels, resamples), which starts at zero, and return the sum of the rows' squared ranks.

    A rank here is the rows below less the rows above: twice the mean rank, about its centre.
    """
    balance, squares = np.zeros(counts.shape[1], np.int32), np.zeros(counts.shape[1])
    for row in range(len(patient)):
        drawn, tied = counts[patient[row]], ranks[level[row]]
        for r in range(len(drawn)):
            tied[r] += drawn[r]
        for r in range(len(drawn)):
            balance[r] -= drawn[r]
    for tied in ranks:
        for r in range(len(tied)):
            size, rank = tied[r], np.int32(balance[r] + tied[r])
            squares[r] += float(size) * float(rank) * float(rank)
            tied[r], balance[r] = rank, rank + size
    return squares


@compiled
def _products(
    counts: np.ndarray,
    patient: np.ndarray,
    x_level: np.ndarray,
    y_level: np.ndarray,
    x_ranks: np.ndarray,
    y_ranks: np.ndarray,
) -> np.ndarray:
    total = np.zeros(counts.shape[1])
    for row in range(len(patient)):
        drawn, x, y = counts[patient[row]], x_ranks[x_level[row]], y_ranks[y_level[row]]
        for r in range(len(drawn)):
            total[r] += float(drawn[r]) * float(x[r]) * float(y[r])
    return total
