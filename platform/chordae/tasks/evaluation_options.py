"""What to evaluate, and how each label's rows become risks and calls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from chordae.evaluation import recalibration
from chordae.evaluation.calibration import Risk
from chordae.evaluation.names import MAIN
from chordae.evaluation.recalibration import PLATT, PLATT_DEVELOPMENT, PRIOR_SHIFT, RAW, REGISTERED, Prior
from chordae.tasks.binary.metrics import Outcome
from chordae.tasks.binary.operating_point import Calibrator, OperatingPoint
from chordae.tasks.calibrators import (
    Calibrators,
    fit_calibrators,
    operating_points,
    with_lines,
)
from chordae.tasks.predictions import Predictions


@dataclass(frozen=True, kw_only=True)
class EvaluationOptions:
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


def development_fit(
    predictions: Predictions, plan: EvaluationOptions, variant: str, label: str
) -> Calibrators:
    """The registered calibrators and thresholds, or else those that the table's development rows give."""
    if variant == MAIN and label in plan.registered:
        return plan.registered
    if predictions.development_split is None:
        return {}
    rows = predictions.rows(variant, predictions.development_split)
    fitted = fit_calibrators(rows, predictions.labels, plan.sensitivity, [label])
    return with_lines(plan.own_points, fitted) if variant == MAIN and label in plan.own_points else fitted


def operating_point(
    predictions: Predictions, plan: EvaluationOptions, variant: str, label: str
) -> OperatingPoint | None:
    return operating_points(development_fit(predictions, plan, variant, label)).get(label)


def binary_outcome(
    y: np.ndarray,
    score: np.ndarray,
    patient: np.ndarray,
    plan: EvaluationOptions,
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
