"""Spearman's correlation under resampling weights. Ties take their mean rank, so it is exact."""

import numpy as np

from chordae.evaluation.bootstrap_kernels import compiled
from chordae.evaluation.resampling import BLOCK, BootstrapWeights


def spearman(x: np.ndarray, y: np.ndarray, weights: BootstrapWeights) -> np.ndarray:
    """One value a resample, and NaN where `x` or `y` does not vary."""
    if not len(x):
        return np.full(weights.counts.shape[1], np.nan)
    # Only one side's ranks are kept, in a row for each value, so it is the side with fewer values.
    kept, walked = sorted((np.unique(each, return_inverse=True)[1] for each in (x, y)), key=np.max)
    order, found = np.argsort(walked), []
    patient, kept, ends = weights.patient[order], kept[order], np.bincount(walked).cumsum()
    for start in range(0, weights.counts.shape[1], BLOCK):
        counts = np.ascontiguousarray(weights.counts[:, start : start + BLOCK])
        ranks = np.zeros((kept.max() + 1, counts.shape[1]), np.int32)
        rows, kept_squares = _rank(counts, patient, kept, ranks)
        products, walked_squares = _walk(counts, patient, ends, kept, ranks, rows)
        with np.errstate(invalid="ignore"):
            found.append(products / np.sqrt(kept_squares * walked_squares))
    return np.concatenate(found).clip(-1, 1)


@compiled
def _rank(
    counts: np.ndarray, patient: np.ndarray, level: np.ndarray, ranks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill `ranks` (levels, resamples), which starts at zero. Return the rows, and their squared ranks' sum.

    A rank here is the rows below less the rows above: twice the mean rank, about its centre.
    """
    resamples = counts.shape[1]
    rows, squares = np.zeros(resamples, np.int32), np.zeros(resamples)
    for row in range(len(patient)):
        drawn, tied = patient[row], level[row]
        for r in range(resamples):
            ranks[tied, r] += counts[drawn, r]
            rows[r] += counts[drawn, r]
    balance = -rows
    for tied in range(len(ranks)):
        for r in range(resamples):
            size, rank = ranks[tied, r], np.int32(balance[r] + ranks[tied, r])
            squares[r] += float(size) * float(rank) * float(rank)
            ranks[tied, r], balance[r] = rank, rank + size
    return rows, squares


@compiled
def _walk(
    counts: np.ndarray,
    patient: np.ndarray,
    ends: np.ndarray,
    other_level: np.ndarray,
    other_ranks: np.ndarray,
    rows: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Rank sorted rows, whose ties stop at `ends`. Return the sums of rank times other rank, and of rank²."""
    resamples, start = counts.shape[1], 0
    size, others, products, squares = np.zeros((4, resamples))
    balance = -rows.astype(np.float64)
    for end in ends:
        for row in range(start, end):
            drawn, level = patient[row], other_level[row]
            for r in range(resamples):
                size[r] += counts[drawn, r]
                others[r] += float(counts[drawn, r]) * other_ranks[level, r]
        for r in range(resamples):
            rank = balance[r] + size[r]
            products[r] += others[r] * rank
            squares[r] += size[r] * rank * rank
        for r in range(resamples):
            balance[r] += 2 * size[r]
            size[r] = others[r] = 0
        start = end
    return products, squares
