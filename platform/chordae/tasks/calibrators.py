"""Every label's calibrator: fitted on the rows of a predictions table, and applied to any others."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_expit

from chordae.evaluation.logistic import raw_logits
from chordae.evaluation.resampling import patient_codes
from chordae.tasks.binary.operating_point import Calibrator, OperatingPoint, fit_operating_point
from chordae.tasks.classes.calibrators import ClassCalibrator, NestedCalibrator, fit_class_calibrator

AnyCalibrator = Calibrator | ClassCalibrator | NestedCalibrator
Calibrators = Mapping[str, Any]  # by label
Labels = Mapping[str, tuple[str, ...]]  # each label's exclusive classes, or none for a binary label
_SINGLE_PRECISION = 1e-6


def outputs_of(label: str, classes: Iterable[str]) -> list[str]:
    return [f"{label}_{name}" for name in classes] or [label]


def labels_of(calibrators: Calibrators) -> Labels:
    return {label: () if isinstance(own, Calibrator) else own.classes for label, own in calibrators.items()}


def operating_points(calibrators: Calibrators) -> dict[str, OperatingPoint]:
    return {label: own for label, own in calibrators.items() if isinstance(own, OperatingPoint)}


def calibrator_of(saved: Mapping[str, Any]) -> AnyCalibrator:
    """From its fields, as JSON holds them."""
    fields: dict[str, Any] = {name: tuple(own) if type(own) is list else own for name, own in saved.items()}
    kinds = {"threshold": OperatingPoint, "offsets": ClassCalibrator, "triage": NestedCalibrator}
    return next((kind for field, kind in kinds.items() if field in saved), Calibrator)(**fields)


def fit_calibrators(
    rows: pd.DataFrame, labels: Labels, sensitivity: float, wanted: Iterable[str] | None = None
) -> dict[str, AnyCalibrator]:
    """For the labels `wanted`, or all, and any that they rest on. One with a single class here gets none."""
    fitted: dict[str, AnyCalibrator] = {}
    for label in labels if wanted is None else wanted:
        known, classes = rows.dropna(subset=f"y_{label}"), labels[label]
        if label in fitted or known[f"y_{label}"].nunique() < 2:
            continue
        truth, raw = known[f"y_{label}"], _scores(known, label, classes)
        noise = _noise(known, outputs_of(label, classes))
        if not classes:
            patient = patient_codes(known["patient_id"])
            fitted[label] = fit_operating_point(truth, raw[:, 0], sensitivity, patient, noise[:, 0])
        elif nested := _nesting(known, labels, label):
            fitted |= fit_calibrators(rows, labels, sensitivity, nested.parts)
            fitted |= {label: nested} if nested.triage in fitted else {}
        else:
            fitted[label] = fit_class_calibrator(classes, pd.Index(classes).get_indexer(truth), raw, noise)
    return fitted


def with_lines(old: Calibrators, new: Calibrators) -> dict[str, AnyCalibrator]:
    """The new calibrators with the old thresholds, if any, so that every call stays as it was."""
    lines = dict(new)
    for label, own in new.items():
        if isinstance(own, Calibrator) and isinstance(kept := old.get(label, Calibrator(0, 1)), Calibrator):
            lines[label] = replace(kept, intercept=own.intercept, slope=own.slope)
    return lines


def calibrated_log_odds(calibrators: Calibrators, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """By output: a binary label's, and each class's against the rest. Only for labels that `rows` score."""
    found = {}
    for label, classes in labels_of(calibrators).items():
        outputs, own = outputs_of(label, classes), calibrators[label]
        needed = [*outputs, own.triage] if isinstance(own, NestedCalibrator) else outputs
        if any(f"p_{output}" not in rows for output in needed):
            continue
        if isinstance(own, Calibrator):
            found[label] = own.log_odds(rows[f"p_{label}"])
            continue
        log_risk = _log_risk(calibrators, rows, label, own).T
        with np.errstate(invalid="ignore"):  # a row without scores stays without
            for place, output in enumerate(outputs):
                found[output] = log_risk[place] - np.logaddexp.reduce(np.delete(log_risk, place, axis=0))
    return found


def _log_risk(
    calibrators: Calibrators, rows: pd.DataFrame, label: str, own: ClassCalibrator | NestedCalibrator
) -> np.ndarray:
    if isinstance(own, ClassCalibrator):
        return own.log_risk(_scores(rows, label, own.classes))
    triage, among = calibrators[own.triage], np.zeros((len(rows), 1))
    assert isinstance(triage, Calibrator)
    if own.subtype:
        subtype, raw = calibrators.get(own.subtype), _scores(rows, own.subtype, own.classes[1:])
        among = subtype.log_risk(raw) if isinstance(subtype, ClassCalibrator) else raw_logits(raw)
    log_odds = triage.log_odds(rows[f"p_{own.triage}"])[:, None]
    return np.hstack([log_expit(-log_odds), log_expit(log_odds) + among])


def _scores(rows: pd.DataFrame, label: str, classes: Iterable[str]) -> np.ndarray:
    return rows[[f"p_{output}" for output in outputs_of(label, classes)]].to_numpy(float)


def _noise(rows: pd.DataFrame, outputs: list[str]) -> np.ndarray:
    return rows.reindex(columns=[f"noise_{output}" for output in outputs]).fillna(0).to_numpy(float)


def _nesting(rows: pd.DataFrame, labels: Labels, label: str) -> NestedCalibrator | None:
    """Read from the scores themselves, so that a table alone gives the calibrators that its model has."""
    classes = labels[label]
    subtypes = [name for name, own in labels.items() if own == classes[1:]] if classes[2:] else [None]
    for triage in (name for name, own in labels.items() if not own):
        for subtype in subtypes:
            product = _scores(rows, triage, ()) * (_scores(rows, subtype, classes[1:]) if subtype else 1)
            if np.allclose(product, _scores(rows, label, classes[1:]), rtol=0, atol=_SINGLE_PRECISION):
                return NestedCalibrator(classes, triage, subtype)
    return None
