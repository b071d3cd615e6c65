"""A binary label's calibrator and threshold, which are fitted on development data and travel with a model."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from chordae.evaluation.discrimination import labels_and_scores
from chordae.evaluation.ensemble_calibration import without_noise
from chordae.evaluation.estimate import effective_patients
from chordae.evaluation.links import expit
from chordae.evaluation.logistic import fit_platt, raw_log_odds
from chordae.evaluation.threshold import allowed_misses, fit_threshold
from chordae.tasks.scores import FittedPostprocessor


@dataclass(frozen=True)
class Calibrator(FittedPostprocessor):
    """risk = expit(intercept + slope * logit(raw))"""

    kind = "binary"
    intercept: float
    slope: float

    def log_odds(self, raw: ArrayLike) -> np.ndarray:
        return self.intercept + self.slope * raw_log_odds(raw)

    def risk(self, raw: ArrayLike) -> np.ndarray:
        return expit(self.log_odds(raw))

    def keeping_threshold(self, old: FittedPostprocessor | None) -> "Calibrator":
        kept = old if isinstance(old, Calibrator) else Calibrator(0, 1)
        return replace(kept, intercept=self.intercept, slope=self.slope)


@dataclass(frozen=True)
class OperatingPoint(Calibrator):
    """Positive when the raw score reaches the threshold, so another calibrator changes no call."""

    threshold: float
    sensitivity: float  # the target that set the threshold
    cases: float | None = None  # those that set it, in effective patients, if that was recorded

    def decide(self, raw: ArrayLike) -> np.ndarray:
        return np.asarray(raw, dtype=float) >= self.threshold

    @property
    def warning(self) -> str:
        """In words, if the cases were too few for any threshold to be expected to reach the target."""
        if self.cases is None or allowed_misses(self.sensitivity, self.cases) >= 0:
            return ""
        return (
            f"too few cases ({self.cases:.3g} patients’ worth) for any threshold to promise a sensitivity of "
            f"{self.sensitivity:.0%}. This one misses none of them, and can promise "
            f"{np.floor(100 * self.cases / (self.cases + 1)):.0f}% on new patients."
        )


def fit_operating_point(
    y: ArrayLike,
    raw: ArrayLike,
    sensitivity: float,
    patient: np.ndarray | None = None,
    noise: np.ndarray | None = None,
) -> OperatingPoint:
    """Fit on out-of-fold scores, which are probabilities, with labels of 0 and 1.

    Without `patient` codes each row is a patient, and without `noise` the scores are the whole model's.
    """
    labels, scores = labels_and_scores(y, raw)
    if labels.all() or not labels.any():
        raise ValueError("an operating point needs both classes")
    if scores.min() < 0 or scores.max() > 1:
        raise ValueError("raw scores must be probabilities, from 0 to 1")
    patient = np.arange(len(labels)) if patient is None else patient
    noise = np.zeros(len(labels)) if noise is None else noise
    intercept, slope = without_noise(
        lambda copies: np.array(fit_platt(labels, copies[..., 0])),
        raw_log_odds(scores)[:, None],
        noise[:, None],
    ).tolist()
    threshold = fit_threshold(labels, scores, patient, sensitivity, noise)
    return OperatingPoint(intercept, slope, threshold, sensitivity, effective_patients(patient[labels]))
