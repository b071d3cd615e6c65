"""Calibrators for exclusive classes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from chordae.evaluation.ensemble_calibration import without_noise
from chordae.evaluation.links import log_softmax
from chordae.evaluation.logistic import fit_temperature, raw_logits
from chordae.tasks.scores import FittedPostprocessor


@dataclass(frozen=True)
class ClassCalibrator(FittedPostprocessor):
    """risk = softmax(offsets + slope * log(raw)). The offsets undo class weights."""

    kind = "classes"
    classes: tuple[str, ...]
    offsets: tuple[float, ...]
    slope: float

    def log_risk(self, raw: ArrayLike) -> np.ndarray:
        """Of probabilities (rows, classes)."""
        return log_softmax(np.array(self.offsets) + self.slope * raw_logits(raw), axis=1)


@dataclass(frozen=True)
class NestedCalibrator(FittedPostprocessor):
    """For classes whose scores are the product of two other labels'. So are their risks, and all agree."""

    kind = "classes"
    classes: tuple[str, ...]
    triage: str  # the binary label: any class but the first
    subtype: str | None  # the label that divides those classes, if they are several

    @property
    def parts(self) -> list[str]:
        return [self.triage, self.subtype] if self.subtype else [self.triage]


def fit_class_calibrator(
    classes: tuple[str, ...], truth: np.ndarray, raw: np.ndarray, noise: np.ndarray
) -> ClassCalibrator:
    """`truth` holds positions among `classes`; `raw` and `noise` are (rows, classes)."""
    *offsets, slope = without_noise(
        lambda copies: fit_temperature(truth, copies), raw_logits(raw), noise
    ).tolist()
    return ClassCalibrator(classes, tuple(offsets), slope)
