"""Bounds that rest on resampled patients, and hold their level over repeated looks and for rare failures."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from chordae.evaluation.estimate import effective_patients
from chordae.evaluation.resampling import Bootstrap, BootstrapWeights, Ranking, patient_codes, weighted_sums
from chordae.evaluation.subgroups import SMALLEST_GROUP


def alpha_spent_at_look(alpha: float, look: int) -> float:
    """These sum to `alpha` over any number of looks, so it does not matter how many patients they share."""
    return alpha / (look * (look + 1))


@dataclass(frozen=True)
class Resampled:
    values: np.ndarray  # as observed, and then in each resample of patients
    patients: float  # in the smallest class that it rests on


OfRows = Callable[[np.ndarray], Resampled | None]  # from a mask of rows; None if they have too few patients


@dataclass(frozen=True)
class GateEstimate:
    value: float
    standard_error: float
    patients: float
    leverage: float  # how far one patient could move it

    @classmethod
    def of(cls, values: np.ndarray, patients: float, leverage: float = 0) -> "GateEstimate":
        """`values` is the observed figure, and then that of each resample."""
        resampled = values[1:][np.isfinite(values[1:])]
        return cls(float(values[0]), float(resampled.std(ddof=1)), patients, leverage)

    def interval(self, level: float) -> tuple[float, float]:
        """Each bound is one-sided at `level`.

        Resampling cannot show a failure that the sample happens to lack. Failures that put the truth at a
        distance w would add up to w x leverage to the variance, so w² = t² (variance + w x leverage).
        With no variance that is about the rule of three.
        """
        squared = max(stdtrit(self.patients - 1, level) ** 2, -np.log(level))
        half = squared * self.leverage / 2
        distance = float(half + np.sqrt(half**2 + squared * self.standard_error**2))
        return self.value - distance, self.value + distance


@dataclass(frozen=True)
class Resamples:
    """Each method gives a figure of some rows: first as observed, and then in each resample of patients."""

    patient: np.ndarray  # (rows,)
    counts: np.ndarray  # (patients, 1 + resamples)

    @classmethod
    def of(cls, patient_ids: ArrayLike, resamples: int, seed: int) -> "Resamples":
        patient = patient_codes(patient_ids)
        patients = patient.max() + 1
        blocks = Bootstrap(patients, resamples, seed).counts()
        return cls(patient, np.hstack([np.ones((patients, 1), np.uint8), *blocks]))

    def total(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        return weighted_sums(self.counts, self.patient[rows], [values[rows]])[0]

    def mean(self, rows: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        weights = np.ones(len(values)) if weights is None else weights
        with np.errstate(invalid="ignore"):
            return self.total(rows, values * weights) / self.total(rows, weights)

    def auroc(self, rows: np.ndarray, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return Ranking.of(y[rows], score[rows], self.patient[rows], sensitivity=1)(self.counts)["auroc"]

    def weights(self, rows: np.ndarray) -> BootstrapWeights:
        return BootstrapWeights(self.counts, self.patient[rows])

    def row_mean(self, values: np.ndarray, among: np.ndarray) -> OfRows:
        return self.figure(lambda rows: self.mean(rows, values), among)

    def figure(self, formula: Callable[[np.ndarray], np.ndarray], among: np.ndarray) -> OfRows:
        """Of the rows `among`, such as those whose label is known. `formula` takes a mask of rows."""

        def of(rows: np.ndarray) -> Resampled | None:
            if (patients := effective_patients(self.patient[rows & among])) < SMALLEST_GROUP:
                return None
            with np.errstate(divide="ignore", invalid="ignore"):
                values = formula(rows & among)
            return Resampled(values, patients) if np.isfinite(values[0]) else None

        return of

    def patient_mean(self, values: np.ndarray) -> OfRows:
        """Every patient counts alike, however many rows they have."""

        def of(rows: np.ndarray) -> Resampled | None:
            sizes = np.bincount(self.patient, rows)
            if (patients := int(np.count_nonzero(sizes))) < SMALLEST_GROUP:
                return None
            return Resampled(self.mean(rows, values, 1 / np.maximum(sizes, 1)[self.patient]), patients)

        return of
