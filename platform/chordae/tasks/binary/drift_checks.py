"""The checks that need labels: prevalence, discrimination and calibration, or a mask's accuracy."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.special import logit, ndtr

from chordae.evaluation.attribution import TOLERATED_ODDS_RATIO
from chordae.evaluation.delong import Normal
from chordae.evaluation.distributions import Counts, Distribution
from chordae.evaluation.drift_checks import CALIBRATION, DISCRIMINATION, PREVALENCE, Check
from chordae.evaluation.small_sample import auroc_variance
from chordae.operations.drift.input_checks import FEWEST_PATIENTS_NOW, distribution_check
from chordae.tasks.binary.drift_outcomes import Figure, Outcome, Ranking, Tally, outcomes_of
from chordae.tasks.calibrators import Calibrators
from chordae.tasks.observations import ACCURACY, WORSE, one_per_patient

AUROC, SENSITIVITY, INTERCEPT, SLOPE = "AUROC", "sensitivity", "calibration intercept", "calibration slope"
TOLERATED_AUROC_FALL = 0.02
TOLERATED_SENSITIVITY_FALL = 0.05
TOLERATED_SLOPE_ERROR = 0.2


def outcomes_in(
    observed: pd.DataFrame, outputs: Mapping[str, Outcome], operating: Calibrators
) -> dict[str, Outcome]:
    """For the outputs that have any label."""
    found = outcomes_of(observed, outputs, operating, FEWEST_PATIENTS_NOW)
    return {output: own for output, own in found.items() if own.prevalence.of}


def outcome_checks(output: str, before: Outcome, now: Outcome) -> Iterator[Check]:
    patients = now.prevalence.of
    if patients >= FEWEST_PATIENTS_NOW and before.prevalence.of:
        yield _prevalence(output, before.prevalence, now.prevalence)
    if not (before.auroc and now.auroc):
        too_few = f"fewer than {FEWEST_PATIENTS_NOW} patients in a class"
        note = too_few if before.auroc else "too few cases in the reference"
        yield Check(DISCRIMINATION, output, AUROC, patients=patients, note=note)
        return
    change = auroc_change(before.auroc, now.auroc)
    p, material = _one_sided(change), change.value <= -TOLERATED_AUROC_FALL
    yield Check(DISCRIMINATION, output, AUROC, before.auroc.value, now.auroc.value, patients, p, material)
    if before.sensitivity and now.sensitivity:
        yield _sensitivity(output, before.sensitivity, now.sensitivity)
    for measure, then, figure, ideal, tolerance in (
        (INTERCEPT, before.intercept, now.intercept, 0, np.log(TOLERATED_ODDS_RATIO)),
        (SLOPE, before.slope, now.slope, 1, TOLERATED_SLOPE_ERROR),
    ):
        if then and figure:
            error = _calibration_error(then, figure, ideal)
            material = abs(error.value) >= tolerance
            yield Check(CALIBRATION, output, measure, then.value, figure.value, patients, error.p, material)
        elif now.intercept:
            yield Check(CALIBRATION, output, measure, patients=patients, note="it has no finite estimate")


def accuracy_checks(reference: Mapping[str, Distribution], observed: pd.DataFrame) -> Iterator[Check]:
    for name, before in reference.items():
        column = f"{ACCURACY}:{name}"
        if column in observed and len(rows := observed.dropna(subset=column)):
            values = before.values_in(one_per_patient(rows)[column])
            yield distribution_check(DISCRIMINATION, name, before, values, WORSE[name])


def auroc_change(before: Ranking, now: Ranking) -> Normal:
    """DeLong's variance vanishes near an AUROC of 1, so it is never taken below that of the pooled AUROC."""
    sides = (before, now)
    pooled = np.average([own.value for own in sides], weights=[min(own.cases, own.controls) for own in sides])
    variance = sum(
        max(own.standard_error**2, float(auroc_variance(pooled, own.cases, own.controls))) for own in sides
    )
    return Normal(now.value - before.value, float(np.sqrt(variance)))


def _one_sided(change: Normal) -> float:
    return float(ndtr(change.z)) if change.standard_error else 1.0


def _counts(before: Tally, now: Tally) -> Counts:
    return Counts.of([before.count], before.of, [now.count], now.of)


def _prevalence(output: str, before: Tally, now: Tally) -> Check:
    then, share = before.count / before.of, now.count / now.of
    material = then != share and abs(logit(share) - logit(then)) >= np.log(TOLERATED_ODDS_RATIO)
    return Check(PREVALENCE, output, PREVALENCE, then, share, now.of, _counts(before, now).p()[0], material)


def _sensitivity(output: str, before: Tally, now: Tally) -> Check:
    then, share = before.count / before.of, now.count / now.of
    p, material = _counts(before, now).p(-1)[0], then - share >= TOLERATED_SENSITIVITY_FALL
    return Check(CALIBRATION, output, SENSITIVITY, then, share, now.of, p, material)


def _calibration_error(before: Figure, now: Figure, ideal: float) -> Normal:
    """How far it lies beyond both the ideal and the reference, whose error the calibrator shares."""
    nearest = np.clip(now.value, min(ideal, before.value), max(ideal, before.value))
    return Normal(float(now.value - nearest), float(np.hypot(before.standard_error, now.standard_error)))
