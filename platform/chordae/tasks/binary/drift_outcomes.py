"""How well one output's scores agree with its labels, and the checks that compare two samples by that."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit, ndtr

from chordae.core.params import Strict
from chordae.evaluation.calibration import calibration_slope
from chordae.evaluation.calibration_offset import TOLERATED_ODDS_RATIO, calibration_intercept
from chordae.evaluation.delong import NormalEstimate, Z, delong
from chordae.evaluation.drift_checks import (
    CALIBRATION,
    DISCRIMINATION,
    FEWEST_PATIENTS_NOW,
    PREVALENCE,
    DriftCheck,
)
from chordae.evaluation.small_sample import auroc_variance
from chordae.tasks.binary.operating_point import OperatingPoint
from chordae.tasks.drift_figures import Figure, Fraction, calibration_error, figure, fisher_p

AUROC, SENSITIVITY, INTERCEPT, SLOPE = "AUROC", "sensitivity", "calibration intercept", "calibration slope"
TOLERATED_AUROC_FALL = 0.02
TOLERATED_SENSITIVITY_FALL = 0.05
TOLERATED_SLOPE_ERROR = 0.2


class Auroc(Figure):
    cases: int
    controls: int


class Performance(Strict):
    """A figure is None where it cannot be had."""

    prevalence: Fraction
    auroc: Auroc | None = None
    sensitivity: Fraction | None = None
    intercept: Figure | None = None  # of the calibrated log odds; 0 is ideal
    slope: Figure | None = None  # 1 is ideal


@dataclass(frozen=True)
class Labelled:
    """One labelled examination of each patient who has any."""

    y: np.ndarray
    raw: np.ndarray  # NaN where it has no score
    log_odds: np.ndarray | None  # calibrated
    point: OperatingPoint | None

    @property
    def patient(self) -> np.ndarray:
        return np.arange(len(self.y))

    @property
    def minority_class_patients(self) -> int:
        return min(self.y.sum(), (~self.y).sum())

    def take(self, rows: Any) -> "Labelled":
        log_odds = None if self.log_odds is None else self.log_odds[rows]
        return Labelled(self.y[rows], self.raw[rows], log_odds, self.point)

    def scored(self) -> "Labelled":
        return self.take(~np.isnan(self.raw))

    def outcome(self, fewest: int = FEWEST_PATIENTS_NOW) -> Performance:
        """More than a prevalence needs `fewest` scored patients in each class."""
        prevalence, scored = Fraction(count=self.y.sum(), of=len(self.y)), self.scored()
        if scored.minority_class_patients < fewest:
            return Performance(prevalence=prevalence)
        y, raw, log_odds, patient = scored.y, scored.raw, scored.log_odds, scored.patient
        auroc = Auroc(**vars(delong(y, raw, patient)), cases=y.sum(), controls=(~y).sum())
        if log_odds is None:
            return Performance(prevalence=prevalence, auroc=auroc)
        slope = calibration_slope(y, log_odds, patient)
        return Performance(
            prevalence=prevalence,
            auroc=auroc,
            sensitivity=Fraction(count=self.point.decide(raw[y]).sum(), of=y.sum()) if self.point else None,
            intercept=figure(**vars(calibration_intercept(y, log_odds, patient))),
            slope=figure(slope.value, (slope.upper - slope.value) / Z),
        )


def compare(output: str, before: Performance, now: Performance) -> Iterator[DriftCheck]:
    patients, least_log_odds = now.prevalence.of, np.log(TOLERATED_ODDS_RATIO)
    if patients >= FEWEST_PATIENTS_NOW and before.prevalence.of:
        then, share = before.prevalence.share, now.prevalence.share
        material = then != share and abs(logit(share) - logit(then)) >= least_log_odds
        p = fisher_p(before.prevalence, now.prevalence, 0)
        yield DriftCheck(PREVALENCE, output, PREVALENCE, then, share, patients, p, material)
    if not (before.auroc and now.auroc):
        too_few = f"fewer than {FEWEST_PATIENTS_NOW} patients in a class"
        note = too_few if before.auroc else "too few cases in the reference"
        yield DriftCheck(DISCRIMINATION, output, AUROC, patients=patients, note=note)
        return
    then, auroc, change = before.auroc.value, now.auroc.value, auroc_change(before.auroc, now.auroc)
    p, material = float(ndtr(change.z)) if change.standard_error else 1, change.value <= -TOLERATED_AUROC_FALL
    most_harm = Z * change.standard_error - change.value
    yield DriftCheck(DISCRIMINATION, output, AUROC, then, auroc, patients, p, material, most_harm=most_harm)
    if before.sensitivity and now.sensitivity:
        then, share = before.sensitivity.share, now.sensitivity.share
        p = fisher_p(before.sensitivity, now.sensitivity, -1)
        material = then - share >= TOLERATED_SENSITIVITY_FALL
        yield DriftCheck(CALIBRATION, output, SENSITIVITY, then, share, now.sensitivity.of, p, material)
    for measure, old, new, ideal, tolerance in (
        (INTERCEPT, before.intercept, now.intercept, 0, least_log_odds),
        (SLOPE, before.slope, now.slope, 1, TOLERATED_SLOPE_ERROR),
    ):
        if old and new:
            error = calibration_error(old, new, ideal)
            material = abs(error.value) >= tolerance
            yield DriftCheck(CALIBRATION, output, measure, old.value, new.value, patients, error.p, material)
        elif now.intercept:
            yield DriftCheck(
                CALIBRATION, output, measure, patients=patients, note="it has no finite estimate"
            )


def auroc_change(before: Auroc, now: Auroc) -> NormalEstimate:
    """DeLong's variance vanishes near an AUROC of 1, so it is never taken below that of the pooled AUROC."""
    both = (before, now)
    pooled = np.average([each.value for each in both], weights=[min(it.cases, it.controls) for it in both])
    variance = sum(
        max(each.standard_error**2, float(auroc_variance(pooled, each.cases, each.controls))) for each in both
    )
    return NormalEstimate(now.value - before.value, float(np.sqrt(variance)))
