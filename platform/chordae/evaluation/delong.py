"""DeLong's variance of the AUROC, in Obuchowski's form, which allows several rows a patient."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from chordae.evaluation.discrimination import labels_and_scores

Z = float(ndtri(0.975))


@dataclass(frozen=True)
class NormalEstimate:
    """An estimate that is taken to be normal. Without a spread, its bounds are NaN, not of zero width."""

    value: float
    standard_error: float

    @property
    def margin(self) -> float:
        return Z * self.standard_error if self.standard_error > 0 else np.nan

    @property
    def lower(self) -> float:
        return self.value - self.margin

    @property
    def upper(self) -> float:
        return self.value + self.margin

    @property
    def z(self) -> float:
        return self.value / self.standard_error if self.standard_error > 0 else np.nan

    @property
    def p(self) -> float:
        """Two-sided, against zero."""
        return 1.0 if self.value == 0 else float(2 * ndtr(-abs(self.z)))


def delong(y: ArrayLike, score: ArrayLike, patient_ids: ArrayLike) -> NormalEstimate:
    """The AUROC and its standard error. As in any Wald interval, the bounds can pass 0 or 1."""
    labels, scores = labels_and_scores(y, score)
    return _mean_placement(labels, _placements(labels, scores), patient_ids)


def paired_delong(y: ArrayLike, a: ArrayLike, b: ArrayLike, patient_ids: ArrayLike) -> NormalEstimate:
    """The AUROC of `a` minus that of `b`, on the same rows."""
    (labels, a), (_, b) = labels_and_scores(y, a), labels_and_scores(y, b)
    return _mean_placement(labels, _placements(labels, a) - _placements(labels, b), patient_ids)


def _placements(y: np.ndarray, score: np.ndarray) -> np.ndarray:
    """For each row, the share of the other class against which it is ranked rightly."""
    if y.all() or not y.any():
        raise ValueError("an AUROC needs both classes")
    levels, level = np.unique(score, return_inverse=True)
    cases, controls = (np.bincount(level[rows], minlength=len(levels)) for rows in (y, ~y))
    controls_below = (np.cumsum(controls) - controls / 2) / controls.sum()
    cases_above = 1 - (np.cumsum(cases) - cases / 2) / cases.sum()
    return np.where(y, controls_below[level], cases_above[level])


def _mean_placement(y: np.ndarray, placements: np.ndarray, patient_ids: ArrayLike) -> NormalEstimate:
    patient, identifiers = pd.factorize(pd.Series(patient_ids))
    patients = len(identifiers)
    value = float(np.round(placements[y].mean(), 14))  # so that equal AUROCs differ by exactly zero
    variance, shares = 0.0, []
    for rows in (y, ~y):
        contributing = np.count_nonzero(np.bincount(patient[rows]))
        if contributing < 2:
            return NormalEstimate(value, np.nan)
        shares.append(np.bincount(patient[rows], placements[rows] - value, patients) / rows.sum())
        variance += contributing / (contributing - 1) * np.sum(shares[-1] ** 2)
    # Only patients with rows of both classes add to this.
    variance += 2 * patients / (patients - 1) * np.sum(shares[0] * shares[1])
    return NormalEstimate(value, float(np.sqrt(variance)) if variance > 1e-24 else 0.0)
