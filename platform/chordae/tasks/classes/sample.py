"""DOCSTRING"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from chordae.evaluation import recalibration
from chordae.evaluation.calibration import Risk
from chordae.evaluation.recalibration import PLATT, PLATT_DEVELOPMENT, RAW, REGISTERED
from chordae.tasks.binary.metrics import Outcome
from chordae.tasks.calibrators import (
    Calibrators,
    Labels,
    calibrated_log_odds,
    outputs_of,
)
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions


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
    rows: pd.DataFrame,
    labels: Labels,
    label: str,
    patient: np.ndarray,
    plan: EvaluationOptions,
    fitted: Calibrators,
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
