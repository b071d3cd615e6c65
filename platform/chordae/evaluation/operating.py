"""The calibrator and the threshold that are fitted on development data and travel with a model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from chordae.evaluation.discrimination import checked, threshold_at_sensitivity
from chordae.evaluation.logistic import fit_platt

# Fixed, not taken from the data, so that a patient's risk does not depend on who else is scored.
EDGE = 1e-12


@dataclass(frozen=True)
class Calibrator:
    """risk = expit(intercept + slope * logit(raw))"""

    intercept: float
    slope: float

    def log_odds(self, raw: ArrayLike) -> np.ndarray:
        return self.intercept + self.slope * _raw_log_odds(raw)

    def risk(self, raw: ArrayLike) -> np.ndarray:
        return expit(self.log_odds(raw))


@dataclass(frozen=True)
class OperatingPoint(Calibrator):
    """Positive when the raw score reaches the threshold, so another calibrator changes no call."""

    threshold: float
    sensitivity: float  # the target that set the threshold

    def decide(self, raw: ArrayLike) -> np.ndarray:
        return np.asarray(raw, dtype=float) >= self.threshold


def fit_operating_point(y: ArrayLike, raw: ArrayLike, sensitivity: float) -> OperatingPoint:
    """Fit on out-of-fold development scores, which are probabilities, with labels of 0 and 1."""
    labels, scores = checked(y, raw)
    if labels.all() or not labels.any():
        raise ValueError("an operating point needs both classes")
    if scores.min() < 0 or scores.max() > 1:
        raise ValueError("raw scores must be probabilities, from 0 to 1")
    intercept, slope = fit_platt(labels, _raw_log_odds(scores))
    return OperatingPoint(
        intercept, slope, threshold_at_sensitivity(labels, scores, sensitivity), sensitivity
    )


def _raw_log_odds(raw: ArrayLike) -> np.ndarray:
    return logit(np.clip(np.asarray(raw, dtype=float), EDGE, 1 - EDGE))
