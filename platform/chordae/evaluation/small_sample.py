"""Intervals that hold their level with few patients, and have a width even when the model makes no error."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import scipy  # loads scipy.optimize, which is slow, only on first use
from numpy.typing import ArrayLike
from scipy.special import bdtr, betaincinv, ndtri, stdtrit

from chordae.evaluation.delong import delong
from chordae.evaluation.estimate import (
    FEW_PATIENTS,
    TAIL,
    Estimate,
    effective_patients,
    minority_class_patients,
    percentile,
)


def clopper_pearson(proportion: float, patients: float) -> Estimate:
    successes, failures = proportion * patients, (1 - proportion) * patients
    lower = betaincinv(successes, failures + 1, TAIL) if successes > 0 else 0
    upper = betaincinv(successes + 1, failures, 1 - TAIL) if failures > 0 else 1
    return Estimate(float(proportion), float(lower), float(upper), "Clopper-Pearson")


def bounded_mean_interval(
    values: np.ndarray, patient: np.ndarray, low: float = 0, high: float = 1
) -> Estimate:
    """Gaffke's interval for a mean, with his Dirichlet mixture replaced by the beta of the same moments.

    Each bound supposes one more patient, at that end of the range. For values of 0 and 1, one a patient,
    this is exactly Clopper-Pearson.
    """
    rows = np.bincount(patient)
    seen = np.flatnonzero(rows > 0)
    means = (np.bincount(patient, values)[seen] / rows[seen] - low) / (high - low)
    patients = effective_patients(patient)
    weights = np.append(rows[seen] / len(values) * patients, 1)

    def bound(end: float, level: float) -> float:
        augmented = np.append(means, end)
        mean = np.average(augmented, weights=weights)
        variance = np.average((augmented - mean) ** 2, weights=weights) / (patients + 2)
        if variance == 0:
            return low + (high - low) * end
        size = mean * (1 - mean) / variance - 1
        return low + (high - low) * float(betaincinv(mean * size, (1 - mean) * size, level))

    value = float(np.mean(values))
    exact = len(seen) == len(values) and ((means == 0) | (means == 1)).all()
    lower, upper = min(value, bound(0, TAIL)), max(value, bound(1, 1 - TAIL))
    return Estimate(value, lower, upper, "Clopper-Pearson" if exact else "Gaffke")


def auroc_variance(auroc: float, cases: np.ndarray | float, controls: np.ndarray | float) -> np.ndarray:
    """Hanley and McNeil's variance at a supposed AUROC, with the smaller class as the more spread out.

    That is the worse case, and the usual one: rare cases' scores vary more than the controls' do.
    """
    low, high = sorted(((1 - auroc) / (2 - auroc), auroc / (1 + auroc)))
    pairs_sharing = (np.minimum(cases, controls) - 1) * low + (np.maximum(cases, controls) - 1) * high
    return np.asarray(auroc * (1 - auroc) * (1 + pairs_sharing) / (cases * controls))


def score_interval(
    auroc: float, cases: ArrayLike, controls: ArrayLike, weights: ArrayLike, tail: float = TAIL
) -> Estimate:
    """The true values that a weighted mean of the strata's AUROCs does not reject."""
    sizes, squares = (np.asarray(cases), np.asarray(controls)), np.square(weights)

    def excess(supposed: float) -> float:
        return abs(auroc - supposed) + ndtri(tail) * np.sqrt(squares @ auroc_variance(supposed, *sizes))

    inside = float(np.clip(auroc, 1e-12, 1 - 1e-12))
    lower, upper = (scipy.optimize.brentq(excess, end, inside) if end != auroc else end for end in (0.0, 1.0))
    return Estimate(auroc, lower, upper, "Newcombe score")


def auroc_score(y: np.ndarray, score: np.ndarray, patient: np.ndarray, tail: float = TAIL) -> Estimate:
    return auroc_score_by_tail(y, score, patient)(tail)


def auroc_score_by_tail(y: np.ndarray, score: np.ndarray, patient: np.ndarray) -> Callable[[float], Estimate]:
    """Newcombe's score interval, widened where DeLong's variance shows more spread than the formula."""
    observed = delong(y, score, patient)
    cases, controls = effective_patients(patient[y]), effective_patients(patient[~y])
    expected = float(np.sqrt(auroc_variance(observed.value, cases, controls)))
    factor = standard_error_inflation(observed.standard_error, expected, min(cases, controls) - 1)
    return partial(score_interval, observed.value, [cases], [controls], [factor])


def standard_error_inflation(
    observed_error: float, expected_error: float, degrees_of_freedom: float
) -> float:
    """DeLong's standard error is itself estimated from the few patients, which Student's t allows for."""
    spread = observed_error * stdtrit(max(degrees_of_freedom, 1), TAIL) / ndtri(TAIL)
    return spread / expected_error if spread > expected_error > 0 else 1


def binomial_bounds(trials: int, chance: float) -> np.ndarray:
    """The quantiles that leave a `TAIL` on each side. They spare the slow import of `scipy.stats`."""
    return np.searchsorted(bdtr(np.arange(trials + 1), trials, chance), [TAIL, 1 - TAIL])


def specificity_by_order(
    value: float, y: np.ndarray, score: np.ndarray, patient: np.ndarray, sensitivity: float
) -> Estimate:
    """Bound the threshold by the cases' order statistics, then the specificity at each bound exactly."""
    cases, controls = int(effective_patients(patient[y])), effective_patients(patient[~y])

    def at(rank: float) -> Estimate:
        if not 1 <= rank <= cases:  # so few cases cannot bound the threshold on this side
            return Estimate(lower=0.0, upper=1.0)
        threshold = np.quantile(score[y], (rank - 0.5) / cases, method="inverted_cdf")
        return clopper_pearson(float(np.mean(score[~y] < threshold)), controls)

    low, high = binomial_bounds(cases, 1 - sensitivity)
    return Estimate(value, min(value, at(low).lower), max(value, at(high + 1).upper), "order statistics")


def average_precision_binomial(value: float, cases: float) -> Estimate:
    """Boyd's interval, in its exact form: average precision is a mean over the cases."""
    return replace(clopper_pearson(value, cases), method="binomial on the cases")


def proportion(hit: np.ndarray, patient: np.ndarray, resampled: np.ndarray | None = None) -> Estimate:
    """A share of rows: by the resamples where both outcomes are common, and exactly otherwise."""
    if not len(hit):
        return Estimate(note="no row counts towards it")
    if resampled is not None and minority_class_patients(hit, patient) >= FEW_PATIENTS:
        return percentile(hit.mean(), resampled)
    return bounded_mean_interval(hit.astype(float), patient)


def f1(
    y: np.ndarray, called: np.ndarray, patient: np.ndarray, resampled: np.ndarray | None = None
) -> Estimate:
    """F1 rises with the share of true positives among the rows that are positive or are called so."""
    involved = y | called
    shares = None if resampled is None else resampled / (2 - resampled)
    overlap = proportion((y & called)[involved], patient[involved], shares)
    return overlap.mapped(lambda share: 2 * share / (1 + share))
