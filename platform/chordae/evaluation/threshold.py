"""The threshold whose expected sensitivity on new patients reaches a target.

A new case is equally likely to fall into any of the n + 1 gaps between n known ones. So the new patient is
counted as missed, and the target must hold all the same: conformal risk control (Angelopoulos et al., 2024).
"""

import numpy as np

from chordae.evaluation.discrimination import ROUNDING
from chordae.evaluation.ensemble_calibration import noisier
from chordae.evaluation.estimate import effective_patients
from chordae.evaluation.links import expit
from chordae.evaluation.logistic import raw_log_odds

TARGET_SENSITIVITY = "target_sensitivity"  # the column in which a study's table states it


def allowed_misses(sensitivity: float, cases: float) -> float:
    """The share of this many cases that may be missed. It is negative where they are too few."""
    return 1 - sensitivity - sensitivity / cases + ROUNDING


def fit_threshold(
    y: np.ndarray, score: np.ndarray, patient: np.ndarray, sensitivity: float, noise: np.ndarray
) -> float:
    """For the share of examinations found, and for its mean over patients. Too few cases are all kept."""
    if not 0 < sensitivity <= 1:
        raise ValueError(f"a sensitivity lies above 0 and at most at 1, not at {sensitivity}")
    cases, patients = score[y], patient[y]
    candidates, exams = np.unique(cases), np.bincount(patients)[patients]
    weightings = ((np.ones(len(cases)), effective_patients(patients)), (1 / exams, len(np.unique(patients))))
    too_high = np.any(
        [
            _missed(candidates, cases, weight, noise[y]) > allowed_misses(sensitivity, count)
            for weight, count in weightings
        ],
        axis=0,
    )
    first_too_high = int(np.append(too_high, True).argmax())
    return _into_gap(candidates[max(first_too_high - 1, 0)], candidates, score[~y])


def _missed(thresholds: np.ndarray, cases: np.ndarray, weight: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Noise mostly adds misses, and is then left in. Where it hides some, the ensemble would miss those."""
    missed = _share_below(thresholds, cases, weight)
    if not noise.any():
        return missed
    copies = noisier(raw_log_odds(cases)[:, None], noise[:, None])[..., 0]
    with_more = np.mean([_share_below(raw_log_odds(thresholds), copy, weight) for copy in copies], axis=0)
    return np.maximum(missed, 2 * missed - with_more)


def _share_below(thresholds: np.ndarray, scores: np.ndarray, weight: np.ndarray) -> np.ndarray:
    order = np.argsort(scores)
    return np.append(0, np.cumsum(weight[order]))[np.searchsorted(scores[order], thresholds)] / weight.sum()


def _into_gap(threshold: float, cases: np.ndarray, controls: np.ndarray) -> float:
    """Down past every case that costs no control, then halfway to the next control, in log odds."""
    cleared = controls[controls < threshold]
    if not len(cleared):
        return float(cases.min())
    control = cleared.max()
    case = cases[cases > control].min()
    middle = expit(raw_log_odds([control, case]).mean())
    return float(middle if control < middle <= case else case)
