"""Whether predicted risks match observed frequencies."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from chordae.evaluation.delong import NormalEstimate
from chordae.evaluation.estimate import Estimate, effective_patients, enough_patients, minority_class_patients
from chordae.evaluation.logistic import fit_logistic
from chordae.evaluation.small_sample import bounded_mean_interval

BINS = 10
ROWS_PER_BIN = 10  # a small cohort has fewer bins, down to two


@dataclass(frozen=True)
class Risk:
    """Both scales are kept, so that a shift of the log odds is not clipped again and keeps its slope."""

    probability: np.ndarray
    log_odds: np.ndarray

    @classmethod
    def of_probability(cls, probability: np.ndarray) -> "Risk":
        """Exactly 0 or 1 comes of rounding, so its log odds are those of half the nearest other distance."""
        edges = [np.min(side, where=side > 0, initial=0.01) / 2 for side in (probability, 1 - probability)]
        lowest, highest = logit(max(edges[0], np.finfo(float).tiny)), -logit(edges[1])
        return cls(probability, np.clip(logit(probability), lowest, highest))

    @classmethod
    def of_log_odds(cls, log_odds: np.ndarray) -> "Risk":
        return cls(expit(log_odds), log_odds)

    def __getitem__(self, rows: np.ndarray | slice) -> "Risk":
        return Risk(self.probability[rows], self.log_odds[rows])


def calibration_slope(y: np.ndarray, log_odds: np.ndarray, patient: np.ndarray) -> Estimate:
    """The unpenalised slope, with the wider of the model's and the patient-clustered Wald intervals."""
    cases, controls = log_odds[y], log_odds[~y]
    if np.ptp(log_odds) == 0:
        return Estimate(note="every score is the same")
    if cases.min() >= controls.max() or cases.max() <= controls.min():
        return Estimate(note="the scores separate the classes, so the slope is infinite")
    intercept, slope = fit_logistic(y, log_odds)
    risk = expit(intercept + slope * log_odds)
    weight = risk * (1 - risk)
    centred = log_odds - np.average(log_odds, weights=weight)  # makes the slope independent of the intercept
    information = np.sum(weight * centred**2)
    by_patient = np.bincount(patient, centred * (y - risk))
    # A few patients cannot show how alike their own rows are, so take them to be wholly alike.
    repeats = (
        1.0 if enough_patients(minority_class_patients(y, patient)) else len(y) / effective_patients(patient)
    )
    wald = NormalEstimate(slope, np.sqrt(max(repeats * information, np.sum(by_patient**2))) / information)
    return Estimate(slope, wald.lower, wald.upper, "Wald")


def quantile_bins(probability: np.ndarray) -> np.ndarray:
    """Each row's bin. Tied scores share one, so some bins can be empty."""
    bins = int(np.clip(len(probability) // ROWS_PER_BIN, 2, BINS))
    # As scikit-learn rounds them, so that a score on an edge falls in the same bin there.
    edges = np.percentile(np.sort(probability), np.linspace(0, 1, bins + 1)[1:-1] * 100)  # faster if sorted
    return (probability > edges[:, None]).sum(axis=0, dtype=np.uint8)


def expected_calibration_error(y: np.ndarray, probability: np.ndarray) -> float:
    return float(np.abs(np.bincount(quantile_bins(probability), y - probability)).sum() / len(y))


def reliability(y: np.ndarray, probability: np.ndarray, patient: np.ndarray) -> pd.DataFrame:
    """A bin of one patient has only its size."""
    bins, records = quantile_bins(probability), []
    for rows in (np.flatnonzero(bins == each) for each in np.flatnonzero(np.bincount(bins))):
        observed = bounded_mean_interval(y[rows].astype(float), patient[rows])
        figures = (probability[rows].mean(), observed.value, observed.lower, observed.upper)
        records.append((len(rows), *(figures if np.ptp(patient[rows]) else [np.nan] * len(figures))))
    return pd.DataFrame(records, columns=["n", "predicted", "observed", "lower", "upper"])
