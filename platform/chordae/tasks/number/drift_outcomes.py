"""How well a number's estimates agree with the truth, and the checks that compare two samples by that."""

from collections.abc import Iterator

import numpy as np

from chordae.core.params import Strict
from chordae.evaluation.delong import NormalEstimate, Z
from chordae.evaluation.drift_checks import CALIBRATION, DISCRIMINATION, DriftCheck
from chordae.evaluation.metric import LOWER
from chordae.tasks.drift_figures import (
    Fraction,
    SizedFigure,
    calibration_error,
    change,
    fisher_p,
    sized_figure,
    student_p,
)
from chordae.tasks.number.recalibration import FEWEST_PATIENTS, best_line

MAE, RESIDUAL, BIAS = "mean absolute error", "error about the best line", "bias"
SLOPE, COVERAGE = "calibration slope", "interval coverage"
TOLERATED_ERROR_RISE = 0.1  # as a share
TOLERATED_BIAS = 0.25  # of the reference's error
TOLERATED_SLOPE_ERROR = 0.2
TOLERATED_COVERAGE_FALL = 0.05


class Accuracy(Strict):
    patients: int
    mae: SizedFigure
    residual: SizedFigure  # the MAE that would remain after the best straight line
    bias: SizedFigure  # estimate less truth
    slope: SizedFigure | None = None  # of the truth on the estimate; 1 is ideal
    coverage: Fraction | None = None


def accuracy(truth: np.ndarray, estimate: np.ndarray, covered: np.ndarray | None) -> Accuracy | None:
    """Of one row a patient. None if they are too few."""
    if (patients := len(truth)) < FEWEST_PATIENTS:
        return None
    offset, slope = best_line(truth, estimate)
    residual = (truth - offset - slope * estimate) * np.sqrt(patients / (patients - 2))
    return Accuracy(
        patients=patients,
        mae=_mean(abs(estimate - truth)),
        residual=_mean(abs(residual)),
        bias=_mean(estimate - truth),
        slope=_slope(slope, estimate, residual),
        coverage=None if covered is None else Fraction(count=covered.sum(), of=patients),
    )


def compare(name: str, before: Accuracy | None, now: Accuracy | None, labelled: int) -> Iterator[DriftCheck]:
    """An error that a line can remove asks for recalibration, and only the rest for retraining."""
    if not (before and now):
        note = f"fewer than {FEWEST_PATIENTS} patients" + " in the reference" * (before is None)
        yield DriftCheck(DISCRIMINATION, name, RESIDUAL, patients=labelled, note=note)
        return
    error, rise = before.residual.value, change(before.residual, now.residual)
    p, material = _p_of_ratio(before.residual, now.residual), rise.value >= TOLERATED_ERROR_RISE * error
    yield DriftCheck(
        *(DISCRIMINATION, name, RESIDUAL, error, now.residual.value, now.patients, p, material),
        most_harm=rise.value + Z * rise.standard_error,
        direction=LOWER,
    )
    for measure, old, new, ideal, tolerance in (
        (BIAS, before.bias, now.bias, 0, TOLERATED_BIAS * error),
        (SLOPE, before.slope, now.slope, 1, TOLERATED_SLOPE_ERROR),
    ):
        if old and new:
            beyond = calibration_error(old, new, ideal)
            p = min(1, 2 * student_p(NormalEstimate(abs(beyond.value), beyond.standard_error), old, new))
            material = abs(beyond.value) >= tolerance
            yield DriftCheck(CALIBRATION, name, measure, old.value, new.value, now.patients, p, material)
    if before.coverage and now.coverage:
        then, share, p = (
            before.coverage.share,
            now.coverage.share,
            fisher_p(before.coverage, now.coverage, -1),
        )
        material = then - share >= TOLERATED_COVERAGE_FALL
        yield DriftCheck(CALIBRATION, name, COVERAGE, then, share, now.patients, p, material)


def _p_of_ratio(before: SizedFigure, now: SizedFigure) -> float:
    """In logarithms, since the standard error of a mean error grows with it."""
    if not (before.value and now.value):
        return float(now.value <= before.value)
    old, new = (
        each.model_copy(
            update={"value": np.log(each.value), "standard_error": each.standard_error / each.value}
        )
        for each in (before, now)
    )
    return student_p(change(old, new), old, new)


def _mean(values: np.ndarray) -> SizedFigure:
    found = sized_figure(values.mean(), values.std(ddof=1) / np.sqrt(len(values)), len(values))
    assert found
    return found


def _slope(slope: float, estimate: np.ndarray, residual: np.ndarray) -> SizedFigure | None:
    """With the wider of the usual error and the sandwich one, as large values often have large errors."""
    if not np.ptp(estimate):
        return None
    squares = np.square(estimate - estimate.mean())
    variance = max(np.mean(residual**2), np.average(residual**2, weights=squares)) / squares.sum()
    return sized_figure(slope, np.sqrt(variance), len(estimate))
