"""What to evaluate, and how each label's rows become risks and calls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from chordae.evaluation import recalibration
from chordae.evaluation.calibration import Risk
from chordae.evaluation.names import MAIN
from chordae.evaluation.recalibration import PLATT, PLATT_DEVELOPMENT, PRIOR_SHIFT, RAW, REGISTERED, Prior
from chordae.tasks.binary.metrics import Outcome
from chordae.tasks.binary.operating_point import Calibrator, OperatingPoint
from chordae.tasks.calibrators import (
    Calibrators,
    Labels,
    calibrated_log_odds,
    fit_calibrators,
    operating_points,
    outputs_of,
    with_lines,
)
from chordae.tasks.predictions import Predictions


@dataclass(frozen=True, kw_only=True)
class Plan:
    by: Sequence[str] = ()
    split: str | None = None  # every split, each on its own, unless one is named
    priors: Mapping[str, Prior] = field(default_factory=dict)
    thresholds: Mapping[str, float] = field(default_factory=dict)  # on the raw scale
    registered: Calibrators = field(default_factory=dict)  # a study's, for `main`
    # Of the version whose table this is, for `main`. Its thresholds stand in place of any that are fitted.
    own_points: Mapping[str, OperatingPoint] = field(default_factory=dict)
    carried: Calibrators | None = None  # a frozen model's, in an external validation
    selected_on_development: bool = False  # then a report labels that split's figures as biased
    sensitivity: float = 0.9
    bootstrap: int = 2000
    seed: int = 0


def development_fit(predictions: Predictions, plan: Plan, variant: str, label: str) -> Calibrators:
    """The registered calibrators and thresholds, or else those that the table's development rows give."""
    if variant == MAIN and label in plan.registered:
        return plan.registered
    if predictions.development_split is None:
        return {}
    rows = predictions.rows(variant, predictions.development_split)
    fitted = fit_calibrators(rows, predictions.labels, plan.sensitivity, [label])
    return with_lines(plan.own_points, fitted) if variant == MAIN and label in plan.own_points else fitted


def operating_point(predictions: Predictions, plan: Plan, variant: str, label: str) -> OperatingPoint | None:
    return operating_points(development_fit(predictions, plan, variant, label)).get(label)


def binary_outcome(
    y: np.ndarray,
    score: np.ndarray,
    patient: np.ndarray,
    plan: Plan,
    label: str,
    point: OperatingPoint | None,
) -> Outcome:
    """`point` must have been fitted on other rows than these."""
    raw = Risk.of_probability(score)
    risks = {RAW: raw}
    if label in plan.priors:
        risks[PRIOR_SHIFT] = recalibration.prior_shift(raw, plan.priors[label])
    if point is not None:
        risks[PLATT_DEVELOPMENT] = Risk.of_log_odds(point.log_odds(score))
    if plan.carried and isinstance(carried := plan.carried.get(label), Calibrator):
        risks[REGISTERED] = Risk.of_log_odds(carried.log_odds(score))
    # A study fits nothing on its held-out rows.
    if not (plan.registered and point) and recalibration.can_cross_fit(y, patient):
        risks[PLATT] = recalibration.out_of_fold_platt(y, raw, patient, plan.seed)
    threshold = plan.thresholds.get(label, point.threshold if point else None)
    return Outcome(y, patient, risks, None if threshold is None else score >= threshold)


def class_arrays(
    rows: pd.DataFrame, label: str, classes: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's true class by position, its probabilities (rows, classes), and the class that is called.

    That is the one in `call_<label>`, where a model decides by a rule of its own, or else the most probable.
    """
    positions, call = pd.Index(classes).get_indexer, f"call_{label}"
    probabilities = rows[[f"p_{label}_{name}" for name in classes]].to_numpy(float)
    called = positions(rows[call]) if call in rows else probabilities.argmax(axis=1)
    return positions(rows[f"y_{label}"]), probabilities, called


def class_rule(predictions: Predictions, label: str) -> str:
    return (
        "the class that its own rule gives"
        if f"call_{label}" in predictions.frame
        else "its most probable class"
    )


def class_risks(
    rows: pd.DataFrame, labels: Labels, label: str, patient: np.ndarray, plan: Plan, fitted: Calibrators
) -> list[dict[str, Risk]]:
    """Each class's, by calibration. `fitted` must have been fitted on other rows than these."""
    classes, outputs = labels[label], outputs_of(label, labels[label])
    log_odds = {
        PLATT_DEVELOPMENT: calibrated_log_odds(fitted, rows),
        REGISTERED: calibrated_log_odds(plan.carried or {}, rows),
    }
    if not (plan.registered and fitted) and recalibration.can_cross_fit_label(rows, label, classes):
        folds = recalibration.patient_folds(class_arrays(rows, label, classes)[0], patient, plan.seed)
        log_odds[PLATT] = recalibration.out_of_fold_classes(rows, labels, label, folds)
    risks = [
        {name: Risk.of_log_odds(own[output]) for name, own in log_odds.items() if output in own}
        for output in outputs
    ]
    for output, own in zip(outputs, risks, strict=True):
        if f"risk_{output}" in rows:  # the table is `predict`'s
            own.setdefault(REGISTERED, Risk.of_probability(rows[f"risk_{output}"].to_numpy(float)))
    return risks


def class_outcomes(
    truth: np.ndarray, probabilities: np.ndarray, called: np.ndarray, patient: np.ndarray
) -> list[Outcome]:
    """Each class against the rest."""
    return [
        Outcome(truth == position, patient, {RAW: Risk.of_probability(probability)}, called == position)
        for position, probability in enumerate(probabilities.T)
    ]
