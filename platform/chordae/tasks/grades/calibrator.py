"""The calibrator of grades, and the thresholds at which each grade is called."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from chordae.evaluation.ensemble_calibration import MOST_SHARPENING, without_noise
from chordae.evaluation.links import expit, logit
from chordae.evaluation.logistic import MINIMUM_SLOPE
from chordae.tasks.grades.cuts import log_probabilities, severity
from chordae.tasks.scores import FittedPostprocessor

_NEVER = 100.0  # beyond any severity, and a number that JSON can hold


@dataclass(frozen=True)
class GradeCalibrator(FittedPostprocessor):
    """risk of at least a grade = expit(its intercept + slope * severity), a proportional-odds model."""

    kind = "grades"
    classes: tuple[str, ...]
    intercepts: tuple[float, ...]  # one a cut, falling
    slope: float
    thresholds: tuple[float, ...]  # one a cut, rising. They are on the raw severity, which no refit changes

    def cut_log_odds(self, raw: ArrayLike) -> np.ndarray:
        """From probabilities (rows, grades) to (rows, cuts)."""
        return np.array(self.intercepts) + self.slope * severity(np.asarray(raw, float))[:, None]

    def log_risk(self, raw: ArrayLike) -> np.ndarray:
        """(rows, grades)"""
        return log_probabilities(self.cut_log_odds(raw))

    def decide(self, raw: ArrayLike) -> np.ndarray:
        """Each row's called grade, as a position."""
        return np.searchsorted(self.thresholds, severity(np.asarray(raw, float)), side="right")

    def keeping_threshold(self, old: FittedPostprocessor | None) -> "GradeCalibrator":
        return replace(self, thresholds=old.thresholds) if isinstance(old, GradeCalibrator) else self


def fit_grade_calibrator(
    classes: tuple[str, ...], truth: np.ndarray, raw: np.ndarray, noise: np.ndarray
) -> GradeCalibrator:
    """`truth` holds positions among `classes`, `raw` is (rows, grades), and `noise` is the severity's."""
    scores, reached = severity(raw), truth[:, None] >= np.arange(1, len(classes))
    *intercepts, slope = without_noise(
        lambda copies: _proportional_odds(reached, copies[..., 0]), scores[:, None], noise[:, None]
    ).tolist()
    # The whole ensemble's scores spread less than one fold's, by the noise.
    spread = np.sqrt(max(1 - np.mean(noise**2) / (scores.var() or 1), 1 / MOST_SHARPENING))
    thresholds = matching_thresholds(scores.mean() + spread * (scores - scores.mean()), truth, len(classes))
    falling = np.minimum.accumulate(intercepts)
    return GradeCalibrator(classes, tuple(falling.tolist()), slope, tuple(thresholds.tolist()))


def matching_thresholds(scores: np.ndarray, truth: np.ndarray, grades: int) -> np.ndarray:
    """Each grade is called as often as it occurs. Kappa is highest where calls spread as the truth does."""
    below = (truth[:, None] < np.arange(1, grades)).mean(axis=0)
    return np.select([below == 0, below == 1], [-_NEVER, _NEVER], np.quantile(scores, below))


def _proportional_odds(reached: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each cut's intercept, then one slope. `reached` is (rows, cuts), and `scores` are (copies, rows)."""
    from scipy.optimize import minimize  # late: an exported model has no SciPy

    above = reached.sum(axis=0)
    target = np.where(reached, (above + 1) / (above + 2), 1 / (len(reached) - above + 2))
    centre, scale = scores.mean(), scores.std() or 1.0
    z = ((scores - centre) / scale)[..., None]

    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = beta[:-1] + beta[-1] * z
        excess = expit(log_odds) - target
        gradient = np.append(excess.sum(axis=(0, 1)), (excess * z).sum())
        return (np.logaddexp(0, log_odds) - target * log_odds).sum() / z.size, gradient / z.size

    least = MINIMUM_SLOPE * scale
    start, bounds = (
        np.append(logit(target.mean(axis=0)), least),
        [(None, None)] * len(above) + [(least, None)],
    )
    precision = {"ftol": 1e-14, "gtol": 1e-8}
    beta = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=precision).x
    return np.append(beta[:-1] - beta[-1] * centre / scale, beta[-1] / scale)
