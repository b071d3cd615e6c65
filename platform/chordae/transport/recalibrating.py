"""A model with new calibrators. Each starts from the raw scores, and replaces the one before it."""

from dataclasses import replace

from scipy.special import logit

from chordae.errors import InputError
from chordae.evaluation.operating import Calibrator, fit_operating_point
from chordae.evaluation.plan import Plan
from chordae.evaluation.predictions import Predictions
from chordae.evaluation.recalibration import FOLDS, PRIOR_SHIFT, can_cross_fit
from chordae.evaluation.resampling import patient_codes


def recalibrated(method: str, target: Predictions, plan: Plan) -> dict[str, Calibrator]:
    """For the labels that the method can serve. A threshold is a raw score, so every call stays as it was."""
    lines = _prior_shifts(plan) if method == PRIOR_SHIFT else _platt_lines(target)
    if not lines:
        need = "a prevalence: give --prior" if method == PRIOR_SHIFT else f"{FOLDS} patients in each class"
        raise InputError(f"--register {method}: no label can be recalibrated, since that needs {need}.")
    carried = plan.carried or {}
    return {
        label: replace(carried.get(label, Calibrator(0, 1)), intercept=intercept, slope=slope)
        for label, (intercept, slope) in lines.items()
    }


def _prior_shifts(plan: Plan) -> dict[str, tuple[float, float]]:
    return {
        label: (float(logit(prior.prevalence) - logit(prior.seen)), 1) for label, prior in plan.priors.items()
    }


def _platt_lines(target: Predictions) -> dict[str, tuple[float, float]]:
    """Fitted on every row, but only where the report could judge the fit out of fold."""
    lines = {}
    for label in (label for label, classes in target.labels.items() if not classes):
        rows = target.frame.dropna(subset=f"y_{label}")
        y = rows[f"y_{label}"].to_numpy(bool)
        if can_cross_fit(y, patient_codes(rows["patient_id"])):
            point = fit_operating_point(y, rows[f"p_{label}"], sensitivity=1)
            lines[label] = (point.intercept, point.slope)
    return lines
