"""Means over frames, with intervals and tests that resample patients."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from chordae.evaluation.estimate import FEW_PATIENTS, TAIL, Estimate, percentile
from chordae.evaluation.resampling import BootstrapWeights, MetricValues
from chordae.evaluation.significance import bootstrap_p

CLUSTERED_T = "t, clustered by patient"


@dataclass(frozen=True)
class Means:
    """A statistic for `Bootstrap`. Each of `values` has one for every frame."""

    patient: np.ndarray
    values: dict[str, np.ndarray]

    def __call__(self, counts: np.ndarray) -> MetricValues:
        return {
            name: BootstrapWeights(counts, self.patient).mean(values) for name, values in self.values.items()
        }

    @property
    def patients(self) -> int:
        return len(np.unique(self.patient))

    def standard_error(self, name: str) -> float:
        values, patients = self.values[name], self.patients
        residuals = np.bincount(self.patient, values - values.mean())
        if patients < 2:
            return np.nan
        return float(np.sqrt(np.square(residuals).sum() * patients / (patients - 1)) / len(values))

    def estimate(self, name: str, resampled: np.ndarray) -> tuple[Estimate, float]:
        """With the p-value that the mean is zero. Few patients make a percentile interval too narrow."""
        mean, error = float(self.values[name].mean()), self.standard_error(name)
        if self.patients < 2:
            return Estimate(mean, note="one patient gives no interval"), np.nan
        if error < 1e-12:
            return Estimate(mean, note="the patients do not vary"), 1.0 if abs(mean) < 1e-12 else np.nan
        if self.patients >= FEW_PATIENTS:
            return percentile(mean, resampled), bootstrap_p(resampled)
        lower, upper = mean + error * stdtrit(self.patients - 1, [TAIL, 1 - TAIL])
        p = float(2 * stdtr(self.patients - 1, -abs(mean) / error))
        return Estimate(mean, lower, upper, CLUSTERED_T), p
