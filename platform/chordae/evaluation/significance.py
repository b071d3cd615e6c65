"""Exact tests, the correction for many of them, and what a cohort has the power to show."""

import numpy as np
import scipy  # loads scipy.stats, which is slow, only on first use
from numpy.typing import ArrayLike
from scipy.special import ndtri


def sign_test(differences: ArrayLike) -> float:
    """The exact two-sided p-value that as many differences are positive as negative. Zeros are left out."""
    values = np.asarray(differences, dtype=float)
    if np.isnan(values).any():
        raise ValueError("a difference is NaN")
    return _sign_flip(np.sign(values).astype(int))


def mcnemar(a_right: np.ndarray, b_right: np.ndarray, patient: np.ndarray) -> float:
    """McNemar's exact test. Where patients repeat, all of a patient's rows swap sides together."""
    return _sign_flip(np.bincount(patient, a_right.astype(int) - b_right).astype(int))


def _sign_flip(differences: np.ndarray) -> float:
    """The chance that whole numbers, each given a random sign, sum to as far from zero as these."""
    distribution = np.ones(1)  # of the sum of the numbers that come out positive
    sizes, counts = np.unique(np.abs(differences[differences != 0]), return_counts=True)
    for size, count in zip(sizes, counts, strict=True):
        group = np.zeros(size * count + 1)
        group[::size] = scipy.stats.binom.pmf(np.arange(count + 1), count, 0.5)
        distribution = np.convolve(distribution, group)
    smaller_side = min(differences[differences > 0].sum(), -differences[differences < 0].sum())
    return min(1.0, 2 * float(distribution[: smaller_side + 1].sum()))


def bootstrap_p(differences: np.ndarray) -> float:
    """The two-sided p-value that inverts the percentile interval; never 0, since resamples are finite."""
    kept = differences[~np.isnan(differences)].round(12)
    return min(1.0, 2 * (min((kept <= 0).sum(), (kept >= 0).sum()) + 1) / (len(kept) + 1))


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's adjusted p-values. A test that was withheld (NaN) stays so, and still counts in the family."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))
    return adjusted


def resolvable_difference(standard_error: float, power: float = 0.8) -> float:
    """The smallest true difference that a two-sided test at 5% detects with this power."""
    return float((ndtri(0.975) + ndtri(power)) * standard_error) if standard_error > 0 else np.nan
