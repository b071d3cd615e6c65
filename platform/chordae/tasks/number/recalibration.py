"""A straight line that corrects a number's estimates for other patients, with a new prediction interval."""

from collections.abc import Iterator

import numpy as np

from chordae.evaluation.conformal import conformal_quantile
from chordae.evaluation.recalibration import FOLDS, patient_folds
from chordae.tasks.number.prediction_interval import PredictionInterval

OFFSET, LINEAR = "offset", "linear"  # as --register and the `calibration` column call them
FEWEST_PATIENTS = 20


def best_line(truth: np.ndarray, raw: np.ndarray, method: str = LINEAR) -> tuple[float, float]:
    """The offset and the slope, by least squares. No slope is negative, so no line reverses a model."""
    slope, centred = 1.0, raw - raw.mean()
    if method == LINEAR and np.ptp(raw):
        slope = max(float(centred @ truth / (centred @ centred)), 0.0)
    return float(truth.mean() - slope * raw.mean()), slope


def refitted(
    method: str, truth: np.ndarray, raw: np.ndarray, patient: np.ndarray
) -> PredictionInterval | None:
    """None with too few patients, or if the line would give everyone the same estimate."""
    if len(np.unique(patient)) < FEWEST_PATIENTS:
        return None
    return fitted if (fitted := _fit(method, truth, raw, patient)).slope else None


def out_of_fold(
    method: str, truth: np.ndarray, raw: np.ndarray, patient: np.ndarray, seed: int
) -> Iterator[tuple[np.ndarray, PredictionInterval]]:
    """Each fold's rows, and the line and the interval that the other patients give."""
    for held_out in _folds(patient, seed):
        yield held_out, _fit(method, truth[~held_out], raw[~held_out], patient[~held_out])


def _fit(method: str, truth: np.ndarray, raw: np.ndarray, patient: np.ndarray) -> PredictionInterval:
    """The interval is from errors out of fold, since a line is too close to the patients that gave it."""
    errors = np.empty(len(truth))
    for held_out in _folds(patient, 0):
        offset, slope = best_line(truth[~held_out], raw[~held_out], method)
        errors[held_out] = offset + slope * raw[held_out] - truth[held_out]
    offset, slope = best_line(truth, raw, method)
    half_width, patients = conformal_quantile(errors, patient), len(np.unique(patient))
    return PredictionInterval(half_width, float(truth.mean()), patients, offset=offset, slope=slope)


def _folds(patient: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    folds = patient_folds(np.zeros(len(patient)), patient, seed)
    return (folds == each for each in range(FOLDS))
