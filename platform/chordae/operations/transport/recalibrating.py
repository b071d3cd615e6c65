"""A model with new calibrators. Each starts from the raw scores, and replaces the one before it."""

from scipy.special import logit

from chordae.core.errors import InputError
from chordae.evaluation.recalibration import FOLDS, PRIOR_SHIFT, can_cross_fit_label
from chordae.tasks.binary.operating_point import Calibrator
from chordae.tasks.calibrators import AnyCalibrator, Calibrators, fit_calibrators, with_lines
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions


def recalibrated(method: str, target: Predictions, plan: EvaluationOptions) -> dict[str, AnyCalibrator]:
    """For the labels that the method can serve. A threshold is a raw score, so every call stays as it was."""
    lines = _prior_shifts(plan) if method == PRIOR_SHIFT else _platt(target)
    if not lines:
        need = "a prevalence: give --prior" if method == PRIOR_SHIFT else f"{FOLDS} patients in each class"
        raise InputError(f"--register {method}: no label can be recalibrated, since that needs {need}.")
    return with_lines(plan.carried or {}, lines)


def _prior_shifts(plan: EvaluationOptions) -> Calibrators:
    return {
        label: Calibrator(float(logit(prior.prevalence) - logit(prior.seen)), 1)
        for label, prior in plan.priors.items()
    }


def _platt(target: Predictions) -> Calibrators:
    """Fitted on every row, but only where the report could judge the fit out of fold."""
    wanted = [label for label, own in target.labels.items() if can_cross_fit_label(target.frame, label, own)]
    return fit_calibrators(target.frame, target.labels, 1, wanted)
