"""One paired difference, with an interval and a test that suit the number of patients."""

import numpy as np
import scipy  # loads scipy.optimize, which is slow, only on first use

from chordae.evaluation.delong import Z, delong, paired_delong
from chordae.evaluation.estimate import (
    FEW_PATIENTS,
    TAIL,
    Estimate,
    effective_patients,
    enough_patients,
    minority_class_patients,
    percentile,
)
from chordae.evaluation.significance import mcnemar, resolvable_difference
from chordae.evaluation.small_sample import auroc_score_by_tail, bounded_mean_interval

MOVER = "MOVER of Newcombe scores"
SMALLEST_TAIL = 5e-7


def auroc_difference(
    y: np.ndarray, a: np.ndarray, b: np.ndarray, patient: np.ndarray
) -> tuple[Estimate, float, float]:
    """The difference, its p-value, and the difference that these rows resolve at 80% power."""
    paired = paired_delong(y, a, b, patient)
    if not enough_patients(minority_class_patients(y, patient)):
        return _by_mover(y, a, b, patient)
    if not paired.standard_error > 0:
        return Estimate(paired.value, note="the difference has no variance"), paired.p, np.nan
    estimate = Estimate(paired.value, max(paired.lower, -1), min(paired.upper, 1), "DeLong")
    return estimate, paired.p, resolvable_difference(paired.standard_error)


def _by_mover(
    y: np.ndarray, a: np.ndarray, b: np.ndarray, patient: np.ndarray
) -> tuple[Estimate, float, float]:
    """Zou and Yue's MOVER: the two score intervals, combined with DeLong's correlation."""
    paired = paired_delong(y, a, b, patient)
    error_a, error_b = (delong(y, score, patient).standard_error for score in (a, b))
    of_a, of_b = (auroc_score_by_tail(y, score, patient) for score in (a, b))
    correlation = 0.0
    if error_a > 0 and error_b > 0:
        observed = (error_a**2 + error_b**2 - paired.standard_error**2) / (2 * error_a * error_b)
        # A few patients can look perfectly correlated by chance, which would leave no width.
        correlation = min(observed, 1 - 1 / minority_class_patients(y, patient))

    def combined(first: float, second: float) -> float:
        return float(np.sqrt(max(first**2 + second**2 - 2 * correlation * first * second, 0)))

    def bounds(tail: float) -> tuple[float, float]:
        one, other = of_a(tail), of_b(tail)
        below = combined(one.value - one.lower, other.upper - other.value)
        above = combined(one.upper - one.value, other.value - other.lower)
        return max(paired.value - below, -1), min(paired.value + above, 1)

    def clearance(tail: float) -> float:
        lower, upper = bounds(tail)
        return max(lower, -upper)

    # The p-value is the level at which the interval touches zero, so the two never disagree.
    if clearance(0.499) <= 0:
        p = 1.0
    else:
        p = 2 * (
            SMALLEST_TAIL
            if clearance(SMALLEST_TAIL) > 0
            else scipy.optimize.brentq(clearance, SMALLEST_TAIL, 0.499)
        )
    lower, upper = bounds(TAIL)
    estimate = Estimate(paired.value, lower, upper, MOVER)
    return estimate, p, resolvable_difference((upper - lower) / (2 * Z))


def paired_proportions(
    a_right: np.ndarray, b_right: np.ndarray, patient: np.ndarray, resampled: np.ndarray
) -> tuple[Estimate, float]:
    """The difference in the share that is right, and McNemar's p-value."""
    gain = a_right.astype(float) - b_right
    many_disagree = effective_patients(patient[gain != 0]) >= FEW_PATIENTS
    estimate = percentile(gain.mean(), resampled) if many_disagree else Estimate()
    interval = estimate if estimate.method else bounded_mean_interval(gain, patient, low=-1)
    return interval, mcnemar(a_right, b_right, patient)
