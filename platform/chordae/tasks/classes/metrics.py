"""Figures for exclusive classes taken together. Each class is also a binary label, against the rest."""

from dataclasses import dataclass

import numpy as np

from chordae.evaluation import small_sample
from chordae.evaluation.estimate import Estimate, effective_patients, is_ample, percentile
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.resampling import Figures, weighted_sums
from chordae.tasks.binary.metrics import Estimates


@dataclass(frozen=True)
class ClassStatistic:
    """`truth` and `called` are positions among the label's classes."""

    truth: np.ndarray
    called: np.ndarray
    patient: np.ndarray
    classes: int

    def confusion(self) -> np.ndarray:
        """Counts (true class, called class)."""
        cells = np.bincount(self.truth * self.classes + self.called, minlength=self.classes**2)
        return cells.reshape(self.classes, self.classes)

    def __call__(self, counts: np.ndarray) -> Figures:
        each = np.arange(self.classes)[:, None]
        is_true, is_called = self.truth == each, self.called == each
        actual, calls, hits = (
            weighted_sums(counts, self.patient, rows) for rows in (is_true, is_called, is_true & is_called)
        )
        with np.errstate(invalid="ignore"):
            f1 = np.where(actual > 0, 2 * hits / (actual + calls), np.nan)
            return {"accuracy": hits.sum(axis=0) / actual.sum(axis=0), "macro_f1": f1.mean(axis=0)}

    def is_ample(self, macro_f1: float) -> bool:
        smallest = min(effective_patients(self.patient[self.truth == each]) for each in range(self.classes))
        return is_ample(smallest, macro_f1)

    def estimates(self, observed: dict[str, float], resampled: Figures) -> Estimates:
        accuracy = small_sample.proportion(self.truth == self.called, self.patient, resampled["accuracy"])
        return {(RAW, "accuracy"): accuracy, (RAW, "macro_f1"): self._macro_f1(observed, resampled)}

    def _macro_f1(self, observed: dict[str, float], resampled: Figures) -> Estimate:
        value = observed["macro_f1"]
        if np.isnan(value):  # a mean over fewer classes would pass for the same figure
            return Estimate(note="a class is absent")
        if self.is_ample(value):
            return percentile(value, resampled["macro_f1"])
        each = [small_sample.f1(self.truth == c, self.called == c, self.patient) for c in range(self.classes)]
        lower, upper = np.mean([(f1.lower, f1.upper) for f1 in each], axis=0)
        return Estimate(value, lower, upper, "mean of the classes' exact bounds")
